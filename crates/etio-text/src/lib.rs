//! Text as people save it.
//!
//! [`read`] gives a file's text in any encoding, [`read_records`] reads a table in any form,
//! [`LineDiff`] compares two files line by line, and [`nearest`] finds the name that a misspelt one
//! was meant to be.
//!
//! ```
//! use etio_text::LineDiff;
//!
//! let diff = LineDiff::new(b"a\nb\nc\n", b"a\nB\nc\nd\n");
//! assert_eq!(diff.hunks().len(), 2);
//! assert_eq!(diff.undo(|hunk| hunk == 0), b"a\nb\nc\nd\n");
//! ```

mod decode;
mod git_diff;
mod line_diff;
mod purpose;
mod records;
mod spelling;

pub use decode::{decode, is_binary, plain, read};
pub use git_diff::{Spacing, git_hunks, lines, respaced_lines};
pub use line_diff::{Hunk, LineDiff};
pub use purpose::Purpose;
pub use records::{Key, Record, TableError, read_records};
pub use spelling::nearest;
