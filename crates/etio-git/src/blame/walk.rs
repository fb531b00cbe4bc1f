//! Walks back through history with a set of lines, and records each commit that changed them.

use std::collections::BTreeMap;
use std::sync::Arc;

use etio_text::Hunk;

use super::history_cache::HistoryCache;
use super::location::{LineLocation, Version};
use super::options::{BlameOptions, Moves};
use super::similarity::{self, SearchArea};
use super::tracked_line::{TrackedLine, line_before};
use super::{moves, restorations};
use crate::error::Result;

/// What one commit did to a line.
#[derive(Clone, Debug)]
pub struct LineChange {
    /// The line as the commit left it.
    pub at: LineLocation,
    /// The line that the commit moved or rewrote, if blame looked for it and found it.
    pub from: Option<LineLocation>,
    pub is_move: bool,
    /// Whether the commit brought back a removed line. See [`BlameOptions::follows_restorations`].
    pub is_restoration: bool,
    /// Whether only the line's white space changed. See
    /// [`BlameOptions::reports_whitespace_changes`].
    pub is_whitespace_only: bool,
    /// The number of later versions of the file that the line was followed through.
    pub age: usize,
}

/// Why a line that a commit seems to have written is followed further, to an older commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The caller asked to skip the commit, so it is left out of the line's history.
    Ignored,
    WhitespaceOnly,
    Moved,
    Restored,
    Rewritten,
}

struct Walk<'a> {
    cache: &'a HistoryCache,
    options: BlameOptions<'a>,
    /// Ordered by commit time, so that lines which took different sides of a merge are examined
    /// together again.
    pending: BTreeMap<(i64, Version), Vec<TrackedLine>>,
    histories: Vec<Vec<LineChange>>,
}

impl HistoryCache {
    /// For each line, the changes to it, newest first. With a depth of 0, the last change is by the
    /// commit that `git blame` names.
    pub fn blame(
        &self,
        version: &Version,
        lines: &[usize],
        options: BlameOptions,
    ) -> Result<Vec<Vec<LineChange>>> {
        let histories = vec![Vec::new(); lines.len()];
        let mut walk = Walk { cache: self, options, pending: BTreeMap::new(), histories };
        let tracked_line =
            |(index, &line)| TrackedLine { index, start: line, line, rewrites: 0, age: 0 };
        walk.enqueue(version, lines.iter().enumerate().map(tracked_line).collect())?;
        while let Some(((_, version), mut tracked_lines)) = walk.pending.pop_last() {
            tracked_lines.sort_by_key(|tracked_line| tracked_line.line);
            walk.examine(&version, tracked_lines)?;
        }
        Ok(walk.histories)
    }
}

