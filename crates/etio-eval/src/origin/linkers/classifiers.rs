//! The six kinds of model. Only this file knows smartcore.

use etio_origin::{LINKER_FEATURES, Model};
use fastrand::Rng;
use smartcore::error::Failed;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::{ensemble, linear, naive_bayes, svm, tree};

use super::Example;
use super::sampling::Balance;
use crate::boosting::{self, Choice, Growth};

const GROWTH: Growth = Growth { trees: 80, depth: 3, rate: 0.08, caution: 5.0 };
const DEEPEST_TREE: u16 = 6;
const FOREST_TREES: usize = 50;
/// Its time grows with the square of this.
const MOST_FOR_SVM: usize = 600;
const SEED: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    SupportVectors,
    DecisionTree,
    RandomForest,
    LogisticRegression,
    GradientBoost,
    NaiveBayes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Recipe {
    pub(super) kind: Kind,
    pub(super) balance: Balance,
}

impl Kind {
    pub(super) const ALL: [Self; 6] = [
        Self::SupportVectors,
        Self::DecisionTree,
        Self::RandomForest,
        Self::LogisticRegression,
        Self::GradientBoost,
        Self::NaiveBayes,
    ];

    pub(super) fn name(self) -> &'static str {
        [
            "SVM",
            "decision tree",
            "random forest",
            "logistic regression",
            "gradient boost",
            "naive Bayes",
        ][self as usize]
    }
}

impl Recipe {
    pub(super) const SHIPPED: Self =
        Self { kind: Kind::GradientBoost, balance: Balance::ClassWeights };

    /// Fits on `known`, and scores `asked`. A score above 0 means a good linker.
    pub(super) fn scores(self, known: &[Example], asked: &[Example]) -> Result<Vec<f64>, Failed> {
        if known.iter().all(|it| it.is_good) || known.iter().all(|it| !it.is_good) {
            return Err(Failed::fit(
                "there are too few sets to have good and bad linkers in each fold",
            ));
        }
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        let (asked, known) = (standardised(asked, known), standardised(known, known));
        let is_weighed = (self.kind, self.balance) == (Kind::GradientBoost, Balance::ClassWeights);
        let mut known =
            if is_weighed { known } else { self.balance.apply(known, &mut Rng::with_seed(SEED)) };
        known.truncate(if self.kind == Kind::SupportVectors { MOST_FOR_SVM } else { usize::MAX });
        let (x, wanted) = (matrix(&known)?, matrix(&asked)?);
        let y: Vec<u32> = known.iter().map(|example| example.is_good.into()).collect();
        let each = |score: &dyn Fn(&[f32]) -> f64| {
            asked.iter().map(|example| score(&example.features)).collect()
        };
        Ok(match self.kind {
            Kind::GradientBoost => {
                let model = boost(&known, is_weighed);
                each(&|features| model.score(features))
            }
            Kind::SupportVectors => {
                let kernel = svm::Kernels::rbf().with_gamma(1.0 / LINKER_FEATURES.len() as f64);
                let settings =
                    svm::svc::SVCParameters::default().with_kernel(kernel).with_seed(Some(SEED));
                let signs: Vec<i32> = y.iter().map(|&label| 2 * label as i32 - 1).collect();
                svm::svc::SVC::fit(&x, &signs, &settings)?.decision_function(&wanted)?
            }
            Kind::DecisionTree => {
                use tree::decision_tree_classifier::{
                    DecisionTreeClassifier, DecisionTreeClassifierParameters,
                };
                let settings = DecisionTreeClassifierParameters {
                    seed: Some(SEED),
                    max_depth: Some(DEEPEST_TREE),
                    ..Default::default()
                };
                let chances =
                    DecisionTreeClassifier::fit(&x, &y, settings)?.predict_proba(&wanted)?;
                (0..asked.len()).map(|row| chances.get((row, 1)) - 0.5).collect()
            }
            Kind::RandomForest => {
                // The classifier gives no chances. On labels of 0 and 1, the regressor's means are that.
                use ensemble::random_forest_regressor::{
                    RandomForestRegressor, RandomForestRegressorParameters,
                };
                let settings = RandomForestRegressorParameters::default()
                    .with_n_trees(FOREST_TREES)
                    .with_max_depth(DEEPEST_TREE)
                    .with_seed(SEED);
                let y: Vec<f64> = y.into_iter().map(f64::from).collect();
                RandomForestRegressor::fit(&x, &y, settings)?
                    .predict(&wanted)?
                    .into_iter()
                    .map(|chance| chance - 0.5)
                    .collect()
            }
            Kind::LogisticRegression => {
                use linear::logistic_regression::{
                    LogisticRegression, LogisticRegressionParameters,
                };
                let model = LogisticRegression::fit(
                    &x,
                    &y,
                    LogisticRegressionParameters::default().with_alpha(1.0),
                )?;
                let term = |(n, &value): (usize, &f32)| {
                    model.coefficients().get((0, n)) * f64::from(value)
                };
                each(&|features| {
                    model.intercept().get((0, 0))
                        + features.iter().enumerate().map(term).sum::<f64>()
                })
            }
            Kind::NaiveBayes => {
                let model = naive_bayes::gaussian::GaussianNB::fit(&x, &y, Default::default())?;
                let log_density = |class: usize, (n, &value): (usize, &f32)| {
                    let variance = model.var()[class][n] + 1e-9;
                    -((f64::from(value) - model.theta()[class][n]).powi(2) / variance
                        + variance.ln())
                        / 2.0
                };
                each(&|features| {
                    features
                        .iter()
                        .enumerate()
                        .map(|it| log_density(1, it) - log_density(0, it))
                        .sum()
                })
            }
        })
    }
}

