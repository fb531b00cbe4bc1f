//! What the methods of the JDK do by reflection.

use crate::models::{self, Treatment};

/// Which members a lookup can find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Members {
    PublicMethods,
    Methods,
    Constructors,
    /// The one without parameters.
    BareConstructor,
    /// Public methods and public constructors.
    Public,
    /// What binds an object to data: constructors, factories, getters and setters.
    Properties,
    /// All but private methods.
    Linkable,
    All,
}

/// Something that the program does somewhere, and that widens what all its reflective lookups find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Ability {
    LoadAnyClass,
    /// It goes from a class to those in the signatures of its members.
    FollowSignatures,
    /// It goes from a class to those that are nested in it, enclose it or extend it.
    FollowNesting,
    /// It makes objects without their constructors.
    Allocate,
    Proxy,
    LoadServices,
    Serialize,
    Deserialize,
    /// It waits for a fork-join task, whose exception is then constructed anew.
    CopyExceptions,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// It finds members of the class among its operands, by the name among them if there is one.
    Finds(Members),
    /// It calls members of the classes among its operands.
    Calls(Members),
    /// It calls members of any class that is loaded.
    CallsAny(Members),
    /// It loads the class that a string among its operands names.
    LoadsByName,
    /// It loads a native library, which may look up any method as it starts.
    LoadsNativeCode,
    Has(Ability),
}

use self::Ability::*;
use self::Effect::*;
use self::Members::*;

/// These run a script, a document or a remote call, which may name any class.
const INTERPRETERS: [&str; 9] = [
    "java/beans/XMLDecoder",
    "java/beans/Beans",
    "javax/script/",
    "javax/xml/bind/",
    "javax/xml/ws/",
    "javax/swing/UIDefaults$ProxyLazyValue",
    "jdk/dynalink/",
    "jdk/jshell/",
    "jdk/nashorn/",
];
/// These call the public members of objects that they are given, and of what those return.
const INSPECTORS: [&str; 13] = [
    "java/beans/Encoder",
    "java/beans/EventHandler",
    "java/beans/Expression",
    "java/beans/PersistenceDelegate",
    "java/beans/Statement",
    "java/beans/XMLEncoder",
    "java/rmi/registry/",
    "java/rmi/server/",
    "javax/management/MBeanServer",
    "javax/management/StandardMBean",
    "javax/management/modelmbean/",
    "javax/rmi/",
    "javax/swing/TransferHandler",
];

/// These packages only pass on members that were found elsewhere, or that an instruction names.
const RELAYS: [&str; 3] = ["java/beans/", "java/lang/invoke/", "java/lang/runtime/"];
/// The classes that stand for a method or a constructor.
const MEMBERS: [&str; 4] = [
    "java/lang/invoke/MethodHandle",
    "java/lang/reflect/Constructor",
    "java/lang/reflect/Executable",
    "java/lang/reflect/Method",
];
const LOOKUP: &str = "Ljava/lang/invoke/MethodHandles$Lookup;";

