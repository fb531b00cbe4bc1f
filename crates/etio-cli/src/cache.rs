//! The directories in etio's cache.

use std::path::PathBuf;

use crate::settings::Settings;

/// Returns `None` if the user has no cache directory.
pub(crate) fn dir(name: &str) -> Option<PathBuf> {
    Some(etio_process::cache_dir()?.join(name))
}

/// The directory that keeps the package versions of passing runs, unless caching is turned off in
/// `etio.toml`.
pub(crate) fn passes_dir(settings: &Settings) -> Option<PathBuf> {
    dir("passes").filter(|_| !settings.why.no_cache)
}
