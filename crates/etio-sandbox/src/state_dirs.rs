//! The directories in which programs keep their caches and settings.

use std::env;
use std::path::PathBuf;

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

/// The state directories that exist, with symbolic links resolved.
pub(crate) fn state_dirs() -> impl Iterator<Item = PathBuf> {
    let in_home = env::home_dir().into_iter().flat_map(|home| IN_HOME.map(|dir| home.join(dir)));
    in_home.filter_map(|dir| dir.canonicalize().ok()).chain(named_state_dirs())
}

/// The state directories that the XDG environment variables name.
pub(crate) fn named_state_dirs() -> impl Iterator<Item = PathBuf> {
    VARIABLES.into_iter().filter_map(|name| PathBuf::from(env::var_os(name)?).canonicalize().ok())
}
