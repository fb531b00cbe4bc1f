//! Matches a rewritten line to the old line that it came from, by the character bigrams they share.
//!
//! The most certain match in a hunk is fixed first, and then the lines on each side of it are
//! matched among themselves. This keeps the lines in order, and allows one line to be split in two.

use std::ops::Range;

use etio_text::Hunk;

use super::history_cache::HistoryCache;
use super::location::{LineLocation, Version};
use crate::error::Result;

/// A new line is compared with this many old lines on each side of its proportional position.
const MAX_DISTANCE: usize = 10;
/// A line with no match in its hunk may match a line elsewhere that shares this many bigrams.
const MIN_SHARED_OUTSIDE_HUNK: usize = 10;

/// Where to look for a similar line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchArea {
    Hunk,
    File,
}

/// The bigrams of a line, sorted and with repetitions.
#[derive(Clone)]
struct Bigrams(Vec<u16>);

impl Bigrams {
    fn of(line: &[u8]) -> Self {
        let fold =
            |byte: &u8| if byte.is_ascii_whitespace() { 0 } else { byte.to_ascii_lowercase() };
        let mut last = 0;
        let bigrams = (line.iter().map(fold).chain([0]))
            .map(|byte| u16::from_be_bytes([std::mem::replace(&mut last, byte), byte]));
        let mut bigrams: Vec<_> = bigrams.filter(|&bigram| bigram != 0).collect();
        bigrams.sort_unstable();
        Self(bigrams)
    }

    /// Each bigram of this line, and whether the other line has it too.
    fn compare<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u16, bool)> {
        let mut others = other.0.iter().peekable();
        self.0.iter().map(move |bigram| {
            while others.next_if(|&other| other < bigram).is_some() {}
            (*bigram, others.next_if_eq(&bigram).is_some())
        })
    }

    fn shared(&self, other: &Self) -> usize {
        self.compare(other).filter(|&(_, is_shared)| is_shared).count()
    }
}

/// For each of the `lines`, the most similar line of the older file. The lines must be sorted, and
/// must all lie in `hunks`.
pub(super) fn sources(
    cache: &HistoryCache,
    older: &Version,
    version: &Version,
    hunks: &[Hunk],
    lines: &[usize],
    area: SearchArea,
) -> Result<Vec<Option<LineLocation>>> {
    let is_rewritten =
        |hunk: &Hunk| !hunk.old.is_empty() && lines.iter().any(|line| hunk.new.contains(line));
    if area == SearchArea::Hunk && !hunks.iter().any(is_rewritten) {
        return Ok(vec![None; lines.len()]);
    }
    let read = |version: &Version| cache.text(version.content);
    let old = read(older)?;
    let new = read(version)?;
    let old = Vec::from_iter(etio_text::lines(&old));
    let new = Vec::from_iter(etio_text::lines(&new));
    let bigrams = |lines: &[&[u8]]| Vec::from_iter(lines.iter().map(|line| Bigrams::of(line)));
    let mut whole_file = None;
    let mut sources = Vec::with_capacity(lines.len());
    for hunk in hunks {
        let first = sources.len();
        let inside =
            &lines[first..first + lines[first..].partition_point(|&line| line < hunk.new.end)];
        if inside.is_empty() {
            continue;
        }
        let old_lines = bigrams(&old[hunk.old.clone()]);
        let new_lines = bigrams(&new[hunk.new.clone()]);
        let matches = Matching::new(old_lines, &new_lines).solve();
        for &line in inside {
            let found =
                matches[line - hunk.new.start].map(|old| hunk.old.start + old).or_else(|| {
                    let whole_file = whole_file.get_or_insert_with(|| {
                        bigrams(if area == SearchArea::File { &old } else { &[] })
                    });
                    best_match_in_file(&new_lines[line - hunk.new.start], line, whole_file)
                });
            sources.push(found.map(|line| LineLocation { version: older.clone(), line }));
        }
    }
    sources.resize(lines.len(), None);
    Ok(sources)
}

fn best_match_in_file(bigrams: &Bigrams, line: usize, old: &[Bigrams]) -> Option<usize> {
    let scored = old.iter().enumerate().map(|(number, other)| (bigrams.shared(other), number));
    let best =
        scored.max_by_key(|&(shared, number)| (shared, std::cmp::Reverse(number.abs_diff(line))));
    best.filter(|&(shared, _)| shared >= MIN_SHARED_OUTSIDE_HUNK).map(|(_, number)| number)
}

struct Matching<'a> {
    old: Vec<Bigrams>,
    new: &'a [Bigrams],
    /// For each new line, the best old line so far and the certainty of that match.
    best: Vec<Option<(usize, usize)>>,
}

impl<'a> Matching<'a> {
    fn new(old: Vec<Bigrams>, new: &'a [Bigrams]) -> Self {
        Self { old, new, best: vec![None; new.len()] }
    }

    fn solve(mut self) -> Vec<Option<usize>> {
        let everything = (0..self.old.len(), 0..self.new.len());
        everything.1.clone().for_each(|line| self.update_best_match(line, &everything.0));
        let mut pending = vec![everything];
        while let Some((old_lines, new_lines)) = pending.pop() {
            let matches = new_lines.clone().filter_map(|line| Some((line, self.best[line]?)));
            let Some((line, (old, _))) = matches.rev().max_by_key(|&(_, (_, certainty))| certainty)
            else {
                continue;
            };
            // The bigrams that this match used up must not count for another new line.
            let rest = self.old[old].compare(&self.new[line]).filter(|&(_, is_shared)| !is_shared);
            self.old[old] = Bigrams(rest.map(|(bigram, _)| bigram).collect());
            for (old_lines, new_lines) in [
                (old_lines.start..old + 1, new_lines.start..line),
                (old..old_lines.end, line + 1..new_lines.end),
            ] {
                for other in new_lines.clone() {
                    if self.best[other].is_some()
                        && self.centre(other).abs_diff(old) <= MAX_DISTANCE
                    {
                        self.update_best_match(other, &old_lines);
                    }
                }
                pending.push((old_lines, new_lines));
            }
        }
        self.best.into_iter().map(|best| best.map(|(old, _)| old)).collect()
    }

    fn centre(&self, line: usize) -> usize {
        (2 * line + 1) * self.old.len() / (2 * self.new.len())
    }

    /// Finds the best match for a new line. Its certainty grows with its lead over the second best,
    /// and the nearer line wins a tie.
    fn update_best_match(&mut self, line: usize, old_lines: &Range<usize>) {
        let centre = self.centre(line);
        let mut best = 0;
        let mut second = 0;
        let mut chosen = 0;
        for old in old_lines.start.max(centre.saturating_sub(MAX_DISTANCE))
            ..old_lines.end.min(centre + MAX_DISTANCE + 1)
        {
            let score = self.new[line].shared(&self.old[old]) * (1000 - old.abs_diff(centre));
            second = second.max(score.min(best));
            if score > best {
                best = score;
                chosen = old;
            }
        }
        self.best[line] = (best > 0).then(|| (chosen, 2 * best - second));
    }
}
