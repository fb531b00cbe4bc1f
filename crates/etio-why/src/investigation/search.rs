//! Chooses the next revision to try. It runs nothing itself.
//!
//! Revisions are numbered from the newest, where the test fails. Candidate `n` is the claim that it
//! fails at revision `n` and passes at `n + 1`.
//!
//! This is bisection by weight, with one difference: no good revision is known at first, and the
//! oldest ones are mostly bad, because the tested feature is not there yet. The test passes within a
//! window, and a failure may lie on either side of it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The oldest revision gets its turn by this try, wherever the weights point.
const OLDEST_BY_TRY: usize = 12;
/// So many revisions that cannot run the test, with no other between them, stand for all there.
const MAX_UNRUNNABLE_TRIES: usize = 20;

/// The lengths of windows are taken as log-uniform up to this.
const MAX_WINDOW_LENGTH: f64 = 1000.0;
/// The share of tests whose window reaches back to the first commit.
const ENDLESS_WINDOWS: f64 = 0.5;
/// How rarely a test fails before its window just as it does today.
const SAME_FAILURE_BY_CHANCE: f64 = 0.1;
/// How rarely it fails otherwise, or cannot run, between the culprit and today.
const OTHER_FAILURE_SINCE: f64 = 0.2;
/// A verdict needs a run on each side of the culprit, so a likely candidate's sides are worth more.
const SIDE_BONUS: f64 = 1.0;
const PROPOSALS: usize = 200;
/// A revision is worth starting ahead of time if the search comes to it with this chance.
const LIKELY: f64 = 0.4;
const MAX_LIKELY_TRIES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seen {
    Passes,
    /// As at the newest revision.
    Fails,
    FailsOtherwise,
    CannotRun,
}

impl Seen {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Fails | Self::FailsOtherwise)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Try(usize),
    Settled(usize),
    /// One of these candidates, with revisions between them that cannot run the test.
    Among(Range<usize>),
    NoPass,
}

#[derive(Clone)]
pub(crate) struct Search {
    /// For each candidate; all above zero. There is one revision more than candidates.
    weights: Vec<f64>,
    seen: BTreeMap<usize, Seen>,
    /// Those that were run. The results of the others are inferred from a neighbour's.
    tried: BTreeSet<usize>,
    /// Without a pass by then, the search gives up.
    max_tries: usize,
}

impl Search {
    pub(crate) fn new(weights: Vec<f64>, max_tries: usize) -> Self {
        let seen = BTreeMap::from([(0, Seen::Fails)]);
        Self { weights, seen, tried: BTreeSet::from([0]), max_tries }
    }

    pub(crate) fn note(&mut self, revision: usize, seen: Seen) {
        self.seen.insert(revision, seen);
        self.tried.insert(revision);
    }

    /// For a revision that was not run, and differs in nothing that matters from one that was.
    pub(crate) fn infer(&mut self, revision: usize, seen: Seen) {
        self.seen.entry(revision).or_insert(seen);
    }

    pub(crate) fn forget_inferred(&mut self) {
        self.seen.retain(|revision, _| self.tried.contains(revision));
    }

    pub(crate) fn seen(&self) -> &BTreeMap<usize, Seen> {
        &self.seen
    }

    /// How many revisions were run, the newest aside.
    pub(crate) fn tries(&self) -> usize {
        self.tried.len() - 1
    }

    /// A guess, for the progress bar.
    pub(crate) fn tries_left(&self) -> usize {
        let open =
            self.newest_pass().map_or(0..self.weights.len(), |pass| self.newer_tried(pass)..pass);
        let total: f64 = self.weights[open.clone()].iter().sum();
        self.weights[open].iter().map(|weight| surprise(weight / total)).sum::<f64>() as usize + 1
    }

    pub(crate) fn next(&self) -> Next {
        match self.newest_pass() {
            Some(pass) => self.close_in(pass),
            None => self.look_for_a_pass().map_or(Next::NoPass, Next::Try),
        }
    }

