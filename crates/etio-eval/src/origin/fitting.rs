//! Fits the default's models, on all projects or on all but those to be scored.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use etio_core::Watcher;
use etio_origin::{Algorithm, Method, Model, RANKER_FEATURES, Suspicion};

use super::subjects::{Subject, Subjects, Trial};
use crate::boosting::{self, Choice, Hyperparameters};
use crate::{EvalError, Sheet};

const HYPERPARAMETERS: Hyperparameters =
    Hyperparameters { trees: 800, depth: 5, rate: 0.05, l2: 30.0, feature_sampling: 9 };
/// One fix in so many is fitted without its message, since uncommitted changes have none.
const ONE_WITHOUT_MESSAGE_IN: usize = 4;

impl Subjects {
    pub fn fit_ranker(&self) -> Result<Model, EvalError> {
        self.fit_ranker_on(|_| true)
    }

    /// A row for each candidate, as the ranker is fitted on them.
    pub fn candidates(&self) -> Result<Sheet, EvalError> {
        let columns = ["repo", "fix", "commit", "is_cause"]
            .into_iter()
            .chain(RANKER_FEATURES.iter().copied());
        let (mut sheet, place) =
            (Sheet::new("candidates", "Candidates", columns), self.place_of_default()?);
        for (subject, trial) in self.trials() {
            for (part, causes) in trial.linked_parts(place) {
                for it in &part.suspicions {
                    let cells = [causes.contains(&it.commit.id).into()]
                        .into_iter()
                        .chain(it.features.iter().map(|&value| value.into()));
                    sheet.add(
                        &[&subject.name, &part.commit.to_string(), &it.commit.id.to_string()],
                        cells,
                    );
                }
            }
        }
        Ok(sheet)
    }

    /// For each project, the default with models that never saw it.
    pub(super) fn held_out(
        &self,
        folds: usize,
        watcher: &dyn Watcher,
    ) -> Result<BTreeMap<usize, Method>, EvalError> {
        let folds = self.folds(folds)?;
        watcher.stage("Fitting on the other projects");
        let mut methods = BTreeMap::new();
        for (done, fold) in folds.iter().enumerate() {
            watcher.check()?;
            watcher.progress(done as u64, Some(folds.len() as u64));
            let is_known = |subject: &Subject| !fold.contains(&subject.project);
            let mut method = Method {
                ranker: Arc::new(self.fit_ranker_on(is_known)?),
                ..self.method_of(Algorithm::Default)
            };
            if self.has_sets {
                method.linkers = Arc::new(self.fit_linkers_without(fold)?);
            }
            methods.extend(fold.iter().map(|&project| (project, method.clone())));
        }
        Ok(methods)
    }

    /// Projects dealt into groups of about the same number of fixes.
    pub(super) fn folds(&self, most: usize) -> Result<Vec<Vec<usize>>, EvalError> {
        let mut sizes = Vec::from_iter(self.sizes());
        if sizes.len() < 2 {
            return Err(EvalError::OneProject);
        }
        sizes.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
        let mut folds = vec![(0, Vec::new()); most.clamp(2, sizes.len())];
        for (project, size) in sizes {
            folds.sort();
            folds[0].0 += size;
            folds[0].1.push(project);
        }
        Ok(folds.into_iter().map(|(_, projects)| projects).collect())
    }

    fn sizes(&self) -> BTreeMap<usize, usize> {
        let mut sizes = BTreeMap::new();
        self.trials().for_each(|(subject, _)| *sizes.entry(subject.project).or_default() += 1);
        sizes
    }

    fn place_of_default(&self) -> Result<usize, EvalError> {
        self.place_of(Algorithm::Default).ok_or(EvalError::NoDefault)
    }

    fn fit_ranker_on(&self, is_known: impl Fn(&Subject) -> bool) -> Result<Model, EvalError> {
        let (place, sizes) = (self.place_of_default()?, self.sizes());
        let mut examples = Vec::new();
        for (subject, trial) in self.trials().filter(|(subject, _)| is_known(subject)) {
            // One project's habits must not pass for everybody's.
            let weight = (sizes[&subject.project] as f64).powf(-0.25);
            for (part, causes) in trial.linked_parts(place) {
                let suspicions = match (examples.len() + 1).is_multiple_of(ONE_WITHOUT_MESSAGE_IN) {
                    true => part.suspicions.iter().filter_map(Suspicion::without_message).collect(),
                    false => Cow::Borrowed(&part.suspicions[..]),
                };
                examples.push((suspicions, causes, weight));
            }
        }
        let mut choices = Vec::new();
        for (suspicions, causes, weight) in &examples {
            let candidates =
                suspicions.iter().map(|it| (&*it.features, causes.contains(&it.commit.id)));
            choices.push(Choice { candidates: candidates.collect(), weight: *weight });
        }
        let mean = choices.iter().map(|choice| choice.weight).sum::<f64>() / choices.len() as f64;
        choices.iter_mut().for_each(|choice| choice.weight /= mean);
        Ok(boosting::fit(&choices, RANKER_FEATURES, HYPERPARAMETERS))
    }
}

impl Trial {
    /// The commits that the links name as fixes, each with its causes.
    fn linked_parts(
        &self,
        place: usize,
    ) -> impl Iterator<Item = (&etio_origin::Part, &[etio_git::Id])> {
        let causes = |commit| {
            self.links.iter().find(|(own, _)| own.contains(&commit)).map(|(_, causes)| &causes[..])
        };
        self.cases[place].parts.iter().filter_map(move |part| Some((part, causes(part.commit)?)))
    }
}
