//! Signals for how close each function is to the failing tests, in the order of calls and in its
//! words.

use etio_runs::{Function, Span, TestRun};
use rustc_hash::FxHashMap;

use super::words::{TfIdfIndex, file_stem, words};
use crate::analysis::Analysis;
use crate::source::Sources;
use crate::units::class_and_name;

/// Only this many failing tests are examined.
pub(super) const MAX_TESTS: usize = 20;

/// Each value is from 0 to 1, and is a mean over the failing tests.
#[derive(Clone, Copy, Default)]
pub(super) struct Nearness {
    /// How late the function was first called in a new context. A unit test stops at its first
    /// wrong result, so late calls are suspicious. That does not hold for a test that is an input
    /// file, so this is 0 there.
    pub(super) recency: f64,
    /// The similarity of the names of the function's file and the test's file.
    pub(super) file: f64,
    /// The similarity of the function's name and the test's name.
    pub(super) name: f64,
    /// The similarity of the function's source and the test's source up to the failure.
    pub(super) words: f64,
}

pub(super) fn measure(
    analysis: &Analysis,
    failing: &[&TestRun],
    functions: &[u32],
) -> Vec<Nearness> {
    let runs = analysis.runs;
    let sources = Sources::new(runs);
    let file_name = |file: u32| words([file_stem(&runs.file(file).path)]);
    let text =
        |span: Span| words(sources.lines(span.file, span.first..=span.last).map(|(_, text)| text));
    let body = |it: &Function| if it.is_initializer { Default::default() } else { text(it.span) };
    let all = || functions.iter().map(|&function| runs.function(function));
    let files = TfIdfIndex::new(all().map(|function| file_name(function.span.file)));
    let names = TfIdfIndex::new(all().map(|function| words([class_and_name(&function.name).1])));
    let bodies = TfIdfIndex::new(all().map(body));

    let tests = &failing[..failing.len().min(MAX_TESTS)];
    let mut nearness = vec![Nearness::default(); functions.len()];
    let mut add = |signal: fn(&mut Nearness) -> &mut f64, values: Vec<f64>| {
        for (total, value) in nearness.iter_mut().zip(values) {
            *signal(total) += value / tests.len() as f64;
        }
    };
    for test in tests {
        if let Some((name, span)) = test_function(analysis, test) {
            add(|it| &mut it.recency, recency(analysis, test, functions));
            add(|it| &mut it.file, files.similarity(&file_name(span.file)));
            add(|it| &mut it.name, names.similarity(&words([class_and_name(name).1])));
            add(|it| &mut it.words, bodies.similarity(&text(span)));
        }
    }
    nearness
}

fn recency(analysis: &Analysis, test: &TestRun, functions: &[u32]) -> Vec<f64> {
    let called = test.trace.calls.iter().map(|call| call.function);
    let called: Vec<u32> = called.filter(|&function| analysis.is_product(function)).collect();
    let latest: FxHashMap<u32, usize> = called.iter().copied().zip(1..).collect();
    let share = |function| latest.get(function).map_or(0.0, |&it| it as f64 / called.len() as f64);
    functions.iter().map(share).collect()
}

/// The name of the test's function, and its source up to the failure. A test that is an input file
/// has neither.
pub(super) fn test_function<'a>(
    analysis: &Analysis<'a>,
    test: &TestRun,
) -> Option<(&'a str, Span)> {
    let runs = analysis.runs;
    let is_test_function = |function: &u32| test.definition == Some(runs.function(*function).span);
    let mut frames = test.stack().iter().filter(|frame| !analysis.is_product(frame.function));
    match frames.clone().find(|frame| is_test_function(&frame.function)).or_else(|| frames.next()) {
        Some(frame) => {
            let Function { name, span, .. } = runs.function(frame.function);
            Some((name, Span { last: frame.line, ..*span }))
        }
        None => {
            let function = runs
                .function(test.trace.calls.iter().map(|it| it.function).find(is_test_function)?);
            Some((&function.name, function.span))
        }
    }
}
