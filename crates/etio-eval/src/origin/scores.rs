//! Compares each variant's answers with the ground truth.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::Watcher;
use etio_git::Id;
use etio_origin::{Algorithm, FixEvidence};
use serde_json::Value;

use super::dataset::{LabelledFix, LabelledRepository, OriginDataset};
use crate::score::share;
use crate::{EvalError, Score, Study, StudyTable};

const CONFIDENCE_BANDS: [f64; 6] = [0.0, 0.2, 0.4, 0.6, 0.8, 1.01];

struct ScoredFix<'a> {
    repository: &'a LabelledRepository,
    labelled_fix: &'a LabelledFix,
    /// One answer for each algorithm.
    answers: Vec<Answer>,
    /// The default algorithm's answer when it may not read the fix's message.
    without_message: Option<Answer>,
}

struct Answer {
    names: BTreeSet<String>,
    score: Score,
    /// The Jaccard distance between the commits of the answer and the true causes.
    distance: f64,
    /// The first candidate's confidence, and whether it is right.
    first: Option<(f64, bool)>,
    is_in_top_three: bool,
}

type Subset<'a> = (&'a str, Box<dyn Fn(&ScoredFix) -> bool + 'a>);

impl OriginDataset {
    /// Scores all algorithms. With `held_out`, the projects are divided into that many folds, and
    /// each fold is scored with models fitted on the others.
    pub fn score(
        &self,
        held_out: Option<usize>,
        watcher: &dyn Watcher,
    ) -> Result<Study, EvalError> {
        let fitted =
            held_out.map(|folds| self.held_out(folds, watcher)).transpose()?.unwrap_or_default();
        let scored = self.fixes().map(|(repository, labelled_fix)| {
            let answer = |(evidence, &algorithm): (&FixEvidence, &Algorithm)| {
                let fitted = fitted
                    .get(&repository.project)
                    .filter(|_| algorithm == Algorithm::Default)
                    .cloned();
                Answer::of(
                    repository,
                    labelled_fix,
                    evidence,
                    &fitted.unwrap_or_else(|| self.method_of(algorithm)),
                )
            };
            let without_message = self.index_of(Algorithm::Default).map(|index| {
                answer((&labelled_fix.evidence[index].without_message(), &Algorithm::Default))
            });
            let answers = labelled_fix.evidence.iter().zip(&self.algorithms).map(answer).collect();
            ScoredFix { repository, labelled_fix, answers, without_message }
        });
        let scored: Vec<_> = scored.collect();
        let mut tables = vec![self.overall(&scored)];
        tables.extend((self.all.len() > 1).then(|| self.by_repository(&scored)));
        tables.extend(self.index_of(Algorithm::Default).map(|index| calibration(&scored, index)));
        tables.extend((self.algorithms.len() > 1).then(|| self.overlap(&scored)));
        Ok(Study { tables, failed: self.failed, warnings: self.warnings.clone() })
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.algorithms.iter().map(|algorithm| algorithm.name())
    }

    /// The subsets of the fixes that get rows of their own.
    fn subsets<'a>(&self, scored: &'a [ScoredFix]) -> Vec<Subset<'a>> {
        let mut subsets: Vec<Subset> = vec![("all", Box::new(|_| true))];
        if self.has_sets {
            subsets.push(("single commits", Box::new(|it| it.is_of_single_commits())));
            subsets.push(("both in sets", Box::new(|it| it.is_all_in_sets())));
        }
        subsets.push(("linkable", Box::new(|it| it.labelled_fix.is_linkable)));
        let sources: BTreeSet<_> = scored.iter().map(|it| &*it.labelled_fix.source).collect();
        for &source in sources.iter().filter(|_| sources.len() > 1) {
            subsets.push((source, Box::new(move |it| it.labelled_fix.source == source)));
        }
        subsets
    }

    fn overall(&self, scored: &[ScoredFix]) -> StudyTable {
        let columns = ["cases", "algorithm", "fixes"]
            .into_iter()
            .chain(Score::COLUMNS)
            .chain(["jaccard_distance", "top_3"]);
        let mut table = StudyTable::new(
            "scores",
            if self.has_sets { "Commit-sets" } else { "Commits" },
            columns,
        );
        for (name, is_selected) in self.subsets(scored) {
            let selected = Vec::from_iter(scored.iter().filter(|it| is_selected(it)));
            for (index, algorithm) in self.names().enumerate() {
                let answers = Vec::from_iter(selected.iter().map(|it| &it.answers[index]));
                table.add(&[name, algorithm], score_cells(&answers));
            }
            let answers = Vec::from_iter(selected.iter().flat_map(|it| &it.without_message));
            if !answers.is_empty() {
                table.add(&[name, "default, no message"], score_cells(&answers));
            }
        }
        table
    }

    fn by_repository(&self, scored: &[ScoredFix]) -> StudyTable {
        let mut table = StudyTable::new(
            "repositories",
            "F1 in each repository",
            ["repo", "fixes"].into_iter().chain(self.names()),
        );
        for own in scored.chunk_by(|a, b| a.repository.name == b.repository.name) {
            let f1 = |index: usize| {
                own.iter().map(|it| it.answers[index].score).sum::<Score>().f1().into()
            };
            table.add(
                &[&own[0].repository.name],
                [own.len().into()].into_iter().chain((0..self.algorithms.len()).map(f1)),
            );
        }
        table
    }

    /// For each pair of variants, the share of their true positives, false positives and false
    /// negatives that both have.
    fn overlap(&self, scored: &[ScoredFix]) -> StudyTable {
        let mut table = StudyTable::new(
            "overlap",
            "Overlap between variants",
            ["of", "algorithm"].into_iter().chain(self.names()),
        );
        for (kind, is_given, is_true) in [
            ("true positives", true, true),
            ("false positives", true, false),
            ("false negatives", false, true),
        ] {
            let items = |index: usize| -> BTreeSet<(usize, &String)> {
                let all = scored
                    .iter()
                    .enumerate()
                    .map(|(number, it)| (number, &it.answers[index].names, &it.labelled_fix.truth));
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
                table.add(
                    &[kind, name],
                    all.iter().map(|other| {
                        share(own.intersection(other).count(), own.union(other).count()).into()
                    }),
                );
            }
        }
        table
    }
}

