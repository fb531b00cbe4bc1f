//! What takes long to read, and stays the same throughout a call.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use etio_git::Id;

use super::uses::Use;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Memo {
    /// By today's tree.
    pub(super) lock_files: Answers<Id, Vec<PathBuf>>,
    /// By the id of a test.
    pub(super) uses: Answers<String, Vec<Use>>,
}

pub(super) struct Answers<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Answers<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Answers<K, V> {
    pub(super) fn get_or_read(&self, key: K, read: impl FnOnce() -> Result<V>) -> Result<V> {
        // The only change under this lock is one insertion, so a panic cannot leave half of one.
        let mut answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = answers.get(&key) {
            return Ok(known.clone());
        }
        Ok(answers.entry(key).or_insert(read()?).clone())
    }
}
