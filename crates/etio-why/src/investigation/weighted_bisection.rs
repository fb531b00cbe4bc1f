//! Chooses the next revision to test. It runs nothing itself.
//!
//! Revisions are numbered from the newest, where the test fails. Candidate `n` is the hypothesis
//! that the test fails at revision `n` and passes at `n + 1`.
//!
//! This is weighted bisection, with one difference: no good revision is known at first, and the
//! oldest revisions usually fail too, because the tested feature does not exist yet. So the test
//! passes within a window of revisions, and a failure may lie on either side of that window.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The oldest revision is tested by this try at the latest, whatever the weights say.
const OLDEST_BY_TRY: usize = 12;
/// After this many consecutive revisions that cannot run the test, the rest of that range is
/// assumed to be the same.
const MAX_UNRUNNABLE_TRIES: usize = 20;

/// The length of a window is assumed to be log-uniform up to this.
const MAX_WINDOW_LENGTH: f64 = 1000.0;
/// The share of tests whose window reaches back to the first commit.
const UNBOUNDED_WINDOW_SHARE: f64 = 0.5;
/// The probability that a test fails before its window in the same way as in the working tree.
const SAME_FAILURE_BY_CHANCE: f64 = 0.1;
/// The probability that a test fails differently, or cannot run, at a revision after the culprit.
const OTHER_FAILURE_SINCE: f64 = 0.2;
/// A verdict needs a run on each side of the culprit, so runs next to a likely candidate get a
/// bonus.
const SIDE_BONUS: f64 = 1.0;
/// How many quantiles of the weight are considered as the next revision.
const PROPOSALS: usize = 200;
/// A revision is prefetched if the search will reach it with at least this probability.
const MIN_PREFETCH_CHANCE: f64 = 0.4;
const MAX_LIKELY_TRIES: usize = 4;

/// How a test did at one revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BisectOutcome {
    Passes,
    /// The test fails in the same way as at the newest revision.
    Fails,
    FailsOtherwise,
    CannotRun,
}

impl BisectOutcome {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Fails | Self::FailsOtherwise)
    }
}

/// The revision to test next, or the result of the search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NextStep {
    Try(usize),
    Settled(usize),
    /// The culprit is one of these candidates. The revisions between them cannot run the test.
    OneOf(Range<usize>),
    NoPass,
}

#[derive(Clone)]
pub(crate) struct WeightedBisection {
    /// The weight of each candidate, above zero. There is one more revision than there are
    /// candidates.
    weights: Vec<f64>,
    outcomes: BTreeMap<usize, BisectOutcome>,
    /// The revisions that were run. The other outcomes were inferred from a neighbour.
    tried: BTreeSet<usize>,
    /// The search gives up if it has found no pass after this many runs.
    max_tries: usize,
}

impl WeightedBisection {
    pub(crate) fn new(weights: Vec<f64>, max_tries: usize) -> Self {
        let outcomes = BTreeMap::from([(0, BisectOutcome::Fails)]);
        Self { weights, outcomes, tried: BTreeSet::from([0]), max_tries }
    }

    pub(crate) fn note(&mut self, revision: usize, outcome: BisectOutcome) {
        self.outcomes.insert(revision, outcome);
        self.tried.insert(revision);
    }

    /// Records the outcome of a revision that was not run, but is equivalent to one that was.
    pub(crate) fn infer(&mut self, revision: usize, outcome: BisectOutcome) {
        self.outcomes.entry(revision).or_insert(outcome);
    }

    pub(crate) fn forget_inferred(&mut self) {
        self.outcomes.retain(|revision, _| self.tried.contains(revision));
    }

    pub(crate) fn outcomes(&self) -> &BTreeMap<usize, BisectOutcome> {
        &self.outcomes
    }

    /// How many revisions were run, not counting the newest.
    pub(crate) fn tries(&self) -> usize {
        self.tried.len() - 1
    }

    /// An estimate for the progress bar: the entropy of the remaining candidates.
    pub(crate) fn tries_left(&self) -> usize {
        let open =
            self.newest_pass().map_or(0..self.weights.len(), |pass| self.newer_tried(pass)..pass);
        let total: f64 = self.weights[open.clone()].iter().sum();
        self.weights[open].iter().map(|weight| entropy_term(weight / total)).sum::<f64>() as usize
            + 1
    }

