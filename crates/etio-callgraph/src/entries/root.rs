//! Builds the root method, which stands for all outside code. It creates objects and calls the
//! entry points.

use std::collections::BTreeMap;

use etio_bytecode::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::EntryPoints;
use crate::Entry;
use crate::ids::{MethodId, TypeId, Var};
use crate::ir::{Callee, Statement};
use crate::jvm_names::OBJECT;
use crate::program::{Builder, Origin, Program, Source};

const STREAM: &str = "java/util/stream/Stream";
const COLLECTION: &str = "java/util/Collection";
const ELEMENTS: &str = "()[Ljava/lang/Object;";
const ARGUMENTS: &str = "org/junit/jupiter/params/provider/Arguments";
const DYNAMIC_TEST: &str = "org/junit/jupiter/api/DynamicTest";
const EXECUTABLE: &str = "org/junit/jupiter/api/function/Executable";

struct RootBuilder<'p> {
    builder: Builder<'p>,
    /// All objects that the root has created or received.
    objects: Var,
    /// Whether the root is an arbitrary client of a library, which may also set fields and
    /// subclass.
    is_client: bool,
    runs_tests: bool,
    supplies: FxHashMap<TypeId, Var>,
    /// The variables that hold the results of the entry points, keyed by declared return type.
    results: BTreeMap<TypeId, Var>,
    wanted: FxHashSet<TypeId>,
    pending: Vec<TypeId>,
}

impl Program {
    pub(crate) fn root(&mut self, chosen: &EntryPoints) -> MethodId {
        let object = self.class(OBJECT);
        let root = self.detached(object, "<root>", "()V", Access::STATIC, Source::Written);
        let mut builder = Builder::new(self, root);
        let objects = builder.var();
        let is_client = chosen.values().any(|&entry| entry == Entry::Public);
        let runs_tests = chosen.values().any(|&entry| entry == Entry::Test);
        let (supplies, results, wanted, pending) = Default::default();
        let mut root_builder = RootBuilder {
            builder,
            objects,
            is_client,
            runs_tests,
            supplies,
            results,
            wanted,
            pending,
        };
        chosen.keys().for_each(|&method| root_builder.enter(method));
        while let Some(class) = root_builder.pending.pop() {
            root_builder.instantiate(class);
        }
        for (class, result) in std::mem::take(&mut root_builder.results) {
            root_builder.use_result(class, result);
        }
        root_builder.builder.finish();
        root
    }
}

