//! Builds the body of a method, one statement at a time.

use std::sync::Arc;

use etio_bytecode::{Access, descriptor};
use rustc_hash::FxHashSet;

use super::{Origin, Program, Source};
use crate::ids::{FieldId, MethodId, ShapeId, TypeId, Var};
use crate::ir::{Body, Call, Callee, ObjectKind, Place, Sharing, Statement};
use crate::models::{self, Treatment};

pub(crate) struct Builder<'p> {
    pub(crate) program: &'p mut Program,
    pub(crate) method: MethodId,
    pub(crate) body: Body,
    /// The position that is recorded for the calls that are added next.
    pub(crate) place: Place,
    initialized: FxHashSet<TypeId>,
}

impl Program {
    /// Returns the method's body, and translates the method if this is its first use.
    pub(crate) fn body(&mut self, method: MethodId) -> Arc<Body> {
        if let Some(body) = &self.methods[method].body {
            return body.clone();
        }
        let own = &self.methods[method];
        let owner = &self.types[self.methods[method].owner];
        let script = own.model.map(|model| &model.script).filter(|script| !script.is_bytecode());
        let is_read = own.model.is_some() || owner.treatment.is_read();
        let source = own.source;
        let mut builder = Builder::new(self, method);
        match (script, source) {
            (Some(script), _) => builder.follow(script),
            (None, Source::Declared(index)) if is_read => builder.link(index),
            _ => builder.summarise(),
        }
        builder.finish()
    }
}

impl<'p> Builder<'p> {
    /// Starts a body that has variables for the receiver, the parameters and the result.
    pub(crate) fn new(program: &'p mut Program, method: MethodId) -> Self {
        let (parameters, result) = program.signature(method);
        let own = &program.methods[method];
        let this = (!own.is_static()).then_some(own.owner);
        let (body, place, initialized) = Default::default();
        let mut builder = Self { program, method, body, place, initialized };
        builder.body.this = this.map(|class| builder.bounded(class));
        builder.body.parameters =
            parameters.into_iter().map(|it| it.map(|class| builder.bounded(class))).collect();
        builder.body.result = result.map(|class| builder.bounded(class));
        builder
    }

    pub(crate) fn finish(mut self) -> Arc<Body> {
        self.body.sharing = self.sharing();
        self.body.index_uses();
        self.program.methods[self.method].body.insert(Arc::new(self.body)).clone()
    }

    pub(crate) fn owner(&self) -> TypeId {
        self.program.methods[self.method].owner
    }

    pub(crate) fn var(&mut self) -> Var {
        self.body.bounds.push(None)
    }

    /// Adds a variable that admits only objects of this class.
    pub(crate) fn bounded(&mut self, class: TypeId) -> Var {
        self.body.bounds.push(Some(class).filter(|&it| !self.program.types[it].is_object()))
    }

    pub(crate) fn push(&mut self, statement: Statement) {
        self.body.statements.push(statement);
    }

    /// Adds a new variable and the statement that assigns it.
    pub(crate) fn define(&mut self, statement: impl FnOnce(Var) -> Statement) -> Var {
        let to = self.var();
        self.push(statement(to));
        to
    }

    pub(crate) fn copy(&mut self, to: Var, from: Var) {
        self.push(Statement::Copy { to, from });
    }

    pub(crate) fn narrowed(&mut self, from: Var, class: TypeId) -> Var {
        let to = self.bounded(class);
        self.copy(to, from);
        to
    }

    pub(crate) fn cast(&mut self, from: Var, class: TypeId) -> Var {
        let to = self.bounded(class);
        self.push(Statement::Cast { to, from, class });
        to
    }

    /// Makes a variable's objects results of the method.
    pub(crate) fn add_result(&mut self, from: Var) {
        if let Some(result) = self.body.result {
            self.copy(result, from);
        }
    }

    pub(crate) fn constant(&mut self, shape: ShapeId) -> Var {
        self.define(|to| Statement::Constant { to, shape })
    }

    pub(crate) fn load(&mut self, base: Var, field: FieldId) -> Var {
        self.define(|to| Statement::Load { to, base, field })
    }

    pub(crate) fn store(&mut self, base: Var, field: FieldId, from: Var) {
        self.push(Statement::Store { base, field, from });
    }

    /// Allocates an object without calling a constructor, and returns its variable.
    pub(crate) fn allocate(&mut self, class: TypeId) -> Var {
        let to = self.var();
        self.allocate_into(to, class);
        to
    }

