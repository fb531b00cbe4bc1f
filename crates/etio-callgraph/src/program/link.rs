//! Translates a method's bytecode into a body, and resolves every name in it.

use etio_bytecode::{
    self as bytecode, Constant, Dynamic, Effect, Handle, Invocation, Member, descriptor,
};
use rustc_hash::FxHashMap;

use super::dynamic::BuiltIn;
use super::{Builder, Origin, Purpose, Source};
use crate::ids::{FieldId, MethodId, ShapeId, TextId, TypeId, Var};
use crate::ir::{Callee, ObjectKind, Place, Statement};
use crate::jvm_names::{METHOD_HANDLE, STRING};

/// The static ghost field that all exceptions go through, from any `throw` to any `catch` of their
/// type.
const THROWN: &str = "$thrown";
const CLASS_LOOKUPS: [&str; 2] = ["forName", "loadClass"];
const MEMBER_LOOKUPS: [&str; 7] = [
    "getMethod",
    "getDeclaredMethod",
    "getField",
    "getDeclaredField",
    "findVirtual",
    "findStatic",
    "findSpecial",
];

struct Linker<'l, 'p, 'a> {
    builder: &'l mut Builder<'p>,
    vars: Vec<Var>,
    /// The static field that each variable was read from.
    statics: FxHashMap<bytecode::Var, &'a Member<'a>>,
    is_jdk: bool,
    finds_members: bool,
    loads_classes: bool,
}

impl Builder<'_> {
    /// Translates the method at this index in its class file. A method without code is summarised.
    pub(super) fn link(&mut self, index: usize) {
        let Some(file) = self.program.types[self.owner()].file.clone() else { return };
        match file.with_body(index, |body| Linker::run(self, &body)) {
            Ok(Some(())) => {}
            Ok(None) => self.summarise(),
            Err(error) => {
                let symbol = self.program.symbol(self.method);
                self.program
                    .class_path
                    .fail(format!("cannot follow the calls of {symbol}: {error}"));
                self.summarise();
            }
        }
    }

    /// Returns the name of the field that a static `VarHandle`, field updater or `Unsafe` offset
    /// refers to. The name is taken to be the last string that the class's initialiser mentions
    /// before it sets the static field.
    fn handle_name(&mut self, handle: &Member) -> Option<TextId> {
        let class = self.program.class(&handle.class);
        let class = self.program.field(class, &handle.name);
        let class = self.program.fields[class].owner?;
        if !self.program.handle_names.contains_key(&class) {
            let program = &mut *self.program;
            let Source::Declared(index) = program.methods[program.initializer(class)?].source
            else {
                return None;
            };
            let mut names = FxHashMap::default();
            let mut last = None;
            let _ = program.types[class].file.clone()?.with_body(index, |body| {
                for statement in body.statements {
                    match statement.effect {
                        Effect::Constant { value: Constant::Text(text), .. } => {
                            last = Some(program.texts.intern(text.into()))
                        }
                        Effect::PutStatic { field, .. } => {
                            names.extend(last.take().map(|it| (field.name.into_owned(), it)))
                        }
                        _ => {}
                    }
                }
            });
            program.handle_names.insert(class, names);
        }
        self.program.handle_names[&class].get(&*handle.name).copied()
    }
}

impl<'a> Linker<'_, '_, 'a> {
    fn run(builder: &mut Builder, body: &'a bytecode::Body<'a>) {
        let calls = |names: &[&str]| {
            body.statements.iter().any(|statement| match &statement.effect {
                Effect::Invoke { method, .. } => names.contains(&&*method.name),
                _ => false,
            })
        };
        let statics = body.statements.iter().filter_map(|statement| match &statement.effect {
            Effect::GetStatic { to, field } => Some(((*to)?, field)),
            _ => None,
        });
        let formals =
            builder.body.this.map(Some).into_iter().chain(builder.body.parameters.clone());
        let formals: FxHashMap<_, _> =
            body.parameters.iter().zip(formals).filter_map(|(own, var)| own.zip(var)).collect();
        let mut linker = Linker {
            vars: (0..body.variables)
                .map(|own| formals.get(&own).copied().unwrap_or_else(|| builder.var()))
                .collect(),
            statics: statics.collect(),
            is_jdk: builder.program.types[builder.owner()].origin == Origin::Jdk,
            finds_members: calls(&MEMBER_LOOKUPS),
            loads_classes: calls(&CLASS_LOOKUPS),
            builder,
        };
        for statement in &body.statements {
            linker.builder.place = Place { pc: statement.pc, line: statement.line };
            linker.link(&statement.effect);
        }
    }

