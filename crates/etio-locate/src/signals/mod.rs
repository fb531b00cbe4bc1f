//! What the default ranker knows of each function. A change here needs a new model.

pub(crate) mod experiments;
mod nearness;
mod spectra;
pub(crate) mod stack;
mod words;

use etio_runs::TestRun;

use crate::Locator;

/// `docs/methods.md` tells what each measures.
pub const SIGNALS: [&str; 10] = [
    "spectrum",
    "lead",
    "agreement",
    "size",
    "stack",
    "recency",
    "file",
    "name",
    "words",
    "experiment",
];

pub type Signals = [f64; SIGNALS.len()];

pub(crate) fn measure(locator: &Locator, failing: &[&TestRun]) -> Vec<(u32, Signals)> {
    let spectra = spectra::measure(locator, failing);
    let frames = stack::frames(failing);
    let trials = experiments::best(locator.runs, failing);
    let nearness = nearness::measure(locator, failing, &Vec::from_iter(spectra.keys().copied()));
    let signals = |((function, own), near): ((u32, spectra::Summary), nearness::Nearness)| {
        let lead = -(own.ahead as f64).ln_1p();
        let signals = [
            own.ochiai.ln(),
            lead,
            lead * (failing.len() as f64).ln(),
            (own.lines as f64).ln(),
            frames.get(&function).map_or(0.0, |frame| frame.nearness),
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
