//! The difference of two files, line by line.

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

use crate::lines;

/// A range of old lines and the range of new lines that replaces it, without context. Lines count
/// from 0, and either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Two versions of a file and the hunks between them. Lines keep their endings.
pub struct LineDiff<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    hunks: Vec<Hunk>,
}

impl<'a> LineDiff<'a> {
    /// Compares as `git diff --histogram` does.
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let old = Vec::from_iter(lines(old));
        let new = Vec::from_iter(lines(new));
        let mut input = InternedInput::default();
        input.update_before(old.iter().copied());
        input.update_after(new.iter().copied());
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_lines(&input);
        let widen = |range: Range<u32>| range.start as usize..range.end as usize;
        let hunks = diff
            .hunks()
            .map(|hunk| Hunk { old: widen(hunk.before), new: widen(hunk.after) })
            .collect();
        Self { old, new, hunks }
    }

    pub fn hunks(&self) -> &[Hunk] {
        &self.hunks
    }

    pub fn old_lines(&self) -> &[&'a [u8]] {
        &self.old
    }

    pub fn new_lines(&self) -> &[&'a [u8]] {
        &self.new
    }

    /// The new file with some hunks reverted. `is_reverted` is given the index of each hunk.
    pub fn revert(&self, is_reverted: impl Fn(usize) -> bool) -> Vec<u8> {
        let mut kept = Vec::new();
        let mut next = 0;
        for (_, hunk) in self.hunks.iter().enumerate().filter(|&(index, _)| is_reverted(index)) {
            kept.extend_from_slice(&self.new[next..hunk.new.start]);
            kept.extend_from_slice(&self.old[hunk.old.clone()]);
            next = hunk.new.end;
        }
        kept.extend_from_slice(&self.new[next..]);
        kept.concat()
    }

    /// The number of an old line in the new file, or else the hunk that removed the line.
    pub fn follow(&self, old_line: usize) -> Result<usize, &Hunk> {
        let started = self.hunks.partition_point(|hunk| hunk.old.start <= old_line);
        match self.hunks[..started].last() {
            None => Ok(old_line),
            Some(hunk) if hunk.old.contains(&old_line) => Err(hunk),
            Some(hunk) => Ok(hunk.new.end + (old_line - hunk.old.end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn reverting_all_hunks_gives_old_file(old in "[ab\r\n]{0,40}", new in "[ab\r\n]{0,40}") {
            let diff = LineDiff::new(old.as_bytes(), new.as_bytes());
            prop_assert_eq!(diff.revert(|_| true), old.as_bytes());
            prop_assert_eq!(diff.revert(|_| false), new.as_bytes());
        }

        #[test]
        fn a_followed_line_keeps_its_text(old in "[abc\n]{0,40}", new in "[abc\n]{0,40}") {
            let diff = LineDiff::new(old.as_bytes(), new.as_bytes());
            for (line, text) in diff.old_lines().iter().enumerate() {
                match diff.follow(line) {
                    Ok(moved) => prop_assert_eq!(text, &diff.new_lines()[moved]),
                    Err(hunk) => prop_assert!(hunk.old.contains(&line)),
                }
            }
        }
    }
}