    /// The next revision, and those that follow it if each goes the likelier way.
    pub(crate) fn likely_tries(&self) -> Vec<usize> {
        let mut future = self.clone();
        let mut revisions = Vec::new();
        let mut chance = 1.0;
        while chance >= LIKELY && revisions.len() < MAX_LIKELY_TRIES {
            match future.next() {
                Next::Try(revision) => {
                    let passes = future.chance_of_pass(revision);
                    chance *= passes.max(1.0 - passes);
                    future.note(revision, if passes > 0.5 { Seen::Passes } else { Seen::Fails });
                    revisions.push(revision);
                }
                // A side that is only inferred must still run.
                Next::Settled(culprit) => {
                    let sides = [culprit, culprit + 1].into_iter();
                    revisions.extend(sides.filter(|side| !future.tried.contains(side)));
                    break;
                }
                Next::Among(_) | Next::NoPass => break,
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

    /// While nothing tried has passed.
    fn belief_in_pass(&self, revision: usize, beliefs: &[f64]) -> f64 {
        let older = self.seen.range(revision..).next().map(|(&older, _)| older);
        (self.newer_tried(revision)..revision)
            .map(|candidate| beliefs[candidate] * reaches(candidate, revision, older))
            .sum()
    }

    /// The likeliest place for a pass between a settled culprit and today. One there would show that
    /// the test was fixed, and broken again.
    pub(crate) fn likeliest_later_pass(&self, culprit: usize) -> Option<usize> {
        let seen = self.seen.range(..=culprit).map(|(&revision, &seen)| (revision, seen)).collect();
        let weights = self.weights[..culprit].to_vec();
        Self { weights, seen, tried: BTreeSet::from([0]), max_tries: usize::MAX }.look_for_a_pass()
    }

    fn newest_pass(&self) -> Option<usize> {
        self.seen.iter().find(|&(_, &seen)| seen == Seen::Passes).map(|(&revision, _)| revision)
    }

    /// The nearest tried revision on the newer side.
    fn newer_tried(&self, revision: usize) -> usize {
        self.seen.range(..revision).next_back().map_or(0, |(&newer, _)| newer)
    }

    /// Another kind of failure may be an unrelated break that was fixed later. So it is blamed only
    /// after the edge of today's failure is found, and no pass lies there. In `FF..O..x.P`, `same` is
    /// the second F and `failing` the O, and the gaps after each and before the pass are the edges.
    fn close_in(&self, pass: usize) -> Next {
        let oldest = |kinds: &[Seen]| {
            let mut newer = self.seen.range(..pass).rev();
            newer.find(|(_, seen)| kinds.contains(seen)).map_or(0, |(&revision, _)| revision)
        };
        let (same, failing) =
            (oldest(&[Seen::Fails]), oldest(&[Seen::Fails, Seen::FailsOtherwise]));
        let tried: Vec<_> = self.seen.range(same..=pass).map(|(&revision, _)| revision).collect();
        let gaps = || tried.windows(2).map(|ends| ends[0]..ends[1]).filter(|gap| gap.len() > 1);
        let heaviest = |gaps: &mut dyn Iterator<Item = Range<usize>>| {
            let weight = |gap: &Range<usize>| self.weights[gap.clone()].iter().sum::<f64>();
            gaps.max_by(|a, b| weight(a).total_cmp(&weight(b)))
        };
        let mut at_an_edge =
            gaps().filter(|gap| [same, failing].contains(&gap.start) || gap.end == pass);
        let has_patience = self.tried.range(failing..pass).count() <= MAX_UNRUNNABLE_TRIES;
        let mut unrunnable = gaps().filter(|gap| has_patience && gap.start > failing);
        match heaviest(&mut at_an_edge).or_else(|| heaviest(&mut unrunnable)) {
            Some(gap) => Next::Try(self.split(gap)),
            None if failing + 1 == pass => Next::Settled(failing),
            None => Next::Among(failing..pass),
        }
    }

    /// The best revision between some candidates.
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
        if self.tried.len() >= OLDEST_BY_TRY && !self.seen.contains_key(&oldest) {
            return Some(oldest);
        }
        let beliefs = self.beliefs();
        let total = beliefs.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let proposals = quantiles(&beliefs).flat_map(|candidate| [candidate, candidate + 1]);
        let untried = proposals.filter(|revision| !self.seen.contains_key(revision));
        best(untried.map(|revision| {
            let passes = self.belief_in_pass(revision, &beliefs);
            let sides = beliefs[revision - 1] + beliefs.get(revision).unwrap_or(&0.0);
            (revision, merit(passes / total, sides / total))
        }))
        .or_else(|| (1..=oldest).find(|revision| !self.seen.contains_key(revision)))
    }

    /// The weights, given that nothing tried has passed.
    fn beliefs(&self) -> Vec<f64> {
        let mut discount = 1.0;
        let oldest_same = self.seen.iter().rfind(|it| *it.1 == Seen::Fails).map_or(0, |it| *it.0);
        let belief = |(candidate, weight): (usize, &f64)| {
            if self.seen.get(&candidate).is_some_and(|&seen| seen != Seen::Fails) {
                discount *= OTHER_FAILURE_SINCE;
            }
            let older = self.seen.range(candidate + 1..).next();
            let window = older.map_or(1.0, |(&end, _)| ends_within(end - candidate));
            let is_same = oldest_same > candidate;
            weight * discount * window * if is_same { SAME_FAILURE_BY_CHANCE } else { 1.0 }
        };
        self.weights.iter().enumerate().map(belief).collect()
    }
}

/// The chance that a test does not pass this many revisions before its culprit.
fn ends_within(distance: usize) -> f64 {
    (1.0 - ENDLESS_WINDOWS) * ((distance as f64).ln() / MAX_WINDOW_LENGTH.ln()).min(1.0)
}

/// The chance that a candidate's window holds `revision`, given that it does not hold `older`.
fn reaches(candidate: usize, revision: usize, older: Option<usize>) -> f64 {
    let ends_by_then = older.map_or(1.0, |older| ends_within(older - candidate));
    1.0 - ends_within(revision - candidate) / ends_by_then
}

/// The candidates at even steps of the summed weight.
fn quantiles(weights: &[f64]) -> impl Iterator<Item = usize> {
    let step = weights.iter().sum::<f64>() / PROPOSALS as f64;
    let mut sum = 0.0;
    (0..weights.len()).filter(move |&candidate| {
        let before = (sum / step).ceil();
        sum += weights[candidate];
        (sum / step).ceil() > before
    })
}

/// The information in a run that passes with this chance, and its worth as a side of the culprit.
fn merit(chance: f64, sides: f64) -> f64 {
    surprise(chance) + surprise(1.0 - chance) + SIDE_BONUS * sides
}

fn surprise(chance: f64) -> f64 {
    if chance > 0.0 { -chance * chance.log2() } else { 0.0 }
}

/// Among equals the newest.
fn best(merits: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    merits.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(revision, _)| revision)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A letter for each revision: Fails, Passes, fails Otherwise, or cannot run (x).
    fn search(history: &str, weights: Vec<f64>) -> (Next, usize) {
        let mut search = Search::new(weights, 32);
        loop {
            let Next::Try(revision) = search.next() else {
                return (search.next(), search.tries());
            };
            assert!(!search.seen.contains_key(&revision), "{revision} is tried twice");
            let seen = match history.as_bytes()[revision] {
                b'F' => Seen::Fails,
                b'P' => Seen::Passes,
                b'O' => Seen::FailsOtherwise,
                _ => Seen::CannotRun,
            };
            search.note(revision, seen);
        }
    }

    fn weights(count: usize, heavy: usize) -> Vec<f64> {
        let weight =
            |candidate| if candidate == heavy { 50.0 } else { 1.0 / (candidate + 1) as f64 };
        (0..count).map(weight).collect()
    }

    #[test]
    fn right_weights_settle_it_in_two_runs() {
        let history = "F".repeat(300) + &"P".repeat(701);
        assert_eq!(search(&history, weights(1000, 299)), (Next::Settled(299), 2));
    }

    #[test]
    fn only_the_sides_of_a_clear_suspect_are_worth_starting_ahead() {
        let mut tries = Search::new(weights(33, 15), 32).likely_tries();
        tries.sort_unstable();
        assert_eq!(tries, [15, 16]);
    }

    #[test]
    fn a_window_is_found_behind_misleading_weights() {
        let history = "F".repeat(40) + &"P".repeat(20) + &"x".repeat(941);
        assert_eq!(search(&history, weights(1000, 500)).0, Next::Settled(39));
    }

    #[test]
    fn a_break_that_was_fixed_is_not_blamed() {
        assert_eq!(search("FFFPPOPPP", weights(8, 5)).0, Next::Settled(2));
        assert_eq!(search("FFFOOOPPP", weights(8, 5)).0, Next::Settled(5));
    }

    #[test]
    fn revisions_that_cannot_run_leave_a_choice() {
        assert_eq!(search("FFxxPP", weights(5, 2)).0, Next::Among(1..4));
        assert_eq!(search("FFxxFP", weights(5, 2)).0, Next::Settled(4));
        let history = format!("F{}P", "x".repeat(20_000));
        let (found, tries) = search(&history, weights(20_001, 0));
        assert!(found == Next::Among(0..20_001) && tries < 60, "{found:?} in {tries}");
    }

    #[test]
    fn without_a_pass_it_gives_up() {
        assert_eq!(search("F", vec![]), (Next::NoPass, 0));
        assert_eq!(search("FFOx", weights(3, 0)), (Next::NoPass, 3));
        assert_eq!(search(&"F".repeat(5000), weights(4999, 7)), (Next::NoPass, 32));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_answer_is_true_of_the_history(history in "F[FFPOx]{0,25}", heavy in 0..25usize) {
            match search(&history, weights(history.len() - 1, heavy)).0 {
                Next::Settled(culprit) => prop_assert!(["FP", "OP"].contains(&&history[culprit..][..2])),
                Next::Among(some) => prop_assert!(history[..=some.end].ends_with("xP")),
                _ => prop_assert!(!history.contains('P')),
            }
        }

        #[test]
        fn any_weights_find_the_one_culprit(culprit in 0..400usize, heavy in 0..400usize) {
            let history = "F".repeat(culprit + 1) + &"P".repeat(400 - culprit);
            let (found, tries) = search(&history, weights(400, heavy));
            prop_assert_eq!(found, Next::Settled(culprit));
            prop_assert!(tries <= 18, "{tries} tries");
        }
    }
}
