//! Typed indices into the tables of the analysis.

use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;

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
    /// An interned set of objects. Equal sets have the same id.
    SetId,
}

/// Assigns ids to values, so that equal values get the same id.
pub(crate) struct Interner<I: Idx, T> {
    values: IndexVec<I, T>,
    ids: FxHashMap<T, I>,
}

impl<I: Idx, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { values: IndexVec::new(), ids: FxHashMap::default() }
    }
}

impl<I: Idx, T: Clone + Eq + std::hash::Hash> Interner<I, T> {
    pub(crate) fn intern(&mut self, value: T) -> I {
        *self.ids.entry(value).or_insert_with_key(|value| self.values.push(value.clone()))
    }

    pub(crate) fn find(&self, value: &T) -> Option<I> {
        self.ids.get(value).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }
}

impl<I: Idx, T> std::ops::Index<I> for Interner<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.values[id]
    }
}
