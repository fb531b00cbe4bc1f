//! The directories in which programs keep their caches and settings.

use std::env;
use std::path::{Path, PathBuf};

const IN_HOME: [&str; 6] = [
    ".cache",
    ".config",
    ".local/share",
    ".local/state",
    "Library/Application Support",
    "Library/Caches",
];
const VARIABLES: [&str; 4] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// The hidden entries of the home directory, and the usual directories for caches and settings.
pub struct StateDirs {
    home: Option<PathBuf>,
    usual: Vec<PathBuf>,
}

impl StateDirs {
    pub fn find() -> Self {
        Self { home: resolved_home(), usual: state_dirs().collect() }
    }

    /// The path must be free of symbolic links.
    pub fn contains(&self, path: &Path) -> bool {
        self.home.as_ref().is_some_and(|home| is_in_hidden_entry(path, home))
            || self.usual.iter().any(|dir| path.starts_with(dir))
    }
}

/// The home directory, with symbolic links resolved.
pub(crate) fn resolved_home() -> Option<PathBuf> {
    env::home_dir()?.canonicalize().ok()
}

/// Whether the path is, or lies within, an entry of `dir` whose name starts with a dot.
pub(crate) fn is_in_hidden_entry(path: &Path, dir: &Path) -> bool {
    path.strip_prefix(dir).is_ok_and(|inner| inner.as_os_str().as_encoded_bytes().starts_with(b"."))
}

/// The usual state directories that exist, with symbolic links resolved.
pub(crate) fn state_dirs() -> impl Iterator<Item = PathBuf> {
    let in_home = env::home_dir().into_iter().flat_map(|home| IN_HOME.map(|dir| home.join(dir)));
    in_home.filter_map(|dir| dir.canonicalize().ok()).chain(named_state_dirs())
}

/// The state directories that the XDG environment variables name.
pub(crate) fn named_state_dirs() -> impl Iterator<Item = PathBuf> {
    VARIABLES.into_iter().filter_map(|name| PathBuf::from(env::var_os(name)?).canonicalize().ok())
}
