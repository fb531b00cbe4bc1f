//! The node kinds and roles that all languages share. Their names follow Spoon's model of Java
//! where it has an equivalent.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// What a node is.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Kind {
    File,
    /// A package, module or namespace.
    Namespace,
    Import,
    /// A class, a struct, a record, a type alias or an `impl` block.
    Class,
    /// An interface or a trait.
    Interface,
    Enum,
    EnumValue,
    /// Any named function, in a class or not.
    Method,
    Constructor,
    Field,
    Parameter,
    TypeParameter,
    /// An annotation, a decorator or an attribute.
    Annotation,
    Modifier,
    TypeReference,

    Block,
    LocalVariable,
    If,
    Switch,
    Case,
    For,
    ForEach,
    While,
    Do,
    /// A `try` statement, or a block that guards a resource, such as `with` or `using`.
    Try,
    Catch,
    Synchronized,
    Return,
    Throw,
    Break,
    Continue,
    Goto,
    Yield,
    Assert,

    Assignment,
    OperatorAssignment,
    Invocation,
    ConstructorCall,
    /// An array, list, tuple, set or map literal.
    NewArray,
    /// A key with its value, or a named argument.
    Pair,
    Lambda,
    Conditional,
    BinaryOperator,
    UnaryOperator,
    Cast,
    Literal,
    VariableRead,
    VariableWrite,
    FieldRead,
    FieldWrite,
    ArrayRead,
    ArrayWrite,
    ThisAccess,
    SuperAccess,

    /// A construct that has no shared kind. Its label starts with the grammar's name for it.
    Other,
    /// Text that the grammar could not parse.
    Error,
    /// A line of a file that was not parsed.
    Line,
}

impl Kind {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Method | Self::Constructor)
    }

    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Interface | Self::Enum)
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::For | Self::ForEach | Self::While | Self::Do)
    }

    /// Whether it is a member of a file or a type. The diff identifies these by name, not position.
    pub fn is_declaration(self) -> bool {
        self.is_function()
            || self.is_type()
            || matches!(self, Self::Namespace | Self::Import | Self::Field | Self::EnumValue)
    }

    /// Returns the kind that represents this one and those similar to it. A change of kind within a
    /// family is an update, rather than a deletion and an insertion.
    pub(crate) fn family(self) -> Self {
        match self {
            Self::OperatorAssignment => Self::Assignment,
            Self::VariableWrite => Self::VariableRead,
            Self::FieldWrite => Self::FieldRead,
            Self::ArrayWrite => Self::ArrayRead,
            Self::Interface | Self::Enum => Self::Class,
            Self::ForEach | Self::While | Self::Do => Self::For,
            other => other,
        }
    }
}

/// The role that a node plays in its parent.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Role {
    Root,
    Member,
    Statement,
    Condition,
    Then,
    Else,
    Body,
    Case,
    Catch,
    Finalizer,
    Resource,
    ForInit,
    ForUpdate,
    /// The `a` of `a.f()`, `a.b` and `a[i]`.
    Target,
    Argument,
    LeftOperand,
    RightOperand,
    /// The left side of an assignment.
    Assigned,
    /// The right side of an assignment.
    Assignment,
    /// The initial or default value of a variable, a field or a parameter.
    DefaultExpression,
    Key,
    /// Any other operand: what is returned, thrown, negated or switched on.
    Expression,
    Parameter,
    Type,
    TypeArgument,
    TypeParameter,
    SuperType,
    Thrown,
    Modifier,
    Annotation,
}

impl Role {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }
}
