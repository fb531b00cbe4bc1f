//! Scores the suspect lines.
//!
//! A score is the logarithm of a product of weights. The weights are rounded from a conditional
//! logit model that was fitted to real bugs: see docs/benchmarks.md.

use std::collections::BTreeMap;

use crate::answer::{Outcome, Place};

const SUCCESS: f64 = 4.0;
const PROGRESS: f64 = 2.0;
const IN_FAILING_FUNCTION: f64 = 3.0;
const LATENESS: f64 = 2.5;
const RARITY: f64 = 1.5;
/// This weight is not fitted, because none of the bugs used for fitting corrupts memory.
const CORRUPTS: f64 = 3.0;
/// The lines of one function mostly repeat each other's evidence. Its second line's weight is
/// divided by 2 to this power, its third line's by 3 to this power, and so on.
const REPETITION: f64 = 2.0;
const MIN_STRENGTH: f64 = 0.001;
/// The margin by which the best line with a successful mutation is put ahead of the previous
/// leader.
const LEAD: f64 = 1.0;

/// The features by which a line is scored. They come from its best instruction.
pub(crate) struct LineFeatures<'a> {
    pub(crate) place: &'a Place,
    /// The outcome of the line's best mutated run.
    pub(crate) outcome: Option<Outcome>,
    /// Whether that run, although not a success, gets more output right or does most of the work.
    pub(crate) makes_progress: bool,
    /// A score from 0 to 1 that combines how anomalous the line is, how near it is to the failure,
    /// and how little work its mutation removes.
    pub(crate) strength: f64,
    /// The fraction of the passing runs that did not execute the line.
    pub(crate) rarity: f64,
    /// The fraction of the failing run that had elapsed when the line was last executed.
    pub(crate) lateness: f64,
    pub(crate) corrupts: bool,
}

impl LineFeatures<'_> {
    fn is_success(&self) -> bool {
        self.outcome == Some(Outcome::Success)
    }
}

/// A score for each line, in their order. `failure` is where the run crashed, panicked or looped.
pub(crate) fn scores(lines: &[LineFeatures], failure: Option<&Place>) -> Vec<f64> {
    let mut scores = independent_scores(lines, failure);
    put_a_success_first(lines, &mut scores);
    discount_repetitions(lines, &mut scores);
    scores
}

fn independent_scores(lines: &[LineFeatures], failure: Option<&Place>) -> Vec<f64> {
    // Rust leaves some instructions without a line number. Each of them is a separate entry in
    // `lines`, and must not make its function look longer.
    let has_source = lines.iter().any(|it| it.place.line > 0);
    let mut sizes: BTreeMap<_, usize> = BTreeMap::new();
    for line in lines.iter().filter(|it| it.place.line > 0 || !has_source) {
        *sizes.entry(line.place.function_key()).or_default() += 1;
    }
    // After memory is corrupted, a run can fail at any later time and in any code, so the time and
    // place of the failure are not evidence.
    let is_corrupt = lines.iter().any(|it| it.corrupts);
    let has_success = lines.iter().any(LineFeatures::is_success);
    let failing_function = failure.filter(|_| !is_corrupt && !has_success).map(Place::function_key);
    let score = |line: &LineFeatures| {
        let function = line.place.function_key();
        let bonuses = [
            (line.is_success(), SUCCESS),
            (line.makes_progress, PROGRESS),
            (Some(function) == failing_function, IN_FAILING_FUNCTION),
            (!is_corrupt, LATENESS * line.lateness),
            (line.corrupts, CORRUPTS),
        ];
        let bonus: f64 = bonuses.iter().filter(|it| it.0).map(|it| it.1).sum();
        // A mutation in a small helper often only compensates for a bug in its caller, so lines of
        // larger functions weigh more.
        let size = sizes.get(&function).map_or(1.0, |&it| it as f64);
        bonus + RARITY * line.rarity + (size * line.strength.max(MIN_STRENGTH)).ln()
    };
    lines.iter().map(score).collect()
}

/// Moves the best line with a successful mutation to the top. A first line that corrupts memory
/// keeps its place, because it is a bug in any case.
fn put_a_success_first(lines: &[LineFeatures], scores: &mut [f64]) {
    let order = best_first(scores);
    let success = order.iter().find(|&&it| lines[it].is_success());
    if let Some(&success) = success
        && success != order[0]
        && !lines[order[0]].corrupts
    {
        scores[success] = scores[order[0]] + LEAD;
    }
}

fn discount_repetitions(lines: &[LineFeatures], scores: &mut [f64]) {
    let mut counts: BTreeMap<_, u32> = BTreeMap::new();
    for index in best_first(scores) {
        let count = counts.entry(lines[index].place.function_key()).or_default();
        *count += 1;
        scores[index] -= REPETITION * f64::from(*count).ln();
    }
}

fn best_first(scores: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..scores.len());
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places<const N: usize>(functions: [&str; N]) -> [Place; N] {
        functions.map(|it| Place { function: it.to_owned(), file: "main.c".to_owned(), line: 1 })
    }

    fn line(place: &Place, outcome: Outcome, strength: f64) -> LineFeatures<'_> {
        LineFeatures {
            place,
            outcome: Some(outcome),
            makes_progress: false,
            strength,
            rarity: 0.0,
            lateness: 0.0,
            corrupts: false,
        }
    }

    fn order(lines: &[LineFeatures], failure: Option<&Place>) -> Vec<usize> {
        best_first(&scores(lines, failure))
    }

    #[test]
    fn the_failing_function_leads_unless_there_is_a_success_or_corrupt_memory() {
        let [caller, callee] = places(["caller", "callee"]);
        let mut lines =
            [line(&caller, Outcome::NoCrash, 0.3), line(&callee, Outcome::Unknown, 0.2)];
        assert_eq!(order(&lines, None), [0, 1]);
        assert_eq!(order(&lines, Some(&callee)), [1, 0]);
        lines[0].corrupts = true;
        assert_eq!(order(&lines, Some(&callee)), [0, 1]);

        let lines = [line(&caller, Outcome::Success, 0.3), line(&callee, Outcome::Success, 0.2)];
        assert_eq!(order(&lines, Some(&callee)), [0, 1]);
    }

    #[test]
    fn a_weak_success_is_first_except_after_a_line_that_corrupts_memory() {
        let [strong, weak] = places(["strong", "weak"]);
        let mut lines = [line(&strong, Outcome::Unknown, 0.9), line(&weak, Outcome::Success, 0.0)];
        assert_eq!(order(&lines, None), [1, 0]);
        lines[0].corrupts = true;
        assert_eq!(order(&lines, None), [0, 1]);
    }

    #[test]
    fn one_function_does_not_fill_the_first_places_even_without_debug_information() {
        let places = places(["long+0x1", "long+0x5", "long+0x9", "short+0x1"]);
        let lines = places.each_ref().map(|it| line(it, Outcome::Success, 0.5));
        assert_eq!(order(&lines, None), [0, 3, 1, 2]);
    }

    #[test]
    fn instructions_without_a_line_do_not_pass_for_a_long_function() {
        let mut places = places(["parse+0x1", "parse+0x5", "parse+0x9", "parse"]);
        for place in &mut places[..3] {
            place.file = "program".to_owned();
            place.line = 0;
        }
        let mut lines = places.each_ref().map(|it| line(it, Outcome::Unknown, 0.4));
        lines[3].strength = 0.5;
        assert_eq!(order(&lines, None)[0], 3);
    }

    #[test]
    fn no_lines_have_no_scores() {
        assert!(scores(&[], None).is_empty());
    }
}