impl Walk<'_> {
    /// Queues lines to be examined at the commit that last changed this version of their file.
    fn enqueue(&mut self, version: &Version, mut tracked_lines: Vec<TrackedLine>) -> Result<()> {
        if let Some(max_versions) = self.options.max_versions {
            let has_changed = |it: &TrackedLine| {
                self.histories[it.index].iter().any(|change| !change.is_whitespace_only)
            };
            tracked_lines.retain(|it| it.age < max_versions[usize::from(has_changed(it))]);
        }
        if !tracked_lines.is_empty() {
            let changed = self.cache.last_change(version)?;
            let time = self.cache.time(changed.commit)?;
            self.pending.entry((time, changed)).or_default().extend(tracked_lines);
        }
        Ok(())
    }

    /// Passes the lines that this commit did not write on to its parents, and records the others.
    fn examine(&mut self, version: &Version, mut tracked_lines: Vec<TrackedLine>) -> Result<()> {
        let mut parents = Vec::new();
        for older in self.cache.before(version)? {
            let hunks =
                self.cache.hunks(older.content, version.content, self.options.whitespace)?;
            let whitespace_only = match self.options.reports_whitespace_changes {
                true => self.cache.whitespace_only(older.content, version.content)?,
                false => Arc::default(),
            };
            let mut unchanged = Vec::new();
            tracked_lines.retain(|&tracked_line| {
                let line = line_before(&hunks, tracked_line.line)
                    .filter(|_| whitespace_only.binary_search(&tracked_line.line).is_err());
                unchanged.extend(line.map(|line| TrackedLine {
                    line,
                    age: tracked_line.age + 1,
                    ..tracked_line
                }));
                line.is_none()
            });
            self.enqueue(&older, unchanged)?;
            parents.push((older, hunks));
        }
        let is_ignored = self.options.ignores.is_some_and(|ignores| ignores(version.commit));
        // This step comes after all parents were tried, because one of them may already have the
        // line with its new white space.
        if self.options.reports_whitespace_changes {
            for (older, hunks) in &parents {
                let sources = locations_before(older, hunks, &tracked_lines);
                let step = if is_ignored { Step::Ignored } else { Step::WhitespaceOnly };
                self.follow_to_sources(version, &mut tracked_lines, sources, step)?;
            }
        }
        let cache = self.cache;
        let similar_lines = |(older, hunks): &(Version, Arc<[Hunk]>), of: &[TrackedLine], area| {
            let lines = Vec::from_iter(of.iter().map(|tracked_line| tracked_line.line));
            similarity::sources(cache, older, version, hunks, &lines, area)
        };
        if !tracked_lines.is_empty() && is_ignored {
            for parent in &parents {
                let sources = similar_lines(parent, &tracked_lines, SearchArea::File)?;
                self.follow_to_sources(version, &mut tracked_lines, sources, Step::Ignored)?;
            }
        }
        if !tracked_lines.is_empty() && self.options.moves > Moves::Nowhere {
            let parent_versions: Vec<_> = parents.iter().map(|(older, _)| older).collect();
            let sources =
                moves::sources(cache, version, &parent_versions, &tracked_lines, self.options)?;
            self.follow_to_sources(version, &mut tracked_lines, sources, Step::Moved)?;
        }
        let goes_deeper = |tracked_line: &TrackedLine| tracked_line.rewrites < self.options.depth;
        let (mut deeper, mut unexplained): (Vec<_>, Vec<_>) =
            tracked_lines.into_iter().partition(goes_deeper);
        if let Some(parent) = parents.first().filter(|_| !deeper.is_empty()) {
            let sources = similar_lines(parent, &deeper, SearchArea::Hunk)?;
            self.follow_to_sources(version, &mut deeper, sources, Step::Rewritten)?;
        }
        unexplained.append(&mut deeper);
        if !unexplained.is_empty() && self.options.follows_restorations {
            let older = parents.first().map(|(older, _)| older);
            for earlier in restorations::sources(cache, version, older)? {
                let hunks =
                    cache.hunks(earlier.content, version.content, self.options.whitespace)?;
                let sources = locations_before(&earlier, &hunks, &unexplained);
                self.follow_to_sources(version, &mut unexplained, sources, Step::Restored)?;
            }
        }
        for TrackedLine { index, line, age, .. } in unexplained {
            let at = LineLocation { version: version.clone(), line };
            self.histories[index].push(LineChange {
                at,
                from: None,
                is_move: false,
                is_restoration: false,
                is_whitespace_only: false,
                age,
            });
        }
        Ok(())
    }

    /// Queues the lines that have a source at that source, and leaves only the others in the list.
    fn follow_to_sources(
        &mut self,
        version: &Version,
        tracked_lines: &mut Vec<TrackedLine>,
        sources: Vec<Option<LineLocation>>,
        step: Step,
    ) -> Result<()> {
        let mut by_source: BTreeMap<Version, Vec<TrackedLine>> = BTreeMap::new();
        for (tracked_line, source) in std::mem::take(tracked_lines).into_iter().zip(sources) {
            let Some(source) = source else {
                tracked_lines.push(tracked_line);
                continue;
            };
            let rewrites = tracked_line.rewrites + usize::from(step == Step::Rewritten);
            let followed = TrackedLine {
                line: source.line,
                rewrites,
                age: tracked_line.age + 1,
                ..tracked_line
            };
            by_source.entry(source.version.clone()).or_default().push(followed);
            if step != Step::Ignored {
                let at = LineLocation { version: version.clone(), line: tracked_line.line };
                self.histories[tracked_line.index].push(LineChange {
                    at,
                    from: Some(source),
                    is_move: matches!(step, Step::Moved | Step::Restored),
                    is_restoration: step == Step::Restored,
                    is_whitespace_only: step == Step::WhitespaceOnly,
                    age: tracked_line.age,
                });
            }
        }
        by_source
            .into_iter()
            .try_for_each(|(older, tracked_lines)| self.enqueue(&older, tracked_lines))
    }
}

fn locations_before(
    older: &Version,
    hunks: &[Hunk],
    tracked_lines: &[TrackedLine],
) -> Vec<Option<LineLocation>> {
    let location = |tracked_line: &TrackedLine| {
        Some(LineLocation { line: line_before(hunks, tracked_line.line)?, version: older.clone() })
    };
    tracked_lines.iter().map(location).collect()
}