    pub(crate) fn next(&self) -> NextStep {
        match self.newest_pass() {
            Some(pass) => self.narrow_range(pass),
            None => self.look_for_a_pass().map_or(NextStep::NoPass, NextStep::Try),
        }
    }

    /// The next revision, and those that follow if each run has its likelier outcome.
    pub(crate) fn likely_tries(&self) -> Vec<usize> {
        let mut future = self.clone();
        let mut revisions = Vec::new();
        let mut chance = 1.0;
        while chance >= MIN_PREFETCH_CHANCE && revisions.len() < MAX_LIKELY_TRIES {
            match future.next() {
                NextStep::Try(revision) => {
                    let passes = future.chance_of_pass(revision);
                    chance *= passes.max(1.0 - passes);
                    future.note(
                        revision,
                        if passes > 0.5 { BisectOutcome::Passes } else { BisectOutcome::Fails },
                    );
                    revisions.push(revision);
                }
                // A side whose outcome is only inferred must still be run.
                NextStep::Settled(culprit) => {
                    let sides = [culprit, culprit + 1].into_iter();
                    revisions.extend(sides.filter(|side| !future.tried.contains(side)));
                    break;
                }
                NextStep::OneOf(_) | NextStep::NoPass => break,
            }
        }
        revisions
    }

    fn chance_of_pass(&self, revision: usize) -> f64 {
        let Some(pass) = self.newest_pass() else {
            let beliefs = self.beliefs();
            let total = beliefs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            return self.belief_in_pass(revision, &beliefs) / total;
        };
        let weight_until = |end| self.weights[self.newer_tried(revision)..end].iter().sum::<f64>();
        weight_until(revision) / weight_until(pass)
    }

    /// The unnormalized probability that a revision passes, while no tested revision has passed.
    fn belief_in_pass(&self, revision: usize, beliefs: &[f64]) -> f64 {
        let older = self.outcomes.range(revision..).next().map(|(&older, _)| older);
        (self.newer_tried(revision)..revision)
            .map(|candidate| beliefs[candidate] * reaches(candidate, revision, older))
            .sum()
    }

    /// The likeliest revision to pass between the culprit and the working tree. A pass there would
    /// show that the test was fixed, and broken again.
    pub(crate) fn likeliest_later_pass(&self, culprit: usize) -> Option<usize> {
        let outcomes = self
            .outcomes
            .range(..=culprit)
            .map(|(&revision, &outcome)| (revision, outcome))
            .collect();
        let weights = self.weights[..culprit].to_vec();
        Self { weights, outcomes, tried: BTreeSet::from([0]), max_tries: usize::MAX }
            .look_for_a_pass()
    }

    fn newest_pass(&self) -> Option<usize> {
        self.outcomes
            .iter()
            .find(|&(_, &outcome)| outcome == BisectOutcome::Passes)
            .map(|(&revision, _)| revision)
    }

    /// The nearest newer revision that has an outcome.
    fn newer_tried(&self, revision: usize) -> usize {
        self.outcomes.range(..revision).next_back().map_or(0, |(&newer, _)| newer)
    }

    /// Narrows the range before a known pass. A different failure may be an unrelated bug that was
    /// fixed later, so it is only blamed once the oldest revision with the current failure is
    /// found, and no pass lies next to it.
    ///
    /// For example, take `FF..O..x.P`, where F is the current failure, O another failure, x cannot
    /// run, P passes and a dot is unknown. `same` is the second F and `failing` is the O. The edges
    /// are the gaps after those two, and the gap before the P.
    fn narrow_range(&self, pass: usize) -> NextStep {
        let oldest = |kinds: &[BisectOutcome]| {
            let mut newer = self.outcomes.range(..pass).rev();
            newer.find(|(_, outcome)| kinds.contains(outcome)).map_or(0, |(&revision, _)| revision)
        };
        let same = oldest(&[BisectOutcome::Fails]);
        let failing = oldest(&[BisectOutcome::Fails, BisectOutcome::FailsOtherwise]);
        let tried: Vec<_> =
            self.outcomes.range(same..=pass).map(|(&revision, _)| revision).collect();
        let gaps = || tried.windows(2).map(|ends| ends[0]..ends[1]).filter(|gap| gap.len() > 1);
        let heaviest = |gaps: &mut dyn Iterator<Item = Range<usize>>| {
            let weight = |gap: &Range<usize>| self.weights[gap.clone()].iter().sum::<f64>();
            gaps.max_by(|a, b| weight(a).total_cmp(&weight(b)))
        };
        let mut at_an_edge =
            gaps().filter(|gap| [same, failing].contains(&gap.start) || gap.end == pass);
        let may_try_more = self.tried.range(failing..pass).count() <= MAX_UNRUNNABLE_TRIES;
        let mut unrunnable = gaps().filter(|gap| may_try_more && gap.start > failing);
        match heaviest(&mut at_an_edge).or_else(|| heaviest(&mut unrunnable)) {
            Some(gap) => NextStep::Try(self.split(gap)),
            None if failing + 1 == pass => NextStep::Settled(failing),
            None => NextStep::OneOf(failing..pass),
        }
    }

