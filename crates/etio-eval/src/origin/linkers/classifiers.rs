//! The six kinds of classifier that the linker study compares. Only this file uses smartcore's
//! models.

use etio_origin::{LINKER_FEATURES, Model};
use fastrand::Rng;
use smartcore::ensemble::random_forest_regressor::{
    RandomForestRegressor, RandomForestRegressorParameters,
};
use smartcore::error::Failed;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};
use smartcore::naive_bayes::gaussian::GaussianNB;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{SVC, SVCParameters};
use smartcore::tree::decision_tree_classifier::{
    DecisionTreeClassifier, DecisionTreeClassifierParameters,
};

use super::example::Example;
use super::sampling::Balance;
use crate::boosting::{self, Choice, Hyperparameters};

const HYPERPARAMETERS: Hyperparameters =
    Hyperparameters { trees: 80, depth: 3, rate: 0.08, l2: 5.0, feature_sampling: 3 };
const MAX_TREE_DEPTH: u16 = 6;
const FOREST_TREES: usize = 50;
/// The SVM's training time grows with the square of the number of examples, so they are limited.
const MAX_FOR_SVM: usize = 600;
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
pub(super) struct Classifier {
    pub(super) kind: Kind,
    pub(super) balance: Balance,
}

impl Kind {
    const ALL: [Self; 6] = [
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

impl Classifier {
    pub(super) const SHIPPED: Self =
        Self { kind: Kind::GradientBoost, balance: Balance::ClassWeights };

    pub(super) fn all() -> Vec<Self> {
        Kind::ALL
            .into_iter()
            .flat_map(|kind| Balance::ALL.map(|balance| Self { kind, balance }))
            .collect()
    }

    /// Fits on `training`, and scores `test`. A score above 0 means a good linker.
    pub(super) fn scores(self, training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
        if training.iter().all(|it| it.is_good) || training.iter().all(|it| !it.is_good) {
            return Err(Failed::fit(
                "there are too few sets to have good and bad linkers in each fold",
            ));
        }
        if test.is_empty() {
            return Ok(Vec::new());
        }
        let test = standardised(test, training);
        let training = standardised(training, training);
        let is_weighted = (self.kind, self.balance) == (Kind::GradientBoost, Balance::ClassWeights);
        let mut training = if is_weighted {
            training
        } else {
            self.balance.apply(training, &mut Rng::with_seed(SEED))
        };
        training.truncate(if self.kind == Kind::SupportVectors { MAX_FOR_SVM } else { usize::MAX });
        match self.kind {
            Kind::GradientBoost => {
                let model = boost(&training, is_weighted);
                Ok(test.iter().map(|it| model.score(&it.features)).collect())
            }
            Kind::SupportVectors => support_vectors(&training, &test),
            Kind::DecisionTree => decision_tree(&training, &test),
            Kind::RandomForest => random_forest(&training, &test),
            Kind::LogisticRegression => logistic_regression(&training, &test),
            Kind::NaiveBayes => naive_bayes(&training, &test),
        }
    }
}

fn support_vectors(training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
    let kernel = Kernels::rbf().with_gamma(1.0 / LINKER_FEATURES.len() as f64);
    let settings = SVCParameters::default().with_kernel(kernel).with_seed(Some(SEED));
    let signs: Vec<i32> = training.iter().map(|it| if it.is_good { 1 } else { -1 }).collect();
    let training = matrix(training)?;
    let test = matrix(test)?;
    SVC::fit(&training, &signs, &settings)?.decision_function(&test)
}

fn decision_tree(training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
    let settings = DecisionTreeClassifierParameters {
        seed: Some(SEED),
        max_depth: Some(MAX_TREE_DEPTH),
        ..Default::default()
    };
    let model =
        DecisionTreeClassifier::fit(&matrix(training)?, &labels::<u32>(training), settings)?;
    let probabilities = model.predict_proba(&matrix(test)?)?;
    Ok((0..test.len()).map(|row| probabilities.get((row, 1)) - 0.5).collect())
}

/// smartcore's classifier gives no probabilities, so this uses its regressor on labels of 0 and 1.
fn random_forest(training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
    let settings = RandomForestRegressorParameters::default()
        .with_n_trees(FOREST_TREES)
        .with_max_depth(MAX_TREE_DEPTH)
        .with_seed(SEED);
    let model = RandomForestRegressor::fit(&matrix(training)?, &labels::<f64>(training), settings)?;
    Ok(model.predict(&matrix(test)?)?.into_iter().map(|probability| probability - 0.5).collect())
}

fn logistic_regression(training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
    let settings = LogisticRegressionParameters::default().with_alpha(1.0);
    let model = LogisticRegression::fit(&matrix(training)?, &labels::<u32>(training), settings)?;
    let term = |n, value: f64| model.coefficients().get((0, n)) * value;
    Ok(test.iter().map(|it| model.intercept().get((0, 0)) + sum_over_features(it, term)).collect())
}

fn naive_bayes(training: &[Example], test: &[Example]) -> Result<Vec<f64>, Failed> {
    let model = GaussianNB::fit(&matrix(training)?, &labels::<u32>(training), Default::default())?;
    let log_density = |class: usize, n: usize, value: f64| {
        let variance = model.var()[class][n] + 1e-9;
        -((value - model.theta()[class][n]).powi(2) / variance + variance.ln()) / 2.0
    };
    let term = |n, value| log_density(1, n, value) - log_density(0, n, value);
    Ok(test.iter().map(|it| sum_over_features(it, term)).collect())
}

fn sum_over_features(example: &Example, term: impl Fn(usize, f64) -> f64) -> f64 {
    example.features.iter().enumerate().map(|(n, &value)| term(n, value.into())).sum()
}

/// Fits gradient-boosted trees, which is the kind of model that etio ships.
pub(super) fn boost(examples: &[Example], weighs_classes: bool) -> Model {
    let good =
        examples.iter().filter(|example| example.is_good).count() as f64 / examples.len() as f64;
    let weight =
        |is_good| if weighs_classes { 0.5 / if is_good { good } else { 1.0 - good } } else { 1.0 };
    let choices = examples.iter().map(|it| Choice {
        candidates: vec![(&it.features, it.is_good)],
        weight: weight(it.is_good),
    });
    boosting::fit(&Vec::from_iter(choices), &LINKER_FEATURES, HYPERPARAMETERS)
}

/// Scales each feature so that it has mean 0 and variance 1 among the training examples.
fn standardised(examples: &[Example], training: &[Example]) -> Vec<Example> {
    let mut examples = examples.to_vec();
    for feature in 0..LINKER_FEATURES.len() {
        let mean_of = |measure: &dyn Fn(f32) -> f32| {
            training.iter().map(|it| measure(it.features[feature])).sum::<f32>()
                / training.len() as f32
        };
        let mean = mean_of(&|value| value);
        let deviation = mean_of(&|value| (value - mean).powi(2)).sqrt().max(1e-6);
        for example in &mut examples {
            example.features[feature] = (example.features[feature] - mean) / deviation;
        }
    }
    examples
}

/// 1 for a good linker, and 0 otherwise.
fn labels<T: From<bool>>(examples: &[Example]) -> Vec<T> {
    examples.iter().map(|it| it.is_good.into()).collect()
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
    fn every_classifier_learns_a_plain_rule() {
        let mut random = Rng::with_seed(1);
        let mut example = |fix| {
            let mut features: Vec<_> = LINKER_FEATURES.iter().map(|_| random.f32()).collect();
            features[4] += 3.0 * f32::from(fix % 4 == 0);
            Example { features, is_good: fix % 4 == 0, fix, project: 0 }
        };
        let training = Vec::from_iter((0..80).map(&mut example));
        let test = Vec::from_iter((0..8).map(&mut example));
        for classifier in Classifier::all() {
            let scores = classifier.scores(&training, &test).unwrap();
            assert!(
                scores.iter().zip(&test).all(|(&score, it)| (score > 0.0) == it.is_good),
                "{classifier:?} {scores:?}"
            );
        }
    }
}
