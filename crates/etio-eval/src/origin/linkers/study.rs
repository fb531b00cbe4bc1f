//! Reproduces the tables of Petrulio and others on linkers: how good each model is, and how the
//! best ones change the results of SZZ.

use std::collections::BTreeSet;

use etio_core::Watcher;
use etio_git::Id;
use etio_origin::{Algorithm, LINKER_FEATURES};
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use super::classifiers::Classifier;
use super::predictions::{Predictions, importances};
use super::{Example, Labelled, Labelling, SEED, Validation, statistics};
use crate::{EvalError, OriginDataset, Score, Study, StudyTable};

/// Commits of fixing sets, each with the index of its fix.
type KeptCommits = BTreeSet<(usize, Id)>;

/// How well the models recognise good linkers.
struct ModelTables {
    every: StudyTable,
    best: StudyTable,
    importance: StudyTable,
}

/// How SZZ scores when it starts from only some of the commits of a set.
struct FilterTables {
    unseen: StudyTable,
    unfiltered: StudyTable,
    upper_bound: StudyTable,
    own_model: StudyTable,
    common_model: StudyTable,
    shipped: StudyTable,
}

impl OriginDataset {
    /// Runs the study for the classic variants. Without a `second` data set, each project in turn
    /// is the test set for models fitted on the others.
    pub fn study_linkers(
        &self,
        second: Option<&Self>,
        validation: Validation,
        watcher: &dyn Watcher,
    ) -> Result<Study, EvalError> {
        let mut models = ModelTables::new();
        let mut filters = FilterTables::new();
        let mut warnings = self.warnings.clone();
        warnings.extend(second.iter().flat_map(|it| it.warnings.clone()));
        let singles = self.algorithms.iter().map(|&it| Labelling::Single(it));
        for labelling in singles.chain([Labelling::All]) {
            let name = labelling.name();
            watcher.stage(&format!("Fitting models for {name}"));
            let examples = self.examples(labelling);
            let splits = validation.splits(&examples, &mut Rng::with_seed(SEED));
            let validate = |classifier| {
                watcher.check()?;
                Ok((classifier, Predictions::by(classifier, &splits)?))
            };
            let results: Vec<_> = match Classifier::all().into_par_iter().map(validate).collect() {
                Err(EvalError::Fitting(problem)) => {
                    warnings.push(format!("no model could be fitted for {name}: {problem}"));
                    continue;
                }
                other => other?,
            };
            let Some((classifier, result)) = models.add(name, examples.len(), &results) else {
                continue;
            };
            models.importance.add(&[name], importances(*classifier, &splits, result.auc())?);
            filters.add(self, second, *classifier, labelling)?;
        }
        let examples = self.labelled(Labelling::All).into_iter().map(|it| it.example);
        let tables = vec![
            models.best,
            models.importance,
            correlation(&Vec::from_iter(examples)),
            filters.unseen,
            filters.unfiltered,
            filters.upper_bound,
            filters.own_model,
            filters.common_model,
            filters.shipped,
            models.every,
        ];
        Ok(Study { tables, failed: self.failed + second.map_or(0, |it| it.failed), warnings })
    }

    /// Fits a model on this data set, and returns the commits that it predicts to be good, with its
    /// predictions. The commits are those of the `second` data set, or else of each held-out
    /// project in turn.
    fn filter(
        &self,
        second: Option<&Self>,
        classifier: Classifier,
        labelling: Labelling,
    ) -> Result<(KeptCommits, Predictions), EvalError> {
        let training = self.examples(labelling);
        let test = second.unwrap_or(self).labelled(labelling);
        let folds = if second.is_none() { self.folds(usize::MAX)? } else { vec![Vec::new()] };
        let mut kept = KeptCommits::new();
        let mut result = Predictions::default();
        for fold in folds {
            let is_held_out = |example: &Example| fold.contains(&example.project);
            let training: Vec<_> = training.iter().filter(|it| !is_held_out(it)).cloned().collect();
            let test: Vec<_> =
                test.iter().filter(|it| second.is_some() || is_held_out(&it.example)).collect();
            let scores = classifier
                .scores(&training, &Vec::from_iter(test.iter().map(|it| it.example.clone())))?;
            for (Labelled { commit, label, example }, score) in test.into_iter().zip(scores) {
                kept.extend((score > 0.0).then_some((example.fix, *commit)));
                result.0.extend(label.map(|is_good| (score, is_good)));
            }
        }
        Ok((kept, result))
    }

