//! How each function's lines differ from what the most similar passing tests ran in it.

use etio_runs::{Line, TestRun};
use rustc_hash::FxHashMap;

use crate::Locator;

/// So many of the failing tests speak for all.
const MAX_TESTS: usize = 5;
const NEIGHBOURS: usize = 5;

/// By function, the share of those passing tests that lack one of the failing test's lines in it.
pub(super) fn measure(locator: &Locator, failing: &[&TestRun]) -> FxHashMap<u32, f64> {
    let tests = &failing[..failing.len().min(MAX_TESTS)];
    let mut shares = FxHashMap::default();
    for test in tests {
        let mut lines = test.trace.lines.clone();
        lines.retain(|line| locator.is_product(line.function));
        let neighbours = most_similar(locator, &lines);
        for own in lines.chunk_by(|a, b| a.function == b.function) {
            let differing = neighbours.iter().filter(|it| shared(own, &it.trace.lines) < own.len());
            let share = differing.count() as f64 / neighbours.len().max(1) as f64;
            *shares.entry(own[0].function).or_default() += share / tests.len() as f64;
        }
    }
    shares
}

/// By Jaccard's index on the lines of the product.
fn most_similar<'a>(locator: &Locator<'a>, lines: &[Line]) -> Vec<&'a TestRun> {
    let similarity = |(test, size): (&'a TestRun, &usize)| {
        let both = shared(lines, &test.trace.lines);
        (both as f64 / (lines.len() + size - both).max(1) as f64, test)
    };
    let sizes = locator.passing_sizes();
    let mut tests = Vec::from_iter(locator.runs.passing().zip(sizes).map(similarity));
    // The order of tests may vary from run to run, so their ids settle ties.
    tests.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
    tests.into_iter().take(NEIGHBOURS).map(|(_, test)| test).collect()
}

/// Both are sorted.
fn shared(some: &[Line], others: &[Line]) -> usize {
    let start = some.first().map_or(0, |first| others.partition_point(|it| it < first));
    let mut others = others[start..].iter().peekable();
    let is_shared = |line: &&Line| {
        while others.next_if(|it| it < line).is_some() {}
        others.peek() == Some(line)
    };
    some.iter().filter(is_shared).count()
}
