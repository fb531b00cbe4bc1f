//! Chooses the lines that are worth mutating.

use std::collections::BTreeMap;

use etio_core::Unwatched;
use etio_runs::{Line, TestRun};

use crate::analysis::Analysis;
use crate::{Ranker, scores};

const MAX_FUNCTIONS: usize = 12;

/// The lines that the first test ran in the top suspects. The functions take turns, each offering
/// its most suspicious line first, so that one long function does not use up the budget.
pub(crate) fn lines(analysis: &Analysis, failing: &[&TestRun]) -> Vec<Line> {
    let Ok(scores) = scores::measure(analysis, failing, Ranker::Default, &Unwatched) else {
        return vec![];
    };
    let mut lines = analysis.line_scores(failing);
    lines.retain(|(line, _)| failing[0].trace.lines.binary_search(line).is_ok());
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut lines_by_function: BTreeMap<u32, Vec<Line>> = BTreeMap::new();
    for (line, _) in lines {
        lines_by_function.entry(line.function).or_default().push(line);
    }

    let is_eligible = |&(function, _): &(u32, f64)| {
        lines_by_function.contains_key(&function)
            && !analysis.runs.function(function).is_initializer
    };
    let mut functions = Vec::from_iter(scores.functions.into_iter().filter(is_eligible));
    functions.sort_by(|a, b| b.1.total_cmp(&a.1));
    let top = functions.iter().take(MAX_FUNCTIONS);
    let mut turns = Vec::from_iter(
        top.flat_map(|(function, _)| lines_by_function[function].iter().enumerate()),
    );
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, &line)| line).collect()
}
