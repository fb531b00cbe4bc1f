//! Generates an accessor method for each class or member that reflection acts on, which reduces
//! reflection to ordinary calls.

use etio_bytecode::{Access, descriptor};

use crate::ids::{FieldId, MethodId, ShapeId, TextId, TypeId, Var};
use crate::ir::{Action, Callee, ObjectKind, Shape, Statement};
use crate::jvm_names::{CONSTRUCTOR, OBJECT};
use crate::program::{Builder, Origin, Program, Purpose, Source};

/// The descriptor of every accessor. The receiver is the object that it acts on, which may be a
/// mirror such as a `Method`. The parameters are a target, and the values to pass to that target.
const ACCESSOR: &str = "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
const HANDLER: &str = "java/lang/reflect/InvocationHandler";
const HANDLER_METHOD: &str =
    "(Ljava/lang/Object;Ljava/lang/reflect/Method;[Ljava/lang/Object;)Ljava/lang/Object;";
/// The most dimensions of an array that reflection creates. Without a limit, a program that nests
/// arrays by reflection would produce new types forever.
const MAX_DIMENSIONS: usize = 3;

impl Program {
    /// Returns the accessor that performs the action on an object of this shape, or `None` if the
    /// action does nothing to such an object.
    pub(crate) fn accessor(&mut self, shape: ShapeId, action: Action) -> Option<MethodId> {
        let purpose = Purpose::Accessor(shape, action);
        if let Some(&known) = self.generated_methods.get(&purpose) {
            return known;
        }
        let object = self.class(OBJECT);
        let method =
            self.detached(object, "<accessor>", ACCESSOR, Access::PUBLIC, Source::Accessor);
        let mut builder = Builder::new(self, method);
        builder.generate(builder.program.shapes[shape], action);
        let method = Some(method).filter(|_| !builder.finish().statements.is_empty());
        self.generated_methods.insert(purpose, method);
        method
    }
}

