//! Slips in code that a commit has moved, extracted or wrapped, where the two sides no longer pair.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::cut::tokens;
use super::splice::{Lines, Splice, indent_lines, indentation, words};
use crate::history::{Part, Patch};

/// The share of their tokens that two lines must have in common to be versions of one.
const MIN_LIKENESS: f64 = 0.6;
/// Each added line is compared with each removed one, so only the first so many of those count.
const MAX_REMOVED_LINES: usize = 5000;

/// A line of code that a change adds or removes.
struct ChangedLine<'p> {
    file: usize,
    /// From 0.
    number: usize,
    bytes: Range<usize>,
    text: &'p str,
}

pub(super) struct MovedLines<'p> {
    added: Vec<ChangedLine<'p>>,
    removed: Vec<ChangedLine<'p>>,
    added_code: HashSet<&'p str>,
    removed_code: HashSet<&'p str>,
}

impl ChangedLine<'_> {
    fn is_followed_by(&self, next: &Self) -> bool {
        self.file == next.file && self.number + 1 == next.number
    }
}

impl<'p> MovedLines<'p> {
    /// Of the patches at these places.
    pub(super) fn of(patches: impl Iterator<Item = (usize, &'p Patch)>) -> Self {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (file, patch) in patches {
            let hunks = Vec::from_iter(patch.parts().map(|part: Part| patch.lines(part)));
            removed.extend(lines(
                file,
                patch.old_content(),
                hunks.iter().flat_map(|it| it.old.clone()),
            ));
            added.extend(lines(
                file,
                patch.new_content(),
                hunks.iter().flat_map(|it| it.new.clone()),
            ));
        }
        removed.truncate(MAX_REMOVED_LINES);
        let [added_code, removed_code] =
            [&added, &removed].map(|lines| lines.iter().map(|it| it.text.trim()).collect());
        Self { added, removed, added_code, removed_code }
    }

    /// Whether the change only moves a line with this text.
    pub(super) fn is_moved(&self, line: &str) -> bool {
        self.removed_code.contains(line.trim())
    }

    /// For each chosen line that is new, the removed one that is most like it. Each comes with its file.
    pub(super) fn older_versions(
        &self,
        is_chosen: impl Fn(usize, &Range<usize>) -> bool,
    ) -> Vec<(usize, Splice)> {
        let gone = self.removed.iter().filter(|line| !self.added_code.contains(line.text.trim()));
        let gone = Vec::from_iter(gone.map(|line| (line, sorted_tokens(line.text))));
        let mut found = Vec::new();
        for line in &self.added {
            if self.is_moved(line.text) || !is_chosen(line.file, &line.bytes) {
                continue;
            }
            let own = sorted_tokens(line.text);
            let alike = gone.iter().map(|(older, tokens)| (likeness(&own, tokens), older));
            let best = alike.filter(|it| it.0 >= MIN_LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0));
            found.extend(best.map(|(_, older)| {
                let text = indent_lines(older.text, indentation(line.text)).into_bytes();
                (line.file, Splice { new: line.bytes.clone(), old: 0..0, text })
            }));
        }
        found
    }

    /// The lines that were lost on the way: those on both sides of them now stand next to each other.
    pub(super) fn lost_lines(&self) -> Vec<(usize, Splice)> {
        let mut neighbours = HashMap::new();
        for pair in self.added.windows(2).filter(|pair| pair[0].is_followed_by(&pair[1])) {
            neighbours.insert((pair[0].text.trim(), pair[1].text.trim()), &pair[0]);
        }
        let is_moved = |line: &ChangedLine| self.added_code.contains(line.text.trim());
        let mut found = Vec::new();
        for hunk in self.removed.chunk_by(ChangedLine::is_followed_by) {
            let runs = Vec::from_iter(hunk.chunk_by(|a, b| is_moved(a) == is_moved(b)));
            for window in runs.windows(3) {
                let [[.., above], lost, [below, ..]] = window else { continue };
                let code = (above.text.trim(), below.text.trim());
                let is_telling = words(code.0).chain(words(code.1)).next().is_some();
                let Some(now) = neighbours.get(&code).filter(|_| is_moved(above) && is_telling)
                else {
                    continue;
                };
                let lost = String::from_iter(lost.iter().map(|line| line.text));
                let text = indent_lines(&[above.text, &lost].concat(), indentation(now.text));
                let text = text.split_once('\n').map_or("", |(_, lost)| lost).into();
                found.push((
                    now.file,
                    Splice { new: now.bytes.end..now.bytes.end, old: 0..0, text },
                ));
            }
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
        let text = str::from_utf8(&content[bytes.clone()]).ok()?;
        Some(ChangedLine { file, number, bytes, text })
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
