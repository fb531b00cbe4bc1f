//! What runtimes keep from one launch for later ones.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

/// It holds one value of each type, so each runtime has its own without anyone else naming it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl Memory {
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// Takes the values of those types that it has none of.
    pub(crate) fn fill_from(&mut self, other: &Self) {
        for (kind, value) in &other.0 {
            self.0.entry(*kind).or_insert_with(|| value.clone());
        }
    }

    pub(crate) fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(value));
    }
}