/// The cells of a row of scores.
fn score_cells(answers: &[&Answer]) -> Vec<Value> {
    let total: Score = answers.iter().map(|answer| answer.score).sum();
    let distance = answers.iter().map(|answer| answer.distance).sum::<f64>() / answers.len() as f64;
    let in_top_three = answers.iter().filter(|answer| answer.is_in_top_three).count();
    let mut cells = vec![answers.len().into()];
    cells.extend(total.cells());
    cells.extend([distance.into(), share(in_top_three, answers.len()).into()]);
    cells
}

fn calibration(scored: &[ScoredFix], index: usize) -> StudyTable {
    let mut table = StudyTable::new(
        "calibration",
        "The default algorithm's first candidate",
        ["confidence", "fixes", "mean", "right"],
    );
    let mut bands: BTreeMap<usize, Vec<(f64, bool)>> = BTreeMap::new();
    for first in scored.iter().filter_map(|it| it.answers[index].first) {
        bands
            .entry(CONFIDENCE_BANDS.partition_point(|&lower_bound| lower_bound <= first.0))
            .or_default()
            .push(first);
    }
    for (band, firsts) in bands {
        let mean = firsts.iter().map(|it| it.0).sum::<f64>() / firsts.len() as f64;
        let right = share(firsts.iter().filter(|it| it.1).count(), firsts.len());
        table.add(
            &[&format!("from {:.1}", CONFIDENCE_BANDS[band - 1])],
            [Value::from(firsts.len()), mean.into(), right.into()],
        );
    }
    table
}

impl ScoredFix<'_> {
    fn is_of_single_commits(&self) -> bool {
        let sets = &self.repository.sets;
        self.labelled_fix.fix.commits.len() == 1
            && self.labelled_fix.causes(sets).into_iter().all(|id| sets.members(id).len() == 1)
    }

    fn is_all_in_sets(&self) -> bool {
        let sets = &self.repository.sets;
        let mut commits =
            self.labelled_fix.causes(sets).into_iter().chain([self.labelled_fix.fix.commits[0]]);
        commits.all(|id| sets.of(id).is_some())
    }
}

impl Answer {
    fn of(
        repository: &LabelledRepository,
        labelled_fix: &LabelledFix,
        evidence: &FixEvidence,
        method: &etio_origin::Method,
    ) -> Self {
        let origin = evidence.rank(method);
        let is_right = |it: &etio_origin::Candidate| {
            labelled_fix.truth.contains(&repository.sets.name_of(it.commit))
        };
        let names = repository.names(&origin);
        let commits = |ids: &[Id]| {
            BTreeSet::from_iter(ids.iter().flat_map(|&id| repository.sets.members(id)))
        };
        let given = commits(&origin.inducing);
        let true_causes = commits(&labelled_fix.causes(&repository.sets));
        let mut seen = BTreeSet::new();
        let distinct =
            origin.candidates.iter().filter(|it| seen.insert(repository.sets.name_of(it.commit)));
        Self {
            distance: share(
                given.symmetric_difference(&true_causes).count(),
                given.union(&true_causes).count(),
            )
            .unwrap_or(0.0),
            score: labelled_fix.score(&names),
            names,
            first: origin.candidates.first().map(|first| (first.confidence, is_right(first))),
            is_in_top_three: distinct.take(3).any(is_right),
        }
    }
}
