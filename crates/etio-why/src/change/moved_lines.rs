//! Slips in code that a commit has moved, extracted or wrapped, where the two sides no longer pair.
//!
//! Many lines occur more than once, so a line is told by its neighbours as well as by its text.

use std::collections::HashMap;
use std::ops::Range;

use super::cut::tokens;
use super::splice::{Lines, Splice, has_word, indent_lines, indentation};
use crate::history::Patch;

/// The share of their tokens that two lines must have in common to be versions of one.
const MIN_LIKENESS: f64 = 0.6;
/// What each neighbour that they share adds to that.
const SAME_NEIGHBOUR: f64 = 0.25;
/// Each added line is compared with each removed one, so only the first so many of those count.
const MAX_REMOVED_LINES: usize = 5000;

/// A line that a change adds or removes, and that is not blank.
struct ChangedLine<'p> {
    file: usize,
    bytes: Range<usize>,
    text: &'p str,
    /// The nearest lines above and below that are not blank, trimmed.
    neighbours: [&'p str; 2],
}

/// What may have stood at some place of the new text.
pub(super) struct OlderCode {
    pub(super) file: usize,
    pub(super) splice: Splice,
    /// How many of the lines on its two sides are as they were.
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
    /// Of the patches at these places.
    pub(super) fn of(patches: impl Iterator<Item = (usize, &'p Patch)>) -> Self {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (file, patch) in patches {
            let hunks = Vec::from_iter(patch.parts().map(|part| patch.lines(part)));
            let [old, new] = [patch.old_content(), patch.new_content()];
            removed.extend(lines(file, old, hunks.iter().flat_map(|it| it.old.clone())));
            added.extend(lines(file, new, hunks.iter().flat_map(|it| it.new.clone())));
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

    /// Whether it adds each line of this text that has a word.
    pub(super) fn adds(&self, file: usize, bytes: Range<usize>, text: &str) -> bool {
        let added = self.added.iter().filter(|line| {
            line.file == file && line.bytes.start < bytes.end && bytes.start < line.bytes.end
        });
        added.filter(|line| has_word(line.text)).count()
            == text.lines().filter(|it| has_word(it)).count()
    }

    /// Whether it removes more of those than it adds.
    fn is_lost(&self, line: &str) -> bool {
        self.counts.get(line.trim()).is_some_and(|[added, removed]| removed > added)
    }

    /// For each chosen line that is new, the lost one that is most like it.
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
                let score = likeness(&own, tokens) + SAME_NEIGHBOUR * same_neighbours as f64;
                (score, same_neighbours, older)
            });
            let alike = alike.filter(|it| it.0 >= MIN_LIKENESS);
            let (_, same_neighbours, older) = alike.max_by(|a, b| a.0.total_cmp(&b.0))?;
            let text = indent_lines(older.text, indentation(line.text)).into_bytes();
            let splice = Splice { new: line.bytes.clone(), old: 0..0, text };
            Some(OlderCode { file: line.file, splice, same_neighbours })
        };
        let new = self.added.iter().filter(|line| !self.is_moved(line.text));
        new.filter(|line| is_chosen(line.file, &line.bytes)).filter_map(older_version).collect()
    }

    /// The lines that were lost on the way, each beside a neighbour of its own that was moved.
    pub(super) fn lost_lines(&self) -> Vec<OlderCode> {
        let mut by_neighbour: HashMap<_, Vec<_>> = HashMap::new();
        for line in self.removed.iter().filter(|line| self.is_lost(line.text)) {
            let telling = (0..2).filter(|&side| has_word(line.neighbours[side]));
            telling.for_each(|side| {
                by_neighbour.entry((side, line.neighbours[side])).or_default().push(line);
            });
        }
        let mut found = Vec::new();
        for (line, side) in self.added.iter().flat_map(|line| [(line, 0), (line, 1)]) {
            // If this line stood above the lost one, its neighbour below is now in that place.
            let (own, in_its_place) = (line.text.trim(), line.neighbours[1 - side]);
            let lost = by_neighbour.get(&(side, own)).into_iter().flatten();
            let lost = lost.filter(|lost| lost.text.trim() != in_its_place);
            let same = |lost: &ChangedLine| lost.neighbours[1 - side] == in_its_place;
            let Some(lost) = lost.max_by_key(|lost| same(lost)) else { continue };
            // A line that opens a block is less deeply indented than what follows it.
            if side == 0 && own.ends_with([':', '{']) {
                continue;
            }
            let place = if side == 0 { line.bytes.end } else { line.bytes.start };
            let text = indent_lines(lost.text, indentation(line.text)).into_bytes();
            let splice = Splice { new: place..place, old: 0..0, text };
            found.push(OlderCode {
                file: line.file,
                splice,
                same_neighbours: 1 + usize::from(same(lost)),
            });
        }
        found
    }
}

fn lines(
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

fn sorted_tokens(line: &str) -> Vec<&str> {
    let mut tokens = tokens(line);
    tokens.retain(|token| !token.trim().is_empty());
    tokens.sort_unstable();
    tokens
}

/// The Dice coefficient of two sorted lists.
fn likeness(one: &[&str], other: &[&str]) -> f64 {
    let (mut shared, mut others) = (0, other.iter().peekable());
    for token in one {
        while others.next_if(|it| *it < token).is_some() {}
        shared += usize::from(others.next_if_eq(&token).is_some());
    }
    2.0 * shared as f64 / (one.len() + other.len()).max(1) as f64
}
