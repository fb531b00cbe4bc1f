//! Lines that a commit moved or copied.

use std::ops::Range;

use etio_text::{Hunk, Spacing};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Annals, Moves, Result, Rules, Spot, Traveller, Version};
use crate::{File, Id};

/// A block counts from this many letters and digits on, as in git.
const MIN_MOVED: usize = 20;
const MIN_COPIED: usize = 40;

/// Each block costs a diff. Past this many, as in a file that was sorted, runs are looked up.
const MAX_DIFFS: usize = 300;

struct Hunt<'a> {
    text: Vec<&'a [u8]>,
    spacing: Spacing,
    /// Stretches of neighbouring lines that have no source yet.
    open: Vec<Range<usize>>,
    found: Vec<(Range<usize>, Spot)>,
}

/// For each of the sorted `travellers`, where it came from. `olders` are the file in the parents.
pub(super) fn sources(
    annals: &Annals,
    version: &Version,
    olders: &[&Version],
    travellers: &[Traveller],
    rules: Rules,
) -> Result<Vec<Option<Spot>>> {
    let content = annals.text(version.content)?;
    let (text, margin) = (Vec::from_iter(etio_text::lines(&content)), rules.margin);
    let count = text.len();
    let widened = |run: &[Traveller]| {
        run[0].line.saturating_sub(margin)..(run[run.len() - 1].line + 1 + margin).min(count)
    };
    // As in git, lines make a block only if they were neighbours from the start.
    let are_one = |a: &Traveller, b: &Traveller| {
        b.line <= a.line + 2 * margin || (b.line, b.start) == (a.line + 1, a.start + 1)
    };
    let stretches = travellers.chunk_by(are_one).map(widened);
    let mut hunt =
        Hunt { text, spacing: rules.spacing, open: stretches.collect(), found: Vec::new() };
    hunt.search(annals, olders.iter().copied().cloned(), MIN_MOVED)?;
    for &parent in annals.parents(version.commit)?.iter().filter(|_| rules.moves >= Moves::InCommit)
    {
        if hunt.open.iter().any(|stretch| hunt.weight(stretch) >= MIN_COPIED) {
            let older = olders.iter().find(|older| older.commit == parent);
            let is_new = older.is_none_or(|older| older.path != version.path);
            let in_all =
                rules.moves == Moves::Anywhere || (rules.moves == Moves::AtCreation && is_new);
            let others = files(annals, parent, version.commit, in_all)?;
            let is_few = rules.most_searched.is_none_or(|most| others.len() <= most);
            let others = others.into_iter().filter(|_| is_few);
            hunt.search(
                annals,
                others.filter(|other| older.is_none_or(|older| older.path != other.path)),
                MIN_COPIED,
            )?;
        }
    }
    hunt.found.sort_by_key(|(block, _)| block.start);
    let source = |Traveller { line, .. }: &Traveller| {
        let next = hunt.found.get(hunt.found.partition_point(|(block, _)| block.end <= *line));
        let (block, start) = next.filter(|(block, _)| block.contains(line))?;
        Some(Spot { version: start.version.clone(), line: start.line + line - block.start })
    };
    Ok(travellers.iter().map(source).collect())
}

/// The parent's files: all of them, or those that the commit changed.
fn files(annals: &Annals, parent: Id, commit: Id, in_all: bool) -> Result<Vec<Version>> {
    let tree = annals.tree(parent)?;
    let other = if in_all { tree.empty_tree() } else { annals.tree(commit)? };
    let changes = annals.repository().changes_in_place(tree, other)?.into_iter();
    let version =
        |file: File| Version { commit: parent, path: file.path.into(), content: file.content };
    Ok(changes.filter_map(|change| change.old.filter(File::is_regular)).map(version).collect())
}

