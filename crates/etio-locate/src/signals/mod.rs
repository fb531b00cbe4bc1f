//! Computes the default ranker's signals for each function. A change here needs a new model.

pub(crate) mod mutants;
mod nearness;
mod neighbours;
mod spectra;
pub(crate) mod stack;
mod subject;
mod words;

use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::analysis::Analysis;
use crate::model::Signals;

pub(crate) fn measure(analysis: &Analysis, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
    let runs = analysis.runs;
    let spectra = spectra::measure(analysis, failing);
    let functions = Vec::from_iter(spectra.keys().copied());
    let neighbours = neighbours::measure(analysis, failing);
    let frames = stack::frames(failing);
    let innermost = stack::innermost(analysis, failing);
    let nearness = nearness::measure(analysis, failing, &functions);
    let subjects = subject::measure(analysis, failing, &spectra);
    let subject_ranks = ranks(&Vec::from_iter(subjects.iter().map(|it| it.name)));
    let best_mutants = mutants::best(runs, failing);
    let ages = ages(analysis, &functions);

    let signals = |(index, (&function, summary)): (usize, (&u32, &spectra::Summary))| {
        let lead = -(summary.ahead as f64).ln_1p();
        let is_initializer = runs.function(function).is_initializer;
        let mutant = best_mutants.get(&function);
        let signals = [
            summary.ochiai.ln(),
            lead,
            lead * (failing.len() as f64).ln(),
            summary.rarity,
            neighbours.get(&function).copied().unwrap_or(0.0),
            (summary.lines.len() as f64).ln(),
            f64::from(!is_initializer),
            frames.get(&function).map_or(0.0, |frame| frame.nearness),
            innermost.get(&function).copied().unwrap_or(0.0),
            nearness[index].recency,
            nearness[index].file,
            nearness[index].name,
            nearness[index].words,
            -(subject_ranks[index] as f64).ln(),
            if is_initializer { subjects[index].name } else { 0.0 },
            subjects[index].id_words,
            subjects[index].test_words,
            mutant.map_or(0.0, |it| mutants::fix_score(it)),
            f64::from(mutant.is_some_and(|it| mutants::makes_progress(it))),
            -f64::from(ages[&function]).ln_1p(),
        ];
        (function, signals)
    };
    spectra.iter().enumerate().map(signals).collect()
}

/// The rank of each value, where the greatest has rank 1. Equal values all get the rank of the last
/// of them.
fn ranks(values: &[f64]) -> Vec<usize> {
    // The values are rounded, so that floating-point error cannot split a tie.
    let keys = Vec::from_iter(values.iter().map(|value| -(value * 1e9).round() as i64));
    let mut sorted = keys.clone();
    sorted.sort_unstable();
    keys.iter().map(|key| sorted.partition_point(|other| other <= key)).collect()
}

/// The age of each function in days. An unknown age is replaced by the median, which counts neither
/// for nor against the function.
fn ages(analysis: &Analysis, functions: &[u32]) -> BTreeMap<u32, u32> {
    let age = |function: u32| analysis.runs.function(function).age_days;
    let mut known = Vec::from_iter(functions.iter().filter_map(|&function| age(function)));
    known.sort_unstable();
    let median = known.get(known.len() / 2).copied().unwrap_or(0);
    functions.iter().map(|&function| (function, age(function).unwrap_or(median))).collect()
}