    pub(crate) fn allocate_into(&mut self, to: Var, class: TypeId) {
        self.initialize(class);
        let is_read = self.program.types[class].treatment.is_read();
        let shape =
            self.program.shape(class, if is_read { ObjectKind::Plain } else { ObjectKind::Opaque });
        self.push(Statement::New { to, shape });
        if let Some(finalizer) = self.program.find(class, "finalize", "()V")
            && self.program.is_application(finalizer)
        {
            self.call_into(None, Callee::Fixed(finalizer), Some(to), Vec::new()).is_finalizer =
                true;
        }
    }

    pub(crate) fn call(
        &mut self,
        callee: Callee,
        receiver: Option<Var>,
        arguments: Vec<Option<Var>>,
    ) -> Var {
        let result = self.var();
        self.call_into(Some(result), callee, receiver, arguments);
        result
    }

    pub(crate) fn call_into(
        &mut self,
        result: Option<Var>,
        callee: Callee,
        receiver: Option<Var>,
        arguments: Vec<Option<Var>>,
    ) -> &mut Call {
        self.push(Statement::Call(self.body.calls.len()));
        self.body.calls.push_mut(Call {
            callee,
            receiver,
            arguments,
            result,
            place: self.place,
            is_finalizer: false,
        })
    }

    /// Chooses how to call the method. For a static one, it also initialises the class.
    pub(crate) fn callee(&mut self, method: MethodId, is_exact: bool) -> Callee {
        let own = &self.program.methods[method];
        if own.is_static() {
            self.initialize(own.owner);
            Callee::Fixed(method)
        } else if own.is_virtual() && !is_exact {
            Callee::Virtual(method)
        } else if self.program.is_application(method) {
            Callee::Fixed(method)
        } else {
            Callee::Special(method)
        }
    }

    /// Runs the static initialisers that the first use of the class triggers. The JDK's
    /// initialisers matter only for the fields that they fill, so they run through
    /// [`Self::initialize_one`] when such a field is read.
    pub(crate) fn initialize(&mut self, class: TypeId) {
        self.program.load(class);
        let program = &*self.program;
        let has_default = |it: TypeId| {
            let mut methods =
                program.types[it].methods.iter().map(|&method| &program.methods[method]);
            methods.any(|method| !method.access.intersects(Access::ABSTRACT | Access::STATIC))
        };
        let follows = |it: TypeId| {
            !program.types[class].is_interface()
                && (!program.types[it].is_interface() || has_default(it))
        };
        let set_off: Vec<_> = (program.types[class].ancestors.iter().copied())
            .filter(|&it| program.is_plain || program.types[it].origin != Origin::Jdk)
            .filter(|&it| it == class || follows(it))
            .collect();
        set_off.into_iter().for_each(|class| self.initialize_one(class));
    }

    pub(crate) fn initialize_one(&mut self, class: TypeId) {
        if !self.initialized.insert(class) {
            return;
        }
        let Some(initializer) = self.program.initializer(class) else { return };
        let is_done = self.program.is_application(self.method)
            && !self.program.types[self.owner()].is_interface()
            && self.program.superclasses(self.owner()).any(|it| it == class);
        if !self.program.is_application(initializer) {
            self.push(Statement::Initialize(initializer));
        } else if !is_done && class != self.owner() {
            self.call_into(None, Callee::Fixed(initializer), None, Vec::new());
        }
    }

    fn sharing(&self) -> Sharing {
        let method = &self.program.methods[self.method];
        let table = models::table();
        let (parameters, result) = descriptor::split(&method.descriptor).unwrap_or_default();
        let is_plain_value = |field: &str| {
            descriptor::class_of(field.trim_start_matches('['))
                .is_none_or(|class| table.is_value(class))
        };
        match self.program.types[method.owner].treatment {
            _ if self.body.statements.is_empty() => Sharing::Always,
            _ if descriptor::class_of(result).is_some_and(|class| table.is_chain(class)) => {
                Sharing::NotByReceiver
            }
            Treatment::Share => Sharing::Always,
            Treatment::Value if is_plain_value(result) => Sharing::Always,
            _ if is_plain_value(result) && parameters.into_iter().all(is_plain_value) => {
                Sharing::IfUnowned
            }
            _ => Sharing::Never,
        }
    }
}
