//! The lines of one fixed file whose history is followed, each with its roles and weights.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fix_hunks::SeparatorChange;
use super::words::{self, Key, sorted};
use crate::outline::Outline;
use crate::patch::FilePatch;

const CONTEXT_LINES: usize = 5;
const FUNCTION_LINES: usize = 60;
/// Imports get a low weight, because they change along with a fix but are seldom the cause.
pub(super) const IMPORT_WEIGHT: f32 = 0.2;

/// Why a line of the fix's parent matters. A line may have several roles. The variants are ordered
/// from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Code that the fix removes or rewrites.
    Removed,
    /// The fix removes the line, but it is only a comment or a lone bracket, or the fix moves it
    /// elsewhere.
    Displaced,
    /// The line is near a hunk, and in the same function.
    Context,
    /// The line is near a hunk that is outside any function.
    TopLevelContext,
    /// The line opens a block that contains a hunk.
    Enclosing,
    /// The line is in the same function as a hunk, and shares names with it. An example is the line
    /// that sets the variable which a new check reads.
    Related,
    /// The line is anywhere in the file, and has a rare name that the fix adds or removes.
    Mention,
    /// The line is anywhere else in the function of a hunk.
    Function,
    /// The line is in or near a hunk of an auxiliary file, such as a test.
    Auxiliary,
}

pub(super) const ROLES: usize = Role::Auxiliary as usize + 1;

/// A line whose history is followed.
pub(super) struct Target {
    /// The line's strongest role.
    pub(super) role: Role,
    /// The line's weight in each role, which is 0 for a role that it does not have.
    pub(super) weights: [f32; ROLES],
    /// The hunk that removes or adjoins the line. Hunks are numbered across the whole fix.
    pub(super) hunk: Option<usize>,
    /// Whether the fix moves the line elsewhere.
    pub(super) is_moved: bool,
    /// Present if the fix changes only the line's white space or punctuation, and that changes the
    /// program.
    pub(super) separator_change: Option<SeparatorChange>,
    /// The line's tokens and separators that the fix removes.
    pub(super) removed_tokens: Vec<Key>,
}

/// The old lines of a hunk, and the lines of the function around it.
#[derive(Clone)]
pub(super) struct HunkLocation {
    pub(super) lines: Range<usize>,
    pub(super) function: Range<usize>,
}

/// A file that the fix changes, with the lines to follow in it.
pub(super) struct FixedFile<'a> {
    pub(super) file: &'a FilePatch,
    /// Whether this is a test or documentation in a fix that also changes product code.
    pub(super) is_auxiliary: bool,
    /// The lines to follow, by their number in the fix's parent.
    pub(super) targets: BTreeMap<usize, Target>,
    pub(super) locations: Vec<HunkLocation>,
}

impl FixedFile<'_> {
    /// Gives a line a role. If it has that role already, the higher weight is kept.
    pub(super) fn add_target(&mut self, line: usize, role: Role, weight: f32) -> &mut Target {
        let role = if self.is_auxiliary { Role::Auxiliary } else { role };
        let target = self.targets.entry(line).or_insert(Target {
            role,
            weights: [0.0; ROLES],
            hunk: None,
            is_moved: false,
            separator_change: None,
            removed_tokens: Vec::new(),
        });
        target.role = target.role.min(role);
        target.weights[role as usize] = target.weights[role as usize].max(weight);
        target
    }

    /// Adds the lines above and below a hunk, with weights that fall with the distance.
    pub(super) fn add_context_targets(
        &mut self,
        HunkLocation { lines, function }: &HunkLocation,
        hunk_index: Option<usize>,
        outline: &Outline,
    ) {
        let has_words =
            |&line: &usize| words::tokens(outline.code(line).as_bytes()).next().is_some();
        let mut above = (0..lines.start).rev();
        let mut below = lines.end..outline.len();
        for side in [&mut above as &mut dyn Iterator<Item = usize>, &mut below] {
            for (line, distance) in side.take(FUNCTION_LINES).filter(has_words).zip(1..) {
                let is_inside = function.contains(&line);
                if is_inside {
                    self.add_target(line, Role::Function, 1.0 / (distance as f32).sqrt());
                }
                if distance <= CONTEXT_LINES && (is_inside || function.is_empty()) {
                    let weight =
                        if outline.is_import(line) { IMPORT_WEIGHT } else { 1.0 } / distance as f32;
                    let target = self.add_target(
                        line,
                        if is_inside { Role::Context } else { Role::TopLevelContext },
                        weight,
                    );
                    target.hunk = target.hunk.or(hunk_index.filter(|_| distance == 1));
                }
            }
        }
    }

    /// Adds the lines that open the blocks around a hunk. They are found by indentation, which also
    /// works for files without a grammar.
    pub(super) fn add_enclosing_targets<'t>(
        &mut self,
        location: &HunkLocation,
        changed: impl Iterator<Item = &'t &'t [u8]>,
        old: &[&[u8]],
    ) {
        let depth = |line: &[u8]| {
            let blanks = line.iter().take_while(|byte| byte.is_ascii_whitespace());
            let is_code = words::tokens(line).next().is_some_and(words::is_name);
            is_code.then(|| blanks.map(|&byte| if byte == b'\t' { 8 } else { 1 }).sum::<usize>())
        };
        let mut inner = changed.filter_map(|line| depth(line)).min().unwrap_or(0);
        let mut level = 1.0;
        for line in (location.function.start..location.lines.start).rev() {
            if let Some(outer) = depth(old[line]).filter(|&outer| outer < inner) {
                self.add_target(line, Role::Enclosing, 1.0 / level);
                inner = outer;
                level += 1.0;
            }
        }
    }

    /// Adds the lines of the function that share names with a hunk. Each name divides one vote
    /// among its lines. `names` must be sorted.
    pub(super) fn add_related_targets(
        &mut self,
        HunkLocation { lines, function }: &HunkLocation,
        names: &[&[u8]],
        old: &[&[u8]],
    ) {
        let search_range = function.start.max(lines.start.saturating_sub(2 * FUNCTION_LINES))
            ..function.end.min(lines.end + 2 * FUNCTION_LINES).min(old.len());
        let uses = search_range
            .filter(|line| !lines.contains(line))
            .flat_map(|line| words::names(old[line]).map(move |name| (name, line)));
        let uses = sorted(uses.filter(|(name, _)| names.binary_search(name).is_ok()));
        let mut weights = BTreeMap::new();
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            for &(_, line) in uses {
                *weights.entry(line).or_insert(0.0) += 1.0 / uses.len() as f32;
            }
        }
        for (line, weight) in weights {
            self.add_target(line, Role::Related, weight * weight);
        }
    }
}
