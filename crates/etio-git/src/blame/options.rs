//! The settings of a blame.

use etio_text::Whitespace;

use crate::Id;

/// Where blame looks for the source of moved and copied lines. Each variant includes the ones
/// before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moves {
    #[default]
    Nowhere,
    /// Like `git blame -M`: in the same file.
    InFile,
    /// Like `-C`: in the files that the same commit changed.
    InCommit,
    /// Like `-C -C`: in any file, if the commit creates this one.
    AtCreation,
    /// Like `-C -C -C`: in any file.
    Anywhere,
}

#[derive(Clone, Copy, Default)]
pub struct BlameOptions<'a> {
    pub whitespace: Whitespace,
    /// Whether to report a commit that changed only a line's white space, even though white space
    /// is ignored. Such a commit does not count towards `depth`, or as a change for `max_versions`.
    pub reports_whitespace_changes: bool,
    pub moves: Moves,
    /// Whether lines count as moved if a revert brings them back, or if a deleted file is added
    /// again.
    pub follows_restorations: bool,
    /// The search for moves includes this many neighbours on each side, so that it also finds short
    /// lines.
    pub margin: usize,
    /// Other files are not searched for moves if there are more of them than this.
    pub max_searched_files: Option<usize>,
    /// The commits to skip, as with `--ignore-rev`. A line with no similar line in the parent is
    /// still blamed on the skipped commit.
    pub ignores: Option<&'a dyn Fn(Id) -> bool>,
    /// How many rewrites of a line to follow beyond the most recent one.
    pub depth: usize,
    /// A line is dropped after this many versions of its file. The first limit applies until a
    /// change to the line is found, and the second after that.
    pub max_versions: Option<[usize; 2]>,
}
