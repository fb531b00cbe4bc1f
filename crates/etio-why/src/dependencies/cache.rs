//! Caches information on packages that is slow to read and does not change during an invocation.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use etio_git::Id;

use super::package_use::PackageUse;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct PackageCache {
    /// Keyed by the id of the working tree.
    pub(super) lock_files: CacheMap<Id, Vec<PathBuf>>,
    /// Keyed by the id of a test.
    pub(super) uses: CacheMap<String, Vec<PackageUse>>,
}

pub(super) struct CacheMap<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for CacheMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> CacheMap<K, V> {
    pub(super) fn get_or_read(&self, key: K, read: impl FnOnce() -> Result<V>) -> Result<V> {
        // The only change under this lock is one insertion, so a panic cannot leave the map
        // inconsistent.
        let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers.get(&key) {
            return Ok(known.clone());
        }
        Ok(answers.entry(key).or_insert(read()?).clone())
    }
}
