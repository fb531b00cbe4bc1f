//! Finds the steps at which a line of revisions gets slower. Revisions go by their places, from old
//! to new.
//!
//! Bisection only guesses, from counts of calls or lines, or from a few pairs. A step is found once fresh runs
//! of its two sides agree. Whatever it leaves unexplained is looked for on both sides of it, which
//! finds further slowdowns, and recovers from a wrong guess.

use std::collections::BTreeSet;

use super::sampling::{Slower, compare};
use super::statistics::{Pair, Question};
use crate::Stage;
use crate::error::Result;

/// After so many guesses that time did not bear out, the slowdown is taken to be spread out.
const MAX_WRONG_GUESSES: usize = 4;
/// Counts lead only if they have grown by so much.
const MIN_GROWTH_OF_COUNTS: f64 = 0.08;

/// What a probe counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    Calls,
    Lines,
}

/// What the search asks of the revisions.
pub(super) trait Timeline {
    fn passes(&mut self, place: usize) -> Result<bool>;

    /// `None` unless it passes and has a probe. One that does not count lines gives 0 for them.
    fn count(&mut self, place: usize, measure: Measure) -> Result<Option<u64>>;

    /// One pair of fresh runs. `None` if either does not pass.
    fn time(&mut self, range: Range, stage: Stage) -> Result<Option<Pair>>;

    /// The search has settled on this range, which is about to be confirmed.
    fn suspect(&mut self, range: Range) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) old: usize,
    pub(super) new: usize,
}

/// Any revisions inside its range do not pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) range: Range,
    pub(super) slower: Slower,
}

pub(super) struct Search {
    question: Question,
    stage: Stage,
    whole: Range,
    /// The steps that were found, and those that undid one. No search goes across them again.
    known_steps: Vec<Range>,
    /// Each with its slowdown, if it is known to hold one.
    open: Vec<(Range, Option<Slower>)>,
    skipped: BTreeSet<usize>,
    /// Those that have not misled the search yet.
    measures: Vec<Measure>,
    wrong_guesses: usize,
    /// Whether some step turned out to cost nothing today.
    pub(super) is_reopened: bool,
}

impl Search {
    /// `question` tells a step from noise.
    pub(super) fn new(
        range: Range,
        known: Option<Slower>,
        question: Question,
        stage: Stage,
    ) -> Self {
        Self {
            question,
            stage,
            whole: range,
            known_steps: Vec::new(),
            open: vec![(range, known)],
            skipped: BTreeSet::new(),
            measures: vec![Measure::Calls, Measure::Lines],
            wrong_guesses: 0,
            is_reopened: false,
        }
    }

    /// For a step whose slowdown is gone again at the start of `rest`.
    pub(super) fn resume_in(&mut self, rest: Range) {
        self.open.retain(|(range, _)| range.new <= rest.old);
        self.open_between_steps(rest);
    }

    /// For a step that costs nothing today, so that the time which it seemed to explain is from others.
    /// `fix` is where it was undone, which would hide a slowdown in any range around it.
    pub(super) fn reopen(&mut self, fix: Option<Range>) {
        self.is_reopened = true;
        self.known_steps.extend(fix);
        self.open.clear();
        self.open_between_steps(self.whole);
    }

    /// The range reaches to the newest revision.
    fn open_between_steps(&mut self, mut rest: Range) {
        self.known_steps.sort_by_key(|step| step.old);
        for step in &self.known_steps {
            if step.old > rest.old {
                self.open.push((Range { new: step.old, ..rest }, None));
            }
            rest.old = rest.old.max(step.new);
        }
        self.open.push((rest, None));
    }

