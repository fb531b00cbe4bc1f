//! Finds the steps at which a chain of revisions gets slower. Revisions are indexed from old to
//! new.
//!
//! Bisection only guesses, from counts of calls or lines or from a few pairs of times. A step is
//! accepted once fresh runs of its two sides confirm it. Any time that it leaves unexplained is
//! looked for on both sides of it, which finds further slowdowns and recovers from a wrong guess.

use std::collections::BTreeSet;

use super::sampling::{Slower, compare};
use super::statistics::{SignTest, TimePair};
use crate::error::Result;
use crate::events::Stage;

/// After this many guesses that timing refuted, the slowdown is assumed to be spread over many
/// commits.
const MAX_WRONG_GUESSES: usize = 4;
/// Counts only guide the search if they grew by this share.
const MIN_GROWTH_OF_COUNTS: f64 = 0.08;

/// What a probe counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    Calls,
    Lines,
}

/// What the search needs to know about the revisions.
pub(super) trait TimedHistory {
    fn passes(&mut self, index: usize) -> Result<bool>;

    /// `None` unless the revision passes and is instrumented. It is 0 if the probe cannot count
    /// `measure`.
    fn count(&mut self, index: usize, measure: Measure) -> Result<Option<u64>>;

    /// One pair of fresh runs. `None` if either does not pass.
    fn time(&mut self, range: RevisionRange, stage: Stage) -> Result<Option<TimePair>>;

    /// Reports the range that the search suspects, and is about to confirm.
    fn suspect(&mut self, range: RevisionRange) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RevisionRange {
    pub(super) old: usize,
    pub(super) new: usize,
}

/// A confirmed slowdown. Any revisions strictly inside its range do not pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct SlowStep {
    pub(super) range: RevisionRange,
    pub(super) slower: Slower,
}

pub(super) struct SlowdownBisection {
    sign_test: SignTest,
    stage: Stage,
    whole: RevisionRange,
    /// The steps that were found, and those that cancelled one. No later search crosses them.
    known_steps: Vec<RevisionRange>,
    /// The ranges that remain to be searched, each with its slowdown if that is known.
    open: Vec<(RevisionRange, Option<Slower>)>,
    skipped: BTreeSet<usize>,
    /// The measures that have not misled the search yet.
    measures: Vec<Measure>,
    wrong_guesses: usize,
    /// Whether some step turned out to cost nothing in the working tree.
    pub(super) is_reopened: bool,
}

