//! A signal for how each function's coverage differs from that in the most similar passing tests.

use etio_runs::{Line, TestRun};
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;

/// Only this many failing tests are examined.
const MAX_TESTS: usize = 5;
const NEIGHBOURS: usize = 5;

/// For each function, the share of the similar passing tests that miss a line which the failing
/// test ran in it.
pub(super) fn measure(analysis: &Analysis, failing: &[&TestRun]) -> FxHashMap<u32, f64> {
    let tests = &failing[..failing.len().min(MAX_TESTS)];
    let mut shares = FxHashMap::default();
    for test in tests {
        let mut lines = test.trace.lines.clone();
        lines.retain(|line| analysis.is_product(line.function));
        let neighbours = most_similar(analysis, &lines);
        for function_lines in lines.chunk_by(|a, b| a.function == b.function) {
            let differing = neighbours
                .iter()
                .filter(|it| shared(function_lines, &it.trace.lines) < function_lines.len());
            let share = differing.count() as f64 / neighbours.len().max(1) as f64;
            *shares.entry(function_lines[0].function).or_default() += share / tests.len() as f64;
        }
    }
    shares
}

/// The passing tests with the highest Jaccard index on lines of product code.
fn most_similar<'a>(analysis: &Analysis<'a>, lines: &[Line]) -> Vec<&'a TestRun> {
    let similarity = |(test, size): (&'a TestRun, &usize)| {
        let both = shared(lines, &test.trace.lines);
        (both as f64 / (lines.len() + size - both).max(1) as f64, test)
    };
    let sizes = analysis.passing_sizes();
    let mut tests = Vec::from_iter(analysis.runs.passing().zip(sizes).map(similarity));
    // The order of tests may vary from run to run, so their ids settle ties.
    tests.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
    tests.into_iter().take(NEIGHBOURS).map(|(_, test)| test).collect()
}

/// The number of lines that both lists have. Both must be sorted.
fn shared(some: &[Line], others: &[Line]) -> usize {
    let start = some.first().map_or(0, |first| others.partition_point(|it| it < first));
    let mut others = others[start..].iter().peekable();
    let is_shared = |line: &&Line| {
        while others.next_if(|it| it < line).is_some() {}
        others.peek() == Some(line)
    };
    some.iter().filter(is_shared).count()
}
