//! The body of a method, reduced to what it does with references.

use std::borrow::Cow;

/// The index of a variable. A variable is assigned only once, unless it merges the values of
/// several branches.
pub type Var = u32;

/// The reachable statements of a method, in bytecode order.
#[derive(Debug, Default)]
pub struct Body<'a> {
    pub variables: u32,
    /// The variable of each parameter, starting with the receiver if there is one. A parameter of a
    /// primitive type has no variable.
    pub parameters: Vec<Option<Var>>,
    pub statements: Vec<Statement<'a>>,
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub pc: u32,
    pub line: Option<u32>,
    pub effect: Effect<'a>,
}

/// What a statement does. An operand is `None` if it is a primitive value or `null`.
#[derive(Debug)]
pub enum Effect<'a> {
    New {
        to: Var,
        class: Cow<'a, str>,
    },
    /// Allocates an array whose own type is `class`. `dimensions` is the number of nesting levels
    /// that are allocated.
    NewArray {
        to: Var,
        class: Cow<'a, str>,
        dimensions: u8,
        is_empty: bool,
    },
    Constant {
        to: Var,
        value: Constant<'a>,
    },
    Copy {
        to: Var,
        from: Var,
    },
    Cast {
        to: Var,
        from: Var,
        class: Cow<'a, str>,
    },
    GetField {
        to: Var,
        base: Var,
        field: Member<'a>,
    },
    PutField {
        base: Var,
        field: Member<'a>,
        from: Var,
    },
    /// Reads a static field. A `long` gets a variable too, because `Unsafe` identifies a field by a
    /// `long` offset.
    GetStatic {
        to: Option<Var>,
        field: Member<'a>,
    },
    PutStatic {
        field: Member<'a>,
        from: Option<Var>,
    },
    GetElement {
        to: Var,
        array: Var,
    },
    PutElement {
        array: Var,
        from: Var,
    },
    /// Calls a method. The receiver, if there is one, is the first argument.
    Invoke {
        to: Option<Var>,
        how: Invocation,
        method: Member<'a>,
        arguments: Vec<Option<Var>>,
    },
    InvokeDynamic {
        to: Option<Var>,
        site: Box<Dynamic<'a>>,
        arguments: Vec<Option<Var>>,
    },
    Return(Var),
    Throw(Var),
    /// Receives an exception in a handler. A `finally` block has no `Catch`, because it only
    /// rethrows what it caught.
    Catch {
        to: Var,
        class: Cow<'a, str>,
    },
}

/// A field or a method, as an instruction names it. Its descriptor is well formed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    pub class: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub descriptor: Cow<'a, str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Static,
    /// A call of a constructor, a private method or `super`.
    Special,
    /// A call that is dispatched through a class or an interface.
    Virtual,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant<'a> {
    Text(Cow<'a, str>),
    Class(Cow<'a, str>),
    MethodType(Cow<'a, str>),
    Handle(Handle<'a>),
    Integer(i32),
    /// A number of another type, or a constant that a bootstrap method computes. The string is the
    /// descriptor of its type.
    Other(Cow<'a, str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Handle<'a> {
    Field(Member<'a>),
    Method(Invocation, Member<'a>),
}

/// An `invokedynamic` call site, which its bootstrap method links at run time.
#[derive(Clone, Debug)]
pub struct Dynamic<'a> {
    pub name: Cow<'a, str>,
    pub descriptor: Cow<'a, str>,
    pub bootstrap: Member<'a>,
    pub constants: Vec<Constant<'a>>,
}
