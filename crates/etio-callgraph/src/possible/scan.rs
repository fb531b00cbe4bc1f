//! Scans the bytecode of one method for calls, allocations and reflective lookups.

use etio_bytecode::{Access, Constant, Effect, Handle, Invocation, Member, Var, descriptor};

use super::cause::Cause;
use super::closure::{Closure, Handover};
use super::effects::{self, Ability, Members};
use super::locals::{Locals, Mirrored};
use super::lookups::{Lookup, Scope};
use crate::Reason;
use crate::entries::{JUNIT3_TEST_CASE, is_test_framework};
use crate::ids::MethodId;
use crate::jvm_names::{CLASS, CONSTRUCTOR, STRING};
use crate::models;
use crate::program::{Origin, Source};

/// A read inside one of these hooks continues a deserialization that began elsewhere, so it does
/// not count as starting a new one.
const READ_HOOKS: [&str; 2] = ["readObject", "readExternal"];
const JUNIT3_PACKAGE: &str = "junit/framework/";

struct Scanner<'s, 'p> {
    closure: &'s mut Closure<'p>,
    method: MethodId,
    cause: &'s Cause,
    locals: Locals<'s>,
}

/// A call's receiver and arguments, each with its declared type.
struct Operands<'o>(Vec<(&'o str, Option<Var>)>);

impl Closure<'_> {
    /// Scans a method's bytecode. `cause` is recorded for all that the method leads to.
    pub(super) fn scan(&mut self, method: MethodId, cause: &Cause) {
        let own = self.program.methods[method].clone();
        let (Source::Declared(index), Some(file)) =
            (own.source, self.program.types[own.owner].file.clone())
        else {
            return;
        };
        let receiver = format!("L{};", file.name);
        let mut parameter_types = Vec::from_iter((!own.is_static()).then_some(&*receiver));
        parameter_types.extend(descriptor::split(&own.descriptor).unwrap_or_default().0);
        let read = file.with_body(index, |body| {
            let locals = Locals::new(&body, &parameter_types);
            let mut scanner = Scanner { closure: self, method, cause, locals };
            body.statements.iter().for_each(|it| scanner.statement(&it.effect));
        });
        if read.is_err() {
            let text = format!("{} cannot be read, and may call it", self.shown(method));
            self.reflection.call_anything(Members::All, Cause::new(Reason::UnseenCode, text));
        } else if own.access.contains(Access::NATIVE) && self.program.is_application(method) {
            self.enter_from_native_code(method);
        }
    }

    fn enter_from_native_code(&mut self, method: MethodId) {
        let text = format!("the native code of {} may call it", self.shown(method));
        self.reflection.call_anything(Members::All, Cause::new(Reason::UnseenCode, text));
    }
}

impl Scanner<'_, '_> {
    fn statement(&mut self, effect: &Effect) {
        match effect {
            Effect::New { class, .. } => {
                let class = self.closure.program.class(class);
                self.closure.instantiate(class, self.cause);
            }
            Effect::NewArray { class, .. } => self.load(class),
            Effect::GetStatic { field, .. } | Effect::PutStatic { field, .. } => {
                self.load(&field.class)
            }
            Effect::Constant { value, .. } => self.constant(value),
            Effect::Invoke { how, method, arguments, .. } => self.call(*how, method, arguments),
            Effect::InvokeDynamic { site, .. } => {
                self.call(Invocation::Static, &site.bootstrap, &[]);
                site.constants.iter().for_each(|constant| self.constant(constant));
                let result = descriptor::split(&site.descriptor).map_or("V", |it| it.1);
                let markers = site.constants.iter().filter_map(|constant| match constant {
                    Constant::Class(name) => Some(&**name),
                    _ => None,
                });
                for name in markers.chain(descriptor::class_of(result)) {
                    let class = self.closure.program.class(name);
                    if self.closure.program.types[class].is_interface() {
                        self.closure.instantiate(class, self.cause);
                    }
                }
            }
            _ => {}
        }
    }