impl SlowdownBisection {
    /// `sign_test` separates a step from noise.
    pub(super) fn new(
        range: RevisionRange,
        known: Option<Slower>,
        sign_test: SignTest,
        stage: Stage,
    ) -> Self {
        Self {
            sign_test,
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

    /// Continues after a step whose slowdown has disappeared again by the start of `rest`.
    pub(super) fn resume_in(&mut self, rest: RevisionRange) {
        self.open.retain(|(range, _)| range.new <= rest.old);
        self.open_between_steps(rest);
    }

    /// Starts again after a step turned out to cost nothing in the working tree, so that other
    /// commits must account for its time. `fix` is the range that cancelled the step, which would
    /// hide a slowdown in any range around it.
    pub(super) fn reopen(&mut self, fix: Option<RevisionRange>) {
        self.is_reopened = true;
        self.known_steps.extend(fix);
        self.open.clear();
        self.open_between_steps(self.whole);
    }

    /// Opens the parts of `rest` between the known steps. `rest` must reach to the newest revision.
    fn open_between_steps(&mut self, mut rest: RevisionRange) {
        self.known_steps.sort_by_key(|step| step.old);
        for step in &self.known_steps {
            if step.old > rest.old {
                self.open.push((RevisionRange { new: step.old, ..rest }, None));
            }
            rest.old = rest.old.max(step.new);
        }
        self.open.push((rest, None));
    }

    pub(super) fn next(&mut self, history: &mut impl TimedHistory) -> Result<Option<SlowStep>> {
        while let Some((range, known)) = self.open.pop() {
            if range.old == range.new || self.wrong_guesses == MAX_WRONG_GUESSES {
                continue;
            }
            // A high risk is acceptable, because this comparison only decides where to look.
            let sign_test = self.sign_test.with_risk(0.1);
            let whole = match known {
                None => compare(sign_test, || history.time(range, self.stage))?.slowdown(),
                known => known,
            };
            let Some(whole) = whole else { continue };
            let measure = self.leading_measure(range, history)?;
            let guess = match measure {
                Some((measure, halfway)) => {
                    self.bisect(range, |it| Ok(history.count(it, measure)?.map(|it| it > halfway)))?
                }
                None => self.bisect_by_time(range, whole, history)?,
            };
            history.suspect(guess)?;
            let step = compare(self.sign_test, || history.time(guess, Stage::Confirm))?.slowdown();
            let unexplained = whole.gap() - step.map_or(0.0, Slower::gap);
            if step.is_none() || unexplained > self.sign_test.noticeable.gap {
                self.open.push((RevisionRange { old: guess.new, ..range }, None));
                self.open.push((RevisionRange { new: guess.old, ..range }, None));
            }
            match (step, measure) {
                (Some(slower), _) => {
                    self.known_steps.push(guess);
                    return Ok(Some(SlowStep { range: guess, slower }));
                }
                (None, Some((measure, _))) => self.measures.retain(|&it| it != measure),
                (None, None) => self.wrong_guesses += 1,
            }
        }
        Ok(None)
    }

    /// The first measure whose count grew across the range, and the count halfway between its ends.
    fn leading_measure(
        &self,
        range: RevisionRange,
        history: &mut impl TimedHistory,
    ) -> Result<Option<(Measure, u64)>> {
        for &measure in self.measures.iter().filter(|_| self.middle(range).is_some()) {
            let ends = history.count(range.old, measure)?.zip(history.count(range.new, measure)?);
            if let Some((old, new)) = ends
                && new as f64 >= (old + 1) as f64 * (1.0 + MIN_GROWTH_OF_COUNTS)
            {
                return Ok(Some((measure, old.midpoint(new))));
            }
        }
        Ok(None)
    }

    /// Each revision is timed against the oldest, which can therefore stay checked out.
    fn bisect_by_time(
        &mut self,
        range: RevisionRange,
        whole: Slower,
        history: &mut impl TimedHistory,
    ) -> Result<RevisionRange> {
        let stage = self.stage;
        self.bisect(range, |new| {
            if !history.passes(new)? {
                return Ok(None);
            }
            whole.shows_in(|| history.time(RevisionRange { new, ..range }, stage))
        })
    }

    fn bisect(
        &mut self,
        mut range: RevisionRange,
        mut is_slow: impl FnMut(usize) -> Result<Option<bool>>,
    ) -> Result<RevisionRange> {
        while let Some(middle) = self.middle(range) {
            match is_slow(middle)? {
                Some(true) => range.new = middle,
                Some(false) => range.old = middle,
                None => drop(self.skipped.insert(middle)),
            }
        }
        Ok(range)
    }

    /// The middle of the longest range without a skipped revision, since skipped revisions tend to
    /// be adjacent. Ranges between two skipped revisions come last.
    fn middle(&self, RevisionRange { old, new }: RevisionRange) -> Option<usize> {
        let skipped = self.skipped.iter().copied().filter(|&index| old < index && index < new);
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

    /// Each change is an index, and a factor that applies from there on.
    #[derive(Clone, Default)]
    struct Scripted {
        slowdowns: Vec<(usize, f64)>,
        more_calls: Vec<(usize, f64)>,
        more_lines: Vec<(usize, f64)>,
        broken: std::ops::Range<usize>,
        random: Rng,
        pairs: usize,
    }

    fn level(changes: &[(usize, f64)], index: usize) -> f64 {
        changes.iter().filter(|change| change.0 <= index).map(|change| change.1).product()
    }

    impl TimedHistory for Scripted {
        fn passes(&mut self, index: usize) -> Result<bool> {
            Ok(!self.broken.contains(&index))
        }

        fn count(&mut self, index: usize, measure: Measure) -> Result<Option<u64>> {
            let passes = self.passes(index)?;
            let changes =
                if measure == Measure::Calls { &self.more_calls } else { &self.more_lines };
            Ok(passes.then(|| (1000.0 * level(changes, index)) as u64))
        }

        fn time(
            &mut self,
            RevisionRange { old, new }: RevisionRange,
            _: Stage,
        ) -> Result<Option<TimePair>> {
            self.pairs += 1;
            let [before, after] = [old, new].map(|index| level(&self.slowdowns, index));
            Ok(Some(noisy_pair(before, after, &mut self.random)))
        }

        fn suspect(&mut self, _: RevisionRange) -> Result<()> {
            Ok(())
        }
    }

    /// Of 200 searches: how many find just these ranges, how many find another, and their mean
    /// pairs.
    fn score(script: &Scripted, wanted: &[(usize, usize)]) -> (usize, usize, usize) {
        let mut right = 0;
        let mut wrong = 0;
        let mut pairs = 0;
        for seed in 0..200 {
            let mut history = Scripted { random: Rng::with_seed(seed), ..script.clone() };
            let sign_test = SignTest::overall(0.001, 0.01);
            let range = RevisionRange { old: 0, new: LENGTH };
            let whole = compare(sign_test, || history.time(range, Stage::Time)).unwrap().slowdown();
            let sign_test = sign_test.part_of(whole.map_or(0.0, Slower::gap));
            let mut search = SlowdownBisection::new(range, whole, sign_test, Stage::Bisect);
            let steps = std::iter::from_fn(|| search.next(&mut history).unwrap());
            let mut found = Vec::from_iter(steps.map(|step| (step.range.old, step.range.new)));
            found.sort_unstable();
            right += usize::from(found == wanted);
            wrong += usize::from(found.iter().any(|range| !wanted.contains(range)));
            pairs += history.pairs;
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
        let slowdowns = vec![(23, 1.3)];
        let more_calls = vec![(40, 5.0)];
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
    fn the_slowdown_behind_a_cancelled_one_is_found_once() {
        let slowdowns = vec![(10, 2.0), (20, 2.0), (30, 0.5)];
        let mut history = Scripted { slowdowns, random: Rng::with_seed(1), ..Scripted::default() };
        let sign_test = SignTest::overall(0.001, 0.01).part_of(2.0_f64.ln());
        let mut search = SlowdownBisection::new(
            RevisionRange { old: 0, new: LENGTH },
            None,
            sign_test,
            Stage::Bisect,
        );
        let mut next = |search: &mut SlowdownBisection| {
            search.next(&mut history).unwrap().map(|it| it.range.new)
        };
        assert_eq!(next(&mut search), Some(10));
        search.reopen(Some(RevisionRange { old: 29, new: 30 }));
        assert_eq!(next(&mut search), Some(20));
        search.reopen(None);
        assert_eq!(next(&mut search), None);
    }

    #[test]
    fn a_steady_creep_has_no_culprit() {
        let slowdowns = Vec::from_iter((1..=LENGTH).map(|index| (index, 1.005)));
        assert!(score(&Scripted { slowdowns, ..Scripted::default() }, &[]).0 >= 196);
    }
}
