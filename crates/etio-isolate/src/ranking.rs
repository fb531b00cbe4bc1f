//! Orders the candidates by what their experiments did.

use crate::answer::Outcome;
use crate::candidates::Candidate;
use crate::validation::Experiment;

/// An instruction that was not tried stands with those whose experiments told nothing.
const UNTRIED: Outcome = Outcome::Unknown;

/// The whole number is the outcome, from 3 for a success down. The fraction orders equal outcomes.
pub(crate) fn score(candidate: &Candidate, experiment: Option<&Experiment>) -> f64 {
    let outcome = experiment.map_or(UNTRIED, |it| it.outcome);
    let helps =
        experiment.filter(|it| it.outcome == Outcome::Success || it.outcome == Outcome::NoCrash);
    let narrowness = helps.map_or(1.0, |it| (1.0 - it.lost).powi(4));
    let progress = match helps {
        Some(it) if it.outcome == Outcome::NoCrash && !it.gets_further => 0.5,
        _ => 1.0,
    };
    let weight = if candidate.corrupts() { 1.0 } else { 0.6 };
    f64::from(3 - outcome as u8) + 0.99 * narrowness * progress * weight * candidate.suspicion
}