    fn link(&mut self, effect: &Effect) {
        let element = self.builder.program.element;
        match effect {
            Effect::New { to, class } => {
                let class = self.required(class);
                self.builder.allocate_into(self.var(*to), class);
            }
            Effect::NewArray { to, class, is_empty: true, .. } => {
                let shape = self.builder.program.shape_named(class, ObjectKind::Empty);
                self.builder.push(Statement::Constant { to: self.var(*to), shape });
            }
            Effect::NewArray { to, class, dimensions, .. } => {
                self.arrays(self.var(*to), class, *dimensions)
            }
            Effect::Constant { to, value } => {
                let constant = self.constant(value);
                self.assign(*to, constant);
            }
            Effect::Copy { to, from } => self.assign(*to, Some(self.var(*from))),
            Effect::Cast { to, from, class } => {
                let to = self.var(*to);
                let from = self.var(*from);
                let class = self.builder.program.named(class);
                self.builder.body.bounds[to] = Some(class);
                self.builder.push(Statement::Cast { to, from, class });
            }
            Effect::GetField { to, base, field: member } => {
                let field = self.field(member);
                self.builder.push(Statement::Load {
                    to: self.var(*to),
                    base: self.var(*base),
                    field,
                });
                self.add_unknown(*to, field, member);
            }
            Effect::PutField { base, field, from } => {
                let field = self.field(field);
                self.builder.store(self.var(*base), field, self.var(*from));
            }
            Effect::GetStatic { to, field } => self.get_static(*to, field),
            Effect::PutStatic { field, from } => {
                let field = self.static_field(field);
                if let Some(from) = from {
                    self.builder.push(Statement::StoreStatic { field, from: self.var(*from) });
                }
            }
            Effect::GetElement { to, array } => {
                self.builder.push(Statement::Load {
                    to: self.var(*to),
                    base: self.var(*array),
                    field: element,
                });
            }
            Effect::PutElement { array, from } => {
                self.builder.store(self.var(*array), element, self.var(*from))
            }
            Effect::Invoke { to, how, method, arguments } => {
                self.invoke(*to, *how, method, arguments)
            }
            Effect::InvokeDynamic { to, site, arguments } => {
                let result = self.invoke_dynamic(site, &self.all(arguments));
                if let Some(to) = to {
                    self.assign(*to, result);
                }
            }
            Effect::Return(from) => self.builder.add_result(self.var(*from)),
            Effect::Throw(from) => {
                let field = self.builder.program.ghost_field(THROWN);
                self.builder.push(Statement::StoreStatic { field, from: self.var(*from) });
            }
            Effect::Catch { to, class } => self.catch(self.var(*to), class),
        }
    }

    fn arrays(&mut self, mut array: Var, class: &str, dimensions: u8) {
        let mut class = self.builder.program.class(class);
        self.builder.allocate_into(array, class);
        for _ in 1..dimensions {
            let Some(inner) = self.builder.program.types[class].element else { return };
            let row = self.builder.allocate(inner);
            let element = self.builder.program.element;
            self.builder.store(array, element, row);
            array = row;
            class = inner;
        }
    }

    fn constant(&mut self, value: &Constant) -> Option<Var> {
        let shape = match value {
            Constant::Class(name) => {
                let class = self.builder.program.named(name);
                self.builder.program.class_mirror(class, true)
            }
            Constant::Text(text) => self.text(text),
            Constant::MethodType(_) => {
                self.builder.program.shape_named("java/lang/invoke/MethodType", ObjectKind::Opaque)
            }
            Constant::Handle(handle) => {
                let kind = match handle {
                    Handle::Field(field) => ObjectKind::Field(self.field(field)),
                    Handle::Method(how, method) => ObjectKind::Method {
                        of: self.resolve(*how, method)?,
                        is_exact: *how == Invocation::Special,
                    },
                };
                self.builder.program.shape_named(METHOD_HANDLE, kind)
            }
            Constant::Integer(_) => return None,
            Constant::Other(field) => {
                let class = self.builder.program.of_descriptor(field)?;
                return Some(self.builder.unknown(class, None));
            }
        };
        Some(self.builder.constant(shape))
    }

    /// Returns the shape of a string constant. Only a string that reflection could use gets its own
    /// object.
    fn text(&mut self, text: &str) -> ShapeId {
        let program = &mut *self.builder.program;
        let is_name = !self.is_jdk
            && !text.is_empty()
            && text.chars().all(|it| it.is_alphanumeric() || "._$".contains(it));
        if is_name && self.loads_classes {
            self.builder.body.texts.push(text.into());
        }
        let is_known = is_name
            && (self.finds_members
                || program.application_names.contains(text)
                || program.class_path.has(&text.replace('.', "/")));
        if is_known { program.text(text) } else { program.shape_named(STRING, ObjectKind::Literal) }
    }

