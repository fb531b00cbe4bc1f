//! The paper's tables on linkers: every model, and what the best ones do to SZZ.

use std::collections::BTreeSet;

use etio_core::Watcher;
use etio_git::Id;
use etio_origin::{Algorithm, LINKER_FEATURES};
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use super::classifiers::Recipe;
use super::tested::{Tested, importances};
use super::{Example, Labelled, Labelling, SEED, Validation, statistics};
use crate::{EvalError, Score, Sheet, Study, Subjects};

/// Commits of fixing sets, each after the number of its trial.
type Kept = BTreeSet<(usize, Id)>;

/// How well the models tell good linkers.
struct ModelSheets {
    every: Sheet,
    best: Sheet,
    importance: Sheet,
}

/// What following only some linkers does to SZZ.
struct FilterSheets {
    unseen: Sheet,
    unfiltered: Sheet,
    upper_bound: Sheet,
    own_model: Sheet,
    common_model: Sheet,
    shipped: Sheet,
}

impl Subjects {
    /// Of the classic variants. Without a `second` data set, each project serves as one for the others.
    pub fn study_linkers(
        &self,
        second: Option<&Self>,
        validation: Validation,
        watcher: &dyn Watcher,
    ) -> Result<Study, EvalError> {
        let (mut models, mut filters) = (ModelSheets::new(), FilterSheets::new());
        let mut warnings = self.warnings.clone();
        warnings.extend(second.iter().flat_map(|it| it.warnings.clone()));
        let singles = self.algorithms.iter().map(|&it| Labelling::Single(it));
        for labelling in singles.chain([Labelling::All]) {
            let name = labelling.name();
            watcher.stage(&format!("Fitting models for {name}"));
            let examples = self.examples(labelling);
            let splits = validation.splits(&examples, &mut Rng::with_seed(SEED));
            let validate = |recipe| {
                watcher.check()?;
                Ok((recipe, Tested::by(recipe, &splits)?))
            };
            let results: Vec<_> = match Recipe::all().into_par_iter().map(validate).collect() {
                Err(EvalError::Fitting(problem)) => {
                    warnings.push(format!("no model for {name}: {problem}"));
                    continue;
                }
                other => other?,
            };
            let Some((recipe, result)) = models.add(name, examples.len(), &results) else {
                continue;
            };
            models.importance.add(&[name], importances(*recipe, &splits, result.auc())?);
            filters.add(self, second, *recipe, labelling)?;
        }
        let examples = self.labelled(Labelling::All).into_iter().map(|it| it.example);
        let sheets = vec![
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
        Ok(Study { sheets, failed: self.failed + second.map_or(0, |it| it.failed), warnings })
    }

    /// The commits that a model fitted here calls good, and how right it is. They are those of the
    /// `second` data set, or else of each project in turn.
    fn filter(
        &self,
        second: Option<&Self>,
        recipe: Recipe,
        labelling: Labelling,
    ) -> Result<(Kept, Tested), EvalError> {
        let (known, asked) = (self.examples(labelling), second.unwrap_or(self).labelled(labelling));
        let folds = if second.is_none() { self.folds(usize::MAX)? } else { vec![Vec::new()] };
        let (mut kept, mut result) = (Kept::new(), Tested::default());
        for fold in folds {
            let is_held_out = |example: &Example| fold.contains(&example.project);
            let known: Vec<_> = known.iter().filter(|it| !is_held_out(it)).cloned().collect();
            let asked: Vec<_> =
                asked.iter().filter(|it| second.is_some() || is_held_out(&it.example)).collect();
            let scores = recipe
                .scores(&known, &Vec::from_iter(asked.iter().map(|it| it.example.clone())))?;
            for (Labelled { commit, label, example }, score) in asked.into_iter().zip(scores) {
                kept.extend((score > 0.0).then_some((example.fix, *commit)));
                result.0.extend(label.map(|is_good| (score, is_good)));
            }
        }
        Ok((kept, result))
    }

    /// A row for a variant that follows only some commits. A set with none left is discarded.
    fn add_szz(
        &self,
        sheet: &mut Sheet,
        algorithm: Algorithm,
        keeps: impl Fn(&(usize, Id)) -> bool,
    ) {
        let Some(place) = self.place_of(algorithm) else { return };
        let (mut all, mut of_kept, mut discarded) = (Score::default(), Score::default(), 0);
        for (fix, (subject, trial)) in self.trials().enumerate() {
            let case = trial.cases[place].with_parts(|part| keeps(&(fix, part.commit)));
            let score = trial.score(&subject.names(&case.judge(&self.method_of(algorithm))));
            all += score;
            if case.parts.is_empty() { discarded += 1 } else { of_kept += score }
        }
        let cells =
            [self.trials().count().into(), Value::from(discarded)].into_iter().chain(all.cells());
        sheet.add(&[algorithm.name()], cells.chain([of_kept.recall().into(), of_kept.f1().into()]));
    }
}

impl ModelSheets {
    fn new() -> Self {
        let recipe = || ["labelling", "model", "balance"].into_iter();
        Self {
            every: Sheet::new(
                "models",
                "Cross-validation of every model",
                recipe().chain(Tested::columns()),
            ),
            best: Sheet::new(
                "best",
                "The best models (Table VII)",
                recipe().chain(["commits"]).chain(Tested::columns()),
            ),
            importance: Sheet::new(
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
        results: &'r [(Recipe, Tested)],
    ) -> Option<&'r (Recipe, Tested)> {
        let labels = |recipe: Recipe| [labelling, recipe.kind.name(), recipe.balance.name()];
        for (recipe, result) in results {
            self.every.add(&labels(*recipe), result.cells());
        }
        let f1 = |result: &Tested| result.score().f1().unwrap_or(0.0);
        let best @ (recipe, result) =
            results.iter().max_by(|a, b| f1(&a.1).total_cmp(&f1(&b.1)))?;
        self.best.add(&labels(*recipe), [commits.into()].into_iter().chain(result.cells()));
        Some(best)
    }
}

impl FilterSheets {
    fn new() -> Self {
        let szz = |name, title| {
            let columns = ["algorithm", "sets", "discarded"].into_iter().chain(Score::COLUMNS);
            Sheet::new(name, title, columns.chain(["recall_of_kept", "f1_of_kept"]))
        };
        Self {
            unseen: Sheet::new(
                "second_set",
                "On unseen projects (Tables IX and X)",
                ["labelling"].into_iter().chain(Tested::columns()),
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
        known: &Subjects,
        second: Option<&Subjects>,
        recipe: Recipe,
        labelling: Labelling,
    ) -> Result<(), EvalError> {
        let tested = second.unwrap_or(known);
        let (kept, result) = known.filter(second, recipe, labelling)?;
        self.unseen.add(&[labelling.name()], result.cells());
        match labelling {
            Labelling::All => {
                let (shipped, _) = known.filter(second, Recipe::SHIPPED, labelling)?;
                for &algorithm in &known.algorithms {
                    tested.add_szz(&mut self.common_model, algorithm, |key| kept.contains(key));
                    tested.add_szz(&mut self.shipped, algorithm, |key| shipped.contains(key));
                }
            }
            Labelling::Single(algorithm) => {
                let good = tested.labelled(labelling).into_iter().filter(|it| it.example.is_good);
                let good: Kept = good.map(|it| (it.example.fix, it.commit)).collect();
                tested.add_szz(&mut self.unfiltered, algorithm, |_| true);
                tested.add_szz(&mut self.upper_bound, algorithm, |key| good.contains(key));
                tested.add_szz(&mut self.own_model, algorithm, |key| kept.contains(key));
            }
        }
        Ok(())
    }
}

fn correlation(examples: &[Example]) -> Sheet {
    let mut sheet = Sheet::new(
        "correlation",
        "Spearman's correlation",
        ["feature"].into_iter().chain(LINKER_FEATURES),
    );
    let column =
        |feature: usize| Vec::from_iter(examples.iter().map(|it| f64::from(it.features[feature])));
    let columns: Vec<_> = (0..LINKER_FEATURES.len()).map(column).collect();
    for (own, name) in columns.iter().zip(LINKER_FEATURES) {
        sheet.add(&[name], columns.iter().map(|other| statistics::spearman(own, other).into()));
    }
    sheet
}
