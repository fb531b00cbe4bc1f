//! Signals for whether a function is what the failing tests are about, by the words in their ids
//! and source.

use std::collections::BTreeMap;

use etio_runs::TestRun;
use rustc_hash::FxHashMap;

use super::nearness::{MAX_TESTS, test_function};
use super::spectra::Summary;
use super::words::{TfIdfIndex, Words, file_stem, prefixes};
use crate::analysis::Analysis;
use crate::source::Sources;

/// Each value is a mean over the failing tests.
#[derive(Clone, Copy, Default)]
pub(super) struct Subject {
    /// The similarity of the function's qualified name and file to the test's id, from 0 to 1.
    pub(super) name: f64,
    /// How much of the test's id appears in the function's source, relative to the best function. A
    /// word counts for more if fewer passing tests have it in their ids.
    pub(super) id_words: f64,
    /// The similarity of the function's source to the test's id and source, relative to the best
    /// function.
    pub(super) test_words: f64,
}

pub(super) fn measure(
    analysis: &Analysis,
    failing: &[&TestRun],
    functions: &BTreeMap<u32, Summary>,
) -> Vec<Subject> {
    let runs = analysis.runs;
    let sources = Sources::new(runs);
    let name = |&function: &u32| {
        prefixes([&*runs.function(function).name, file_stem(&runs.file_of(function).path)])
    };
    let body = |(&function, summary): (&u32, &Summary)| {
        let function = runs.function(function);
        let span = function.span;
        let lines = sources.lines(span.file, span.first..=span.last);
        // The span of a module or a class also contains its functions, so only the lines that it
        // ran itself count.
        let is_own =
            |line: u32| !function.is_initializer || summary.lines.binary_search(&line).is_ok();
        prefixes(lines.filter(|it| is_own(it.0)).map(|it| it.1).chain([&*function.name]))
    };
    let names = TfIdfIndex::new(functions.keys().map(name));
    let bodies = TfIdfIndex::new(functions.iter().map(body));
    let rarity = rarity_in_ids(analysis);

    let tests = &failing[..failing.len().min(MAX_TESTS)];
    let mut subjects = vec![Subject::default(); functions.len()];
    for test in tests {
        let id = prefixes([&*test.id]);
        let mut all_words: Words = id.clone();
        if let Some((_, span)) = test_function(analysis, test) {
            all_words
                .extend(prefixes(sources.lines(span.file, span.first..=span.last).map(|it| it.1)));
        }
        let name = names.similarity(&id);
        let id_words = relative_to_best(bodies.overlap(&id, &rarity));
        let test_words = relative_to_best(bodies.similarity(&all_words));
        for (index, subject) in subjects.iter_mut().enumerate() {
            subject.name += name[index] / tests.len() as f64;
            subject.id_words += id_words[index] / tests.len() as f64;
            subject.test_words += test_words[index] / tests.len() as f64;
        }
    }
    subjects
}

/// From nearly 0 for a word in the id of every passing test, to 1 for a word in none.
fn rarity_in_ids(analysis: &Analysis) -> impl Fn(&str) -> f64 {
    let mut counts: FxHashMap<String, usize> = FxHashMap::default();
    for word in analysis.runs.passing().flat_map(|test| prefixes([&*test.id])) {
        *counts.entry(word).or_default() += 1;
    }
    let all = analysis.runs.passing().count() as f64 + 2.0;
    move |word| (all / (counts.get(word).copied().unwrap_or(0) + 1) as f64).ln() / all.ln()
}

fn relative_to_best(mut values: Vec<f64>) -> Vec<f64> {
    let best = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    values.iter_mut().for_each(|value| *value /= best);
    values
}
