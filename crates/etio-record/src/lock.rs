//! Locks a mutex even if another thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The catalogs and buffers behind these mutexes change only inside single method calls, and an
/// interrupted call at worst loses one entry. Failing on a poisoned lock would instead turn a panic
/// in one request thread into the loss of the whole recording.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
