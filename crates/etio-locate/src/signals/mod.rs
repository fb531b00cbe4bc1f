//! What the default ranker knows of each function. A change here needs a new model.

pub(crate) mod counts;
pub(crate) mod experiments;
mod nearness;
pub(crate) mod stack;
mod words;

use std::collections::BTreeMap;

use etio_runs::TestRun;

use crate::Locator;

/// `docs/locate.md` tells what each measures.
pub const SIGNALS: [&str; 9] =
    ["spectrum", "size", "stack", "counts", "recency", "file", "name", "words", "experiment"];

pub type Signals = [f64; SIGNALS.len()];

pub(crate) fn measure(locator: &Locator, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
    // Each function's best Ochiai score, and how many of its lines ran.
    let mut spectra: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
    for (line, tally) in locator.spectrum.tallies(failing) {
        if locator.units.of(line.function).is_some() {
            let (best, lines) = spectra.entry(line.function).or_default();
            (*best, *lines) = (best.max(tally.ochiai()), *lines + 1.0);
        }
    }
    for (line, tally) in locator.spectrum.branches(failing) {
        spectra.entry(line.function).and_modify(|(best, _)| *best = best.max(tally.ochiai()));
    }
    let frames = stack::frames(failing);
    let odd: Vec<u32> = counts::oddities(locator, failing).iter().map(|it| it.caller()).collect();
    let trials = experiments::best(locator.runs, failing);
    let nearness = nearness::measure(locator, failing, &Vec::from_iter(spectra.keys().copied()));
    let signals = |((function, (best, lines)), near): ((u32, (f64, f64)), nearness::Nearness)| {
        let is_odd =
            locator.units.of(function).is_some_and(|unit| odd.binary_search(&unit).is_ok());
        let signals = [
            best.ln(),
            lines.ln(),
            frames.get(&function).map_or(0.0, |frame| frame.nearness),
            f64::from(is_odd),
            near.recency,
            near.file,
            near.name,
            near.words,
            trials.get(&function).map_or(0.0, |trial| experiments::merit(trial)),
        ];
        (function, signals)
    };
    spectra.into_iter().zip(nearness).map(signals).collect()
}
