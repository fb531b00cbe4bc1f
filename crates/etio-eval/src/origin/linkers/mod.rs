//! Which commits of a fixing set are worth following: section 7 of Petrulio and others.

mod classifiers;
mod sampling;
mod statistics;

use std::collections::BTreeSet;

use etio_core::Watcher;
use etio_git::Id;
use etio_origin::{Algorithm, LINKER_FEATURES, Method, Model};
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use self::classifiers::{Kind, Recipe, boost};
use self::sampling::Balance;
pub use self::sampling::Validation;
use super::subjects::Subjects;
use crate::{EvalError, Score, Sheet, Study};

const SEED: u64 = 1;
const FIGURES: [&str; 6] = ["identified", "correct", "precision", "recall", "f1", "auc"];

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

/// An example's trial and commit.
type Kept = BTreeSet<(usize, Id)>;

/// Examples with the scores that a model gave them.
#[derive(Default)]
struct Tested(Vec<(f64, bool)>);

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

    /// Of the classic variants. Without a `second` data set, each project serves as one for the others.
    pub fn study_linkers(
        &self,
        second: Option<&Self>,
        validation: Validation,
        watcher: &dyn Watcher,
    ) -> Result<Study, EvalError> {
        let recipe_columns = ["labelling", "model", "balance"];
        let mut models = Sheet::new(
            "models",
            "Cross-validation of every model",
            recipe_columns.into_iter().chain(FIGURES),
        );
        let mut best = Sheet::new(
            "best",
            "The best models (Table VII)",
            recipe_columns.into_iter().chain(["commits"]).chain(FIGURES),
        );
        let mut importance = Sheet::new(
            "importance",
            "AUC lost when a feature is shuffled (Table VIII)",
            ["labelling"].into_iter().chain(LINKER_FEATURES),
        );
        let mut across = Sheet::new(
            "second_set",
            "On unseen projects (Tables IX and X)",
            ["labelling"].into_iter().chain(FIGURES),
        );
        let szz = |name, title| {
            Sheet::new(
                name,
                title,
                ["algorithm", "sets", "discarded"]
                    .into_iter()
                    .chain(Score::COLUMNS)
                    .chain(["recall_of_kept", "f1_of_kept"]),
            )
        };
        let mut plain = szz("unfiltered", "SZZ from every commit of a set");
        let mut bound = szz("upper_bound", "SZZ from the truly good linkers (Table V)");
        let mut single =
            szz("single_variation", "SZZ from the linkers that its own model keeps (Table XI)");
        let mut all =
            szz("all_variations", "SZZ from the linkers that the common model keeps (Table XII)");
        let mut shipped = szz("shipped", "The same, with the kind of model that etio ships");
        let (tested, mut warnings) = (second.unwrap_or(self), self.warnings.clone());
        warnings.extend(second.iter().flat_map(|it| it.warnings.clone()));

        for labelling in
            self.algorithms.iter().map(|&it| Labelling::Single(it)).chain([Labelling::All])
        {
            let name = labelling.name();
            watcher.stage(&format!("Fitting models for {name}"));
            let examples = self.examples(labelling);
            let splits = validation.splits(&examples, &mut Rng::with_seed(SEED));
            let recipes = Vec::from_iter(
                Kind::ALL
                    .into_iter()
                    .flat_map(|kind| Balance::ALL.map(|balance| Recipe { kind, balance })),
            );
            let validate = |&recipe: &Recipe| {
                watcher
                    .check()
                    .map_err(EvalError::from)
                    .and_then(|()| Ok((recipe, Tested::by(recipe, &splits)?)))
            };
            let results = recipes.par_iter().map(validate).collect::<Result<Vec<_>, _>>();
            let results = match results {
                Err(EvalError::Fitting(problem)) => {
                    warnings.push(format!("no model for {name}: {problem}"));
                    continue;
                }
                other => other?,
            };
            results.iter().for_each(|(it, result)| {
                models.add(&[name, it.kind.name(), it.balance.name()], result.cells())
            });
            let f1 = |result: &Tested| result.score().f1().unwrap_or(0.0);
            let Some((recipe, result)) =
                results.iter().max_by(|a, b| f1(&a.1).total_cmp(&f1(&b.1)))
            else {
                continue;
            };
            best.add(
                &[name, recipe.kind.name(), recipe.balance.name()],
                [examples.len().into()].into_iter().chain(result.cells()),
            );
            importance.add(&[name], importances(*recipe, &splits, result.auc())?);

            let (kept, result) = self.filter(tested, second.is_none(), *recipe, labelling)?;
            across.add(&[name], result.cells());
            match labelling {
                Labelling::All => {
                    let (own, _) =
                        self.filter(tested, second.is_none(), Recipe::SHIPPED, labelling)?;
                    for &algorithm in &self.algorithms {
                        tested.add_szz(&mut all, algorithm, |key| kept.contains(key));
                        tested.add_szz(&mut shipped, algorithm, |key| own.contains(key));
                    }
                }
                Labelling::Single(algorithm) => {
                    let good: Kept = tested
                        .labelled(labelling)
                        .filter(|it| it.1 == Some(true))
                        .map(|it| (it.2.fix, it.0))
                        .collect();
                    tested.add_szz(&mut plain, algorithm, |_| true);
                    tested.add_szz(&mut bound, algorithm, |key| good.contains(key));
                    tested.add_szz(&mut single, algorithm, |key| kept.contains(key));
                }
            }
        }
        let correlation =
            correlation(&Vec::from_iter(self.labelled(Labelling::All).map(|it| it.2)));
        let sheets =
            vec![best, importance, correlation, across, plain, bound, single, all, shipped, models];
        Ok(Study { sheets, failed: self.failed + second.map_or(0, |it| it.failed), warnings })
    }

    fn examples(&self, labelling: Labelling) -> Vec<Example> {
        self.labelled(labelling).filter(|it| it.1.is_some()).map(|it| it.2).collect()
    }

    /// Each commit of each set, with its label unless the variants disagree.
    fn labelled(&self, labelling: Labelling) -> impl Iterator<Item = (Id, Option<bool>, Example)> {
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
                all.push((
                    part.commit,
                    label,
                    Example {
                        features: part.linker.clone(),
                        is_good: label == Some(true),
                        fix,
                        project: subject.project,
                    },
                ));
            }
        }
        all.into_iter()
    }

    /// The commits of `tested` that a model fitted here calls good, and how right it is.
    fn filter(
        &self,
        tested: &Self,
        is_own: bool,
        recipe: Recipe,
        labelling: Labelling,
    ) -> Result<(Kept, Tested), EvalError> {
        let (known, asked) = (self.examples(labelling), Vec::from_iter(tested.labelled(labelling)));
        let folds = if is_own { self.folds(usize::MAX)? } else { vec![Vec::new()] };
        let (mut kept, mut result) = (Kept::new(), Tested::default());
        for fold in folds {
            let known: Vec<_> =
                known.iter().filter(|it| !fold.contains(&it.project)).cloned().collect();
            let asked: Vec<_> =
                asked.iter().filter(|it| !is_own || fold.contains(&it.2.project)).collect();
            let scores =
                recipe.scores(&known, &Vec::from_iter(asked.iter().map(|it| it.2.clone())))?;
            for ((commit, label, example), score) in asked.into_iter().zip(scores) {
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

impl Labelling {
    fn name(self) -> &'static str {
        match self {
            Self::Single(algorithm) => algorithm.name(),
            Self::All => "all variations",
        }
    }
}

impl Tested {
    fn by(recipe: Recipe, splits: &[(Vec<Example>, Vec<Example>)]) -> Result<Self, EvalError> {
        let mut all = Vec::new();
        for (known, asked) in splits {
            all.extend(
                recipe.scores(known, asked)?.into_iter().zip(asked.iter().map(|it| it.is_good)),
            );
        }
        Ok(Self(all))
    }

    fn score(&self) -> Score {
        self.0.iter().map(|&(score, is_good)| Score::of(score > 0.0, is_good)).sum()
    }

    fn auc(&self) -> f64 {
        statistics::area_under_curve(
            &Vec::from_iter(self.0.iter().map(|it| it.0)),
            self.0.iter().map(|it| it.1),
        )
    }

    fn cells(&self) -> impl Iterator<Item = Value> {
        self.score().cells().into_iter().chain([self.auc().into()])
    }
}

fn importances(
    recipe: Recipe,
    splits: &[(Vec<Example>, Vec<Example>)],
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
