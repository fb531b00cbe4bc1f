//! The body of a method, reduced to what it does with references.

use std::borrow::Cow;

/// The index of a variable. It is assigned only once, unless it merges the values of branches.
pub type Var = u32;

/// The statements that can run, in the order of the code.
#[derive(Debug, Default)]
pub struct Body<'a> {
    pub variables: u32,
    /// The receiver first, if there is one. A parameter of a primitive type has no variable.
    pub parameters: Vec<Option<Var>>,
    pub statements: Vec<Statement<'a>>,
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub pc: u32,
    pub line: Option<u32>,
    pub effect: Effect<'a>,
}

/// An operand that is `None` is a number or `null`.
#[derive(Debug)]
pub enum Effect<'a> {
    New {
        to: Var,
        class: Cow<'a, str>,
    },
    /// `class` is the array's own type. The arrays of the first `dimensions` levels are made.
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
    /// A `long` gets a variable too, since `Unsafe` takes one in place of a field.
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
    /// The receiver is the first argument.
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
    /// A `finally` block has no `Catch`, because it only throws again what it caught.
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
    /// Another number, or what a bootstrap method computes, with the descriptor of its type.
    Other(Cow<'a, str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Handle<'a> {
    Field(Member<'a>),
    Method(Invocation, Member<'a>),
}

/// A call that its bootstrap method links at run time.
#[derive(Clone, Debug)]
pub struct Dynamic<'a> {
    pub name: Cow<'a, str>,
    pub descriptor: Cow<'a, str>,
    pub bootstrap: Member<'a>,
    pub constants: Vec<Constant<'a>>,
}
