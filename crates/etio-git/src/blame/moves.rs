//! Move detection: finds where a commit moved or copied lines from.

use std::ops::Range;

use etio_text::{Hunk, Whitespace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::history_cache::HistoryCache;
use super::location::{LineLocation, Version};
use super::options::{BlameOptions, Moves};
use super::tracked_line::TrackedLine;
use crate::error::Result;
use crate::{File, Id};

/// As in git, a block needs this many letters and digits to count as moved, or as copied.
const MIN_MOVED: usize = 20;
const MIN_COPIED: usize = 40;

/// Each block costs one diff. After this many, as in a file that was sorted, the remaining lines
/// are matched by hash lookup instead.
const MAX_DIFFS: usize = 300;

struct MoveDetector<'a> {
    text: Vec<&'a [u8]>,
    whitespace: Whitespace,
    /// The ranges of lines that have no source yet.
    unmatched: Vec<Range<usize>>,
    /// Each moved block, with the location of its first line in the source.
    found: Vec<(Range<usize>, LineLocation)>,
}

/// The source of each tracked line, if it was moved or copied. The lines must be sorted.
pub(super) fn sources(
    cache: &HistoryCache,
    version: &Version,
    parent_versions: &[&Version],
    tracked_lines: &[TrackedLine],
    options: BlameOptions,
) -> Result<Vec<Option<LineLocation>>> {
    let content = cache.text(version.content)?;
    let text = Vec::from_iter(etio_text::lines(&content));
    let margin = options.margin;
    let count = text.len();
    let widened = |run: &[TrackedLine]| {
        run[0].line.saturating_sub(margin)..(run[run.len() - 1].line + 1 + margin).min(count)
    };
    // As in git, lines form a block only if they were also adjacent where blame started.
    let are_same_block = |a: &TrackedLine, b: &TrackedLine| {
        b.line <= a.line + 2 * margin || (b.line, b.start) == (a.line + 1, a.start + 1)
    };
    let ranges = tracked_lines.chunk_by(are_same_block).map(widened);
    let mut detector = MoveDetector {
        text,
        whitespace: options.whitespace,
        unmatched: ranges.collect(),
        found: Vec::new(),
    };
    detector.search(cache, parent_versions.iter().copied().cloned(), MIN_MOVED)?;
    for &parent in
        cache.parents(version.commit)?.iter().filter(|_| options.moves >= Moves::InCommit)
    {
        if detector.unmatched.iter().any(|range| detector.weight(range) >= MIN_COPIED) {
            let older = parent_versions.iter().find(|older| older.commit == parent);
            let is_new = older.is_none_or(|older| older.path != version.path);
            let in_all_files =
                options.moves == Moves::Anywhere || (options.moves == Moves::AtCreation && is_new);
            let others = files(cache, parent, version.commit, in_all_files)?;
            let is_few = options.max_searched_files.is_none_or(|max| others.len() <= max);
            let others = others.into_iter().filter(|_| is_few);
            detector.search(
                cache,
                others.filter(|other| older.is_none_or(|older| older.path != other.path)),
                MIN_COPIED,
            )?;
        }
    }
    detector.found.sort_by_key(|(block, _)| block.start);
    let source = |TrackedLine { line, .. }: &TrackedLine| {
        let next =
            detector.found.get(detector.found.partition_point(|(block, _)| block.end <= *line));
        let (block, start) = next.filter(|(block, _)| block.contains(line))?;
        Some(LineLocation { version: start.version.clone(), line: start.line + line - block.start })
    };
    Ok(tracked_lines.iter().map(source).collect())
}

/// The parent's files: all of them, or those that the commit changed.
fn files(cache: &HistoryCache, parent: Id, commit: Id, in_all_files: bool) -> Result<Vec<Version>> {
    let tree = cache.tree(parent)?;
    let other = if in_all_files { tree.empty_tree() } else { cache.tree(commit)? };
    let changes = cache.repository().changes_without_renames(tree, other)?.into_iter();
    let version =
        |file: File| Version { commit: parent, path: file.path.into(), content: file.content };
    Ok(changes.filter_map(|change| change.old.filter(File::is_regular)).map(version).collect())
}

