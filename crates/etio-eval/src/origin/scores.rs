//! Each variant's answers, held against the truth.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::Watcher;
use etio_git::Id;
use etio_origin::{Algorithm, Case, MessageUse};
use serde_json::Value;

use super::subjects::{Subject, Subjects, Trial};
use crate::score::share;
use crate::{EvalError, Score, Sheet, Study};

const CONFIDENCE_BANDS: [f64; 6] = [0.0, 0.2, 0.4, 0.6, 0.8, 1.01];

struct Judged<'a> {
    subject: &'a Subject,
    trial: &'a Trial,
    /// For each algorithm.
    answers: Vec<Answer>,
    /// The default's, if the message was read for the other answer.
    without_message: Option<Answer>,
}

struct Answer {
    names: BTreeSet<String>,
    score: Score,
    /// Jaccard's, between the commits of the answer and those of the truth.
    distance: f64,
    /// The first candidate's confidence, and whether it is right.
    first: Option<(f64, bool)>,
    is_in_top_three: bool,
}

type Selection<'a> = (&'a str, Box<dyn Fn(&Judged) -> bool + 'a>);

impl Subjects {
    /// With `held_out`, the default's models are fitted anew for that many groups of projects.
    pub fn score(
        &self,
        held_out: Option<usize>,
        watcher: &dyn Watcher,
    ) -> Result<Study, EvalError> {
        let fitted =
            held_out.map(|folds| self.held_out(folds, watcher)).transpose()?.unwrap_or_default();
        let judged = self.trials().map(|(subject, trial)| {
            let answer = |(case, &algorithm): (&Case, &Algorithm)| {
                let fitted = fitted
                    .get(&subject.project)
                    .filter(|_| algorithm == Algorithm::Default)
                    .cloned();
                Answer::of(
                    subject,
                    trial,
                    case,
                    &fitted.unwrap_or_else(|| self.method_of(algorithm)),
                )
            };
            let without_message = self
                .place_of(Algorithm::Default)
                .filter(|_| self.method.message != MessageUse::Ignored)
                .map(|place| answer((&trial.cases[place].without_message(), &Algorithm::Default)));
            let answers = trial.cases.iter().zip(&self.algorithms).map(answer).collect();
            Judged { subject, trial, answers, without_message }
        });
        let judged: Vec<_> = judged.collect();
        let mut sheets = vec![self.overall(&judged)];
        sheets.extend((self.all.len() > 1).then(|| self.by_repository(&judged)));
        sheets.extend(self.place_of(Algorithm::Default).map(|place| calibration(&judged, place)));
        sheets.extend((self.algorithms.len() > 1).then(|| self.overlap(&judged)));
        Ok(Study { sheets, failed: self.failed, warnings: self.warnings.clone() })
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.algorithms.iter().map(|algorithm| algorithm.name())
    }

    /// The kinds of cases that get rows of their own.
    fn selections<'a>(&self, judged: &'a [Judged]) -> Vec<Selection<'a>> {
        let mut selections: Vec<Selection> = vec![("all", Box::new(|_| true))];
        if self.has_sets {
            selections.push(("single commits", Box::new(|it| it.is_of_single_commits())));
            selections.push(("both in sets", Box::new(|it| it.is_all_in_sets())));
        }
        selections.push(("linkable", Box::new(|it| it.trial.is_linkable)));
        let sources: BTreeSet<_> = judged.iter().map(|it| &*it.trial.source).collect();
        for &source in sources.iter().filter(|_| sources.len() > 1) {
            selections.push((source, Box::new(move |it| it.trial.source == source)));
        }
        selections
    }

    fn overall(&self, judged: &[Judged]) -> Sheet {
        let columns = ["cases", "algorithm", "fixes"]
            .into_iter()
            .chain(Score::COLUMNS)
            .chain(["jaccard_distance", "top_3"]);
        let mut sheet =
            Sheet::new("scores", if self.has_sets { "Commit-sets" } else { "Commits" }, columns);
        for (name, is_selected) in self.selections(judged) {
            let selected = Vec::from_iter(judged.iter().filter(|it| is_selected(it)));
            for (place, algorithm) in self.names().enumerate() {
                let answers = Vec::from_iter(selected.iter().map(|it| &it.answers[place]));
                sheet.add(&[name, algorithm], figures(&answers));
            }
            let answers = Vec::from_iter(selected.iter().flat_map(|it| &it.without_message));
            if !answers.is_empty() {
                sheet.add(&[name, "default, no message"], figures(&answers));
            }
        }
        sheet
    }

    fn by_repository(&self, judged: &[Judged]) -> Sheet {
        let mut sheet = Sheet::new(
            "repositories",
            "F1 in each repository",
            ["repo", "fixes"].into_iter().chain(self.names()),
        );
        for own in judged.chunk_by(|a, b| a.subject.name == b.subject.name) {
            let f1 = |place: usize| {
                own.iter().map(|it| it.answers[place].score).sum::<Score>().f1().into()
            };
            sheet.add(
                &[&own[0].subject.name],
                [own.len().into()].into_iter().chain((0..self.algorithms.len()).map(f1)),
            );
        }
        sheet
    }

    /// Of what either of two variants has, the share that both have.
    fn overlap(&self, judged: &[Judged]) -> Sheet {
        let mut sheet = Sheet::new(
            "overlap",
            "Overlap between variants",
            ["of", "algorithm"].into_iter().chain(self.names()),
        );
        for (kind, is_given, is_true) in [
            ("true positives", true, true),
            ("false positives", true, false),
            ("false negatives", false, true),
        ] {
            let items = |place: usize| -> BTreeSet<(usize, &String)> {
                let all = judged
                    .iter()
                    .enumerate()
                    .map(|(number, it)| (number, &it.answers[place].names, &it.trial.truth));
                all.flat_map(|(number, names, truth)| {
                    let is_of_kind = move |name: &&String| {
                        (names.contains(*name), truth.contains(*name)) == (is_given, is_true)
                    };
                    names.union(truth).filter(is_of_kind).map(move |name| (number, name))
                })
                .collect()
            };
            let all: Vec<_> = (0..self.algorithms.len()).map(items).collect();
            for (own, name) in all.iter().zip(self.names()) {
                sheet.add(
                    &[kind, name],
                    all.iter().map(|other| {
                        share(own.intersection(other).count(), own.union(other).count()).into()
                    }),
                );
            }
        }
        sheet
    }
}

