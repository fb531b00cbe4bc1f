//! Finds and replaces absolute paths inside command arguments and environment variables.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The characters that may precede or follow a path within one argument.
const SEPARATORS: &[u8] = b":=;,!()'\" \n";

/// Replaces each absolute path in the text for which `replace` returns a new path.
pub(crate) fn replace_paths(
    text: &OsStr,
    mut replace: impl FnMut(&Path) -> Option<PathBuf>,
) -> OsString {
    let mut rest = text.as_bytes();
    let mut result = Vec::new();
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(length_of_piece(rest));
        let is_path = piece.starts_with(b"/") && !piece.starts_with(b"//");
        match is_path.then(|| replace(as_path(piece))).flatten() {
            Some(path) => result.extend(path.into_os_string().into_vec()),
            None => result.extend(piece),
        }
        result.extend(after.first());
        rest = after.get(1..).unwrap_or_default();
    }
    OsString::from_vec(result)
}

pub(crate) fn paths_in(text: &OsStr) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    replace_paths(text, |path| {
        paths.push(path.to_owned());
        None
    });
    paths
}

/// The length of the text up to its first separator. A separator is skipped if it is part of the
/// name of an existing file, as the space in `/my app` is.
fn length_of_piece(text: &[u8]) -> usize {
    let is_end = |&end: &usize| text.get(end).is_none_or(|byte| SEPARATORS.contains(byte));
    let mut ends = (0..=text.len()).filter(is_end);
    let first = ends.next().unwrap_or(text.len());
    if !text.starts_with(b"/") {
        return first;
    }
    let spans_separator = |&end: &usize| {
        let mut ancestors = as_path(&text[..end]).ancestors();
        ancestors.any(|path| path.as_os_str().len() > first && path.exists())
    };
    let longer = Vec::from_iter(ends.take(4).filter(spans_separator));
    let whole = longer.iter().rfind(|&&end| as_path(&text[..end]).exists());
    whole.or(longer.first()).copied().unwrap_or(first)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn paths_are_found_between_separators_and_may_hold_them() {
        let scratch = ScratchDir::new().unwrap();
        std::fs::create_dir(scratch.path().join("my own app")).unwrap();
        let home = scratch.path().to_str().unwrap();
        for (text, expected) in [
            ("--rootdir=~/app", "--rootdir=[~/app]"),
            ("cd ~/a && '~/b/c' x/~/d", "cd [~/a] && '[~/b/c]' x/~/d"),
            ("~/a:~/b::", "[~/a]:[~/b]::"),
            ("~/my own app/new.py::test ~/b", "[~/my own app/new.py]::test [~/b]"),
            ("https://example.org/a", "https://example.org/a"),
        ] {
            let bracket = |path: &Path| Some(format!("[{}]", path.display()).into());
            let replaced = replace_paths(text.replace('~', home).as_ref(), bracket);
            assert_eq!(replaced.to_str().unwrap().replace(home, "~"), expected);
        }
    }
}
