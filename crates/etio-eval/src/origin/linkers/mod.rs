//! Learns which commits of a fixing set are "good linkers", meaning that SZZ leads from them to the
//! cause. This follows section 7 of Petrulio and others.

mod classifiers;
mod example;
mod predictions;
mod sampling;
mod statistics;
mod study;

use std::collections::BTreeSet;

use etio_git::Id;
use etio_origin::{Algorithm, Method, Model};

use self::classifiers::boost;
use self::example::Example;
pub use self::sampling::Validation;
use super::dataset::OriginDataset;
use crate::EvalError;

/// The seed for dividing examples into folds, and for shuffling a feature.
const SEED: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Labelling {
    /// A commit is good if this variant leads from it to a cause.
    Single(Algorithm),
    /// A commit is good if all classic variants lead to a cause, bad if none does, and otherwise
    /// left out.
    All,
}

/// An example, with the label that the SZZ variants give it.
struct Labelled {
    commit: Id,
    /// `None` if the variants disagree.
    label: Option<bool>,
    example: Example,
}

impl OriginDataset {
    /// Fits the linker model that etio ships.
    pub fn fit_linkers(&self) -> Result<Model, EvalError> {
        self.fit_linkers_without(&[])
    }

    pub(super) fn fit_linkers_without(&self, projects: &[usize]) -> Result<Model, EvalError> {
        let mut examples = self.examples(Labelling::All);
        examples.retain(|example| !projects.contains(&example.project));
        if examples.is_empty() { Err(EvalError::NoLinkers) } else { Ok(boost(&examples, true)) }
    }

    fn examples(&self, labelling: Labelling) -> Vec<Example> {
        let agreed = self.labelled(labelling).into_iter().filter(|it| it.label.is_some());
        agreed.map(|it| it.example).collect()
    }

    /// Labels each commit of each fixing set.
    fn labelled(&self, labelling: Labelling) -> Vec<Labelled> {
        let variants =
            self.algorithms.iter().enumerate().filter(|&(_, &algorithm)| match labelling {
                Labelling::Single(chosen) => algorithm == chosen,
                Labelling::All => algorithm != Algorithm::Default,
            });
        let variants: Vec<_> =
            variants.map(|(index, &algorithm)| (index, self.method_of(algorithm))).collect();
        let mut all = Vec::new();
        for (fix, (repository, labelled_fix)) in self.fixes().enumerate() {
            for part in labelled_fix.evidence[0]
                .parts
                .iter()
                .filter(|part| !part.linker_features.is_empty())
            {
                let finds_a_cause = |(index, method): &(usize, Method)| {
                    let origin = labelled_fix.evidence[*index]
                        .with_parts(|other| other.commit == part.commit)
                        .rank(method);
                    labelled_fix.score(&repository.names(&origin)).right > 0
                };
                let labels = BTreeSet::from_iter(variants.iter().map(finds_a_cause));
                let label = labels.first().copied().filter(|_| labels.len() == 1);
                let example = Example {
                    features: part.linker_features.clone(),
                    is_good: label == Some(true),
                    fix,
                    project: repository.project,
                };
                all.push(Labelled { commit: part.commit, label, example });
            }
        }
        all
    }
}

impl Labelling {
    fn name(self) -> &'static str {
        match self {
            Self::Single(algorithm) => algorithm.name(),
            Self::All => "all variations",
        }
    }
}
