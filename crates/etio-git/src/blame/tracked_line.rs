//! A line that is being followed, and how its number changes across a diff.

use etio_text::Hunk;

/// A line that blame is following back through history.
#[derive(Clone, Copy)]
pub(super) struct TrackedLine {
    /// The index among the lines that the caller asked for.
    pub(super) index: usize,
    /// The line number in the version where blame started.
    pub(super) start: usize,
    /// The line number in the version that is being examined.
    pub(super) line: usize,
    pub(super) rewrites: usize,
    /// The number of versions that the line has been followed through.
    pub(super) age: usize,
}

/// The number of a new line in the old file, or `None` if a hunk added the line.
pub(super) fn line_before(hunks: &[Hunk], line: usize) -> Option<usize> {
    match hunks[..hunks.partition_point(|hunk| hunk.new.start <= line)].last() {
        None => Some(line),
        Some(hunk) => line.checked_sub(hunk.new.end).map(|beyond| hunk.old.end + beyond),
    }
}
