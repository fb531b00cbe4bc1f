//! The words of a command.

use std::ffi::OsString;
use std::path::Path;

/// The file name of the first word.
pub(crate) fn program_name(words: &[OsString]) -> &str {
    Path::new(&words[0]).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The value of `--name VALUE` or `--name=VALUE`.
pub(crate) fn option(words: &[OsString], name: &str) -> Option<OsString> {
    words.iter().enumerate().find_map(|(at, word)| match word.to_str()?.strip_prefix(name)? {
        "" => words.get(at + 1).cloned(),
        rest => rest.strip_prefix('=').map(OsString::from),
    })
}

/// Removes each `--name VALUE` and `--name=VALUE`.
pub(crate) fn remove_option(words: &mut Vec<OsString>, name: &str) {
    let mut is_value = false;
    words.retain(|word| {
        let rest = word.to_str().and_then(|word| word.strip_prefix(name));
        let was_value = std::mem::replace(&mut is_value, rest == Some(""));
        !(was_value || is_value || rest.is_some_and(|rest| rest.starts_with('=')))
    });
}

/// Those before `--`, which the program does not pass on.
pub(crate) fn own_words(words: &[OsString]) -> &[OsString] {
    &words[..words.iter().position(|word| word == "--").unwrap_or(words.len())]
}

pub(crate) fn joined(start: &[OsString], end: &[&str]) -> Vec<OsString> {
    start.iter().cloned().chain(end.iter().map(OsString::from)).collect()
}

#[cfg(test)]
pub(crate) fn split(command: &str) -> Vec<OsString> {
    command.split(' ').map(OsString::from).collect()
}
