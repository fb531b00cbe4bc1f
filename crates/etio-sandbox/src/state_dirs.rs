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
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        Self { home, usual: state_dirs().collect() }
    }

    /// The path must be free of symbolic links.
    pub fn contains(&self, path: &Path) -> bool {
        let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        in_home.is_some_and(|inner| inner.as_os_str().as_encoded_bytes().starts_with(b"."))
            || self.usual.iter().any(|dir| path.starts_with(dir))
    }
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
