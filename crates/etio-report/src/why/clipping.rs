//! How much of a name, a subject or a list the text of `etio why` shows.

use crate::suspects::NAME_WIDTH;
use crate::terminal::{PLACE, clipped};

pub(super) const SHOWN_TESTS: usize = 3;
/// For the id of a test, or for a line of its failure message.
pub(super) const HEADLINE_WIDTH: usize = 140;
/// For the subject of a commit.
pub(super) const SUBJECT_WIDTH: usize = 72;

/// `file:line` in colour, with a long path cut short.
pub(super) fn clipped_place(file: &str, line: u32) -> String {
    format!("{PLACE}{}:{line}{PLACE:#}", clipped(file, NAME_WIDTH))
}
