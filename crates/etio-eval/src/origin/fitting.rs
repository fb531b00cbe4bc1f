//! Fits the default algorithm's models, on all projects or on all but the held-out ones.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use etio_core::Watcher;
use etio_origin::{Algorithm, Method, Model, RANKER_FEATURES, UnscoredCandidate};

use super::dataset::{LabelledFix, LabelledRepository, OriginDataset};
use crate::boosting::{self, Choice, Hyperparameters};
use crate::{EvalError, StudyTable};

const HYPERPARAMETERS: Hyperparameters =
    Hyperparameters { trees: 800, depth: 5, rate: 0.05, l2: 30.0, feature_sampling: 9 };
/// One in this many fixes is fitted without its message, because uncommitted changes have none.
const ONE_WITHOUT_MESSAGE_IN: usize = 4;

impl OriginDataset {
    pub fn fit_ranker(&self) -> Result<Model, EvalError> {
        self.fit_ranker_on(|_| true)
    }

    /// The ranker's training data, with a row for each candidate.
    pub fn candidates(&self) -> Result<StudyTable, EvalError> {
        let columns = ["repo", "fix", "commit", "is_cause"]
            .into_iter()
            .chain(RANKER_FEATURES.iter().copied());
        let mut table = StudyTable::new("candidates", "Candidates", columns);
        let index = self.index_of_default()?;
        for (repository, labelled_fix) in self.fixes() {
            for (part, causes) in labelled_fix.linked_parts(index) {
                for it in &part.unscored {
                    let cells = [causes.contains(&it.commit.id).into()]
                        .into_iter()
                        .chain(it.features.iter().map(|&value| value.into()));
                    table.add(
                        &[&repository.name, &part.commit.to_string(), &it.commit.id.to_string()],
                        cells,
                    );
                }
            }
        }
        Ok(table)
    }

    /// For each project, the default algorithm with models that were fitted without that project.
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
            let is_training = |repository: &LabelledRepository| !fold.contains(&repository.project);
            let mut method = Method {
                ranker: Arc::new(self.fit_ranker_on(is_training)?),
                ..self.method_of(Algorithm::Default)
            };
            if self.has_sets {
                method.linkers = Arc::new(self.fit_linkers_without(fold)?);
            }
            methods.extend(fold.iter().map(|&project| (project, method.clone())));
        }
        Ok(methods)
    }

    /// Divides the projects into folds with about the same number of fixes each.
    pub(super) fn folds(&self, max_folds: usize) -> Result<Vec<Vec<usize>>, EvalError> {
        let mut sizes = Vec::from_iter(self.sizes());
        if sizes.len() < 2 {
            return Err(EvalError::OneProject);
        }
        sizes.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
        let mut folds = vec![(0, Vec::new()); max_folds.clamp(2, sizes.len())];
        for (project, size) in sizes {
            folds.sort();
            folds[0].0 += size;
            folds[0].1.push(project);
        }
        Ok(folds.into_iter().map(|(_, projects)| projects).collect())
    }

    /// The number of fixes in each project.
    fn sizes(&self) -> BTreeMap<usize, usize> {
        let mut sizes = BTreeMap::new();
        self.fixes().for_each(|(repository, _)| *sizes.entry(repository.project).or_default() += 1);
        sizes
    }

    fn index_of_default(&self) -> Result<usize, EvalError> {
        self.index_of(Algorithm::Default).ok_or(EvalError::NoDefault)
    }

    fn fit_ranker_on(
        &self,
        is_training: impl Fn(&LabelledRepository) -> bool,
    ) -> Result<Model, EvalError> {
        let index = self.index_of_default()?;
        let sizes = self.sizes();
        let mut examples = Vec::new();
        for (repository, labelled_fix) in
            self.fixes().filter(|(repository, _)| is_training(repository))
        {
            // The fixes of a large project weigh less, so that its habits do not dominate the
            // model.
            let weight = (sizes[&repository.project] as f64).powf(-0.25);
            for (part, causes) in labelled_fix.linked_parts(index) {
                let unscored = match (examples.len() + 1).is_multiple_of(ONE_WITHOUT_MESSAGE_IN) {
                    true => part
                        .unscored
                        .iter()
                        .filter_map(UnscoredCandidate::without_message)
                        .collect(),
                    false => Cow::Borrowed(&part.unscored[..]),
                };
                examples.push((unscored, causes, weight));
            }
        }
        let mut choices = Vec::new();
        for (unscored, causes, weight) in &examples {
            let candidates =
                unscored.iter().map(|it| (&*it.features, causes.contains(&it.commit.id)));
            choices.push(Choice { candidates: candidates.collect(), weight: *weight });
        }
        let mean = choices.iter().map(|choice| choice.weight).sum::<f64>() / choices.len() as f64;
        choices.iter_mut().for_each(|choice| choice.weight /= mean);
        Ok(boosting::fit(&choices, RANKER_FEATURES, HYPERPARAMETERS))
    }
}

impl LabelledFix {
    /// The commits that the links name as fixes, each with its causes.
    fn linked_parts(
        &self,
        index: usize,
    ) -> impl Iterator<Item = (&etio_origin::FixCommit, &[etio_git::Id])> {
        let causes = |commit| {
            self.links
                .iter()
                .find(|(fix_commits, _)| fix_commits.contains(&commit))
                .map(|(_, causes)| &causes[..])
        };
        self.evidence[index].parts.iter().filter_map(move |part| Some((part, causes(part.commit)?)))
    }
}
