//! Finds lines that were changed or lost when a commit moved, extracted or wrapped code. The tree
//! diff cannot match the two sides of such code.
//!
//! Many lines occur more than once, so a line is identified by its neighbours as well as its text.

use std::collections::HashMap;
use std::ops::Range;

use super::splice::{Lines, Splice, indent_lines, indentation};
use crate::history::Patch;
use crate::tokens::{dice_similarity, has_word, sorted_tokens};

/// Two lines count as versions of the same line if they share this proportion of their tokens.
const MIN_SIMILARITY: f64 = 0.6;
/// Each neighbouring line that they share adds this much to their similarity.
const NEIGHBOUR_BONUS: f64 = 0.25;
/// Each added line is compared with each removed line, so the number of removed lines is limited.
const MAX_REMOVED_LINES: usize = 5000;

/// A line that a change adds or removes, and that is not blank.
struct ChangedLine<'p> {
    file: usize,
    bytes: Range<usize>,
    text: &'p str,
    /// The nearest lines above and below that are not blank, trimmed.
    neighbours: [&'p str; 2],
}

/// A guess at the code that stood at some position before the change.
pub(super) struct OlderCode {
    pub(super) file: usize,
    pub(super) splice: Splice,
    /// How many of the two neighbouring lines are unchanged.
    pub(super) same_neighbours: usize,
}

pub(super) struct MovedLines<'p> {
    added: Vec<ChangedLine<'p>>,
    removed: Vec<ChangedLine<'p>>,
    /// How often each trimmed line is added, and how often it is removed.
    counts: HashMap<&'p str, [usize; 2]>,
}

impl ChangedLine<'_> {
    fn same_neighbours(&self, other: &Self) -> usize {
        self.neighbours.iter().zip(other.neighbours).filter(|(own, its)| **own == *its).count()
    }
}

impl<'p> MovedLines<'p> {
    /// Takes each patch with the index of its file.
    pub(super) fn of(patches: impl Iterator<Item = (usize, &'p Patch)>) -> Self {
        let mut added = Vec::new();
        let mut removed = Vec::new();
        for (file, patch) in patches {
            let hunks = Vec::from_iter(patch.parts().map(|part| patch.lines(part)));
            let [old, new] = [patch.old_content(), patch.new_content()];
            removed.extend(changed_lines(file, old, hunks.iter().flat_map(|it| it.old.clone())));
            added.extend(changed_lines(file, new, hunks.iter().flat_map(|it| it.new.clone())));
        }
        removed.truncate(MAX_REMOVED_LINES);
        let mut counts: HashMap<_, [usize; 2]> = HashMap::new();
        for (side, lines) in [&added, &removed].into_iter().enumerate() {
            lines.iter().for_each(|line| counts.entry(line.text.trim()).or_default()[side] += 1);
        }
        Self { added, removed, counts }
    }

    /// Whether the change only moves a line with this text.
    pub(super) fn is_moved(&self, line: &str) -> bool {
        self.counts.get(line.trim()).is_some_and(|[added, removed]| removed >= added)
    }

    /// Whether the change adds every line of this text that contains a word.
    pub(super) fn adds(&self, file: usize, bytes: Range<usize>, text: &str) -> bool {
        let added = self.added.iter().filter(|line| {
            line.file == file && line.bytes.start < bytes.end && bytes.start < line.bytes.end
        });
        added.filter(|line| has_word(line.text)).count()
            == text.lines().filter(|it| has_word(it)).count()
    }

    /// Whether the change removes more lines with this text than it adds.
    fn is_lost(&self, line: &str) -> bool {
        self.counts.get(line.trim()).is_some_and(|[added, removed]| removed > added)
    }

    /// For each chosen new line, the most similar line that was lost.
    pub(super) fn older_versions(
        &self,
        is_chosen: impl Fn(usize, &Range<usize>) -> bool,
    ) -> Vec<OlderCode> {
        let lost = self.removed.iter().filter(|line| self.is_lost(line.text));
        let lost = Vec::from_iter(lost.map(|line| (line, sorted_tokens(line.text))));
        let older_version = |line: &ChangedLine| {
            let own = sorted_tokens(line.text);
            let alike = lost.iter().map(|(older, tokens)| {
                let same_neighbours = line.same_neighbours(older);
                let score =
                    dice_similarity(&own, tokens) + NEIGHBOUR_BONUS * same_neighbours as f64;
                (score, same_neighbours, older)
            });
            let alike = alike.filter(|it| it.0 >= MIN_SIMILARITY);
            let (_, same_neighbours, older) = alike.max_by(|a, b| a.0.total_cmp(&b.0))?;
            let text = indent_lines(older.text, indentation(line.text)).into_bytes();
            let splice = Splice { new: line.bytes.clone(), old: 0..0, text };
            Some(OlderCode { file: line.file, splice, same_neighbours })
        };
        let new = self.added.iter().filter(|line| !self.is_moved(line.text));
        new.filter(|line| is_chosen(line.file, &line.bytes)).filter_map(older_version).collect()
    }

    /// The lost lines, each placed next to one of its old neighbours that was moved.
    pub(super) fn lost_lines(&self) -> Vec<OlderCode> {
        let mut by_neighbour: HashMap<_, Vec<_>> = HashMap::new();
        for line in self.removed.iter().filter(|line| self.is_lost(line.text)) {
            let distinctive = (0..2).filter(|&side| has_word(line.neighbours[side]));
            distinctive.for_each(|side| {
                by_neighbour.entry((side, line.neighbours[side])).or_default().push(line);
            });
        }
        let mut found = Vec::new();
        for (line, side) in self.added.iter().flat_map(|line| [(line, 0), (line, 1)]) {
            // If this line stood above the lost one, the line below it has taken the lost line's
            // position.
            let own = line.text.trim();
            let replacement = line.neighbours[1 - side];
            let lost = by_neighbour.get(&(side, own)).into_iter().flatten();
            let lost = lost.filter(|lost| lost.text.trim() != replacement);
            let same = |lost: &ChangedLine| lost.neighbours[1 - side] == replacement;
            let Some(lost) = lost.max_by_key(|lost| same(lost)) else { continue };
            // A line that opens a block is indented less than the next, so its indentation cannot
            // be copied.
            if side == 0 && own.ends_with([':', '{']) {
                continue;
            }
            let position = if side == 0 { line.bytes.end } else { line.bytes.start };
            let text = indent_lines(lost.text, indentation(line.text)).into_bytes();
            let splice = Splice { new: position..position, old: 0..0, text };
            found.push(OlderCode {
                file: line.file,
                splice,
                same_neighbours: 1 + usize::from(same(lost)),
            });
        }
        found
    }
}

fn changed_lines(
    file: usize,
    content: &[u8],
    numbers: impl Iterator<Item = usize>,
) -> impl Iterator<Item = ChangedLine<'_>> {
    let lines = Lines::of(content);
    numbers.filter_map(move |number| {
        let bytes = lines.bytes(&(number..number + 1));
        let text =
            str::from_utf8(&content[bytes.clone()]).ok().filter(|it| !it.trim().is_empty())?;
        let is_end = |byte: &u8| *byte == b'\n';
        let filled = |line| str::from_utf8(line).ok().map(str::trim).filter(|it| !it.is_empty());
        let above = content[..bytes.start].rsplit(is_end).find_map(filled);
        let below = content[bytes.end..].split(is_end).find_map(filled);
        Some(ChangedLine {
            file,
            bytes,
            text,
            neighbours: [above, below].map(Option::unwrap_or_default),
        })
    })
}
