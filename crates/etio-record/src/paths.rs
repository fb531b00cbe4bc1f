//! Helpers for paths, and for the environment variables that list them.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

/// The value that the command would see in its environment, unless it is empty.
pub(crate) fn variable(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|&(key, _)| key == name) {
        Some((_, value)) => value.map(OsString::from),
        None => env::var_os(name),
    }
    .filter(|value| !value.is_empty())
}

/// Puts a directory at the front of a list such as PATH.
pub(crate) fn prepend(command: &mut Command, name: &str, dir: &Path) {
    let mut list = OsString::from(dir);
    // An empty entry would stand for the working directory.
    if let Some(rest) = variable(command, name) {
        list.extend([":".into(), rest]);
    }
    command.env(name, list);
}

pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|it| it.join(name)).find(|path| path.is_file())
}

/// Resolves `..` without following links. `canonicalize` would follow the link by which the Python
/// of a virtual environment finds that environment.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}
