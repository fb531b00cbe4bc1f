//! What the default ranker knows of each function. A change here needs a new model.

pub(crate) mod experiments;
mod nearness;
mod neighbours;
mod spectra;
pub(crate) mod stack;
mod subject;
mod words;

use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::Locator;

/// `docs/methods.md` tells what each measures. More of any makes a function more suspect. Stored
/// models name them, so a signal keeps its meaning.
pub const SIGNALS: [&str; 20] = [
    "spectrum",
    "lead",
    "agreement",
    "rarity",
    "neighbours",
    "size",
    "function",
    "stack",
    "innermost",
    "recency",
    "file",
    "name",
    "words",
    "subject",
    "data_subject",
    "id_words",
    "test_words",
    "experiment",
    "progress",
    "youth",
];

pub type Signals = [f64; SIGNALS.len()];

pub(crate) fn measure(locator: &Locator, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
    let runs = locator.runs;
    let spectra = spectra::measure(locator, failing);
    let functions = Vec::from_iter(spectra.keys().copied());
    let neighbours = neighbours::measure(locator, failing);
    let frames = stack::frames(failing);
    let innermost = stack::innermost(locator, failing);
    let nearness = nearness::measure(locator, failing, &functions);
    let subjects = subject::measure(locator, failing, &spectra);
    let subject_ranks = ranks(&Vec::from_iter(subjects.iter().map(|it| it.name)));
    let experiments = experiments::best(runs, failing);
    let ages = ages(locator, &functions);

    let signals = |(place, (&function, own)): (usize, (&u32, &spectra::Summary))| {
        let lead = -(own.ahead as f64).ln_1p();
        let is_initializer = runs.function(function).is_initializer;
        let experiment = experiments.get(&function);
        let signals = [
            own.ochiai.ln(),
            lead,
            lead * (failing.len() as f64).ln(),
            own.rarity,
            neighbours.get(&function).copied().unwrap_or(0.0),
            (own.lines.len() as f64).ln(),
            f64::from(!is_initializer),
            frames.get(&function).map_or(0.0, |frame| frame.nearness),
            innermost.get(&function).copied().unwrap_or(0.0),
            nearness[place].recency,
            nearness[place].file,
            nearness[place].name,
            nearness[place].words,
            -(subject_ranks[place] as f64).ln(),
            if is_initializer { subjects[place].name } else { 0.0 },
            subjects[place].id_words,
            subjects[place].test_words,
            experiment.map_or(0.0, |it| experiments::merit(it)),
            f64::from(experiment.is_some_and(|it| experiments::makes_progress(it))),
            -f64::from(ages[&function]).ln_1p(),
        ];
        (function, signals)
    };
    spectra.iter().enumerate().map(signals).collect()
}

/// From 1 for the greatest value. Equal values share the rank of the last of them.
fn ranks(values: &[f64]) -> Vec<usize> {
    // The order of a sum must not split a tie.
    let keys = Vec::from_iter(values.iter().map(|value| -(value * 1e9).round() as i64));
    let mut sorted = keys.clone();
    sorted.sort_unstable();
    keys.iter().map(|key| sorted.partition_point(|other| other <= key)).collect()
}

/// In days. A function with no known age gets the median, which speaks neither for it nor against it.
fn ages(locator: &Locator, functions: &[u32]) -> BTreeMap<u32, u32> {
    let age = |function: u32| locator.runs.function(function).age_days;
    let mut known = Vec::from_iter(functions.iter().filter_map(|&function| age(function)));
    known.sort_unstable();
    let median = known.get(known.len() / 2).copied().unwrap_or(0);
    functions.iter().map(|&function| (function, age(function).unwrap_or(median))).collect()
}
