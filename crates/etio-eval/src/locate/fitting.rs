//! Fits the default ranker's weights, so that the faulty functions get the highest probability.

use std::collections::BTreeMap;

use etio_locate::{Model, SIGNALS};

use super::ranked_bug::RankedBug;

const ROUNDS: usize = 300;
const FIRST_STEP: f64 = 0.2;
/// The L2 regularisation, which pulls the weights towards 0. It is on the scale of one bug's
/// gradient.
const L2: f64 = 0.5;

/// Uses gradient ascent with Adam's step sizes. Each bug is weighted by one over the square root of
/// its project's number of bugs. No weight may be negative, so that similar signals cannot cancel
/// each other.
pub(super) fn fit(bugs: &[&RankedBug]) -> Model {
    let bugs = Vec::from_iter(bugs.iter().filter(|ranked| ranked.is_faulty.contains(&true)));
    let mut sizes: BTreeMap<&str, f64> = BTreeMap::new();
    for ranked in &bugs {
        *sizes.entry(&ranked.bug.project).or_default() += 1.0;
    }
    let scale = bugs.len() as f64 / sizes.values().map(|size| size.sqrt()).sum::<f64>();

    let mut model = Model { weights: [0.0; SIGNALS.len()] };
    let mut momentum = model.weights;
    let mut variance = model.weights;
    for round in 0..ROUNDS {
        let mut gradient = model.weights.map(|weight| -L2 * weight);
        for ranked in &bugs {
            let probabilities = model.probabilities(&ranked.signals);
            let functions = || probabilities.iter().zip(&ranked.is_faulty);
            let faulty_probability: f64 = functions().filter(|it| *it.1).map(|it| it.0).sum();
            let weight = scale / sizes[&*ranked.bug.project].sqrt();
            for ((probability, &is_faulty), signals) in functions().zip(&ranked.signals) {
                let target = if is_faulty {
                    probability / faulty_probability.max(f64::MIN_POSITIVE)
                } else {
                    0.0
                };
                for (gradient, signal) in gradient.iter_mut().zip(signals) {
                    *gradient += weight * (target - probability) * signal;
                }
            }
        }
        let step = FIRST_STEP * (1.0 - round as f64 / ROUNDS as f64);
        for (signal, gradient) in gradient.into_iter().enumerate() {
            momentum[signal] = 0.9 * momentum[signal] + 0.1 * gradient;
            variance[signal] = 0.99 * variance[signal] + 0.01 * gradient * gradient;
            let change = step * momentum[signal] / (variance[signal].sqrt() + 1e-9);
            model.weights[signal] = (model.weights[signal] + change).max(0.0);
        }
    }
    model
}
