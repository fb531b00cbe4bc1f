//! Describes the reflective effects of the JDK's methods.

use crate::models::{self, Treatment};

/// Which members a lookup can find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Members {
    PublicMethods,
    Methods,
    Constructors,
    /// The constructor without parameters.
    BareConstructor,
    /// Public methods and public constructors.
    Public,
    /// The members that data binding uses: constructors, factories, getters and setters.
    Properties,
    /// All constructors, and all methods that are not private.
    Linkable,
    All,
}

/// Something that the program does somewhere, and that widens what all its reflective lookups find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Ability {
    LoadAnyClass,
    /// The program navigates from a class to the classes in the signatures of its members.
    FollowSignatures,
    /// The program navigates from a class to its nested classes, enclosing classes or subclasses.
    FollowNesting,
    /// The program creates objects without running their constructors.
    Allocate,
    Proxy,
    LoadServices,
    Serialize,
    Deserialize,
    /// The program waits for a fork-join task, so the JDK may construct a copy of the task's
    /// exception by reflection.
    CopyExceptions,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// The method looks up members of the class that is among its operands. If a name is among them
    /// too, it finds only members with that name.
    Finds(Members),
    /// The method calls members of the classes among its operands.
    Calls(Members),
    /// The method calls members of any loaded class.
    CallsAny(Members),
    /// The method loads the class that a string among its operands names.
    LoadsByName,
    /// The method loads a native library, which may look up any method while it initialises.
    LoadsNativeCode,
    Has(Ability),
}

use self::Ability::*;
use self::Effect::*;
use self::Members::*;

/// These APIs interpret a script, a document or a remote call, which may name any class.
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
/// These APIs call the public members of the objects that they are given, and of the objects that
/// those members return.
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
/// The classes whose objects represent a method or a constructor.
const MEMBERS: [&str; 4] = [
    "java/lang/invoke/MethodHandle",
    "java/lang/reflect/Constructor",
    "java/lang/reflect/Executable",
    "java/lang/reflect/Method",
];
const LOOKUP: &str = "Ljava/lang/invoke/MethodHandles$Lookup;";

/// Returns the reflective effects of a method that `class` declares. Unless a more specific rule
/// applies, a method that returns a member or takes a `Lookup` is assumed to find any member.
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

/// The effects of defining a class at run time. Such a class may link to any other class.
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

/// Whether the class is in a summarised part of the JDK outside `java.lang`. Such code may
/// introspect a class that is passed to it, as `java.beans` does.
fn is_unknown(class: &str) -> bool {
    models::table().treatment(class) == Treatment::Summarise && !class.starts_with("java/lang/")
}