    /// The best revision to test within a range of candidates.
    fn split(&self, gap: Range<usize>) -> usize {
        let total: f64 = self.weights[gap.clone()].iter().sum();
        let mut newer = 0.0;
        let merits = (gap.start + 1..gap.end).map(|revision| {
            newer += self.weights[revision - 1];
            let sides = self.weights[revision - 1] + self.weights[revision];
            (revision, merit(newer / total, sides / total))
        });
        best(merits).unwrap_or(gap.start + 1)
    }

    fn look_for_a_pass(&self) -> Option<usize> {
        let oldest = self.weights.len();
        if self.tries() >= self.max_tries {
            return None;
        }
        if self.tried.len() >= OLDEST_BY_TRY && !self.outcomes.contains_key(&oldest) {
            return Some(oldest);
        }
        let beliefs = self.beliefs();
        let total = beliefs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let proposals = quantiles(&beliefs).flat_map(|candidate| [candidate, candidate + 1]);
        let untried = proposals.filter(|revision| !self.outcomes.contains_key(revision));
        best(untried.map(|revision| {
            let passes = self.belief_in_pass(revision, &beliefs);
            let sides = beliefs[revision - 1] + beliefs.get(revision).unwrap_or(&0.0);
            (revision, merit(passes / total, sides / total))
        }))
        .or_else(|| (1..=oldest).find(|revision| !self.outcomes.contains_key(revision)))
    }

    /// The weights of the candidates, updated for the fact that no tested revision has passed.
    fn beliefs(&self) -> Vec<f64> {
        let mut discount = 1.0;
        let oldest_same =
            self.outcomes.iter().rfind(|it| *it.1 == BisectOutcome::Fails).map_or(0, |it| *it.0);
        let belief = |(candidate, weight): (usize, &f64)| {
            if self.outcomes.get(&candidate).is_some_and(|&outcome| outcome != BisectOutcome::Fails)
            {
                discount *= OTHER_FAILURE_SINCE;
            }
            let older = self.outcomes.range(candidate + 1..).next();
            let window = older.map_or(1.0, |(&end, _)| ends_within(end - candidate));
            let is_same = oldest_same > candidate;
            weight * discount * window * if is_same { SAME_FAILURE_BY_CHANCE } else { 1.0 }
        };
        self.weights.iter().enumerate().map(belief).collect()
    }
}

/// The probability that a test's window ends within this many revisions before its culprit.
fn ends_within(distance: usize) -> f64 {
    (1.0 - UNBOUNDED_WINDOW_SHARE) * ((distance as f64).ln() / MAX_WINDOW_LENGTH.ln()).min(1.0)
}

/// The probability that a candidate's window contains `revision`, given that it does not contain
/// `older`.
fn reaches(candidate: usize, revision: usize, older: Option<usize>) -> f64 {
    let ends_by_then = older.map_or(1.0, |older| ends_within(older - candidate));
    1.0 - ends_within(revision - candidate) / ends_by_then
}

/// The candidates at evenly spaced quantiles of the total weight.
fn quantiles(weights: &[f64]) -> impl Iterator<Item = usize> {
    let step = weights.iter().sum::<f64>() / PROPOSALS as f64;
    let mut sum = 0.0;
    (0..weights.len()).filter(move |&candidate| {
        let before = (sum / step).ceil();
        sum += weights[candidate];
        (sum / step).ceil() > before
    })
}