/// The reflective effects of a method that `class` declares. Unless more is known of it, a method
/// that returns a member or takes a `Lookup` may find any member.
pub(super) fn of_jdk(class: &str, name: &str, descriptor: &str) -> &'static [Effect] {
    let is_among = |starts: &[&str]| starts.iter().any(|start| class.starts_with(start));
    match class {
        "java/lang/Class" => of_class(name, descriptor),
        "java/lang/invoke/MethodHandles$Lookup" => of_lookup(name),
        _ if class.starts_with("java/lang/reflect/") => of_member(name),
        "java/lang/invoke/MethodType" if name == "fromMethodDescriptorString" => {
            &[Has(LoadAnyClass)]
        }
        _ if class.ends_with("ClassLoader") => match name {
            "loadClass" | "findClass" | "findSystemClass" => &[LoadsByName],
            "defineClass" => DEFINES,
            _ => &[],
        },
        "sun/misc/Unsafe" | "jdk/internal/misc/Unsafe" => match name {
            "allocateInstance" => &[Has(Allocate)],
            "defineClass" | "defineAnonymousClass" => DEFINES,
            _ => &[],
        },
        "java/lang/System" | "java/lang/Runtime" if name.starts_with("load") => &[LoadsNativeCode],
        "sun/reflect/ReflectionFactory" => &[Has(Allocate), Has(Serialize), Has(Deserialize)],
        "java/util/ServiceLoader" => &[Has(LoadServices)],
        "java/io/ObjectInputStream" | "java/io/ObjectInput" => match name {
            "readObject" | "readUnshared" => &[Has(Deserialize)],
            _ => &[],
        },
        "java/io/ObjectOutputStream" | "java/io/ObjectOutput" => match name {
            "writeObject" | "writeUnshared" => &[Has(Serialize)],
            _ => &[],
        },
        _ if class.starts_with("java/util/concurrent/ForkJoin") || name.starts_with("parallel") => {
            &[Has(CopyExceptions)]
        }
        _ if is_among(&INTERPRETERS) => FINDS_ANYTHING,
        _ if is_among(&INSPECTORS) => &[CallsAny(Public), Has(FollowSignatures), Has(Deserialize)],
        _ if takes_class(descriptor) && is_unknown(class) => {
            &[Calls(Public), Has(FollowSignatures)]
        }
        _ if is_among(&RELAYS) => &[],
        _ if gives_member(descriptor) || descriptor.contains(LOOKUP) => FINDS_ANYTHING,
        _ => &[],
    }
}

/// A class that is made at run time may link to any other.
const DEFINES: &[Effect] = &[Has(LoadAnyClass), CallsAny(Linkable)];
const FINDS_ANYTHING: &[Effect] = &[Has(LoadAnyClass), CallsAny(All)];

fn of_class(name: &str, descriptor: &str) -> &'static [Effect] {
    match name {
        "forName" => &[LoadsByName],
        "newInstance" => &[Calls(BareConstructor)],
        "getMethod" | "getMethods" => &[Finds(PublicMethods)],
        "getRecordComponents" => &[Finds(PublicMethods), Has(FollowSignatures)],
        "getDeclaredMethod" | "getDeclaredMethods" => &[Finds(Methods)],
        "getConstructor" | "getConstructors" => &[Finds(Constructors)],
        "getDeclaredConstructor" | "getDeclaredConstructors" => &[Finds(Constructors)],
        "getGenericSuperclass" | "getGenericInterfaces" => &[Has(FollowSignatures)],
        "getClasses" | "getDeclaredClasses" | "getNestMembers" | "getPermittedSubclasses" => {
            &[Has(FollowNesting)]
        }
        "getDeclaringClass" | "getEnclosingClass" | "getNestHost" => &[Has(FollowNesting)],
        _ if gives_member(descriptor) => FINDS_ANYTHING,
        _ => &[],
    }
}

fn of_lookup(name: &str) -> &'static [Effect] {
    match name {
        "findClass" => &[LoadsByName],
        "findStatic" | "findVirtual" | "findSpecial" | "bind" => &[Finds(Methods)],
        "findConstructor" => &[Calls(Constructors)],
        _ if name.starts_with("define") => DEFINES,
        _ => &[],
    }
}

fn of_member(name: &str) -> &'static [Effect] {
    match name {
        "newProxyInstance" | "getProxyClass" => &[Has(Proxy)],
        _ if name.ends_with("Type") || name.ends_with("Types") => &[Has(FollowSignatures)],
        _ => &[],
    }
}

fn gives_member(descriptor: &str) -> bool {
    let result = descriptor.rsplit(')').next().unwrap_or_default().trim_start_matches('[');
    etio_bytecode::descriptor::class_of(result).is_some_and(|it| MEMBERS.contains(&it))
}

fn takes_class(descriptor: &str) -> bool {
    descriptor.split(')').next().is_some_and(|it| it.contains("Ljava/lang/Class;"))
}

/// A summarised part of the JDK that is handed a class may introspect it, as `java.beans` does.
fn is_unknown(class: &str) -> bool {
    models::table().treatment(class) == Treatment::Summarise && !class.starts_with("java/lang/")
}