/// The kind that etio ships.
pub(super) fn boost(examples: &[Example], weighs_classes: bool) -> Model {
    let good =
        examples.iter().filter(|example| example.is_good).count() as f64 / examples.len() as f64;
    let weight =
        |is_good| if weighs_classes { 0.5 / if is_good { good } else { 1.0 - good } } else { 1.0 };
    let choices = examples.iter().map(|it| Choice {
        candidates: vec![(&it.features, it.is_good)],
        weight: weight(it.is_good),
    });
    boosting::fit(&Vec::from_iter(choices), &LINKER_FEATURES, GROWTH)
}

/// To a mean of 0 and a variance of 1 among the known examples.
fn standardised(examples: &[Example], known: &[Example]) -> Vec<Example> {
    let mut examples = examples.to_vec();
    for feature in 0..LINKER_FEATURES.len() {
        let mean_of = |measure: &dyn Fn(f32) -> f32| {
            known.iter().map(|it| measure(it.features[feature])).sum::<f32>() / known.len() as f32
        };
        let mean = mean_of(&|value| value);
        let spread = mean_of(&|value| (value - mean).powi(2)).sqrt().max(1e-6);
        examples
            .iter_mut()
            .for_each(|it| it.features[feature] = (it.features[feature] - mean) / spread);
    }
    examples
}

fn matrix(examples: &[Example]) -> Result<DenseMatrix<f64>, Failed> {
    DenseMatrix::from_2d_vec(
        &examples.iter().map(|it| it.features.iter().copied().map(f64::from).collect()).collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recipe_learns_a_plain_rule() {
        let mut random = Rng::with_seed(1);
        let mut example = |fix| {
            let mut features: Vec<_> = LINKER_FEATURES.iter().map(|_| random.f32()).collect();
            features[4] += 3.0 * f32::from(fix % 4 == 0);
            Example { features, is_good: fix % 4 == 0, fix, project: 0 }
        };
        let (known, asked) =
            (Vec::from_iter((0..80).map(&mut example)), Vec::from_iter((0..8).map(&mut example)));
        for (kind, balance) in
            Kind::ALL.into_iter().flat_map(|kind| Balance::ALL.map(|balance| (kind, balance)))
        {
            let scores = Recipe { kind, balance }.scores(&known, &asked).unwrap();
            assert!(
                scores.iter().zip(&asked).all(|(&score, it)| (score > 0.0) == it.is_good),
                "{kind:?} {balance:?} {scores:?}"
            );
        }
    }
}