    fn load(&mut self, class: &str) {
        let class = self.closure.program.named(class);
        self.closure.load(class, self.cause);
    }

    fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::Class(name) => {
                let class = self.closure.program.named(name);
                self.closure.hold(class, self.cause);
            }
            Constant::Handle(Handle::Method(how, member)) => self.call(*how, member, &[]),
            Constant::Handle(Handle::Field(field)) => self.load(&field.class),
            Constant::Text(text) => self.closure.enter_named_in_string(text, self.method),
            _ => {}
        }
    }

    /// Handles a call, or a method handle constant. For a method handle, `arguments` is empty
    /// because they are not known.
    fn call(&mut self, how: Invocation, member: &Member, arguments: &[Option<Var>]) {
        let program = &mut *self.closure.program;
        let caller = program.methods[self.method].owner;
        let Some(target) = program.resolve(member, how == Invocation::Static, caller) else {
            return;
        };
        let owner = &program.types[program.methods[target].owner];
        let origin = owner.origin;
        let class = owner.name.clone();
        let effects = match origin {
            // JUnit 3's reflection is ignored, because the entry points already include the tests
            // that it runs.
            Origin::Jdk if program.types[caller].name.starts_with(JUNIT3_PACKAGE) => &[],
            Origin::Jdk => effects::of_jdk(&class, &member.name, &member.descriptor),
            _ => &[],
        };
        if origin == Origin::Missing {
            self.call_missing(&class, member);
        }
        if origin == Origin::Library && !is_test_framework(&class) {
            self.note_handover(target);
        }
        if !effects.is_empty() {
            let operands = Operands::new(how, member, arguments);
            effects.iter().for_each(|&effect| self.reflect(effect, target, &operands));
        }
        if member.name == CONSTRUCTOR {
            self.name_test(target, &Operands::new(how, member, arguments));
        }
        if how == Invocation::Virtual {
            self.closure.call_virtually(target, self.cause);
        } else {
            self.closure.enter(target, self.cause);
        }
    }

    /// Handles the constructor of a JUnit 3 test, whose string argument names the method to run.
    fn name_test(&mut self, constructor: MethodId, operands: &Operands) {
        let class = self.closure.program.methods[constructor].owner;
        if !self.closure.program.extends(class, JUNIT3_TEST_CASE) {
            return;
        }
        let cause = Cause::new(Reason::Convention, "a test is constructed with its name");
        let names = operands.first_of(STRING).and_then(|var| self.locals.texts(var));
        for name in names.unwrap_or_default() {
            let lookup = Lookup::finding(Scope::InstancesOf(class), Members::Methods, Some(name));
            self.closure.reflection.add(lookup, &cause);
        }
    }

    fn note_handover(&mut self, target: MethodId) {
        let program = &*self.closure.program;
        let own = &program.methods[target];
        let parameters = descriptor::split(&own.descriptor).unwrap_or_default().0;
        let takes_anything = parameters.iter().any(|it| it.ends_with("Ljava/lang/Object;"));
        if own.is_abstract() && takes_anything && program.is_application(self.method) {
            self.closure.handovers.push(Handover { caller: self.method, target });
        }
    }

    /// Handles a call into a missing library, which may inspect the objects and the classes that it
    /// is given.
    fn call_missing(&mut self, class: &str, member: &Member) {
        let parameters = descriptor::split(&member.descriptor).unwrap_or_default().0;
        let mut classes =
            parameters.iter().filter_map(|it| descriptor::class_of(it.trim_start_matches('[')));
        if !is_test_framework(class)
            && classes.any(|it| it == CLASS || !models::table().is_value(it))
        {
            let text = format!(
                "{} hands objects to {}, which is missing and may call it by reflection",
                self.closure.shown(self.method),
                class.replace('/', ".")
            );
            let cause = Cause::new(Reason::UnseenCode, text);
            self.closure.reflection.grant(Ability::FollowSignatures, &cause);
            let lookup = Lookup::calling(Scope::Loaded, Members::Linkable);
            self.closure.reflection.add(lookup, &cause);
        }
    }

    fn reflect(&mut self, effect: effects::Effect, target: MethodId, operands: &Operands) {
        let caller = self.closure.shown(self.method);
        let api = self.closure.shown(target);
        let api = api.split('(').next().unwrap_or_default();
        let cause = Cause::new(Reason::Reflection, format!("{api} in {caller} may lead to it"));
        let names = operands.first_of(STRING).and_then(|var| self.locals.texts(var));
        match effect {
            effects::Effect::Has(Ability::Deserialize)
                if READ_HOOKS.contains(&&*self.closure.program.methods[self.method].name) => {}
            effects::Effect::Has(ability) => self.closure.reflection.grant(ability, &cause),
            // `enter_named_in_string` has already handled the classes that constants name.
            effects::Effect::LoadsByName if names.is_some() => {}
            effects::Effect::LoadsByName => {
                self.closure.reflection.grant(Ability::LoadAnyClass, &cause);
                let loader = self.closure.program.methods[self.method].owner;
                self.closure.hold_plug_ins(loader, &cause);
            }
            // Only the application's native code counts. A library's native code was written
            // without knowledge of the application, so it is assumed not to call it.
            effects::Effect::LoadsNativeCode => {
                if self.closure.program.is_application(self.method) {
                    self.closure.enter_from_native_code(self.method);
                }
            }
            effects::Effect::Calls(members) => {
                let mut classes = Vec::from_iter(operands.all_of(CLASS));
                if classes.is_empty() {
                    classes.push(None);
                }
                for class in classes {
                    for scope in self.scopes(class) {
                        self.closure.reflection.add(Lookup::calling(scope, members), &cause);
                    }
                }
            }
            effects::Effect::CallsAny(members) => {
                self.closure.reflection.add(Lookup::calling(Scope::Loaded, members), &cause);
            }
            effects::Effect::Finds(mut members) => {
                let types = operands.first_of("[Ljava/lang/Class;");
                if members == Members::Constructors
                    && types.is_some_and(|var| self.locals.is_empty_array(var))
                {
                    members = Members::BareConstructor;
                }
                let names = names.map_or(vec![None], |it| it.into_iter().map(Some).collect());
                for scope in self.scopes(operands.first_of(CLASS)) {
                    for &name in &names {
                        self.closure.reflection.add(Lookup::finding(scope, members, name), &cause);
                    }
                }
            }
        }
    }

    /// Returns the scopes that a lookup searches. `class` is its `Class` operand, if that is known.
    fn scopes(&mut self, class: Option<Var>) -> Vec<Scope> {
        let Some(classes) = class.and_then(|var| self.locals.classes(var)) else {
            return vec![Scope::Loaded];
        };
        let program = &mut *self.closure.program;
        let scope = |mirrored| match mirrored {
            Mirrored::Exactly(class) => Scope::Class(program.class(class)),
            Mirrored::InstanceOf(class) => Scope::InstancesOf(program.class(class)),
        };
        classes.into_iter().map(scope).collect()
    }
}

impl<'o> Operands<'o> {
    fn new(how: Invocation, member: &'o Member, arguments: &[Option<Var>]) -> Self {
        let parameters = descriptor::split(&member.descriptor).unwrap_or_default().0;
        let receiver = (how != Invocation::Static).then_some(&*member.class);
        let classes = parameters.into_iter().map(|it| descriptor::class_of(it).unwrap_or(it));
        Self(receiver.into_iter().chain(classes).zip(arguments.iter().copied()).collect())
    }

    fn first_of(&self, class: &str) -> Option<Var> {
        self.all_of(class).next()?
    }

    fn all_of(&self, class: &str) -> impl Iterator<Item = Option<Var>> {
        self.0.iter().filter(move |operand| operand.0 == class).map(|operand| operand.1)
    }
}
