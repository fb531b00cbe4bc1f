//! The hunks between two texts, each marked by whether it is only cosmetic.

use etio_text::{Hunk, LineDiff};

#[derive(Clone)]
pub(crate) struct EditedLines {
    pub(crate) hunk: Hunk,
    /// Only layout and comments seem to differ. This is a guess from the text, without parsing.
    pub(crate) is_cosmetic: bool,
}

pub(super) fn edited_lines(old: &[u8], new: &[u8]) -> Vec<EditedLines> {
    let diff = LineDiff::new(old, new);
    let edited = |hunk: &Hunk| {
        let old = &diff.old_lines()[hunk.old.clone()];
        let new = &diff.new_lines()[hunk.new.clone()];
        let is_cosmetic = significant_bytes(old).eq(significant_bytes(new));
        EditedLines { hunk: hunk.clone(), is_cosmetic }
    };
    diff.hunks().iter().map(edited).collect()
}

/// The text without comments and the characters that formatters change. The result only lowers a
/// weight, so a rough guess is enough.
fn significant_bytes<'a>(lines: &'a [&'a [u8]]) -> impl Iterator<Item = &'a u8> {
    let is_comment = |line: &[u8]| [&b"#"[..], b"//"].iter().any(|mark| line.starts_with(mark));
    let code = lines.iter().map(|line| line.trim_ascii()).filter(move |line| !is_comment(line));
    code.flatten().filter(|byte| !byte.is_ascii_whitespace() && !b"\"',()".contains(byte))
}
