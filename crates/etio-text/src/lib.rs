//! Reads text files and tables in the forms that people save them in, and compares them by line.
//!
//! - [`read`] and [`decode`] turn bytes into text.
//! - [`read_records`] reads CSV, JSON or a plain list as [`Record`]s.
//! - [`LineDiff`] and [`git_hunks`] compare two versions of a file.
//! - [`Purpose`] tells product code, tests and documentation apart by their paths. All naming
//!   conventions for tests are in [`test_paths`].
//! - [`nearest`] suggests the right spelling of a name.
//!
//! ```
//! use etio_text::LineDiff;
//!
//! let diff = LineDiff::new(b"a\nb\nc\n", b"a\nB\nc\nd\n");
//! assert_eq!(diff.hunks().len(), 2);
//! assert_eq!(diff.revert(|hunk| hunk == 0), b"a\nb\nc\nd\n");
//! ```

mod decode;
mod git_diff;
mod line_diff;
mod lines;
mod purpose;
mod records;
mod spelling;
pub mod test_paths;

pub use decode::{NOT_TEXT, decode, decode_with_unix_newlines, is_binary, read};
pub use git_diff::{Whitespace, git_hunks, whitespace_only_changes};
pub use line_diff::{Hunk, LineDiff};
pub use lines::lines;
pub use purpose::Purpose;
pub use records::{Key, Record, TableError, read_records};
pub use spelling::nearest;