    /// Adds a row for a variant that starts only from the kept commits. A set with no kept commit
    /// is discarded.
    fn add_szz(
        &self,
        table: &mut StudyTable,
        algorithm: Algorithm,
        keeps: impl Fn(&(usize, Id)) -> bool,
    ) {
        let Some(index) = self.index_of(algorithm) else { return };
        let mut all = Score::default();
        let mut of_kept = Score::default();
        let mut discarded = 0;
        for (fix, (repository, labelled_fix)) in self.fixes().enumerate() {
            let evidence =
                labelled_fix.evidence[index].with_parts(|part| keeps(&(fix, part.commit)));
            let score =
                labelled_fix.score(&repository.names(&evidence.rank(&self.method_of(algorithm))));
            all += score;
            if evidence.parts.is_empty() { discarded += 1 } else { of_kept += score }
        }
        let cells =
            [self.fixes().count().into(), Value::from(discarded)].into_iter().chain(all.cells());
        table.add(&[algorithm.name()], cells.chain([of_kept.recall().into(), of_kept.f1().into()]));
    }
}

impl ModelTables {
    fn new() -> Self {
        let classifier = || ["labelling", "model", "balance"].into_iter();
        Self {
            every: StudyTable::new(
                "models",
                "Cross-validation of every model",
                classifier().chain(Predictions::columns()),
            ),
            best: StudyTable::new(
                "best",
                "The best models (Table VII)",
                classifier().chain(["commits"]).chain(Predictions::columns()),
            ),
            importance: StudyTable::new(
                "importance",
                "AUC lost when a feature is shuffled (Table VIII)",
                ["labelling"].into_iter().chain(LINKER_FEATURES),
            ),
        }
    }

    /// Lists the results of one labelling, and returns the one with the best F1.
    fn add<'r>(
        &mut self,
        labelling: &str,
        commits: usize,
        results: &'r [(Classifier, Predictions)],
    ) -> Option<&'r (Classifier, Predictions)> {
        let labels =
            |classifier: Classifier| [labelling, classifier.kind.name(), classifier.balance.name()];
        for (classifier, result) in results {
            self.every.add(&labels(*classifier), result.cells());
        }
        let f1 = |result: &Predictions| result.score().f1().unwrap_or(0.0);
        let best @ (classifier, result) =
            results.iter().max_by(|a, b| f1(&a.1).total_cmp(&f1(&b.1)))?;
        self.best.add(&labels(*classifier), [commits.into()].into_iter().chain(result.cells()));
        Some(best)
    }
}

impl FilterTables {
    fn new() -> Self {
        let szz = |name, title| {
            let columns = ["algorithm", "sets", "discarded"].into_iter().chain(Score::COLUMNS);
            StudyTable::new(name, title, columns.chain(["recall_of_kept", "f1_of_kept"]))
        };
        Self {
            unseen: StudyTable::new(
                "second_set",
                "On unseen projects (Tables IX and X)",
                ["labelling"].into_iter().chain(Predictions::columns()),
            ),
            unfiltered: szz("unfiltered", "SZZ from every commit of a set"),
            upper_bound: szz("upper_bound", "SZZ from the truly good linkers (Table V)"),
            own_model: szz(
                "single_variation",
                "SZZ from the linkers that its own model keeps (Table XI)",
            ),
            common_model: szz(
                "all_variations",
                "SZZ from the linkers that the common model keeps (Table XII)",
            ),
            shipped: szz("shipped", "The same, with the kind of model that etio ships"),
        }
    }

    fn add(
        &mut self,
        training: &OriginDataset,
        second: Option<&OriginDataset>,
        classifier: Classifier,
        labelling: Labelling,
    ) -> Result<(), EvalError> {
        let tested = second.unwrap_or(training);
        let (kept, result) = training.filter(second, classifier, labelling)?;
        self.unseen.add(&[labelling.name()], result.cells());
        match labelling {
            Labelling::All => {
                let (shipped, _) = training.filter(second, Classifier::SHIPPED, labelling)?;
                for &algorithm in &training.algorithms {
                    tested.add_szz(&mut self.common_model, algorithm, |key| kept.contains(key));
                    tested.add_szz(&mut self.shipped, algorithm, |key| shipped.contains(key));
                }
            }
            Labelling::Single(algorithm) => {
                let good = tested.labelled(labelling).into_iter().filter(|it| it.example.is_good);
                let good: KeptCommits = good.map(|it| (it.example.fix, it.commit)).collect();
                tested.add_szz(&mut self.unfiltered, algorithm, |_| true);
                tested.add_szz(&mut self.upper_bound, algorithm, |key| good.contains(key));
                tested.add_szz(&mut self.own_model, algorithm, |key| kept.contains(key));
            }
        }
        Ok(())
    }
}

fn correlation(examples: &[Example]) -> StudyTable {
    let mut table = StudyTable::new(
        "correlation",
        "Spearman's correlation",
        ["feature"].into_iter().chain(LINKER_FEATURES),
    );
    let column =
        |feature: usize| Vec::from_iter(examples.iter().map(|it| f64::from(it.features[feature])));
    let columns: Vec<_> = (0..LINKER_FEATURES.len()).map(column).collect();
    for (own, name) in columns.iter().zip(LINKER_FEATURES) {
        table.add(&[name], columns.iter().map(|other| statistics::spearman(own, other).into()));
    }
    table
}