impl MoveDetector<'_> {
    /// The number of letters and digits in these lines.
    fn weight(&self, lines: &Range<usize>) -> usize {
        let bytes = self.text.get(lines.clone()).unwrap_or_default().iter().copied().flatten();
        bytes.filter(|byte| byte.is_ascii_alphanumeric()).count()
    }

    /// Assigns the heaviest block of each range to the file that shares it, and repeats with the
    /// rest.
    fn search(
        &mut self,
        cache: &HistoryCache,
        files: impl Iterator<Item = Version>,
        min_weight: usize,
    ) -> Result<()> {
        let (mut pending, too_light): (Vec<_>, _) = std::mem::take(&mut self.unmatched)
            .into_iter()
            .partition(|range| self.weight(range) >= min_weight);
        self.unmatched = too_light;
        let mut candidate_files = Vec::new();
        let wanted = pending
            .iter()
            .flat_map(Range::clone)
            .filter(|&line| self.weight(&(line..line + 1)) > 0);
        let wanted: FxHashSet<_> =
            wanted.map(|line| self.whitespace.key(self.text[line])).collect();
        for file in files.filter(|_| !wanted.is_empty()) {
            // A file that a partial clone lacks is skipped.
            let content = cache.text(file.content).unwrap_or_default();
            let keys = etio_text::lines(&content).map(|line| self.whitespace.key(line));
            let shared: FxHashSet<_> = keys.filter(|key| wanted.contains(key)).collect();
            if !shared.is_empty() {
                candidate_files.push((file, content, shared));
            }
        }
        for _ in 0..MAX_DIFFS {
            let Some(range) = pending.pop() else { return Ok(()) };
            let blocks = candidate_files.iter().filter_map(|(file, content, shared)| {
                let (block, line) = self.heaviest_block(&range, content, shared, min_weight)?;
                Some((block, LineLocation { version: file.clone(), line }))
            });
            match blocks.max_by_key(|(block, _)| self.weight(block)) {
                Some((block, source)) => {
                    pending.extend([range.start..block.start, block.end..range.end]);
                    self.found.push((block, source));
                }
                None => self.unmatched.push(range),
            }
        }
        for (file, content, _) in &candidate_files {
            pending = self.match_by_lookup(pending, file, content, min_weight);
        }
        self.unmatched.append(&mut pending);
        Ok(())
    }

    /// Matches each line with the first equal line in `content`, and extends the match for as long
    /// as the following lines agree. Returns the ranges that are still unmatched.
    fn match_by_lookup(
        &mut self,
        ranges: Vec<Range<usize>>,
        file: &Version,
        content: &[u8],
        min_weight: usize,
    ) -> Vec<Range<usize>> {
        let keys: Vec<_> =
            etio_text::lines(content).map(|line| self.whitespace.key(line)).collect();
        let first_occurrences: FxHashMap<_, _> =
            keys.iter().copied().enumerate().rev().map(|(line, key)| (key, line)).collect();
        let mut remaining = Vec::new();
        for Range { mut start, end } in ranges {
            let mut line = start;
            while line < end {
                let key = |line: usize| self.whitespace.key(self.text[line]);
                let source_line = first_occurrences.get(&key(line)).copied().unwrap_or(keys.len());
                let run = line..line
                    + (line..end)
                        .zip(&keys[source_line..])
                        .take_while(|&(own, &other)| key(own) == other)
                        .count();
                line = run.end.max(line + 1);
                if self.weight(&run) >= min_weight {
                    remaining.push(std::mem::replace(&mut start, run.end)..run.start);
                    self.found
                        .push((run, LineLocation { version: file.clone(), line: source_line }));
                }
            }
            remaining.push(start..end);
        }
        remaining
    }

    /// The heaviest block of the range that a diff finds in `content`, and the line where it starts
    /// there.
    fn heaviest_block(
        &self,
        range: &Range<usize>,
        content: &[u8],
        shared: &FxHashSet<u64>,
        min_weight: usize,
    ) -> Option<(Range<usize>, usize)> {
        let is_shared = |&line: &usize| shared.contains(&self.whitespace.key(self.text[line]));
        let max_weight: usize =
            range.clone().filter(is_shared).map(|line| self.weight(&(line..line + 1))).sum();
        if max_weight < min_weight {
            return None;
        }
        let hunks =
            etio_text::git_hunks(content, &self.text[range.clone()].concat(), self.whitespace);
        let end = Hunk { old: 0..0, new: range.len()..range.len() };
        let mut from = (0, 0);
        let blocks = hunks.into_iter().chain([end]).map(|hunk| {
            let (old, new) = std::mem::replace(&mut from, (hunk.old.end, hunk.new.end));
            (range.start + new..range.start + hunk.new.start, old)
        });
        blocks
            .max_by_key(|(block, _)| self.weight(block))
            .filter(|(block, _)| self.weight(block) >= min_weight)
    }
}
