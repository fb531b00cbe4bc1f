//! The hunks that git finds by default, for work that must agree with it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::FxBuildHasher;

use crate::Hunk;

/// Equal lines kept on each side of a change, for a hunk to slide over.
const MARGIN_LINES: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spacing {
    #[default]
    Counts,
    /// As with `git diff -w`.
    Ignored,
}

#[derive(Clone, Copy, Debug, Default)]
struct Line<'a>(&'a [u8], Spacing);

impl Spacing {
    /// Equal for lines that count as equal.
    pub fn key(self, line: &[u8]) -> u64 {
        match self {
            Self::Counts => FxBuildHasher.hash_one(line),
            Self::Ignored => FxBuildHasher.hash_one(sum_of_marks(line)),
        }
    }
}

/// Without a branch for each byte, which white space would make the processor guess wrong.
fn sum_of_marks(line: &[u8]) -> u64 {
    line.trim_ascii().iter().fold(0u64, |sum, &byte| {
        let next = sum.wrapping_mul(131).wrapping_add(byte.into());
        std::hint::select_unpredictable(byte.is_ascii_whitespace(), sum, next)
    })
}

impl Line<'_> {
    fn marks(&self) -> impl Iterator<Item = &u8> {
        self.0.iter().filter(|byte| !byte.is_ascii_whitespace())
    }
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.1 == Spacing::Ignored && self.marks().eq(other.marks()))
    }
}

impl Eq for Line<'_> {}

impl Hash for Line<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self.1 {
            Spacing::Counts => self.0.hash(hasher),
            // A sum is a weak hash, but it takes many bytes at a time, and this is the hottest loop.
            Spacing::Ignored => {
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

/// Lines with their endings.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).map(|end| end + 1).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end)..end])
        .filter(|line| !line.is_empty())
}

/// By Myers's method. Only the stretch between the first and the last changed byte is looked at.
pub fn git_hunks(old: &[u8], new: &[u8], spacing: Spacing) -> Vec<Hunk> {
    let same_start = common(old.chunks(BLOCK).zip(new.chunks(BLOCK)));
    let start =
        memchr::memrchr_iter(b'\n', &old[..same_start]).nth(MARGIN_LINES).map_or(0, |at| at + 1);
    let same_end = common(old[same_start..].rchunks(BLOCK).zip(new[same_start..].rchunks(BLOCK)));
    let end = memchr::memchr_iter(b'\n', &old[old.len() - same_end..]).nth(MARGIN_LINES);
    let cut = end.map_or(0, |at| same_end - at - 1);

    let mut input = InternedInput::default();
    let count =
        |text: &[u8]| memchr::memchr_iter(b'\n', &text[start..text.len() - cut]).count() as u32;
    input.reserve(count(old), count(new));
    input.update_before(lines(&old[start..old.len() - cut]).map(|line| Line(line, spacing)));
    input.update_after(lines(&new[start..new.len() - cut]).map(|line| Line(line, spacing)));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let skipped = memchr::memchr_iter(b'\n', &old[..start]).count();
    let place = |range: Range<u32>| skipped + range.start as usize..skipped + range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: place(hunk.before), new: place(hunk.after) }).collect()
}

const BLOCK: usize = 256;

/// The bytes in the leading pairs of equal blocks.
fn common<'a>(blocks: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
    blocks.take_while(|(old, new)| old == new).map(|(block, _)| block.len()).sum()
}

/// The old and the new number of each line that differs only in white space, or a carriage return.
/// `hunks` are those that ignore spacing.
pub fn respaced_lines(old: &[u8], new: &[u8], hunks: &[Hunk]) -> Vec<[usize; 2]> {
    fn kept(
        text: &[u8],
        changed: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = (usize, &[u8])> {
        let mut changed = changed.flatten().peekable();
        let lines = lines(text).map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        lines.enumerate().filter(move |(number, _)| changed.next_if_eq(number).is_none())
    }
    let olds = kept(old, hunks.iter().map(|hunk| hunk.old.clone()));
    let news = kept(new, hunks.iter().map(|hunk| hunk.new.clone()));
    olds.zip(news).filter(|(old, new)| old.1 != new.1).map(|(old, new)| [old.0, new.0]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_in_a_long_file_keeps_its_line_numbers() {
        let old: String = (0..900).map(|n| format!("line {n}\n")).collect();
        let new = old.replace("line 400\n", "line  400\nmore\n");
        let hunks = |spacing| git_hunks(old.as_bytes(), new.as_bytes(), spacing);
        assert_eq!(hunks(Spacing::Counts), [Hunk { old: 400..401, new: 400..402 }]);
        assert_eq!(hunks(Spacing::Ignored), [Hunk { old: 401..401, new: 401..402 }]);
    }
}
