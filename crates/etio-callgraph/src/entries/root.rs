//! The method that stands for the world outside: it makes objects, and calls the entry points.

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Chosen;
use crate::Entry;
use crate::ids::{MethodId, TypeId, Var};
use crate::ir::{Callee, Statement};
use crate::program::{Builder, CONSTRUCTOR, OBJECT, Origin, Program, Source};

struct World<'p> {
    builder: Builder<'p>,
    /// All objects that it has made or been given.
    objects: Var,
    /// It is any client of a library, which may also set fields and write subclasses.
    is_client: bool,
    supplies: FxHashMap<TypeId, Var>,
    wanted: FxHashSet<TypeId>,
    unmade: Vec<TypeId>,
}

impl Program {
    pub(crate) fn root(&mut self, chosen: &Chosen) -> MethodId {
        let object = self.class(OBJECT);
        let root = self.detached(object, "<root>", "()V", Access::STATIC, Source::Written);
        let mut builder = Builder::new(self, root);
        let (objects, is_client) =
            (builder.var(), chosen.values().any(|&entry| entry == Entry::Public));
        let (supplies, wanted, unmade) = Default::default();
        let mut world = World { builder, objects, is_client, supplies, wanted, unmade };
        chosen.keys().for_each(|&method| world.enter(method));
        while let Some(class) = world.unmade.pop() {
            world.make(class);
        }
        world.builder.finish();
        root
    }
}

impl World<'_> {
    fn enter(&mut self, method: MethodId) {
        let own = &self.builder.program.methods[method];
        let (owner, is_static, is_constructor) =
            (own.owner, own.is_static(), *own.name == *CONSTRUCTOR);
        if !is_static {
            self.want_subclasses(owner);
            if self.is_client && !self.builder.program.types[owner].is_interface() {
                self.want(owner);
            }
        }
        if !is_constructor {
            self.call(method, (!is_static).then_some(self.objects));
        }
    }

    fn call(&mut self, method: MethodId, receiver: Option<Var>) {
        let parameters = self.builder.program.signature(method).0;
        let arguments = parameters.into_iter().map(|class| Some(self.supply(class?))).collect();
        let owner = self.builder.program.methods[method].owner;
        self.builder.initialize(owner);
        let result = self.builder.call(Callee::Fixed(method), receiver, arguments);
        if self.is_client {
            self.builder.copy(self.objects, result);
        }
    }

    /// Whatever the world could hand over as this type.
    fn supply(&mut self, class: TypeId) -> Var {
        if let Some(&known) = self.supplies.get(&class) {
            return known;
        }
        self.builder.program.load(class);
        let supply = self.builder.narrowed(self.objects, class);
        self.supplies.insert(class, supply);
        let program = &*self.builder.program;
        let (is_own, element) =
            (program.types[class].origin == Origin::Application, program.types[class].element);
        if !is_own || program.implementations(class).is_empty() {
            let contents = element.map_or(self.objects, |element| self.supply(element));
            let unknown = self.builder.unknown(class, Some(contents));
            self.builder.copy(supply, unknown);
        }
        if is_own {
            self.want_subclasses(class);
            if self.is_client && self.builder.program.types[class].is_interface() {
                self.adopt(class);
            }
        }
        supply
    }

    /// A client may write a subclass that only adds `implements` to a class with the right methods.
    fn adopt(&mut self, interface: TypeId) {
        let program = &mut *self.builder.program;
        let mut promised = program.overridable(interface);
        promised.retain(|&it| program.methods[it].is_abstract());
        for class in program.application.clone() {
            let (own, other) = (&program.types[class], &program.types[interface]);
            let is_open = !own.access.intersects(Access::FINAL | Access::INTERFACE)
                && (own.access.contains(Access::PUBLIC) || own.package() == other.package());
            let has = |method: &MethodId| {
                let mut methods = program
                    .superclasses(class)
                    .flat_map(|it| &program.types[it].methods)
                    .map(|&it| &program.methods[it]);
                methods.any(|it| {
                    it.selector == program.methods[*method].selector
                        && it.access.contains(Access::PUBLIC)
                })
            };
            if is_open
                && !promised.is_empty()
                && !program.is_subtype(class, interface)
                && promised.iter().all(has)
            {
                let name = format!("{}$$Client", own.name);
                self.unmade.push(program.generate(&name, &[class, interface]));
            }
        }
    }

    fn want_subclasses(&mut self, class: TypeId) {
        self.builder.program.implementations(class).into_iter().for_each(|class| self.want(class));
    }

    fn want(&mut self, class: TypeId) {
        if self.wanted.insert(class) {
            self.unmade.push(class);
        }
    }

    /// By each constructor that it can reach. A framework then fills the fields that ask for it.
    fn make(&mut self, class: TypeId) {
        let object = self.builder.allocate(class);
        self.builder.copy(self.objects, object);
        let program = &*self.builder.program;
        let own = program
            .superclasses(class)
            .filter(|&it| program.types[it].origin == Origin::Application);
        let own = Vec::from_iter(own);
        let constructors =
            own.iter().take(1).flat_map(|&it| &program.types[it].methods).copied().filter(|&it| {
                *program.methods[it].name == *CONSTRUCTOR
                    && !program.methods[it].access.contains(Access::PRIVATE)
            });
        let fields = own.iter().flat_map(|&it| &program.types[it].fields).filter_map(|&id| {
            let field = &program.fields[id];
            let is_open = field.is_annotated
                || self.is_client && field.access.intersects(Access::PUBLIC | Access::PROTECTED);
            (is_open && !field.access.contains(Access::FINAL)).then_some((
                id,
                field.class?,
                field.access.contains(Access::STATIC),
            ))
        });
        let (constructors, fields) = (Vec::from_iter(constructors), Vec::from_iter(fields));
        constructors.into_iter().for_each(|constructor| self.call(constructor, Some(object)));
        for (field, class, is_static) in fields {
            let from = self.supply(class);
            self.builder.push(if is_static {
                Statement::StoreStatic { field, from }
            } else {
                Statement::Store { base: object, field, from }
            });
        }
    }
}
