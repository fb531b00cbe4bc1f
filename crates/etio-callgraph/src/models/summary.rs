//! Builds a body from a signature alone, for a method that is native, missing, or not worth
//! reading.
//!
//! Such a method may call the methods of its parameters' types, and returns some object of its
//! result type. Unless its class is a value class, it may also keep its arguments and return them
//! later. They may come back from any other summarised method, as the source of an event does, so
//! the application's casts of opaque objects find them too.

use etio_bytecode::Access;

use super::{Treatment, table};
use crate::ids::{MethodId, TypeId, Var};
use crate::ir::{Callee, ObjectKind, Statement};
use crate::jvm_names::{CLASS, OBJECT};
use crate::program::{Builder, Origin, Program, Purpose, Source};

/// The ghost field that holds all objects which were passed to an object's methods.
const KEPT: &str = "$kept";
/// The methods that a summary may call on a parameter of type `Object`.
const OBJECT_METHODS: [&str; 3] = ["toString", "hashCode", "equals"];
/// These methods only inspect their argument. They neither keep it nor call its methods.
const COMPARISONS: [&str; 2] = ["equals", "compareTo"];
/// A type with at most this many abstract methods is assumed to be a function or a stream, which is
/// passed to a method in order to be called.
const FEW_METHODS: usize = 4;

impl Builder<'_> {
    pub(crate) fn summarise(&mut self) {
        let own = &self.program.methods[self.method];
        let owner = self.owner();
        let treatment = self.program.types[owner].treatment;
        let is_native = treatment.is_read() && own.source != Source::Summary;
        let keeps =
            !is_native && treatment != Treatment::Value && !COMPARISONS.contains(&&*own.name);
        let (parameters, result) = self.program.signature(self.method);
        let known = self.var();
        let field = self.program.ghost_field(KEPT);

        for (class, parameter) in parameters.into_iter().zip(self.body.parameters.clone()) {
            let Some((mut class, mut value)) = class.zip(parameter) else { continue };
            while let Some(element) = self.program.types[class].element {
                class = element;
                value = self.load(value, self.program.element);
            }
            let name = self.program.types[class].name.clone();
            if keeps && !table().is_value(&name) && !name.starts_with('[') {
                self.copy(known, value);
            }
            if !self.program.is_application(self.method) && (keeps || *name != *OBJECT) {
                self.expose(value, class, known);
            }
        }
        if let Some(this) = self.body.this {
            if !treatment.is_read() {
                self.call_hooks(this, known);
            }
            if keeps {
                self.store(this, field, known);
                self.push(Statement::Load { to: known, base: this, field });
            }
        }
        if keeps {
            let retained = [Some(known), self.body.this.filter(|_| !treatment.is_read())];
            for from in retained.into_iter().flatten() {
                self.push(Statement::StoreStatic { field: self.program.retained, from });
            }
        }
        if let Some(class) = result {
            let made = self.unknown(class, keeps.then_some(known));
            self.add_result(made);
            if !table().is_value(&self.program.types[class].name)
                || *self.program.types[class].name == *CLASS
            {
                self.add_result(known);
            }
            if let Some(this) = self.body.this.filter(|_| keeps && class == owner) {
                self.add_result(this);
            }
        }
    }

    /// Returns a variable that holds an unknown object of this class, created by code that is not
    /// analysed. The object may hold `contents`.
    pub(crate) fn unknown(&mut self, class: TypeId, contents: Option<Var>) -> Var {
        if let Some(stand_in) = self.program.stand_in(class) {
            let object = self.program.named(OBJECT);
            let elements = self.unknown(object, None);
            let all = self.var();
            [Some(elements), contents].into_iter().flatten().for_each(|it| self.copy(all, it));
            return self.call(Callee::Fixed(stand_in), None, vec![Some(all)]);
        }
        let shape = self.program.shape(class, ObjectKind::Opaque);
        let own = &self.program.types[class];
        let element = own.element;
        let is_value = own.treatment == Treatment::Value;
        if is_value || own.is_object() || own.is_array() && element.is_none() {
            return self.constant(shape);
        }
        let made = self.define(|to| Statement::Opaque { to, shape });
        let field =
            if element.is_some() { self.program.element } else { self.program.ghost_field(KEPT) };
        let elements = element.map(|element| self.unknown(element, contents));
        [elements, contents].into_iter().flatten().for_each(|it| self.store(made, field, it));
        made
    }

    /// Calls the methods of `class` on `value`, and likewise on the objects that they return. The
    /// calls may receive the `known` objects, and their results are added to those.
    pub(crate) fn expose(&mut self, value: Var, class: TypeId, known: Var) {
        for (result, class) in self.call_methods_of(value, class, known) {
            if !self.program.types[class].is_object() {
                self.call_methods_of(result, class, known);
            }
        }
    }

    fn call_methods_of(&mut self, value: Var, class: TypeId, known: Var) -> Vec<(Var, TypeId)> {
        self.program.load(class);
        let program = &*self.program;
        let own = &self.program.types[class];
        if own.access.contains(Access::FINAL) || own.is_array() || table().is_inert(&own.name) {
            return Vec::new();
        }
        let is_object = own.is_object();
        let mut inherited_methods = program.overridable(class);
        inherited_methods.retain(|&it| match &*program.methods[it].name {
            name if is_object => OBJECT_METHODS.contains(&name),
            "toString" => program.methods[it].is_abstract(),
            name => {
                !OBJECT_METHODS.contains(&name)
                    && !program.types[program.methods[it].owner].is_object()
            }
        });
        // The abstract methods of a small type are called on every receiver, because lambdas and
        // the library's wrappers can lead back to the application too.
        let is_small =
            inherited_methods.iter().filter(|&&it| program.methods[it].is_abstract()).count()
                <= FEW_METHODS;
        let callees =
            inherited_methods.into_iter().filter_map(|method| match &program.methods[method] {
                own if own.is_abstract() && is_small || is_object => Some(Callee::Virtual(method)),
                own => program
                    .application_selectors
                    .contains(&own.selector)
                    .then_some(Callee::Overriding(method)),
            });
        Vec::from_iter(callees)
            .into_iter()
            .filter_map(|it| self.call_back(value, it, known))
            .collect()
    }

    /// Calls the application's overrides of the protected and abstract methods that the class
    /// leaves for its subclasses to implement.
    fn call_hooks(&mut self, this: Var, known: Var) {
        for method in self.program.overridable(self.owner()) {
            let own = &self.program.methods[method];
            if own.access.intersects(Access::PROTECTED | Access::ABSTRACT)
                && self.program.application_selectors.contains(&own.selector)
                && !self.program.types[own.owner].is_object()
            {
                self.call_back(this, Callee::Overriding(method), known);
            }
        }
    }

    fn call_back(&mut self, receiver: Var, callee: Callee, known: Var) -> Option<(Var, TypeId)> {
        let (parameters, result) = self.program.signature(callee.method()?);
        let arguments = parameters.into_iter().map(|class| {
            let unknown = self.unknown(class?, None);
            let argument = self.narrowed(known, class?);
            self.copy(argument, unknown);
            Some(argument)
        });
        let arguments = arguments.collect();
        let given = self.call(callee, Some(receiver), arguments);
        self.copy(known, given);
        Some((given, result?))
    }
}

