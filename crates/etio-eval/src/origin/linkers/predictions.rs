//! A model's predictions on examples that it was not fitted on, and measures of their quality.

use etio_origin::LINKER_FEATURES;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use super::classifiers::Classifier;
use super::sampling::Split;
use super::{SEED, statistics};
use crate::{EvalError, Score};

/// The score that a model gave each example, and whether that example is a good linker.
#[derive(Default)]
pub(super) struct Predictions(pub(super) Vec<(f64, bool)>);

impl Predictions {
    pub(super) fn by(classifier: Classifier, splits: &[Split]) -> Result<Self, EvalError> {
        let mut all = Vec::new();
        for (training, test) in splits {
            all.extend(
                classifier
                    .scores(training, test)?
                    .into_iter()
                    .zip(test.iter().map(|it| it.is_good)),
            );
        }
        Ok(Self(all))
    }

    pub(super) fn score(&self) -> Score {
        self.0.iter().map(|&(score, is_good)| Score::of(score > 0.0, is_good)).sum()
    }

    pub(super) fn auc(&self) -> f64 {
        statistics::area_under_curve(
            &Vec::from_iter(self.0.iter().map(|it| it.0)),
            self.0.iter().map(|it| it.1),
        )
    }

    pub(super) fn columns() -> impl Iterator<Item = &'static str> {
        Score::COLUMNS.into_iter().chain(["auc"])
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Value> {
        self.score().cells().into_iter().chain([self.auc().into()])
    }
}

/// The permutation importance of each feature: how much of the `auc` is lost when it is shuffled.
pub(super) fn importances(
    classifier: Classifier,
    splits: &[Split],
    auc: f64,
) -> Result<Vec<Value>, EvalError> {
    let loss = |feature: usize| {
        let mut splits = splits.to_vec();
        let mut random = Rng::with_seed(SEED);
        for (_, test) in &mut splits {
            let mut values: Vec<_> = test.iter().map(|it| it.features[feature]).collect();
            random.shuffle(&mut values);
            test.iter_mut().zip(values).for_each(|(it, value)| it.features[feature] = value);
        }
        Ok((auc - Predictions::by(classifier, &splits)?.auc()).into())
    };
    (0..LINKER_FEATURES.len()).into_par_iter().map(loss).collect()
}
