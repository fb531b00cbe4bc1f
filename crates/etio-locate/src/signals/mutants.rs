//! What the recorded mutants say about each function.

use etio_core::{Evidence, counted};
use etio_runs::{MutantOutcome, MutantResult, Runs, TestRun};
use rustc_hash::FxHashMap;

/// For each function, the mutant that came closest to fixing one of these tests.
pub(crate) fn best<'a>(runs: &'a Runs, failing: &[&TestRun]) -> FxHashMap<u32, &'a MutantResult> {
    let mut best: FxHashMap<u32, &MutantResult> = FxHashMap::default();
    for mutant in runs.mutants.iter().filter(|it| failing.iter().any(|test| test.id == it.test)) {
        let known = best.entry(mutant.line.function).or_insert(mutant);
        if (fix_score(mutant), mutant.gets_further) > (fix_score(known), known.gets_further) {
            *known = mutant;
        }
    }
    best
}

/// 0 if the test still fails, 1 if it passes and no passing test breaks, and otherwise between 0.25
/// and 0.5.
pub(crate) fn fix_score(mutant: &MutantResult) -> f64 {
    match mutant.outcome {
        MutantOutcome::Passes { broken: 0, .. } => 1.0,
        MutantOutcome::Passes { tried, broken } => {
            0.5 - 0.25 * f64::from(broken) / f64::from(tried.max(broken))
        }
        _ => 0.0,
    }
}

/// Whether the test passes on the mutant, or at least gets past the line at which it failed.
pub(crate) fn makes_progress(mutant: &MutantResult) -> bool {
    mutant.gets_further || matches!(mutant.outcome, MutantOutcome::Passes { .. })
}

/// Whether the mutant makes the test pass and breaks no passing test.
pub(crate) fn fixes_without_breaking(mutant: &MutantResult) -> bool {
    matches!(mutant.outcome, MutantOutcome::Passes { broken: 0, .. })
}

pub(crate) fn evidence(mutant: &MutantResult) -> Option<Evidence> {
    let MutantResult { line, change, outcome, gets_further, .. } = mutant;
    let &MutantOutcome::Passes { tried, broken } = outcome else {
        let text = format!(
            "mutation: {change} at line {} lets the test continue, to a later failure",
            line.line
        );
        return gets_further.then(|| Evidence::new("experiment", text));
    };
    let fixes = format!("mutation: {change} at line {} makes the failing test pass", line.line);
    let passing = counted(tried as usize, "passing test");
    // The kinds `confirmed` and `mutant` are released JSON values.
    Some(match (tried, broken) {
        (0, _) => Evidence::new("confirmed", format!("{fixes}; no passing test runs that line")),
        (_, 0) => Evidence::new("confirmed", format!("{fixes}, and breaks none of {passing}")),
        _ => Evidence::new("experiment", format!("{fixes}, but breaks {broken} of {passing}")),
    })
}
