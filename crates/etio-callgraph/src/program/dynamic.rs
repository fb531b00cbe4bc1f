//! Models the built-in uses of `invokedynamic`: lambdas, string concatenation, and the generated
//! methods of records.

use etio_bytecode::{Access, Constant, Dynamic, Effect, Handle, Invocation, Member, descriptor};

use super::{Builder, Origin, Source};
use crate::ids::{FieldId, MethodId, TypeId, Var};
use crate::ir::Callee;
use crate::jvm_names::{OBJECT, SERIALIZABLE, STRING};

const TO_STRING: [&str; 3] = [STRING, "valueOf", "(Ljava/lang/Object;)Ljava/lang/String;"];
const HASH_CODE: [&str; 3] = ["java/util/Objects", "hashCode", "(Ljava/lang/Object;)I"];
const EQUALS: [&str; 3] =
    ["java/util/Objects", "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z"];
/// The flag of `LambdaMetafactory.altMetafactory` that marks a lambda as serializable.
const FLAG_SERIALIZABLE: i32 = 1;

/// The method that implements a lambda, or that a method reference refers to.
#[derive(Clone, Copy)]
struct Implementation {
    method: MethodId,
    how: Invocation,
}

/// The bootstrap methods whose effect is known, so that they need not be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BuiltIn {
    Lambda,
    /// Scala compiles `$deserializeLambda$` to a single call of this kind, whereas Java repeats the
    /// call site of each lambda there.
    DeserializedLambda,
    Concatenation,
    RecordMethod,
    Switch,
}

impl BuiltIn {
    pub(super) fn of(site: &Dynamic) -> Option<Self> {
        Some(match &*site.bootstrap.class {
            "java/lang/invoke/LambdaMetafactory" => Self::Lambda,
            "scala/runtime/LambdaDeserialize" => Self::DeserializedLambda,
            "java/lang/invoke/StringConcatFactory" => Self::Concatenation,
            "java/lang/runtime/ObjectMethods" => Self::RecordMethod,
            "java/lang/runtime/SwitchBootstraps" => Self::Switch,
            _ => return None,
        })
    }
}

