//! The intermediate representation that the analyses read. Bytecode and models are both translated
//! into it.

use std::sync::Arc;

use index_vec::IndexVec;

use crate::ids::{FieldId, MethodId, ShapeId, TextId, TypeId, Var};

/// The properties of an object that decide what a call on it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) class: TypeId,
    pub(crate) kind: ObjectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ObjectKind {
    Plain,
    /// Made by code that is not analysed, so its class may be any subclass, and its fields are
    /// unknown. An opaque `String`, `Class` or `Method` is one that could be any.
    Opaque,
    /// An array of length 0. All lists start with the same one, so it must hold no elements, or
    /// their elements would be mixed up.
    Empty,
    /// A string constant that names nothing.
    Literal,
    Text(TextId),
    /// A `Class`. It `is_named` if the program spells it out, rather than asking an object for it.
    Class {
        of: TypeId,
        is_named: bool,
    },
    /// A `Method`, `Constructor`, `RecordComponent` or `MethodHandle`. An exact one ignores
    /// overriding.
    Method {
        of: MethodId,
        is_exact: bool,
    },
    Field(FieldId),
}

/// A statement of a body. The analysis is flow-insensitive, so statements have no order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    /// No other statement assigns to this variable.
    New {
        to: Var,
        shape: ShapeId,
    },
    /// The one object of this shape.
    Constant {
        to: Var,
        shape: ShapeId,
    },
    /// The opaque object of this shape in the current context.
    Opaque {
        to: Var,
        shape: ShapeId,
    },
    Copy {
        to: Var,
        from: Var,
    },
    /// Like a copy, but an opaque object may turn out to be of this class. In the application it
    /// may also turn out to be any object that was passed to a summarised method.
    Cast {
        to: Var,
        from: Var,
        class: TypeId,
    },
    Load {
        to: Var,
        base: Var,
        field: FieldId,
    },
    Store {
        base: Var,
        field: FieldId,
        from: Var,
    },
    LoadStatic {
        to: Var,
        field: FieldId,
    },
    StoreStatic {
        field: FieldId,
        from: Var,
    },
    /// An index into [`Body::calls`].
    Call(usize),
    /// Runs the static initialiser of a library's class, without an edge from any caller.
    Initialize(MethodId),
    Derive {
        to: Var,
        what: Derivation,
        subject: Var,
        name: Option<Var>,
    },
    /// If `about` may be opaque, its value is guessed from the code around the caller.
    Guess {
        to: Var,
        what: Guess,
        about: Var,
    },
}

/// A reflective query, whose result follows from the shapes of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Derivation {
    ClassOf,
    ClassNamed,
    /// The classes whose bytes the application holds as constants, whatever the subject.
    Embedded,
    NameOf,
    Component,
    Supertypes,
    Subclasses,
    Nested,
    RecordComponents,
    /// The method that reads a component of a record.
    Accessor,
    Methods,
    Constructors,
    Fields,
    Handle,
    ExactHandle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guess {
    Class,
    BareConstructor,
    Constructor,
    Method,
    Serialized,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) callee: Callee,
    pub(crate) receiver: Option<Var>,
    pub(crate) arguments: Vec<Option<Var>>,
    pub(crate) result: Option<Var>,
    pub(crate) place: Place,
    /// The collector makes this call, some time after the allocation here.
    pub(crate) is_finalizer: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(crate) pc: u32,
    pub(crate) line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    /// This method, whatever the receiver.
    Fixed(MethodId),
    /// This method, in the context of each receiver.
    Special(MethodId),
    Virtual(MethodId),
    /// As virtual, but only where the application overrides it.
    Overriding(MethodId),
    /// A method that is written for the receiver's shape, as the JVM writes accessors.
    Accessor(Action),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Clone,
    /// Reads an array's element, the field of this name, or else any field.
    Peek(Option<TextId>),
    Poke(Option<TextId>),
    Serialize,
    Initialize,
    Allocate,
    Construct,
    NewArray,
    EnumValues,
    Provide,
    Proxy,
    Deserialize,
    Invoke,
    Get,
    Set,
}

/// When a library method is analysed once for all its callers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    Always,
    /// Shared unless its receiver has an owner, because it takes and returns only plain values.
    IfUnowned,
    #[default]
    Never,
    /// Never shared, not even between the application's calls on one receiver. It is for methods
    /// that add a link to a chain, such as a stream pipeline.
    NotByReceiver,
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    /// The class that each variable's objects must have, where that needs checking.
    pub(crate) bounds: IndexVec<Var, Option<TypeId>>,
    pub(crate) this: Option<Var>,
    pub(crate) parameters: Vec<Option<Var>>,
    pub(crate) result: Option<Var>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) calls: Vec<Call>,
    /// The statements to look at again when a variable gains an object.
    pub(crate) uses: IndexVec<Var, Vec<Statement>>,
    pub(crate) sharing: Sharing,
    /// If the method loads classes by name, its string constants, which may be prefixes of names.
    pub(crate) texts: Vec<Arc<str>>,
}

impl Callee {
    pub(crate) fn method(self) -> Option<MethodId> {
        match self {
            Self::Fixed(it) | Self::Special(it) | Self::Virtual(it) | Self::Overriding(it) => {
                Some(it)
            }
            Self::Accessor(_) => None,
        }
    }
}

impl Action {
    /// The other actions lead to the application's methods and fields, which are analysed only
    /// once, so a context for each caller would gain nothing.
    pub(crate) fn only_moves_objects(self) -> bool {
        matches!(self, Self::Clone | Self::Peek(_) | Self::Poke(_) | Self::NewArray | Self::Proxy)
    }
}

impl Body {
    /// Whether no statement reads the variable, passes it on or stores it.
    pub(crate) fn ignores(&self, var: Var) -> bool {
        let stores = |statement: &Statement| match *statement {
            Statement::Store { from, .. } | Statement::StoreStatic { from, .. } => from == var,
            _ => false,
        };
        self.uses[var].is_empty()
            && self.calls.iter().all(|call| !call.arguments.contains(&Some(var)))
            && !self.statements.iter().any(stores)
    }

    pub(crate) fn index_uses(&mut self) {
        self.uses = self.bounds.iter().map(|_| Vec::new()).collect();
        for &statement in &self.statements {
            let watched = match statement {
                Statement::Copy { from, .. } | Statement::Cast { from, .. } => [Some(from), None],
                Statement::Load { base, .. } | Statement::Store { base, .. } => [Some(base), None],
                Statement::Derive { subject, name, .. } => [Some(subject), name],
                Statement::Call(call) => match &self.calls[call] {
                    Call { callee: Callee::Fixed(_), .. } => continue,
                    call => [call.receiver, None],
                },
                _ => continue,
            };
            watched.into_iter().flatten().for_each(|var| self.uses[var].push(statement));
        }
    }
}