    fn get_static(&mut self, to: Option<bytecode::Var>, member: &Member) {
        let field = self.static_field(member);
        let Some(to) = to.filter(|_| descriptor::class_of(&member.descriptor).is_some()) else {
            return;
        };
        self.builder.push(Statement::LoadStatic { to: self.var(to), field });
        let program = &*self.builder.program;
        if let Some(text) = program.fields[field].text.clone() {
            let constant = self.constant(&Constant::Text((*text).into()));
            return self.assign(to, constant);
        }
        let is_filled = |&owner: &TypeId| {
            program.types[owner].treatment.is_read()
                || program.initializer(owner).is_some_and(|it| program.methods[it].model.is_some())
        };
        match program.fields[field].owner.filter(is_filled) {
            Some(owner) => self.builder.initialize_one(owner),
            None => self.add_unknown(to, field, member),
        }
    }

    /// Adds an opaque object to the result of reading a field whose class is not analysed.
    fn add_unknown(&mut self, to: bytecode::Var, field: FieldId, member: &Member) {
        let program = &mut *self.builder.program;
        if !program.fields[field]
            .owner
            .is_some_and(|owner| program.types[owner].treatment.is_read())
        {
            let unknown =
                program.of_descriptor(&member.descriptor).map(|it| self.builder.unknown(it, None));
            self.assign(to, unknown);
        }
    }

    fn catch(&mut self, to: Var, class: &str) {
        let class = self.required(class);
        let field = self.builder.program.ghost_field(THROWN);
        self.builder.body.bounds[to] = Some(class);
        self.builder.push(Statement::LoadStatic { to, field });
        // The JVM and code that is not analysed also throw exceptions, so the handler gets an
        // object even if no `throw` reaches it.
        if !self.is_jdk
            && matches!(self.builder.program.types[class].origin, Origin::Jdk | Origin::Missing)
        {
            let thrown = self.builder.allocate(class);
            self.builder.copy(to, thrown);
        }
    }

    fn invoke(
        &mut self,
        to: Option<bytecode::Var>,
        how: Invocation,
        member: &Member,
        own: &[Option<bytecode::Var>],
    ) {
        let Some(method) = self.resolve(how, member) else { return };
        let mut arguments = self.all(own);
        let result = to.map(|to| self.var(to));
        let receiver = if how == Invocation::Static { None } else { arguments.remove(0) };
        let declared = &self.builder.program.methods[method];
        let callee = if declared.model.is_some_and(|model| model.script.names_a_field()) {
            let handles = Vec::from_iter(
                own.iter().flatten().filter_map(|var| self.statics.get(var).copied()),
            );
            let name = handles
                .into_iter()
                .filter(|it| !it.descriptor.ends_with("/Unsafe;"))
                .find_map(|it| self.builder.handle_name(it));
            self.variant(method, member, name)
        } else if *declared.descriptor != *member.descriptor {
            self.variant(method, member, None)
        } else {
            self.builder.callee(method, how == Invocation::Special)
        };
        self.builder.call_into(result, callee, receiver, arguments);
    }

    fn invoke_dynamic(&mut self, site: &Dynamic, arguments: &[Option<Var>]) -> Option<Var> {
        if let Some(built_in) = BuiltIn::of(site) {
            return self.builder.link_built_in(built_in, site, arguments);
        }
        let name = self.constant(&Constant::Text(site.name.clone()));
        let constants = Vec::from_iter(site.constants.iter().map(|it| self.constant(it)));
        self.builder.link_by_bootstrap(site, name, &constants, arguments)
    }

    /// Returns a copy of the method that is specialised for this call: it has the call's
    /// descriptor, and knows which field the call accesses.
    fn variant(&mut self, method: MethodId, member: &Member, field: Option<TextId>) -> Callee {
        let purpose = Purpose::Variant(method, (*member.descriptor).into(), field);
        Callee::Fixed(self.builder.program.copy_method(purpose, method, |copy| {
            copy.descriptor = (*member.descriptor).into();
            copy.source = Source::Variant(field);
        }))
    }

    fn resolve(&mut self, how: Invocation, member: &Member) -> Option<MethodId> {
        let by = self.builder.owner();
        self.builder.program.resolve(member, how == Invocation::Static, by)
    }

    fn field(&mut self, member: &Member) -> FieldId {
        let class = self.required(&member.class);
        self.builder.program.field(class, &member.name)
    }

    fn static_field(&mut self, member: &Member) -> FieldId {
        let field = self.field(member);
        if let Some(owner) = self.builder.program.fields[field].owner {
            self.builder.initialize(owner);
        }
        field
    }

    fn required(&mut self, name: &str) -> TypeId {
        let class = self.builder.program.class(name);
        let by = self.builder.owner();
        self.builder.program.require(class, by);
        class
    }

    fn assign(&mut self, to: bytecode::Var, from: Option<Var>) {
        if let Some(from) = from {
            self.builder.copy(self.var(to), from);
        }
    }

    fn var(&self, own: bytecode::Var) -> Var {
        self.vars[own as usize]
    }

    fn all(&self, own: &[Option<bytecode::Var>]) -> Vec<Option<Var>> {
        own.iter().map(|own| own.map(|own| self.var(own))).collect()
    }
}