impl Builder<'_> {
    /// Models a call site with a built-in bootstrap method. Returns the variable for the result, if
    /// that is a reference.
    pub(super) fn link_built_in(
        &mut self,
        built_in: BuiltIn,
        site: &Dynamic,
        arguments: &[Option<Var>],
    ) -> Option<Var> {
        let (parameters, result) = descriptor::split(&site.descriptor)?;
        let result = self.program.of_descriptor(result);
        match built_in {
            BuiltIn::Lambda => return self.lambda(site, arguments),
            BuiltIn::DeserializedLambda => return self.deserialized_lambdas(),
            BuiltIn::Concatenation => {
                for (field, &argument) in parameters.into_iter().zip(arguments) {
                    if descriptor::class_of(field).is_some_and(|class| class != STRING) {
                        self.call_jdk(TO_STRING, vec![argument]);
                    }
                }
            }
            BuiltIn::RecordMethod => self.record_method(site, arguments),
            // A switch only compares classes and constants, so it calls nothing.
            BuiltIn::Switch => {}
        }
        Some(self.unknown(result?, None))
    }

    /// Returns a variable that holds every serializable lambda of this class. The model of object
    /// streams fills in the values that they capture.
    fn deserialized_lambdas(&mut self) -> Option<Var> {
        let file = self.program.types[self.owner()].file.clone()?;
        let lambdas = self.var();
        for method in 0..file.methods.len() {
            // A method that cannot be read is reported if the analysis reaches it.
            let _ = file.with_body(method, |body| {
                for statement in &body.statements {
                    if let Effect::InvokeDynamic { site, .. } = &statement.effect
                        && is_serializable_lambda(site)
                        && let Some(lambda) = self.lambda(site, &[])
                    {
                        self.copy(lambdas, lambda);
                    }
                }
            });
        }
        Some(lambdas)
    }

    /// Generates a class for the lambda at this site, whose fields hold the captured values, and
    /// returns an instance of it.
    fn lambda(&mut self, site: &Dynamic, captured: &[Option<Var>]) -> Option<Var> {
        let (captured_types, interface) = descriptor::split(&site.descriptor)?;
        let interface = self.program.of_descriptor(interface)?;
        let [
            Constant::MethodType(erased),
            Constant::Handle(Handle::Method(how, member)),
            _,
            extras @ ..,
        ] = &site.constants[..]
        else {
            return None;
        };
        let owner = self.owner();
        let method = self.program.resolve(member, *how == Invocation::Static, owner)?;
        let mut supertypes = vec![self.program.named(OBJECT), interface];
        let mut descriptors = vec![erased];
        for extra in extras {
            match extra {
                Constant::Class(marker) => supertypes.push(self.program.named(marker)),
                Constant::MethodType(bridge) => descriptors.push(bridge),
                _ => {}
            }
        }
        let is_serializable = is_serializable_lambda(site);
        if is_serializable {
            supertypes.push(self.program.named(SERIALIZABLE));
        }
        let class = self
            .program
            .generate(&format!("{}$$Lambda", self.program.types[owner].name), &supertypes);
        if is_serializable && self.program.types[owner].origin == Origin::Application {
            self.program.serializable_lambdas.push(class);
        }
        let fields = self.capture_fields(class, &captured_types, is_serializable);
        for descriptor in descriptors.into_iter().filter(|it| descriptor::split(it).is_some()) {
            let forwarder =
                self.program.declare(class, &site.name, descriptor, Access::PUBLIC, Source::Lambda);
            Builder::new(self.program, forwarder)
                .forward(&fields, Implementation { method, how: *how });
        }
        let lambda = self.allocate(class);
        for (field, value) in fields.into_iter().zip(captured) {
            value.iter().for_each(|&value| self.store(lambda, field, value));
        }
        Some(lambda)
    }

    /// Declares the fields for captured values. Object streams see only real fields, so a
    /// serializable lambda gets those instead of ghost fields.
    fn capture_fields(
        &mut self,
        lambda: TypeId,
        types: &[&str],
        is_serializable: bool,
    ) -> Vec<FieldId> {
        let fields = types.iter().enumerate().map(|(place, descriptor)| {
            let name = format!("$captured{place}");
            if is_serializable {
                let class = self.program.of_descriptor(descriptor);
                self.program.declare_field(lambda, &name, class)
            } else {
                self.program.ghost_field(&name)
            }
        });
        fields.collect()
    }

    fn forward(mut self, captured: &[FieldId], Implementation { method, how }: Implementation) {
        let this = self.body.this;
        let mut arguments =
            Vec::from_iter(captured.iter().map(|&field| this.map(|this| self.load(this, field))));
        arguments.extend(&self.body.parameters);
        let (parameters, result) = self.program.signature(method);
        let owner = self.program.methods[method].owner;
        let receiver = if self.program.methods[method].is_constructor() {
            let made = self.allocate(owner);
            self.add_result(made);
            Some(made)
        } else if how == Invocation::Static || arguments.is_empty() {
            None
        } else {
            let receiver = arguments.remove(0);
            self.adapted(receiver, Some(owner))
        };
        let arguments = arguments
            .into_iter()
            .zip(parameters)
            .map(|(it, class)| self.adapted(it, class))
            .collect();
        let callee = self.callee(method, how == Invocation::Special);
        self.call_into(self.body.result, callee, receiver, arguments);
        if result.is_none() && !self.program.methods[method].descriptor.ends_with('V') {
            let object = self.program.named(OBJECT);
            let boxed = self.unknown(object, None);
            self.add_result(boxed);
        }
        self.finish();
    }

    fn adapted(&mut self, from: Option<Var>, class: Option<TypeId>) -> Option<Var> {
        Some(self.cast(from?, class?))
    }

    fn record_method(&mut self, site: &Dynamic, records: &[Option<Var>]) {
        let helper = match &*site.name {
            "toString" => TO_STRING,
            "hashCode" => HASH_CODE,
            _ => EQUALS,
        };
        for constant in &site.constants {
            if let Constant::Handle(Handle::Field(Member { class, name, descriptor })) = constant
                && descriptor::class_of(descriptor).is_some()
            {
                let class = self.program.class(class);
                let field = self.program.field(class, name);
                let components = records.iter().map(|&record| {
                    let record = self.narrowed(record?, class);
                    Some(self.load(record, field))
                });
                let components = components.collect();
                self.call_jdk(helper, components);
            }
        }
    }

    fn call_jdk(&mut self, [class, name, descriptor]: [&str; 3], arguments: Vec<Option<Var>>) {
        let class = self.program.class(class);
        if let Some(method) = self.program.find(class, name, descriptor) {
            self.call_into(None, Callee::Fixed(method), None, arguments);
        }
    }
}

fn is_serializable_lambda(site: &Dynamic) -> bool {
    let has_flag =
        |flags: &Constant| matches!(flags, Constant::Integer(it) if it & FLAG_SERIALIZABLE != 0);
    BuiltIn::of(site) == Some(BuiltIn::Lambda) && site.constants.get(3).is_some_and(has_flag)
}