impl Program {
    /// Returns a generated method that creates a real container of this type to hold its argument,
    /// if the models define one.
    pub(super) fn stand_in(&mut self, class: TypeId) -> Option<MethodId> {
        let model = table().stand_in(&self.types[class].name)?;
        if !self.generated_methods.contains_key(&Purpose::StandIn(class)) {
            self.load(class);
            let descriptor = format!("(L{OBJECT};)L{};", self.types[class].name);
            let method =
                self.detached(class, "<stand-in>", &descriptor, Access::STATIC, Source::Written);
            self.methods[method].model = Some(model);
            self.generated_methods.insert(Purpose::StandIn(class), Some(method));
        }
        self.generated_methods[&Purpose::StandIn(class)]
    }

    /// Whether an opaque object of `class` may turn out to be an instance of `other`.
    pub(crate) fn may_be_cast_to(&mut self, class: TypeId, other: TypeId) -> bool {
        self.load(other);
        let innermost = std::iter::successors(Some(other), |&it| self.types[it].element).last();
        let target = &self.types[innermost.unwrap_or(other)];
        // Only the application instantiates its own classes. Annotations are the exception, because
        // the JVM creates them.
        let is_foreign =
            target.origin != Origin::Application || target.access.contains(Access::ANNOTATION);
        let are_interfaces = self.types[class].is_interface() && target.is_interface();
        is_foreign
            && !self.is_subtype(class, other)
            && (self.is_subtype(other, class) || are_interfaces)
    }
}
