//! How well a model tells good linkers from bad ones that it never saw.

use etio_origin::LINKER_FEATURES;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use super::classifiers::Recipe;
use super::sampling::Split;
use super::{SEED, statistics};
use crate::{EvalError, Score};

/// The score that a model gave each example, and whether that one is good.
#[derive(Default)]
pub(super) struct Tested(pub(super) Vec<(f64, bool)>);

impl Tested {
    pub(super) fn by(recipe: Recipe, splits: &[Split]) -> Result<Self, EvalError> {
        let mut all = Vec::new();
        for (known, asked) in splits {
            all.extend(
                recipe.scores(known, asked)?.into_iter().zip(asked.iter().map(|it| it.is_good)),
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

/// For each feature, how much of the `auc` is lost when it is shuffled.
pub(super) fn importances(
    recipe: Recipe,
    splits: &[Split],
    auc: f64,
) -> Result<Vec<Value>, EvalError> {
    let loss = |feature: usize| {
        let (mut splits, mut random) = (splits.to_vec(), Rng::with_seed(SEED));
        for (_, asked) in &mut splits {
            let mut values: Vec<_> = asked.iter().map(|it| it.features[feature]).collect();
            random.shuffle(&mut values);
            asked.iter_mut().zip(values).for_each(|(it, value)| it.features[feature] = value);
        }
        Ok((auc - Tested::by(recipe, &splits)?.auc()).into())
    };
    (0..LINKER_FEATURES.len()).into_par_iter().map(loss).collect()
}
