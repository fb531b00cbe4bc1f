//! Matches the lines of two versions of a file.

use std::collections::HashMap;
use std::ops::Range;

use etio_text::{Hunk, LineDiff};

use crate::side::{Both, Side};
use crate::tokens::{dice_similarity, distinct_words};

/// Two changed lines count as one edited line if they share this proportion of their words.
const MIN_SIMILARITY: f64 = 0.5;
/// The match for an edited line is looked for among this many lines.
const MAX_LINES_AHEAD: usize = 50;
/// A shorter line, such as `else:`, may be the same by chance.
const MIN_MOVED_LENGTH: usize = 8;

/// Lines count from 0.
pub(crate) struct LineMap {
    pub(crate) hunks: Vec<Hunk>,
    pub(crate) counterparts: Both<Vec<Option<usize>>>,
}

impl LineMap {
    pub(crate) fn new(texts: Both<&str>) -> Self {
        let diff = LineDiff::new(texts.before.as_bytes(), texts.after.as_bytes());
        let lines = Both::from_fn(|side| Vec::from_iter(texts[side].lines().map(str::trim)));
        let counterparts = Both::from_fn(|side| vec![None; lines[side].len()]);
        let mut map = Self { hunks: diff.hunks().to_vec(), counterparts };
        // Diff without indentation, or the lines of an indented block could be matched with others
        // nearby.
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
            let own = distinct_words(lines.before[old]);
            let ahead = (next..news.len()).take(MAX_LINES_AHEAD);
            let scored =
                ahead.map(|at| (dice_similarity(&own, &distinct_words(lines.after[news[at]])), at));
            let best =
                scored.min_by(|a, b| b.0.total_cmp(&a.0)).filter(|it| it.0 >= MIN_SIMILARITY);
            if let Some((_, at)) = best {
                self.pair(old, news[at]);
                next = at + 1;
            }
        }
    }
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
