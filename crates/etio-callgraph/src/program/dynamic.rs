//! What `invokedynamic` is linked to: lambdas, concatenation, and the methods of records.

use etio_bytecode::{Access, Constant, Dynamic, Handle, Invocation, Member, descriptor};

use super::{Builder, OBJECT, SERIALIZABLE, STRING, Source};
use crate::ids::{FieldId, MethodId, TypeId, Var};
use crate::ir::Callee;

const TO_STRING: [&str; 3] = [STRING, "valueOf", "(Ljava/lang/Object;)Ljava/lang/String;"];
const HASH_CODE: [&str; 3] = ["java/util/Objects", "hashCode", "(Ljava/lang/Object;)I"];
const EQUALS: [&str; 3] =
    ["java/util/Objects", "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z"];

/// The method behind a lambda or a method reference.
#[derive(Clone, Copy)]
struct Implementation {
    method: MethodId,
    how: Invocation,
}

impl Builder<'_> {
    /// Gives the result, if that is a reference.
    pub(super) fn link_dynamic(
        &mut self,
        site: &Dynamic,
        arguments: &[Option<Var>],
    ) -> Option<Var> {
        let (parameters, result) = descriptor::split(&site.descriptor)?;
        let result = self.program.of_descriptor(result);
        match &*site.bootstrap.class {
            "java/lang/invoke/LambdaMetafactory" => return self.lambda(site, result?, arguments),
            "java/lang/invoke/StringConcatFactory" => {
                for (field, &argument) in parameters.into_iter().zip(arguments) {
                    if descriptor::class_of(field).is_some_and(|class| class != STRING) {
                        self.call_jdk(TO_STRING, vec![argument]);
                    }
                }
            }
            "java/lang/runtime/ObjectMethods" => self.record_method(site, arguments),
            // It only compares classes and constants.
            "java/lang/runtime/SwitchBootstraps" => {}
            _ => self.foreign(site, arguments),
        }
        Some(self.unknown(result?, None))
    }

    /// A class for this site, whose fields hold what is captured.
    fn lambda(
        &mut self,
        site: &Dynamic,
        interface: TypeId,
        captured: &[Option<Var>],
    ) -> Option<Var> {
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
        let (mut supertypes, mut descriptors) =
            (vec![self.program.named(OBJECT), interface], vec![erased]);
        for extra in extras {
            match extra {
                Constant::Class(marker) => supertypes.push(self.program.named(marker)),
                Constant::MethodType(bridge) => descriptors.push(bridge),
                _ => {}
            }
        }
        if matches!(extras.first(), Some(Constant::Integer(flags)) if flags & 1 != 0) {
            supertypes.push(self.program.named(SERIALIZABLE));
        }
        let class = self
            .program
            .generate(&format!("{}$$Lambda", self.program.types[owner].name), &supertypes);
        let fields = Vec::from_iter(
            (0..captured.len()).map(|it| self.program.ghost_field(&format!("$captured{it}"))),
        );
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

    fn forward(mut self, captured: &[FieldId], Implementation { method, how }: Implementation) {
        let this = self.body.this;
        let mut arguments =
            Vec::from_iter(captured.iter().map(|&field| this.map(|this| self.load(this, field))));
        arguments.extend(&self.body.parameters);
        let (parameters, result) = self.program.signature(method);
        let owner = self.program.methods[method].owner;
        let receiver = if self.program.methods[method].is_constructor() {
            let made = self.allocate(owner);
            self.give(made);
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
            self.give(boxed);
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

    /// The bootstrap method runs, and what it links may call any method that it is handed.
    fn foreign(&mut self, site: &Dynamic, arguments: &[Option<Var>]) {
        let (owner, pool) = (self.owner(), self.var());
        arguments.iter().flatten().for_each(|&argument| self.copy(pool, argument));
        if let Some(bootstrap) = self.program.resolve(&site.bootstrap, true, owner) {
            let parameters = self.program.signature(bootstrap).0;
            let unknowns =
                parameters.into_iter().map(|class| Some(self.unknown(class?, None))).collect();
            let callee = self.callee(bootstrap, true);
            self.call_into(None, callee, None, unknowns);
        }
        for constant in &site.constants {
            if let Constant::Handle(Handle::Method(how, member)) = constant
                && let Some(method) =
                    self.program.resolve(member, *how == Invocation::Static, owner)
            {
                self.reflect(method, *how == Invocation::Special, pool, pool);
            }
        }
        let warning = format!(
            "calls that {}.{} links at run time may be missing",
            site.bootstrap.class, site.bootstrap.name
        );
        if !self.program.warnings.contains(&warning) {
            self.program.warnings.push(warning);
        }
    }

    fn call_jdk(&mut self, [class, name, descriptor]: [&str; 3], arguments: Vec<Option<Var>>) {
        let class = self.program.class(class);
        if let Some(method) = self.program.find(class, name, descriptor) {
            self.call_into(None, Callee::Fixed(method), None, arguments);
        }
    }
}
