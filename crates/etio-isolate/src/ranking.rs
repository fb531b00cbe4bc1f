//! Orders the candidates by what their experiments did.

use crate::answer::Outcome;
use crate::candidates::Candidate;
use crate::messages::Role;
use crate::validation::Experiment;

/// An instruction that was not tried stands with those whose experiments told nothing.
const UNTRIED: Outcome = Outcome::Unknown;
const CORRUPTS: f64 = 0.99;
/// The branch that leads into new code comes before that code.
const GOES_A_NEW_WAY: f64 = 0.9;
const OTHER: f64 = 0.6;
/// Skipping a load or a sum leaves an old value in its register, which may be right by luck.
const STALE_REGISTER: f64 = 0.5;

/// The whole number is the outcome, from 3 for a success down. The fraction orders equal outcomes.
pub(crate) fn score(candidate: &Candidate, experiment: Option<&Experiment>) -> f64 {
    let outcome = experiment.map_or(UNTRIED, |it| it.outcome);
    let helps =
        experiment.filter(|it| it.outcome == Outcome::Success || it.outcome == Outcome::NoCrash);
    let narrowness = helps.map_or(1.0, |it| (1.0 - it.lost).powi(4));
    let progress = match helps {
        Some(it) if it.outcome == Outcome::NoCrash && !it.does_most_of_the_work() => 0.5,
        _ => 1.0,
    };
    let weight = match candidate {
        it if it.corrupts() => CORRUPTS,
        it if it.goes_a_new_way() => GOES_A_NEW_WAY,
        _ => OTHER,
    };
    let is_luck = helps.is_some() && matches!(candidate.visit.role, Role::Load | Role::Compute);
    let trust = if is_luck { STALE_REGISTER } else { 1.0 };
    f64::from(3 - outcome as u8) + narrowness * progress * trust * weight * candidate.suspicion
}
