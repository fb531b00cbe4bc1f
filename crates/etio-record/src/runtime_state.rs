//! The state that runtimes keep from one launch for later ones.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

/// A map with one value for each type, so that a runtime can store a type that no other code names.
#[derive(Clone, Debug, Default)]
pub(crate) struct RuntimeState(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl RuntimeState {
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// Copies the values of `other` whose types are missing here.
    pub(crate) fn fill_from(&mut self, other: &Self) {
        for (kind, value) in &other.0 {
            self.0.entry(*kind).or_insert_with(|| value.clone());
        }
    }

    pub(crate) fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Arc::new(value));
    }
}
