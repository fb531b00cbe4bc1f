//! Which commits of a fixing set are worth following: section 7 of Petrulio and others.

mod classifiers;
mod sampling;
mod statistics;
mod study;
mod tested;

use std::collections::BTreeSet;

use etio_git::Id;
use etio_origin::{Algorithm, Method, Model};

use self::classifiers::boost;
pub use self::sampling::Validation;
use super::subjects::Subjects;
use crate::EvalError;

/// For dealing examples into folds, and for shuffling a feature.
const SEED: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Labelling {
    /// Good if this variant leads from it to a cause.
    Single(Algorithm),
    /// Good if all classic variants do, bad if none does, and else left out.
    All,
}

/// A commit of a fixing set.
#[derive(Clone)]
struct Example {
    features: Vec<f32>,
    is_good: bool,
    /// The number of its trial.
    fix: usize,
    project: usize,
}

/// An example, with what the variants make of it.
struct Labelled {
    commit: Id,
    /// `None` if they disagree.
    label: Option<bool>,
    example: Example,
}

impl Subjects {
    /// The model that etio ships.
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

    /// Each commit of each set.
    fn labelled(&self, labelling: Labelling) -> Vec<Labelled> {
        let judges =
            self.algorithms.iter().enumerate().filter(|&(_, &algorithm)| match labelling {
                Labelling::Single(own) => algorithm == own,
                Labelling::All => algorithm != Algorithm::Default,
            });
        let judges: Vec<_> =
            judges.map(|(place, &algorithm)| (place, self.method_of(algorithm))).collect();
        let mut all = Vec::new();
        for (fix, (subject, trial)) in self.trials().enumerate() {
            for part in trial.cases[0].parts.iter().filter(|part| !part.linker.is_empty()) {
                let leads_there = |(place, method): &(usize, Method)| {
                    let origin = trial.cases[*place]
                        .with_parts(|other| other.commit == part.commit)
                        .judge(method);
                    trial.score(&subject.names(&origin)).right > 0
                };
                let verdicts = BTreeSet::from_iter(judges.iter().map(leads_there));
                let label = verdicts.first().copied().filter(|_| verdicts.len() == 1);
                let (features, is_good) = (part.linker.clone(), label == Some(true));
                let example = Example { features, is_good, fix, project: subject.project };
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
