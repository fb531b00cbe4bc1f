//! Which old line a rewritten one was, judged by the pairs of neighbouring letters that they share.
//!
//! The surest match in a hunk is fixed first, and the lines on each side of it are matched among
//! themselves. That keeps their order, and lets a line be split in two.

use std::ops::Range;

use etio_text::Hunk;

use super::{Annals, Result, Spot, Version};

/// A line is compared with this many on each side of its proportional place in the old hunk.
const REACH: usize = 10;
/// With no match in its hunk, a line may take one elsewhere in the file that shares this many pairs.
const MIN_ELSEWHERE: usize = 10;

/// Where a likeness is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Hunk,
    File,
}

/// Sorted, with repetitions.
#[derive(Clone)]
struct Pairs(Vec<u16>);

impl Pairs {
    fn of(line: &[u8]) -> Self {
        let fold =
            |byte: &u8| if byte.is_ascii_whitespace() { 0 } else { byte.to_ascii_lowercase() };
        let mut last = 0;
        let pairs = (line.iter().map(fold).chain([0]))
            .map(|byte| u16::from_be_bytes([std::mem::replace(&mut last, byte), byte]));
        let mut pairs: Vec<_> = pairs.filter(|&pair| pair != 0).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// Each of its pairs, and whether the other has that one too.
    fn against<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u16, bool)> {
        let mut others = other.0.iter().peekable();
        self.0.iter().map(move |pair| {
            while others.next_if(|&other| other < pair).is_some() {}
            (*pair, others.next_if_eq(&pair).is_some())
        })
    }

    fn shared(&self, other: &Self) -> usize {
        self.against(other).filter(|&(_, is_shared)| is_shared).count()
    }
}

/// For each of the sorted `lines`, which all lie in `hunks`, its likeness in the older file.
pub(super) fn sources(
    annals: &Annals,
    older: &Version,
    version: &Version,
    hunks: &[Hunk],
    lines: &[usize],
    extent: Extent,
) -> Result<Vec<Option<Spot>>> {
    let is_rewritten =
        |hunk: &Hunk| !hunk.old.is_empty() && lines.iter().any(|line| hunk.new.contains(line));
    if extent == Extent::Hunk && !hunks.iter().any(is_rewritten) {
        return Ok(vec![None; lines.len()]);
    }
    let read = |version: &Version| annals.text(version.content);
    let (old, new) = (read(older)?, read(version)?);
    let (old, new) =
        (Vec::from_iter(etio_text::lines(&old)), Vec::from_iter(etio_text::lines(&new)));
    let pairs = |lines: &[&[u8]]| Vec::from_iter(lines.iter().map(|line| Pairs::of(line)));
    let mut whole_file = None;
    let mut sources = Vec::with_capacity(lines.len());
    for hunk in hunks {
        let first = sources.len();
        let inside =
            &lines[first..first + lines[first..].partition_point(|&line| line < hunk.new.end)];
        if inside.is_empty() {
            continue;
        }
        let (olds, news) = (pairs(&old[hunk.old.clone()]), pairs(&new[hunk.new.clone()]));
        let matches = Matching::new(olds, &news).solve();
        for &line in inside {
            let found =
                matches[line - hunk.new.start].map(|old| hunk.old.start + old).or_else(|| {
                    let whole_file = whole_file.get_or_insert_with(|| {
                        pairs(if extent == Extent::File { &old } else { &[] })
                    });
                    elsewhere(&news[line - hunk.new.start], line, whole_file)
                });
            sources.push(found.map(|line| Spot { version: older.clone(), line }));
        }
    }
    sources.resize(lines.len(), None);
    Ok(sources)
}

fn elsewhere(pairs: &Pairs, line: usize, old: &[Pairs]) -> Option<usize> {
    let scored = old.iter().enumerate().map(|(number, other)| (pairs.shared(other), number));
    let best =
        scored.max_by_key(|&(shared, number)| (shared, std::cmp::Reverse(number.abs_diff(line))));
    best.filter(|&(shared, _)| shared >= MIN_ELSEWHERE).map(|(_, number)| number)
}

struct Matching<'a> {
    old: Vec<Pairs>,
    new: &'a [Pairs],
    /// For each new line, its best match so far and how sure that is.
    best: Vec<Option<(usize, usize)>>,
}

impl<'a> Matching<'a> {
    fn new(old: Vec<Pairs>, new: &'a [Pairs]) -> Self {
        Self { old, new, best: vec![None; new.len()] }
    }

    fn solve(mut self) -> Vec<Option<usize>> {
        let everything = (0..self.old.len(), 0..self.new.len());
        everything.1.clone().for_each(|line| self.judge(line, &everything.0));
        let mut pending = vec![everything];
        while let Some((olds, news)) = pending.pop() {
            let matches = news.clone().filter_map(|line| Some((line, self.best[line]?)));
            let Some((line, (old, _))) = matches.rev().max_by_key(|&(_, (_, certainty))| certainty)
            else {
                continue;
            };
            // What this line accounts for cannot speak for another.
            let rest = self.old[old].against(&self.new[line]).filter(|&(_, is_shared)| !is_shared);
            self.old[old] = Pairs(rest.map(|(pair, _)| pair).collect());
            for (olds, news) in
                [(olds.start..old + 1, news.start..line), (old..olds.end, line + 1..news.end)]
            {
                for other in news.clone() {
                    if self.best[other].is_some() && self.centre(other).abs_diff(old) <= REACH {
                        self.judge(other, &olds);
                    }
                }
                pending.push((olds, news));
            }
        }
        self.best.into_iter().map(|best| best.map(|(old, _)| old)).collect()
    }

    fn centre(&self, line: usize) -> usize {
        (2 * line + 1) * self.old.len() / (2 * self.new.len())
    }

    /// A match is the surer, the further it leads the second best. Nearness breaks ties.
    fn judge(&mut self, line: usize, olds: &Range<usize>) {
        let centre = self.centre(line);
        let (mut best, mut second, mut chosen) = (0, 0, 0);
        for old in olds.start.max(centre.saturating_sub(REACH))..olds.end.min(centre + REACH + 1) {
            let score = self.new[line].shared(&self.old[old]) * (1000 - old.abs_diff(centre));
            second = second.max(score.min(best));
            if score > best {
                (best, chosen) = (score, old);
            }
        }
        self.best[line] = (best > 0).then(|| (chosen, 2 * best - second));
    }
}
