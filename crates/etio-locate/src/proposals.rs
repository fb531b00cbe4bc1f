//! Which lines are worth an experiment.

use std::collections::BTreeMap;

use etio_core::Unwatched;
use etio_runs::{Line, TestRun};

use crate::{Locator, Ranker};

const MAX_FUNCTIONS: usize = 12;

/// Lines that the first test ran in the top suspects of all. The functions take turns, each with
/// its most suspect lines first, so that a long one does not use up the budget.
pub(crate) fn lines(locator: &Locator, failing: &[&TestRun]) -> Vec<Line> {
    let Ok(scores) = locator.scores(failing, Ranker::Default, &Unwatched) else { return vec![] };
    let mut lines = locator.line_scores(failing);
    lines.retain(|(line, _)| failing[0].trace.lines.binary_search(line).is_ok());
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut own: BTreeMap<u32, Vec<Line>> = BTreeMap::new();
    lines.into_iter().for_each(|(line, _)| own.entry(line.function).or_default().push(line));

    let is_eligible = |&(function, _): &(u32, f64)| {
        own.contains_key(&function) && !locator.runs.function(function).is_initializer
    };
    let mut functions = Vec::from_iter(scores.functions.into_iter().filter(is_eligible));
    functions.sort_by(|a, b| b.1.total_cmp(&a.1));
    let top = functions.iter().take(MAX_FUNCTIONS);
    let mut turns = Vec::from_iter(top.flat_map(|(function, _)| own[function].iter().enumerate()));
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, &line)| line).collect()
}
