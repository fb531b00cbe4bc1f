//! Reads and edits the arguments of a command line.

use std::ffi::OsString;
use std::path::Path;

/// The file name of the program, without its directory.
pub(crate) fn program_name(argv: &[OsString]) -> &str {
    Path::new(&argv[0]).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The value of `--name VALUE` or `--name=VALUE`.
pub(crate) fn option(argv: &[OsString], name: &str) -> Option<OsString> {
    argv.iter().enumerate().find_map(|(at, arg)| match arg.to_str()?.strip_prefix(name)? {
        "" => argv.get(at + 1).cloned(),
        rest => rest.strip_prefix('=').map(OsString::from),
    })
}

/// Removes each `--name VALUE` and `--name=VALUE`.
pub(crate) fn remove_option(argv: &mut Vec<OsString>, name: &str) {
    let mut is_value = false;
    argv.retain(|arg| {
        let rest = arg.to_str().and_then(|arg| arg.strip_prefix(name));
        let was_value = std::mem::replace(&mut is_value, rest == Some(""));
        !(was_value || is_value || rest.is_some_and(|rest| rest.starts_with('=')))
    });
}

/// The arguments before `--`, which are for the program itself.
pub(crate) fn before_separator(argv: &[OsString]) -> &[OsString] {
    &argv[..argv.iter().position(|arg| arg == "--").unwrap_or(argv.len())]
}

/// Appends arguments to the start of a command line.
pub(crate) fn joined(start: &[OsString], end: &[&str]) -> Vec<OsString> {
    start.iter().cloned().chain(end.iter().map(OsString::from)).collect()
}

#[cfg(test)]
pub(crate) fn split(command: &str) -> Vec<OsString> {
    command.split(' ').map(OsString::from).collect()
}
