//! Gradient boosting for a choice: one of several candidates, or none of them.
//!
//! The loss is the cross-entropy of a softmax in which "none" has the score 0. With one candidate,
//! this is the logistic loss.

use etio_origin::{Model, ObliviousTree, confidences};
use rayon::prelude::*;

const BINS: usize = 32;
const SEED: u64 = 1;

/// One training example.
pub(crate) struct Choice<'a> {
    /// The features of each candidate, and whether it is right.
    pub(crate) candidates: Vec<(&'a [f32], bool)>,
    pub(crate) weight: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Hyperparameters {
    pub(crate) trees: usize,
    pub(crate) depth: usize,
    pub(crate) rate: f64,
    /// The L2 regularisation of the leaves.
    pub(crate) l2: f64,
    /// Each split considers a random sample of the features: one in this many.
    pub(crate) feature_sampling: usize,
}

/// One feature of all candidates, binned. A value's bin is the number of thresholds below it.
struct Column {
    thresholds: Vec<f32>,
    bins: Vec<u8>,
}

/// The gradient and the Hessian of the loss.
type Derivatives = [f64; 2];

pub(crate) fn fit(choices: &[Choice], features: &[&str], parameters: Hyperparameters) -> Model {
    let rows: Vec<_> =
        choices.iter().flat_map(|choice| &choice.candidates).map(|&(row, _)| row).collect();
    let columns: Vec<_> =
        (0..features.len()).map(|n| Column::of(rows.iter().map(|row| row[n]).collect())).collect();
    let mut scores = vec![0.0; rows.len()];
    let mut random = fastrand::Rng::with_seed(SEED);
    let grow = |_| {
        let derivatives = derivatives(choices, &scores);
        let mut leaves = vec![0u8; rows.len()];
        let mut splits = Vec::new();
        for level in 0..parameters.depth {
            let sampled = random.choose_multiple(
                0..features.len(),
                features.len().div_ceil(parameters.feature_sampling),
            );
            let split = |&feature: &usize| {
                Some((
                    columns[feature].best_split(&leaves, level, &derivatives, parameters)?,
                    feature,
                ))
            };
            let best_splits: Vec<_> = sampled.par_iter().filter_map(split).collect();
            let Some(((_, bin), feature)) =
                best_splits.into_iter().max_by(|a, b| a.0.0.total_cmp(&b.0.0))
            else {
                break;
            };
            let column = &columns[feature];
            for (leaf, &row_bin) in leaves.iter_mut().zip(&column.bins) {
                *leaf = 2 * *leaf + u8::from(usize::from(row_bin) > bin);
            }
            splits.push((feature, column.thresholds[bin]));
        }
        let mut sums = vec![[0.0; 2]; 1 << splits.len()];
        for (&leaf, row) in leaves.iter().zip(&derivatives) {
            add(&mut sums[usize::from(leaf)], row);
        }
        let step = |[gradient, hessian]: Derivatives| {
            ((-parameters.rate * gradient / (hessian + parameters.l2) * 1e3).round() / 1e3) as f32
        };
        let values: Vec<_> = sums.into_iter().map(step).collect();
        for (score, leaf) in scores.iter_mut().zip(leaves) {
            *score += f64::from(values[usize::from(leaf)]);
        }
        ObliviousTree { splits, leaves: values }
    };
    let trees = (0..parameters.trees).map(grow).collect();
    Model {
        version: Model::VERSION,
        features: features.iter().map(ToString::to_string).collect(),
        trees,
    }
}

fn derivatives(choices: &[Choice], mut scores: &[f64]) -> Vec<Derivatives> {
    let mut derivatives = Vec::with_capacity(scores.len());
    for Choice { candidates, weight } in choices {
        let choice_scores = scores.split_off(..candidates.len()).unwrap_or_default();
        let right_count = candidates.iter().filter(|it| it.1).count() as f64;
        derivatives.extend(confidences(choice_scores).into_iter().zip(candidates).map(
            |(probability, &(_, is_right))| {
                let target = if is_right { 1.0 / right_count } else { 0.0 };
                [weight * (probability - target), weight * probability * (1.0 - probability)]
            },
        ));
    }
    derivatives
}

fn add(sum: &mut Derivatives, row: &Derivatives) {
    *sum = [sum[0] + row[0], sum[1] + row[1]];
}

impl Column {
    /// Many features are 0 for most candidates, so the thresholds are quantiles of the other
    /// values.
    fn of(values: Vec<f32>) -> Self {
        let mut sorted: Vec<_> = values.iter().copied().filter(|&value| value != 0.0).collect();
        sorted.sort_by(f32::total_cmp);
        let quantiles = (0..BINS - 2).filter_map(|n| sorted.get(n * sorted.len() / (BINS - 2)));
        let mut thresholds: Vec<_> =
            quantiles.map(|value| (value * 1e3).round() / 1e3).chain([0.0]).collect();
        thresholds.sort_by(f32::total_cmp);
        thresholds.dedup();
        let bins = values
            .iter()
            .map(|value| thresholds.partition_point(|threshold| threshold < value) as u8)
            .collect();
        Self { thresholds, bins }
    }

    /// The best threshold for a level: its gain summed over the level's nodes, and its index.
    fn best_split(
        &self,
        leaves: &[u8],
        level: usize,
        derivatives: &[Derivatives],
        parameters: Hyperparameters,
    ) -> Option<(f64, usize)> {
        let mut nodes = vec![[[0.0; 2]; BINS]; 1 << level];
        for ((&leaf, &bin), row) in leaves.iter().zip(&self.bins).zip(derivatives) {
            add(&mut nodes[usize::from(leaf)][usize::from(bin)], row);
        }
        let leaf_gain =
            |gradient: f64, hessian: f64| gradient * gradient / (hessian + parameters.l2);
        let mut gains = vec![0.0; self.thresholds.len()];
        for bins in nodes {
            let mut all = [0.0; 2];
            let mut below = [0.0; 2];
            bins.iter().for_each(|bin| add(&mut all, bin));
            for (gain, bin) in gains.iter_mut().zip(&bins) {
                add(&mut below, bin);
                *gain +=
                    leaf_gain(below[0], below[1]) + leaf_gain(all[0] - below[0], all[1] - below[1]);
            }
        }
        gains.into_iter().zip(0..).max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learns_how_often_each_kind_of_candidate_is_right() {
        let likely = [1.0];
        let unlikely = [0.0];
        let choice = |n| Choice {
            candidates: vec![(&likely[..], n < 7), (&unlikely[..], n == 7)],
            weight: 10.0,
        };
        let parameters =
            Hyperparameters { trees: 200, depth: 2, rate: 0.2, l2: 1.0, feature_sampling: 3 };
        let model = fit(&Vec::from_iter((0..10).map(choice)), &["kind"], parameters);
        let probabilities = confidences(&[model.score(&likely), model.score(&unlikely)]);
        assert!(
            (probabilities[0] - 0.7).abs() < 0.02 && (probabilities[1] - 0.1).abs() < 0.02,
            "{probabilities:?}"
        );
    }
}