/// The cells of a row of scores.
fn figures(answers: &[&Answer]) -> Vec<Value> {
    let total: Score = answers.iter().map(|answer| answer.score).sum();
    let distance = answers.iter().map(|answer| answer.distance).sum::<f64>() / answers.len() as f64;
    let in_top_three = answers.iter().filter(|answer| answer.is_in_top_three).count();
    let mut cells = vec![answers.len().into()];
    cells.extend(total.cells());
    cells.extend([distance.into(), share(in_top_three, answers.len()).into()]);
    cells
}

fn calibration(judged: &[Judged], place: usize) -> Sheet {
    let mut sheet = Sheet::new(
        "calibration",
        "The default's first candidate",
        ["confidence", "fixes", "mean", "right"],
    );
    let mut bands: BTreeMap<usize, Vec<(f64, bool)>> = BTreeMap::new();
    for first in judged.iter().filter_map(|it| it.answers[place].first) {
        bands
            .entry(CONFIDENCE_BANDS.partition_point(|&least| least <= first.0))
            .or_default()
            .push(first);
    }
    for (band, firsts) in bands {
        let mean = firsts.iter().map(|it| it.0).sum::<f64>() / firsts.len() as f64;
        let right = share(firsts.iter().filter(|it| it.1).count(), firsts.len());
        sheet.add(
            &[&format!("from {:.1}", CONFIDENCE_BANDS[band - 1])],
            [Value::from(firsts.len()), mean.into(), right.into()],
        );
    }
    sheet
}

impl Judged<'_> {
    fn is_of_single_commits(&self) -> bool {
        let sets = &self.subject.sets;
        self.trial.fix.commits.len() == 1
            && self.trial.causes(sets).into_iter().all(|id| sets.members(id).len() == 1)
    }

    fn is_all_in_sets(&self) -> bool {
        let sets = &self.subject.sets;
        let mut commits = self.trial.causes(sets).into_iter().chain([self.trial.fix.commits[0]]);
        commits.all(|id| sets.of(id).is_some())
    }
}

impl Answer {
    fn of(subject: &Subject, trial: &Trial, case: &Case, method: &etio_origin::Method) -> Self {
        let origin = case.judge(method);
        let is_right =
            |it: &etio_origin::Candidate| trial.truth.contains(&subject.sets.name_of(it.commit));
        let names = subject.names(&origin);
        let commits =
            |ids: &[Id]| BTreeSet::from_iter(ids.iter().flat_map(|&id| subject.sets.members(id)));
        let (given, true_ones) = (commits(&origin.inducing), commits(&trial.causes(&subject.sets)));
        let mut seen = BTreeSet::new();
        let distinct =
            origin.candidates.iter().filter(|it| seen.insert(subject.sets.name_of(it.commit)));
        Self {
            distance: share(
                given.symmetric_difference(&true_ones).count(),
                given.union(&true_ones).count(),
            )
            .unwrap_or(0.0),
            score: trial.score(&names),
            names,
            first: origin.candidates.first().map(|first| (first.confidence, is_right(first))),
            is_in_top_three: distinct.take(3).any(is_right),
        }
    }
}