impl Builder<'_> {
    fn generate(&mut self, Shape { class, kind }: Shape, action: Action) -> Option<()> {
        let this = self.body.this?;
        let target = self.body.parameters[0]?;
        let values = self.body.parameters[1]?;
        let result = match (action, kind) {
            (Action::Clone, _) => self.clone_of(this, class, kind),
            (Action::Peek(name), _) => {
                let result = self.body.result?;
                let fields = self.places(class, name);
                fields
                    .into_iter()
                    .for_each(|field| self.push(Statement::Load { to: result, base: this, field }));
                return None;
            }
            (Action::Poke(name), _) => {
                self.places(class, name)
                    .into_iter()
                    .for_each(|field| self.store(this, field, target));
                return None;
            }
            (Action::Serialize, ObjectKind::Plain) => self.serialize(this, class, target)?,
            (Action::Deserialize, ObjectKind::Class { of, .. }) => {
                self.deserialize(of, target, values)
            }
            (Action::Initialize, ObjectKind::Class { of, .. }) => {
                self.initialize(of);
                return None;
            }
            (Action::Allocate, ObjectKind::Class { of, .. })
                if self.program.types[of].is_concrete() =>
            {
                self.allocate(of)
            }
            (Action::Construct, ObjectKind::Class { of, .. }) => self.construct(of)?,
            (Action::NewArray, _) => self.array_of(kind),
            (Action::EnumValues, ObjectKind::Class { of, .. }) => {
                let array = descriptor::array_of(&self.program.types[of].name);
                let values = self.program.declared(of, "values", &format!("(){array}"))?;
                self.reflect(values, true, target, target)?
            }
            (Action::Provide, ObjectKind::Class { of, .. }) => self.providers(of),
            (Action::Proxy, ObjectKind::Class { of, .. }) => self.proxy(of, target)?,
            (Action::Invoke, ObjectKind::Method { of, is_exact }) => {
                self.reflect(of, is_exact, target, values)?
            }
            (Action::Get, ObjectKind::Field(field)) => self.access(field, target, None)?,
            (Action::Set | Action::Invoke, ObjectKind::Field(field)) => {
                self.access(field, target, Some(values))?
            }
            _ => return None,
        };
        self.add_result(result);
        Some(())
    }

    fn clone_of(&mut self, original: Var, class: TypeId, kind: ObjectKind) -> Var {
        if kind == ObjectKind::Opaque && !self.program.types[class].is_array() {
            return original;
        }
        let copy = self.allocate(class);
        for field in self.places(class, None) {
            let value = self.load(original, field);
            self.store(copy, field, value);
        }
        copy
    }

    /// Returns the fields that an access may touch: the elements of an array, the field with this
    /// name, or all reference fields if there is no such field.
    pub(super) fn places(&self, class: TypeId, name: Option<TextId>) -> Vec<FieldId> {
        let program = &*self.program;
        if program.types[class].element.is_some() {
            return vec![program.element];
        }
        let all = program.reference_fields(class);
        let named = name.and_then(|name| {
            all.iter().copied().find(|&it| program.fields[it].name == program.texts[name])
        });
        named.map_or(all, |field| vec![field])
    }

    /// Calls the method with those of the values that fit its parameters.
    pub(crate) fn reflect(
        &mut self,
        method: MethodId,
        is_exact: bool,
        target: Var,
        values: Var,
    ) -> Option<Var> {
        let own = &self.program.methods[method];
        let owner = own.owner;
        let is_static = own.is_static();
        let is_constructor = own.is_constructor();
        if is_constructor && !self.program.types[owner].is_concrete() {
            return None;
        }
        let receiver = if is_constructor { self.allocate(owner) } else { target };
        let parameters = self.program.signature(method).0;
        let arguments =
            parameters.into_iter().map(|class| Some(self.cast(values, class?))).collect();
        let callee = self.callee(method, is_exact);
        let result = self.call(callee, (!is_static).then_some(receiver), arguments);
        Some(if is_constructor { receiver } else { result })
    }

    pub(super) fn construct(&mut self, class: TypeId) -> Option<Var> {
        let constructor = self.program.declared(class, CONSTRUCTOR, "()V")?;
        let nothing = self.var();
        self.reflect(constructor, true, nothing, nothing)
    }

    /// Reads the field, and stores into it too if there are values.
    fn access(&mut self, field: FieldId, target: Var, values: Option<Var>) -> Option<Var> {
        let own = &self.program.fields[field];
        let owner = own.owner?;
        let class = own.class?;
        let is_static = own.access.contains(Access::STATIC);
        if !self.program.types[owner].treatment.is_read() {
            return Some(self.unknown(class, None));
        }
        if is_static {
            self.initialize(owner);
            self.initialize_one(owner);
            values.into_iter().for_each(|from| self.push(Statement::StoreStatic { field, from }));
            return Some(self.define(|to| Statement::LoadStatic { to, field }));
        }
        let base = self.narrowed(target, owner);
        values.into_iter().for_each(|from| self.store(base, field, from));
        Some(self.load(base, field))
    }

    fn array_of(&mut self, element: ObjectKind) -> Var {
        if let ObjectKind::Class { of, .. } = element {
            let array = descriptor::array_of(&self.program.types[of].name);
            if array.bytes().take_while(|&byte| byte == b'[').count() <= MAX_DIMENSIONS {
                let array = self.program.class(&array);
                return self.allocate(array);
            }
        }
        let shape = self.program.shape_named(&descriptor::array_of(OBJECT), ObjectKind::Opaque);
        self.define(|to| Statement::Opaque { to, shape })
    }

    /// Creates the providers of a service that the service files and the modules declare.
    fn providers(&mut self, service: TypeId) -> Var {
        let all = self.var();
        let name = self.program.types[service].name.clone();
        let offered = self.program.class_path.services.iter().filter(|(it, _)| **it == *name);
        for provider in Vec::from_iter(offered.map(|(_, provider)| provider.clone())) {
            let class = self.program.class(&provider);
            self.program.require(class, class);
            let is_factory = |it: &MethodId| {
                let method = &self.program.methods[*it];
                method.is_static()
                    && *method.name == *"provider"
                    && method.descriptor.starts_with("()")
            };
            let made = match self.program.types[class].methods.iter().copied().find(is_factory) {
                Some(factory) => self.reflect(factory, true, all, all),
                None => self.construct(class),
            };
            made.into_iter().for_each(|made| self.copy(all, made));
        }
        if self.program.types[service].origin == Origin::Jdk {
            let builtin = self.unknown(service, None);
            self.copy(all, builtin);
        }
        all
    }

    fn proxy(&mut self, interface: TypeId, handler: Var) -> Option<Var> {
        if !self.program.types[interface].is_interface() {
            return None;
        }
        let object = self.program.class(OBJECT);
        let field = self.program.ghost_field("$handler");
        let class = self.program.generate("java/lang/reflect/$Proxy", &[object, interface]);
        for interface_method in self.program.overridable(interface) {
            let own = self.program.methods[interface_method].clone();
            if own.access.contains(Access::PUBLIC) {
                let method = self.program.declare(
                    class,
                    &own.name,
                    &own.descriptor,
                    Access::PUBLIC,
                    Source::Written,
                );
                Builder::new(self.program, method).ask_handler(field, interface_method);
            }
        }
        let proxy = self.allocate(class);
        self.store(proxy, field, handler);
        Some(proxy)
    }

    fn ask_handler(mut self, field: FieldId, interface_method: MethodId) -> Option<()> {
        let this = self.body.this?;
        let class = self.program.class(HANDLER);
        let invoke = self.program.find(class, "invoke", HANDLER_METHOD)?;
        let array = self.program.class(&descriptor::array_of(OBJECT));
        let mirror = self.program.method_mirror(interface_method);
        let handler = self.load(this, field);
        let mirror = self.constant(mirror);
        let array = self.allocate(array);
        for parameter in self.body.parameters.clone().into_iter().flatten() {
            self.store(array, self.program.element, parameter);
        }
        let arguments = vec![Some(this), Some(mirror), Some(array)];
        self.call_into(self.body.result, Callee::Virtual(invoke), Some(handler), arguments);
        self.finish();
        Some(())
    }
}
