//! How near each function is to the failing tests: in their order of calls, and in their words.

use etio_runs::{Function, Span, TestRun};
use rustc_hash::FxHashMap;

use super::words::{Library, file_stem, words};
use crate::Locator;
use crate::source::Sources;
use crate::units::class_and_name;

/// So many of the failing tests speak for all.
pub(super) const MAX_TESTS: usize = 20;

/// Each from 0 to 1, as a mean over the tests.
#[derive(Clone, Copy, Default)]
pub(super) struct Nearness {
    /// How late it was first called in a new context. A test ends at its first wrong answer,
    /// which a case does not.
    pub(super) recency: f64,
    /// The likeness of the two files' names.
    pub(super) file: f64,
    /// That of its name and the test's.
    pub(super) name: f64,
    /// That of its source and the test's, up to the failure.
    pub(super) words: f64,
}

pub(super) fn measure(locator: &Locator, failing: &[&TestRun], functions: &[u32]) -> Vec<Nearness> {
    let (runs, sources) = (locator.runs, Sources::new(locator.runs));
    let file_name = |file: u32| words([file_stem(&runs.file(file).path)]);
    let text =
        |span: Span| words(sources.lines(span.file, span.first..=span.last).map(|(_, text)| text));
    let body = |it: &Function| if it.is_initializer { Default::default() } else { text(it.span) };
    let all = || functions.iter().map(|&function| runs.function(function));
    let files = Library::new(all().map(|function| file_name(function.span.file)));
    let names = Library::new(all().map(|function| words([class_and_name(&function.name).1])));
    let bodies = Library::new(all().map(body));

    let tests = &failing[..failing.len().min(MAX_TESTS)];
    let mut nearness = vec![Nearness::default(); functions.len()];
    let mut add = |signal: fn(&mut Nearness) -> &mut f64, values: Vec<f64>| {
        nearness
            .iter_mut()
            .zip(values)
            .for_each(|(it, value)| *signal(it) += value / tests.len() as f64);
    };
    for test in tests {
        if let Some((name, span)) = written(locator, test) {
            add(|it| &mut it.recency, recency(locator, test, functions));
            add(|it| &mut it.file, files.likeness(&file_name(span.file)));
            add(|it| &mut it.name, names.likeness(&words([class_and_name(name).1])));
            add(|it| &mut it.words, bodies.likeness(&text(span)));
        }
    }
    nearness
}

fn recency(locator: &Locator, test: &TestRun, functions: &[u32]) -> Vec<f64> {
    let called = test.trace.calls.iter().map(|call| call.function);
    let called: Vec<u32> = called.filter(|&function| locator.is_product(function)).collect();
    let latest: FxHashMap<u32, usize> = called.iter().copied().zip(1..).collect();
    let share = |function| latest.get(function).map_or(0.0, |&it| it as f64 / called.len() as f64);
    functions.iter().map(share).collect()
}

/// The test's name, and its source as far as it got. A case of a file has neither.
pub(super) fn written<'a>(locator: &Locator<'a>, test: &TestRun) -> Option<(&'a str, Span)> {
    let runs = locator.runs;
    let own = |function: &u32| test.definition == Some(runs.function(*function).span);
    let mut frames = test.stack().iter().filter(|frame| !locator.is_product(frame.function));
    match frames.clone().find(|frame| own(&frame.function)).or_else(|| frames.next()) {
        Some(frame) => {
            let Function { name, span, .. } = runs.function(frame.function);
            Some((name, Span { last: frame.line, ..*span }))
        }
        None => {
            let function = runs.function(test.trace.calls.iter().map(|it| it.function).find(own)?);
            Some((&function.name, function.span))
        }
    }
}