impl RootBuilder<'_> {
    fn enter(&mut self, method: MethodId) {
        let own = &self.builder.program.methods[method];
        let owner = own.owner;
        let is_static = own.is_static();
        let is_constructor = own.is_constructor();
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
        if let Some(class) = self.builder.program.signature(method).1 {
            let builder = &mut self.builder;
            let all = *self.results.entry(class).or_insert_with(|| builder.bounded(class));
            builder.copy(all, result);
        }
    }

    /// Models what the caller of an entry point does with the result: it runs a returned function,
    /// or drains a returned stream.
    fn use_result(&mut self, class: TypeId, result: Var) {
        self.builder.program.load(class);
        let program = &*self.builder.program;
        if program.types[class].origin == Origin::Application || program.types[class].is_object() {
            return;
        }
        let [is_stream, is_collection] = [STREAM, COLLECTION].map(|it| program.extends(class, it));
        let items = self.builder.var();
        if is_stream {
            let array = self.call_optional(result, STREAM, "toArray", ELEMENTS);
            self.unpack(array, items);
        } else if is_collection {
            let array = self.call_optional(result, COLLECTION, "toArray", ELEMENTS);
            self.unpack(array, items);
        }
        if !is_stream {
            let known = self.builder.var();
            self.builder.expose(result, class, known);
        }
        if self.runs_tests {
            self.unpack(result, items);
            let row = self.call_optional(items, ARGUMENTS, "get", ELEMENTS);
            [row, items].into_iter().for_each(|row| self.unpack(row, self.objects));
            self.builder.copy(self.objects, items);
            let test = self.call_optional(
                items,
                DYNAMIC_TEST,
                "getExecutable",
                &format!("()L{EXECUTABLE};"),
            );
            self.call_optional(test, EXECUTABLE, "execute", "()V");
        }
    }

    /// Calls a method of an optional class. If the class is absent, there is no call and no
    /// warning.
    fn call_optional(&mut self, receiver: Var, class: &str, name: &str, descriptor: &str) -> Var {
        let program = &mut *self.builder.program;
        let was_missing = program.missing.contains(class);
        let owner = program.class(class);
        if !was_missing {
            program.missing.remove(class);
        }
        let Some(method) = program.declared(owner, name, descriptor) else {
            return self.builder.var();
        };
        let receiver = self.builder.narrowed(receiver, self.builder.program.methods[method].owner);
        self.builder.call(Callee::Virtual(method), Some(receiver), Vec::new())
    }

    fn unpack(&mut self, array: Var, into: Var) {
        let elements = self.builder.load(array, self.builder.program.element);
        self.builder.copy(into, elements);
    }

    /// Returns a variable that holds all objects that outside code could pass as this type.
    fn supply(&mut self, class: TypeId) -> Var {
        if let Some(&known) = self.supplies.get(&class) {
            return known;
        }
        self.builder.program.load(class);
        let supply = self.builder.narrowed(self.objects, class);
        self.supplies.insert(class, supply);
        let program = &*self.builder.program;
        let is_own = program.types[class].origin == Origin::Application;
        let element = program.types[class].element;
        if !is_own || program.implementations(class).is_empty() {
            let contents = element.map_or(self.objects, |element| self.supply(element));
            let unknown = self.builder.unknown(class, Some(contents));
            self.builder.copy(supply, unknown);
        }
        if is_own {
            self.want_subclasses(class);
            if self.is_client && self.builder.program.types[class].is_interface() {
                self.add_client_subclasses(class);
            }
        }
        supply
    }

    /// Adds the subclasses that a client could write by merely adding `implements` to a class that
    /// has the interface's methods.
    fn add_client_subclasses(&mut self, interface: TypeId) {
        let program = &mut *self.builder.program;
        let mut inherited_methods = program.overridable(interface);
        inherited_methods.retain(|&it| program.methods[it].is_abstract());
        for class in program.application.clone() {
            let own = &program.types[class];
            let other = &program.types[interface];
            let is_open = !own.access.intersects(Access::FINAL | Access::INTERFACE);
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
                && !inherited_methods.is_empty()
                && !program.is_subtype(class, interface)
                && inherited_methods.iter().all(has)
                && (own.package() == other.package() || program.is_visible(class))
            {
                let name = format!("{}$$Client", own.name);
                self.pending.push(program.generate(&name, &[class, interface]));
            }
        }
    }

    fn want_subclasses(&mut self, class: TypeId) {
        self.builder.program.implementations(class).into_iter().for_each(|class| self.want(class));
    }

    fn want(&mut self, class: TypeId) {
        if self.wanted.insert(class) {
            self.pending.push(class);
        }
    }

    /// Creates an object with each constructor that is not private. Then fills the fields that a
    /// framework injects or a client can set.
    fn instantiate(&mut self, class: TypeId) {
        let object = self.builder.allocate(class);
        self.builder.copy(self.objects, object);
        let program = &*self.builder.program;
        let own = program
            .superclasses(class)
            .filter(|&it| program.types[it].origin == Origin::Application);
        let own = Vec::from_iter(own);
        let constructors =
            own.iter().take(1).flat_map(|&it| &program.types[it].methods).copied().filter(|&it| {
                program.methods[it].is_constructor()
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
        let constructors = Vec::from_iter(constructors);
        let fields = Vec::from_iter(fields);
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
