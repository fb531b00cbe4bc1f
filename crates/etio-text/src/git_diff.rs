//! A line diff that gives the same hunks as `git diff`, for blame and whatever must agree with it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxBuildHasher;

use crate::{Hunk, lines};

/// How many equal lines are kept around the changed region, so that a hunk has room to slide.
const MARGIN_LINES: usize = 40;

/// The common prefix and suffix of two files are compared in blocks of this size.
const BLOCK_BYTES: usize = 256;

/// Whether a difference in white space makes two lines differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whitespace {
    #[default]
    Significant,
    /// As with `git diff -w`.
    Ignored,
}

#[derive(Clone, Copy, Debug, Default)]
struct Line<'a>(&'a [u8], Whitespace);

impl Whitespace {
    /// A hash that is equal for lines that count as equal.
    pub fn key(self, line: &[u8]) -> u64 {
        match self {
            Self::Significant => FxBuildHasher.hash_one(line),
            Self::Ignored => FxBuildHasher.hash_one(hash_without_whitespace(line)),
        }
    }
}

/// Hashes the bytes that are not white space. The loop avoids a branch for each byte, because the
/// processor would often mispredict it.
fn hash_without_whitespace(line: &[u8]) -> u64 {
    line.trim_ascii().iter().fold(0u64, |sum, &byte| {
        let next = sum.wrapping_mul(131).wrapping_add(byte.into());
        std::hint::select_unpredictable(byte.is_ascii_whitespace(), sum, next)
    })
}

impl Line<'_> {
    fn non_whitespace_bytes(&self) -> impl Iterator<Item = &u8> {
        self.0.iter().filter(|byte| !byte.is_ascii_whitespace())
    }
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
            || (self.1 == Whitespace::Ignored
                && self.non_whitespace_bytes().eq(other.non_whitespace_bytes()))
    }
}

impl Eq for Line<'_> {}

impl Hash for Line<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self.1 {
            Whitespace::Significant => self.0.hash(hasher),
            // A sum is a weak hash, but it vectorizes well, and this is the hottest loop.
            Whitespace::Ignored => {
                let weight = |&byte: &u8| {
                    u16::from(byte.saturating_sub(b' ')).pow(2).wrapping_mul(byte.into())
                };
                hasher.write_u16(self.0.iter().map(weight).fold(0, u16::wrapping_add));
            }
        }
    }
}

impl AsRef<[u8]> for Line<'_> {
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

/// Diffs with Myers's algorithm. The common prefix and suffix are skipped, except for a margin.
pub fn git_hunks(old: &[u8], new: &[u8], whitespace: Whitespace) -> Vec<Hunk> {
    let prefix_length = common_length(old.chunks(BLOCK_BYTES).zip(new.chunks(BLOCK_BYTES)));
    let start =
        memchr::memrchr_iter(b'\n', &old[..prefix_length]).nth(MARGIN_LINES).map_or(0, |at| at + 1);
    let suffix_length = common_length(
        old[prefix_length..].rchunks(BLOCK_BYTES).zip(new[prefix_length..].rchunks(BLOCK_BYTES)),
    );
    let end = memchr::memchr_iter(b'\n', &old[old.len() - suffix_length..]).nth(MARGIN_LINES);
    let skipped_suffix = end.map_or(0, |at| suffix_length - at - 1);

    let mut input = InternedInput::default();
    let count = |text: &[u8]| {
        memchr::memchr_iter(b'\n', &text[start..text.len() - skipped_suffix]).count() as u32
    };
    input.reserve(count(old), count(new));
    input.update_before(
        lines(&old[start..old.len() - skipped_suffix]).map(|line| Line(line, whitespace)),
    );
    input.update_after(
        lines(&new[start..new.len() - skipped_suffix]).map(|line| Line(line, whitespace)),
    );
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let skipped = memchr::memchr_iter(b'\n', &old[..start]).count();
    let in_whole_file =
        |range: Range<u32>| skipped + range.start as usize..skipped + range.end as usize;
    diff.hunks()
        .map(|hunk| Hunk { old: in_whole_file(hunk.before), new: in_whole_file(hunk.after) })
        .collect()
}

/// The total length of the leading pairs of equal blocks.
fn common_length<'a>(blocks: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
    blocks.take_while(|(old, new)| old == new).map(|(block, _)| block.len()).sum()
}

/// The old and new number of each line that differs only in white space or a carriage return.
/// `hunks` must come from a diff that ignores white space.
pub fn whitespace_only_changes(old: &[u8], new: &[u8], hunks: &[Hunk]) -> Vec<[usize; 2]> {
    fn unchanged_lines(
        text: &[u8],
        changed: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = (usize, &[u8])> {
        let mut changed = changed.flatten().peekable();
        let lines = lines(text).map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        lines.enumerate().filter(move |(number, _)| changed.next_if_eq(number).is_none())
    }
    let old_lines = unchanged_lines(old, hunks.iter().map(|hunk| hunk.old.clone()));
    let new_lines = unchanged_lines(new, hunks.iter().map(|hunk| hunk.new.clone()));
    old_lines
        .zip(new_lines)
        .filter(|(old, new)| old.1 != new.1)
        .map(|(old, new)| [old.0, new.0])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_in_a_long_file_keeps_its_line_numbers() {
        let old: String = (0..900).map(|n| format!("line {n}\n")).collect();
        let new = old.replace("line 400\n", "line  400\nmore\n");
        let hunks = |whitespace| git_hunks(old.as_bytes(), new.as_bytes(), whitespace);
        assert_eq!(hunks(Whitespace::Significant), [Hunk { old: 400..401, new: 400..402 }]);
        assert_eq!(hunks(Whitespace::Ignored), [Hunk { old: 401..401, new: 401..402 }]);
    }
}