    pub(super) fn next(&mut self, line: &mut impl Timeline) -> Result<Option<Step>> {
        while let Some((range, known)) = self.open.pop() {
            if range.old == range.new || self.wrong_guesses == MAX_WRONG_GUESSES {
                continue;
            }
            // This only decides where to look.
            let question = self.question.with_risk(0.1);
            let whole = match known {
                None => compare(question, || line.time(range, self.stage))?.slowdown(),
                known => known,
            };
            let Some(whole) = whole else { continue };
            let measure = self.leading_measure(range, line)?;
            let guess = match measure {
                Some((measure, halfway)) => {
                    self.bisect(range, |it| Ok(line.count(it, measure)?.map(|it| it > halfway)))?
                }
                None => self.bisect_by_time(range, whole, line)?,
            };
            line.suspect(guess)?;
            let step = compare(self.question, || line.time(guess, Stage::Confirm))?.slowdown();
            let unexplained = whole.gap() - step.map_or(0.0, Slower::gap);
            if step.is_none() || unexplained > self.question.noticeable.gap {
                self.open.push((Range { old: guess.new, ..range }, None));
                self.open.push((Range { new: guess.old, ..range }, None));
            }
            match (step, measure) {
                (Some(slower), _) => {
                    self.known_steps.push(guess);
                    return Ok(Some(Step { range: guess, slower }));
                }
                (None, Some((measure, _))) => self.measures.retain(|&it| it != measure),
                (None, None) => self.wrong_guesses += 1,
            }
        }
        Ok(None)
    }

    /// The first whose count has grown, and the count halfway up.
    fn leading_measure(
        &self,
        range: Range,
        line: &mut impl Timeline,
    ) -> Result<Option<(Measure, u64)>> {
        for &measure in self.measures.iter().filter(|_| self.middle(range).is_some()) {
            let ends = line.count(range.old, measure)?.zip(line.count(range.new, measure)?);
            if let Some((old, new)) = ends
                && new as f64 >= (old + 1) as f64 * (1.0 + MIN_GROWTH_OF_COUNTS)
            {
                return Ok(Some((measure, old.midpoint(new))));
            }
        }
        Ok(None)
    }

    /// Each revision is timed against the oldest, which can so stay checked out.
    fn bisect_by_time(
        &mut self,
        range: Range,
        whole: Slower,
        line: &mut impl Timeline,
    ) -> Result<Range> {
        let stage = self.stage;
        self.bisect(range, |new| {
            if !line.passes(new)? {
                return Ok(None);
            }
            whole.shows_in(|| line.time(Range { new, ..range }, stage))
        })
    }

    fn bisect(
        &mut self,
        mut range: Range,
        mut is_slow: impl FnMut(usize) -> Result<Option<bool>>,
    ) -> Result<Range> {
        while let Some(middle) = self.middle(range) {
            match is_slow(middle)? {
                Some(true) => range.new = middle,
                Some(false) => range.old = middle,
                None => drop(self.skipped.insert(middle)),
            }
        }
        Ok(range)
    }

