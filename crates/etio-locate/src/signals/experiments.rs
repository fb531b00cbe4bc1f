//! What the recorded experiments say of each function.

use etio_core::{Evidence, counted};
use etio_runs::{Effect, Experiment, Runs, TestRun};
use rustc_hash::FxHashMap;

/// For each function, its experiment that came nearest to fixing one of these tests.
pub(crate) fn best<'a>(runs: &'a Runs, failing: &[&TestRun]) -> FxHashMap<u32, &'a Experiment> {
    let mut best: FxHashMap<u32, &Experiment> = FxHashMap::default();
    for experiment in
        runs.experiments.iter().filter(|it| failing.iter().any(|test| test.id == it.test))
    {
        let known = best.entry(experiment.line.function).or_insert(experiment);
        if (merit(experiment), experiment.gets_further) > (merit(known), known.gets_further) {
            *known = experiment;
        }
    }
    best
}

/// From 0 for no fix to 1 for one that harms no passing test.
pub(crate) fn merit(experiment: &Experiment) -> f64 {
    match experiment.effect {
        Effect::Passes { broken: 0, .. } => 1.0,
        Effect::Passes { tried, broken } => {
            0.5 - 0.25 * f64::from(broken) / f64::from(tried.max(broken))
        }
        _ => 0.0,
    }
}

/// Whether the test then passes, or at least gets past the line at which it failed.
pub(crate) fn makes_progress(experiment: &Experiment) -> bool {
    experiment.gets_further || matches!(experiment.effect, Effect::Passes { .. })
}

pub(crate) fn confirms(experiment: &Experiment) -> bool {
    matches!(experiment.effect, Effect::Passes { broken: 0, .. })
}

pub(crate) fn evidence(experiment: &Experiment) -> Option<Evidence> {
    let Experiment { line, change, effect, gets_further, .. } = experiment;
    let &Effect::Passes { tried, broken } = effect else {
        let text =
            format!("{change} at line {} lets the test go on, to a later failure", line.line);
        return gets_further.then(|| Evidence::new("experiment", text));
    };
    let fixes = format!("{change} at line {} makes the failing test pass", line.line);
    let passing = counted(tried as usize, "passing test");
    Some(match (tried, broken) {
        (0, _) => {
            Evidence::new("confirmed", format!("confirmed: {fixes}; no passing test runs it"))
        }
        (_, 0) => {
            Evidence::new("confirmed", format!("confirmed: {fixes}, and breaks none of {passing}"))
        }
        _ => Evidence::new("experiment", format!("{fixes}, but breaks {broken} of {passing}")),
    })
}