/// The information gained from a run that passes with this probability, plus its value as a side of
/// the culprit.
fn merit(chance: f64, sides: f64) -> f64 {
    entropy_term(chance) + entropy_term(1.0 - chance) + SIDE_BONUS * sides
}

fn entropy_term(chance: f64) -> f64 {
    if chance > 0.0 { -chance * chance.log2() } else { 0.0 }
}

/// The revision with the highest merit. The newest wins a tie.
fn best(merits: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    merits.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(revision, _)| revision)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A letter for each revision: Fails, Passes, fails Otherwise, or cannot run (x).
    fn search(history: &str, weights: Vec<f64>) -> (NextStep, usize) {
        let mut search = WeightedBisection::new(weights, 32);
        loop {
            let NextStep::Try(revision) = search.next() else {
                return (search.next(), search.tries());
            };
            assert!(!search.outcomes.contains_key(&revision), "{revision} is tried twice");
            let outcome = match history.as_bytes()[revision] {
                b'F' => BisectOutcome::Fails,
                b'P' => BisectOutcome::Passes,
                b'O' => BisectOutcome::FailsOtherwise,
                _ => BisectOutcome::CannotRun,
            };
            search.note(revision, outcome);
        }
    }

    fn weights(count: usize, heavy: usize) -> Vec<f64> {
        let weight =
            |candidate| if candidate == heavy { 50.0 } else { 1.0 / (candidate + 1) as f64 };
        (0..count).map(weight).collect()
    }

    #[test]
    fn accurate_weights_find_the_culprit_in_two_runs() {
        let history = "F".repeat(300) + &"P".repeat(701);
        assert_eq!(search(&history, weights(1000, 299)), (NextStep::Settled(299), 2));
    }

    #[test]
    fn only_the_sides_of_a_clear_suspect_are_prefetched() {
        let mut tries = WeightedBisection::new(weights(33, 15), 32).likely_tries();
        tries.sort_unstable();
        assert_eq!(tries, [15, 16]);
    }

    #[test]
    fn a_window_is_found_behind_misleading_weights() {
        let history = "F".repeat(40) + &"P".repeat(20) + &"x".repeat(941);
        assert_eq!(search(&history, weights(1000, 500)).0, NextStep::Settled(39));
    }

    #[test]
    fn a_regression_that_was_fixed_is_not_blamed() {
        assert_eq!(search("FFFPPOPPP", weights(8, 5)).0, NextStep::Settled(2));
        assert_eq!(search("FFFOOOPPP", weights(8, 5)).0, NextStep::Settled(5));
    }

    #[test]
    fn revisions_that_cannot_run_leave_a_choice() {
        assert_eq!(search("FFxxPP", weights(5, 2)).0, NextStep::OneOf(1..4));
        assert_eq!(search("FFxxFP", weights(5, 2)).0, NextStep::Settled(4));
        let history = format!("F{}P", "x".repeat(20_000));
        let (found, tries) = search(&history, weights(20_001, 0));
        assert!(found == NextStep::OneOf(0..20_001) && tries < 60, "{found:?} in {tries}");
    }

    #[test]
    fn the_search_gives_up_without_a_pass() {
        assert_eq!(search("F", vec![]), (NextStep::NoPass, 0));
        assert_eq!(search("FFOx", weights(3, 0)), (NextStep::NoPass, 3));
        assert_eq!(search(&"F".repeat(5000), weights(4999, 7)), (NextStep::NoPass, 32));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_answer_is_true_of_the_history(history in "F[FFPOx]{0,25}", heavy in 0..25usize) {
            match search(&history, weights(history.len() - 1, heavy)).0 {
                NextStep::Settled(culprit) => prop_assert!(["FP", "OP"].contains(&&history[culprit..][..2])),
                NextStep::OneOf(some) => prop_assert!(history[..=some.end].ends_with("xP")),
                _ => prop_assert!(!history.contains('P')),
            }
        }

        #[test]
        fn any_weights_find_the_one_culprit(culprit in 0..400usize, heavy in 0..400usize) {
            let history = "F".repeat(culprit + 1) + &"P".repeat(400 - culprit);
            let (found, tries) = search(&history, weights(400, heavy));
            prop_assert_eq!(found, NextStep::Settled(culprit));
            prop_assert!(tries <= 18, "{tries} tries");
        }
    }
}
