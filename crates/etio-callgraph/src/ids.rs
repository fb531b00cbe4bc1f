//! The numbers that stand for things, each an index into one table.

macro_rules! ids {
    ($($(#[$comment:meta])* $name:ident,)*) => {
        $(index_vec::define_index_type! { $(#[$comment])* pub(crate) struct $name = u32; })*
    };
}

ids! {
    TypeId,
    MethodId,
    FieldId,
    /// A method's name and descriptor.
    Selector,
    /// A string constant that may name a class or a member.
    TextId,
    ShapeId,
    /// A variable of one body.
    Var,
    /// A method in one context.
    InstanceId,
    /// A call in one instance.
    SiteId,
    /// A variable of one instance, a field of one object, or a static field.
    NodeId,
    ObjectId,
}