    /// That of the longest stretch with no skipped revision, since those come in runs. Stretches
    /// between two of them come last.
    fn middle(&self, Range { old, new }: Range) -> Option<usize> {
        let skipped = self.skipped.iter().copied().filter(|&place| old < place && place < new);
        let bounds = Vec::from_iter([old].into_iter().chain(skipped).chain([new]));
        let stretches = bounds.windows(2).filter(|ends| ends[1] - ends[0] > 1);
        let best =
            stretches.max_by_key(|ends| (ends[0] == old || ends[1] == new, ends[1] - ends[0]));
        best.map(|ends| ends[0].midpoint(ends[1]))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::statistics::tests::noisy_pair;
    use super::*;

    const LENGTH: usize = 64;

    /// Each change is a place, and a factor that holds from there on.
    #[derive(Clone, Default)]
    struct Scripted {
        slowdowns: Vec<(usize, f64)>,
        more_calls: Vec<(usize, f64)>,
        more_lines: Vec<(usize, f64)>,
        broken: std::ops::Range<usize>,
        random: Rng,
        pairs: usize,
    }

    fn level(changes: &[(usize, f64)], place: usize) -> f64 {
        changes.iter().filter(|change| change.0 <= place).map(|change| change.1).product()
    }

    impl Timeline for Scripted {
        fn passes(&mut self, place: usize) -> Result<bool> {
            Ok(!self.broken.contains(&place))
        }

        fn count(&mut self, place: usize, measure: Measure) -> Result<Option<u64>> {
            let passes = self.passes(place)?;
            let changes =
                if measure == Measure::Calls { &self.more_calls } else { &self.more_lines };
            Ok(passes.then(|| (1000.0 * level(changes, place)) as u64))
        }

        fn time(&mut self, Range { old, new }: Range, _: Stage) -> Result<Option<Pair>> {
            self.pairs += 1;
            let [before, after] = [old, new].map(|place| level(&self.slowdowns, place));
            Ok(Some(noisy_pair(before, after, &mut self.random)))
        }

        fn suspect(&mut self, _: Range) -> Result<()> {
            Ok(())
        }
    }

    /// Of 200 searches: how many find just these ranges, how many find another, and their mean pairs.
    fn score(script: &Scripted, wanted: &[(usize, usize)]) -> (usize, usize, usize) {
        let (mut right, mut wrong, mut pairs) = (0, 0, 0);
        for seed in 0..200 {
            let mut line = Scripted { random: Rng::with_seed(seed), ..script.clone() };
            let (question, range) = (Question::overall(0.001, 0.01), Range { old: 0, new: LENGTH });
            let whole = compare(question, || line.time(range, Stage::Time)).unwrap().slowdown();
            let question = question.part_of(whole.map_or(0.0, Slower::gap));
            let mut search = Search::new(range, whole, question, Stage::Bisect);
            let steps = std::iter::from_fn(|| search.next(&mut line).unwrap());
            let mut found = Vec::from_iter(steps.map(|step| (step.range.old, step.range.new)));
            found.sort_unstable();
            right += usize::from(found == wanted);
            wrong += usize::from(found.iter().any(|range| !wanted.contains(range)));
            pairs += line.pairs;
        }
        (right, wrong, pairs / 200)
    }

    #[test]
    fn a_slowdown_is_found_by_time_and_sooner_by_counts() {
        let by_time = Scripted { slowdowns: vec![(23, 1.2)], ..Scripted::default() };
        let by_calls = Scripted { more_calls: vec![(23, 2.0)], ..by_time.clone() };
        let by_lines = Scripted { more_lines: vec![(23, 1.2)], ..by_time.clone() };
        let by_time = score(&by_time, &[(22, 23)]);
        for by_counts in [by_calls, by_lines].map(|script| score(&script, &[(22, 23)])) {
            assert!(by_time.0 >= 196 && by_counts.0 >= 196, "{by_time:?} {by_counts:?}");
            assert!(by_counts.2 + 10 < by_time.2, "{by_time:?} {by_counts:?}");
        }
    }

    #[test]
    fn counts_that_rise_with_no_more_time_are_not_blamed() {
        let (slowdowns, more_calls) = (vec![(23, 1.3)], vec![(40, 5.0)]);
        let more_lines = vec![(11, 5.0)];
        let script = Scripted { slowdowns, more_calls, more_lines, ..Scripted::default() };
        let score = score(&script, &[(22, 23)]);
        assert!(score.0 >= 194 && score.1 <= 2, "{score:?}");
    }

    #[test]
    fn several_small_slowdowns_are_each_found() {
        let slowdowns = vec![(9, 1.15), (30, 1.15), (51, 1.15)];
        let wanted = [(8, 9), (29, 30), (50, 51)];
        let score = score(&Scripted { slowdowns, ..Scripted::default() }, &wanted);
        assert!(score.0 >= 160 && score.1 <= 4, "{score:?}");
    }

    #[test]
    fn a_slowdown_among_broken_revisions_is_given_as_their_range() {
        let script = Scripted { slowdowns: vec![(33, 2.0)], broken: 28..36, ..Scripted::default() };
        assert!(score(&script, &[(27, 36)]).0 >= 196);
        assert!(score(&Scripted { slowdowns: vec![(37, 2.0)], ..script }, &[(36, 37)]).0 >= 196);
    }

    #[test]
    fn the_slowdown_behind_one_that_was_undone_is_found_once() {
        let slowdowns = vec![(10, 2.0), (20, 2.0), (30, 0.5)];
        let mut line = Scripted { slowdowns, random: Rng::with_seed(1), ..Scripted::default() };
        let question = Question::overall(0.001, 0.01).part_of(2.0_f64.ln());
        let mut search = Search::new(Range { old: 0, new: LENGTH }, None, question, Stage::Bisect);
        let mut next = |search: &mut Search| search.next(&mut line).unwrap().map(|it| it.range.new);
        assert_eq!(next(&mut search), Some(10));
        search.reopen(Some(Range { old: 29, new: 30 }));
        assert_eq!(next(&mut search), Some(20));
        search.reopen(None);
        assert_eq!(next(&mut search), None);
    }

    #[test]
    fn a_steady_creep_has_no_culprit() {
        let slowdowns = Vec::from_iter((1..=LENGTH).map(|place| (place, 1.005)));
        assert!(score(&Scripted { slowdowns, ..Scripted::default() }, &[]).0 >= 196);
    }
}
