//! The evidence against one commit.

use std::collections::{BTreeMap, BTreeSet};

use etio_git::{Id, Version};

use super::sites::{ROLES, Role};
use super::words::Key;
use crate::Reason;

pub(super) type EvidenceByCommit = BTreeMap<Id, Evidence>;

#[derive(Default)]
pub(super) struct Evidence {
    /// For lines of each role.
    pub(super) votes: [Votes; ROLES],
    /// The fix's hunks that remove or adjoin one of its lines.
    pub(super) hunks: BTreeSet<usize>,
    /// Those that remove one.
    pub(super) removing_hunks: BTreeSet<usize>,
    /// For each role, how many of its lines there are, and the first of them.
    pub(super) places: BTreeMap<Role, (usize, Reason)>,
    pub(super) files: BTreeSet<String>,

    /// How many later commits changed the file, for the file of the fix where that is fewest.
    pub(super) file_age: Option<usize>,
    /// How many commits lie between it and the fix, if they are few.
    pub(super) age: Option<usize>,
    /// The fix's names that it brought in, and those that it took out.
    pub(super) added_names: BTreeSet<Key>,
    pub(super) removed_names: BTreeSet<Key>,
    /// Lines that it removed and the fix puts back.
    pub(super) restored_lines: usize,
    /// Lines that it added and the fix adds too.
    pub(super) repeated_lines: usize,
    /// Lines between its changes and the fix's nearest hunk, whatever became of those changes.
    pub(super) gap: Option<usize>,
    /// For each hunk of the fix, 1 if it changed that very place, and less with the distance.
    pub(super) nearness: f32,
    /// The fix's hunks whose function it changed, and the lines that it added and removed there.
    pub(super) functions: usize,
    pub(super) function_lines: [usize; 2],
    pub(super) added_lines: usize,
    pub(super) removed_lines: usize,
    pub(super) creates_file: bool,
    /// The fix's files as it left them, less side files. Each is compared with the first parent's,
    /// or with the content given here: that of the parent whose lines a merge lost.
    pub(super) versions: BTreeMap<Version, Option<Id>>,
}

/// Sums of the weights of lines, by what the commit did to them.
#[derive(Clone, Copy, Default)]
pub(super) struct Votes {
    /// It touched them last, as plain blame would say.
    pub(super) last: f32,
    /// It changed them last, seeing through layout, comments, renaming and moves.
    pub(super) changed: f32,
    /// It put in the very tokens that the fix takes out.
    pub(super) faulted: f32,
    /// It wrote them first.
    pub(super) wrote: f32,
    /// It only moved or restyled them.
    pub(super) restyled: f32,
    pub(super) touched: f32,
}

impl Evidence {
    /// From a fixed function, or such as the fix puts back. Blame cannot see that.
    pub(super) fn removes_lines(&self) -> bool {
        self.restored_lines > 0 || self.function_lines[1] > self.function_lines[0]
    }
}
