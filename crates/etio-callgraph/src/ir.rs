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
    /// An object created by code that is not analysed, so its class may be any subclass and its
    /// fields are unknown. An opaque `String`, `Class` or `Method` may have any value.
    Opaque,
    /// An array of length 0. All lists start with the same empty array, so it must hold no
    /// elements, or the elements of different lists would be mixed up.
    Empty,
    /// A string constant that is not the name of a class or a member.
    Literal,
    Text(TextId),
    /// A `Class` object. `is_named` is true if the program names the class, rather than getting it
    /// from an object with `getClass`.
    Class {
        of: TypeId,
        is_named: bool,
    },
    /// A `Method`, `Constructor`, `RecordComponent` or `MethodHandle` object. If `is_exact` is
    /// true, invoking it calls this very method and ignores overrides.
    Method {
        of: MethodId,
        is_exact: bool,
    },
    Field(FieldId),
}

/// A statement of a body. The analysis is flow-insensitive, so statements have no order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    /// Allocates an object. No other statement assigns to `to`.
    New {
        to: Var,
        shape: ShapeId,
    },
    /// Assigns the single object of this shape that the whole program shares.
    Constant {
        to: Var,
        shape: ShapeId,
    },
    /// Assigns the opaque object of this shape that belongs to the current context.
    Opaque {
        to: Var,
        shape: ShapeId,
    },
    Copy {
        to: Var,
        from: Var,
    },
    /// Acts like a copy, except that an opaque object may turn out to be of this class. In the
    /// application it may also turn out to be any object that was passed to a summarised method.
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
    /// Makes the call with this index in [`Body::calls`].
    Call(usize),
    /// Runs the static initialiser of a library's class, without an edge from any caller.
    Initialize(MethodId),
    Derive {
        to: Var,
        what: Derivation,
        subject: Var,
        name: Option<Var>,
    },
    /// Guesses a value for `to` from the code around the caller, if `about` may be opaque.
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
    /// Yields the classes that the application embeds as constants. The subject is ignored.
    Embedded,
    NameOf,
    Component,
    Supertypes,
    Subclasses,
    Nested,
    RecordComponents,
    /// Yields the accessor method of a record component.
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
    /// Whether this is a call of `finalize`, which the garbage collector makes some time after the
    /// allocation at `place`.
    pub(crate) is_finalizer: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(crate) pc: u32,
    pub(crate) line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    /// Calls this method, regardless of the receiver.
    Fixed(MethodId),
    /// Calls this method without virtual dispatch, but in the context of each receiver.
    Special(MethodId),
    Virtual(MethodId),
    /// Dispatches like `Virtual`, but calls only the overrides that the application declares.
    Overriding(MethodId),
    /// Calls a method that is generated for the receiver's shape, much as the JVM generates
    /// accessors for reflection.
    Accessor(Action),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Clone,
    /// Reads an element of an array, or the field with this name. If there is no such field, it may
    /// read any field.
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

/// Decides when a library method is analysed once for all its callers, instead of once per context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    Always,
    /// The method takes and returns only plain values, so it is shared unless its receiver has an
    /// owner.
    IfUnowned,
    #[default]
    Never,
    /// The method is never shared, not even between the application's calls on one receiver. This
    /// is for methods that add a link to a chain, such as a stream pipeline.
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
    /// For each variable, the statements to process again when it gains an object.
    pub(crate) uses: IndexVec<Var, Vec<Statement>>,
    pub(crate) sharing: Sharing,
    /// The method's string constants, if it loads classes by name. They may be prefixes of class
    /// names.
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
    /// Whether the action only creates or moves objects, and so needs a context for each caller.
    /// The other actions lead to the application's methods and fields, which are analysed only
    /// once, so separate contexts would gain nothing.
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
