//! The default ranker's weights: those that give the faulty functions the highest chance.

use std::collections::BTreeMap;

use etio_locate::{Model, SIGNALS};

use super::Case;

const ROUNDS: usize = 300;
const FIRST_STEP: f64 = 0.2;
/// Pulls weights towards 0, as much as this share of a bug would for each unit of weight.
const SHRINKAGE: f64 = 0.5;

/// By gradient ascent with Adam's step sizes. A project's bugs weigh less the more it has, by the
/// square root of their number. No weight is negative, so similar signals cannot offset each other.
pub(super) fn fit(cases: &[&Case]) -> Model {
    let cases = Vec::from_iter(cases.iter().filter(|case| case.is_faulty.contains(&true)));
    let mut sizes: BTreeMap<&str, f64> = BTreeMap::new();
    cases.iter().for_each(|case| *sizes.entry(&case.bug.project).or_default() += 1.0);
    let scale = cases.len() as f64 / sizes.values().map(|size| size.sqrt()).sum::<f64>();

    let mut model = Model { weights: [0.0; SIGNALS.len()] };
    let (mut momentum, mut variance) = (model.weights, model.weights);
    for round in 0..ROUNDS {
        let mut slope = model.weights.map(|weight| -SHRINKAGE * weight);
        for case in &cases {
            let chances = model.chances(&case.signals);
            let functions = || chances.iter().zip(&case.is_faulty);
            let found: f64 = functions().filter(|it| *it.1).map(|it| it.0).sum();
            let weight = scale / sizes[&*case.bug.project].sqrt();
            for ((chance, &is_faulty), signals) in functions().zip(&case.signals) {
                let wanted = if is_faulty { chance / found.max(f64::MIN_POSITIVE) } else { 0.0 };
                slope
                    .iter_mut()
                    .zip(signals)
                    .for_each(|(slope, it)| *slope += weight * (wanted - chance) * it);
            }
        }
        let step = FIRST_STEP * (1.0 - round as f64 / ROUNDS as f64);
        for (signal, slope) in slope.into_iter().enumerate() {
            momentum[signal] = 0.9 * momentum[signal] + 0.1 * slope;
            variance[signal] = 0.99 * variance[signal] + 0.01 * slope * slope;
            let change = step * momentum[signal] / (variance[signal].sqrt() + 1e-9);
            model.weights[signal] = (model.weights[signal] + change).max(0.0);
        }
    }
    model
}
