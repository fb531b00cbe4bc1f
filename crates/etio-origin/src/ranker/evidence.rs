//! The evidence against one candidate commit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use etio_git::{Id, Version};
use etio_text::Hunk;

use super::change_index::ChangeIndex;
use super::fixed_file::{HunkLocation, ROLES, Role};
use super::search_terms::SearchTerms;
use super::words::Key;
use crate::Reason;

pub(super) type EvidenceByCommit = BTreeMap<Id, CandidateEvidence>;

#[derive(Default)]
pub(super) struct CandidateEvidence {
    /// For each role, the weights of the target lines that this commit affected. These are the
    /// lines whose history is followed.
    pub(super) votes: [Votes; ROLES],
    /// The fix's hunks that remove or adjoin a line of this commit.
    pub(super) hunks: BTreeSet<usize>,
    /// The fix's hunks that remove a line of this commit.
    pub(super) removing_hunks: BTreeSet<usize>,
    /// For each role, the number of this commit's lines with that role, and the location of the
    /// first.
    pub(super) locations: BTreeMap<Role, (usize, Reason)>,
    pub(super) files: BTreeSet<String>,

    /// The number of later commits that changed the file. With several fixed files, this is the
    /// smallest such number.
    pub(super) file_age: Option<usize>,
    /// How many commits lie between this one and the fix. It is set only for recent commits.
    pub(super) age: Option<usize>,
    /// The fix's names that this commit added, and those that it removed.
    pub(super) added_names: BTreeSet<Key>,
    pub(super) removed_names: BTreeSet<Key>,
    /// The number of lines that this commit removed and the fix puts back.
    pub(super) restored_lines: usize,
    /// The number of lines that both this commit and the fix add.
    pub(super) repeated_lines: usize,
    /// The smallest distance in lines between this commit's changes and a hunk of the fix, even if
    /// those changes were overwritten later.
    pub(super) gap: Option<usize>,
    /// How near this commit's changes are to the fix. Each of the fix's hunks adds 1 if the commit
    /// changed the same location, and less the further away the change is.
    pub(super) nearness: f32,
    /// The number of the fix's hunks whose enclosing function this commit changed.
    pub(super) functions: usize,
    /// The numbers of lines that this commit added and removed in those functions.
    pub(super) function_added_lines: usize,
    pub(super) function_removed_lines: usize,
    pub(super) added_lines: usize,
    pub(super) removed_lines: usize,
    pub(super) creates_file: bool,
    /// The fix's main files as this commit left them. Each is normally compared with its version in
    /// the first parent. For a merge that lost lines, the value is the content of the parent that
    /// had them.
    pub(super) versions: BTreeMap<Version, Option<Id>>,
}

/// Sums of the weights of target lines, by what the commit did to those lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Votes {
    /// The commit touched the lines last, so plain blame would name it.
    pub(super) last: f32,
    /// The commit changed the lines last, if formatting, comments, renamings and moves are skipped.
    pub(super) changed: f32,
    /// The commit added the same tokens that the fix removes.
    pub(super) added_fault: f32,
    /// The commit first wrote the lines.
    pub(super) wrote: f32,
    /// The commit only moved the lines or changed them cosmetically.
    pub(super) cosmetic: f32,
    /// The commit did any of these.
    pub(super) touched: f32,
}

impl CandidateEvidence {
    /// Whether the commit removed lines from a fixed function, or lines that the fix puts back.
    /// Blame cannot see a removal.
    pub(super) fn removes_lines(&self) -> bool {
        self.restored_lines > 0 || self.function_removed_lines > self.function_added_lines
    }

    /// Adds what a change of this commit has in common with the fix.
    pub(super) fn add_change(&mut self, index: &ChangeIndex, search_terms: &SearchTerms) {
        let is_wanted = |name: &&Key| search_terms.names.contains_key(name);
        self.added_names.extend(index.added_names.iter().filter(is_wanted));
        self.removed_names.extend(index.removed_names.iter().filter(is_wanted));
        let in_fix = |lines: &[Key]| {
            lines.iter().filter(|line| search_terms.added_lines.contains(line)).count()
        };
        self.restored_lines += in_fix(&index.lost_lines);
        self.repeated_lines += in_fix(&index.new_lines);
        self.added_lines += index.added;
        self.removed_lines += index.removed;
    }

    /// Records how close this commit's `hunks` are to the fix's. The `locations` must have the line
    /// numbers of the new side of `hunks`.
    pub(super) fn add_distances(&mut self, hunks: &[Hunk], locations: &[HunkLocation]) {
        let is_in = |hunk: &Hunk, location: &HunkLocation| {
            hunk.new.start < location.function.end && location.function.start < hunk.new.end
        };
        for location in locations {
            let Some(min_gap) = hunks.iter().map(|hunk| gap(hunk, &location.lines)).min() else {
                return;
            };
            self.gap = Some(self.gap.map_or(min_gap, |known| known.min(min_gap)));
            self.nearness += 1.0 / (1.0 + min_gap as f32 / 4.0);
            self.functions += usize::from(hunks.iter().any(|hunk| is_in(hunk, location)));
        }
        for hunk in
            hunks.iter().filter(|hunk| locations.iter().any(|location| is_in(hunk, location)))
        {
            self.function_added_lines += hunk.new.len();
            self.function_removed_lines += hunk.old.len();
        }
    }
}

/// How many lines lie between the new side of a hunk and these lines.
fn gap(hunk: &Hunk, lines: &Range<usize>) -> usize {
    hunk.new.start.saturating_sub(lines.end).max(lines.start.saturating_sub(hunk.new.end))
}
