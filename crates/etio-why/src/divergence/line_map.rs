//! Which line of one version of a file stands for which line of the other.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use etio_text::{Hunk, LineDiff};

use super::{Both, Side};

/// Two changed lines are one line that was edited if they share this much of their words.
const MIN_LIKENESS: f64 = 0.5;
/// An edited line is looked for among so many.
const MAX_LINES_AHEAD: usize = 50;
/// A shorter line, such as `else:`, may be the same by chance.
const MIN_MOVED_LENGTH: usize = 8;

/// Lines count from 0.
pub(super) struct LineMap {
    pub(super) hunks: Vec<Hunk>,
    pub(super) counterparts: Both<Vec<Option<usize>>>,
}

impl LineMap {
    pub(super) fn new(texts: Both<&str>) -> Self {
        let diff = LineDiff::new(texts.before.as_bytes(), texts.after.as_bytes());
        let lines = Both::from_fn(|side| Vec::from_iter(texts[side].lines().map(str::trim)));
        let counterparts = Both::from_fn(|side| vec![None; lines[side].len()]);
        let mut map = Self { hunks: diff.hunks().to_vec(), counterparts };
        // A block that was indented may have lines that read like others around it.
        let trimmed =
            Both::from_fn(|side| String::from_iter(lines[side].iter().flat_map(|it| [it, "\n"])));
        let diff = LineDiff::new(trimmed.before.as_bytes(), trimmed.after.as_bytes());
        for old in 0..lines.before.len() {
            diff.follow(old).into_iter().for_each(|new| map.pair(old, new));
        }
        map.pair_moved(&lines);
        for hunk in diff.hunks() {
            map.pair_edited(hunk, &lines);
        }
        map
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.counterparts.before[old] = Some(new);
        self.counterparts.after[new] = Some(old);
    }

    fn unpaired(&self, side: Side, range: Range<usize>) -> impl Iterator<Item = usize> {
        range.filter(move |&line| self.counterparts[side][line].is_none())
    }

    fn pair_moved(&mut self, lines: &Both<Vec<&str>>) {
        let mut by_text: HashMap<&str, Both<Vec<usize>>> = HashMap::new();
        for side in Side::BOTH {
            for line in self.unpaired(side, 0..lines[side].len()) {
                by_text.entry(lines[side][line]).or_default()[side].push(line);
            }
        }
        for (text, places) in by_text {
            if let ([old], [new]) = (&*places.before, &*places.after)
                && text.len() >= MIN_MOVED_LENGTH
            {
                self.pair(*old, *new);
            }
        }
    }

    fn pair_edited(&mut self, hunk: &Hunk, lines: &Both<Vec<&str>>) {
        let olds = Vec::from_iter(self.unpaired(Side::Before, hunk.old.clone()));
        let news = Vec::from_iter(self.unpaired(Side::After, hunk.new.clone()));
        if hunk.old.len() == 1 && hunk.new.len() == 1 && olds.len() + news.len() == 2 {
            return self.pair(olds[0], news[0]);
        }
        let mut next = 0;
        for old in olds {
            let own = words(lines.before[old]);
            let ahead = (next..news.len()).take(MAX_LINES_AHEAD);
            let scored = ahead.map(|at| (likeness(&own, &words(lines.after[news[at]])), at));
            let best = scored.min_by(|a, b| b.0.total_cmp(&a.0)).filter(|it| it.0 >= MIN_LIKENESS);
            if let Some((_, at)) = best {
                self.pair(old, news[at]);
                next = at + 1;
            }
        }
    }
}

pub(super) fn words(line: &str) -> HashSet<&str> {
    let parts = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    parts.filter(|word| !word.is_empty()).collect()
}

fn likeness(one: &HashSet<&str>, other: &HashSet<&str>) -> f64 {
    2.0 * one.intersection(other).count() as f64 / (one.len() + other.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed_through_indentation_edits_and_moves() {
        let before = "first_of_all()\nstays\nstays too\nx = f(a, b)\nreturn x\ngone";
        let after = "stays\nstays too\nif ok:\n  x = f(a, c)\n  return x\nfirst_of_all()\n";
        let map = LineMap::new(Both { before, after });
        assert_eq!(map.counterparts.before, [Some(5), Some(0), Some(1), Some(3), Some(4), None]);
        assert_eq!(map.counterparts.after[2], None);
    }
}