impl Hunt<'_> {
    fn weight(&self, lines: &Range<usize>) -> usize {
        let bytes = self.text.get(lines.clone()).unwrap_or_default().iter().copied().flatten();
        bytes.filter(|byte| byte.is_ascii_alphanumeric()).count()
    }

    /// Gives each stretch's heaviest shared block to its file, and goes on with what is left.
    fn search(
        &mut self,
        annals: &Annals,
        files: impl Iterator<Item = Version>,
        least: usize,
    ) -> Result<()> {
        let (mut pending, light): (Vec<_>, _) = std::mem::take(&mut self.open)
            .into_iter()
            .partition(|stretch| self.weight(stretch) >= least);
        self.open = light;
        let mut haystacks = Vec::new();
        let wanted = pending
            .iter()
            .flat_map(Range::clone)
            .filter(|&line| self.weight(&(line..line + 1)) > 0);
        let wanted: FxHashSet<_> = wanted.map(|line| self.spacing.key(self.text[line])).collect();
        for file in files.filter(|_| !wanted.is_empty()) {
            // A file that a partial clone lacks is just not searched.
            let content = annals.text(file.content).unwrap_or_default();
            let keys = etio_text::lines(&content).map(|line| self.spacing.key(line));
            let shared: FxHashSet<_> = keys.filter(|key| wanted.contains(key)).collect();
            if !shared.is_empty() {
                haystacks.push((file, content, shared));
            }
        }
        for _ in 0..MAX_DIFFS {
            let Some(stretch) = pending.pop() else { return Ok(()) };
            let blocks = haystacks.iter().filter_map(|(file, content, shared)| {
                let (block, line) = self.heaviest_block(&stretch, content, shared, least)?;
                Some((block, Spot { version: file.clone(), line }))
            });
            match blocks.max_by_key(|(block, _)| self.weight(block)) {
                Some((block, source)) => {
                    pending.extend([stretch.start..block.start, block.end..stretch.end]);
                    self.found.push((block, source));
                }
                None => self.open.push(stretch),
            }
        }
        for (file, content, _) in &haystacks {
            pending = self.take_runs(pending, file, content, least);
        }
        self.open.append(&mut pending);
        Ok(())
    }

    /// Follows each line from its first twin in `content` for as long as the two agree. Gives back
    /// what is left.
    fn take_runs(
        &mut self,
        stretches: Vec<Range<usize>>,
        file: &Version,
        content: &[u8],
        least: usize,
    ) -> Vec<Range<usize>> {
        let keys: Vec<_> = etio_text::lines(content).map(|line| self.spacing.key(line)).collect();
        let firsts: FxHashMap<_, _> =
            keys.iter().copied().enumerate().rev().map(|(line, key)| (key, line)).collect();
        let mut left = Vec::new();
        for Range { mut start, end } in stretches {
            let mut line = start;
            while line < end {
                let key = |line: usize| self.spacing.key(self.text[line]);
                let twin = firsts.get(&key(line)).copied().unwrap_or(keys.len());
                let run = line..line
                    + (line..end)
                        .zip(&keys[twin..])
                        .take_while(|&(own, &other)| key(own) == other)
                        .count();
                line = run.end.max(line + 1);
                if self.weight(&run) >= least {
                    left.push(std::mem::replace(&mut start, run.end)..run.start);
                    self.found.push((run, Spot { version: file.clone(), line: twin }));
                }
            }
            left.push(start..end);
        }
        left
    }

    /// Of the stretch's lines that a diff finds in `content`, with the line where they begin there.
    fn heaviest_block(
        &self,
        stretch: &Range<usize>,
        content: &[u8],
        shared: &FxHashSet<u64>,
        least: usize,
    ) -> Option<(Range<usize>, usize)> {
        let is_shared = |&line: &usize| shared.contains(&self.spacing.key(self.text[line]));
        let at_most: usize =
            stretch.clone().filter(is_shared).map(|line| self.weight(&(line..line + 1))).sum();
        if at_most < least {
            return None;
        }
        let hunks =
            etio_text::git_hunks(content, &self.text[stretch.clone()].concat(), self.spacing);
        let end = Hunk { old: 0..0, new: stretch.len()..stretch.len() };
        let mut from = (0, 0);
        let blocks = hunks.into_iter().chain([end]).map(|hunk| {
            let (old, new) = std::mem::replace(&mut from, (hunk.old.end, hunk.new.end));
            (stretch.start + new..stretch.start + hunk.new.start, old)
        });
        blocks
            .max_by_key(|(block, _)| self.weight(block))
            .filter(|(block, _)| self.weight(block) >= least)
    }
}
