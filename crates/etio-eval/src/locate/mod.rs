//! Scores fault localization against bugs whose location is known.

mod fault_rank;
mod fitting;
mod ranked_bug;
mod truth;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use etio_core::{Interrupted, Watcher, counted};
use etio_locate::{Model, Options, Ranker, SIGNALS};
use rayon::prelude::*;
use serde_json::Value;

use self::ranked_bug::{AT_RANDOM, BY_SIZE, RankedBug};
pub use self::truth::Bug;
use crate::{EvalError, Study, StudyTable};

const TOPS: [usize; 3] = [1, 3, 5];

/// A set of bugs, each ranked by every requested method.
pub struct RankerEvaluation<'a> {
    ranked_bugs: Vec<RankedBug<'a>>,
    methods: Vec<&'static str>,
    model: Model,
    warnings: Vec<String>,
    failed: usize,
}

impl<'a> RankerEvaluation<'a> {
    pub fn of(
        bugs: &'a [Bug],
        rankers: &[Ranker],
        options: &Options,
        watcher: &dyn Watcher,
    ) -> Result<Self, EvalError> {
        watcher.stage("Ranking");
        let done = AtomicU64::new(0);
        let ranked = |bug: &'a Bug| {
            let ranked = RankedBug::of(bug, rankers, options, watcher);
            watcher.progress(done.fetch_add(1, Relaxed) + 1, Some(bugs.len() as u64));
            ranked.map_err(|problem| format!("{} is left out: {problem}", bug.name))
        };
        let mut ranked_bugs = Vec::new();
        let mut warnings = Vec::new();
        for result in bugs.par_iter().map(ranked).collect::<Vec<_>>() {
            match result {
                Ok(ranked) => ranked_bugs.push(ranked),
                Err(warning) => warnings.push(warning),
            }
        }
        watcher.check()?;
        if ranked_bugs.is_empty() {
            return Err(EvalError::NoBugs(warnings.into_iter().next().unwrap_or_default()));
        }
        let mut methods: Vec<_> = rankers.iter().map(|ranker| ranker.name()).collect();
        methods
            .extend([BY_SIZE, AT_RANDOM].into_iter().filter(|_| rankers.contains(&Ranker::Ochiai)));
        let failed = warnings.len();
        for method in &methods {
            if let count @ 1.. =
                ranked_bugs.iter().filter(|ranked| ranked.fell_back.contains(method)).count()
            {
                warnings.push(format!(
                    "the ranker `{method}` went past its budget on {}, and fell back to a simpler \
                     method",
                    counted(count, "bug")
                ));
            }
        }
        Ok(Self { ranked_bugs, methods, model: options.model.clone(), warnings, failed })
    }

    /// Ranks each project again with weights that were fitted on the other projects. Returns the
    /// weights fitted on all projects.
    pub fn fit(&mut self, watcher: &dyn Watcher) -> Result<&Model, EvalError> {
        watcher.stage("Fitting");
        let projects = self.groups(|bug| &bug.project);
        if projects.len() < 2 {
            return Err(EvalError::OneProject);
        }
        let without = |project: &'a str| {
            watcher.check()?;
            let others = self.ranked_bugs.iter().filter(|ranked| ranked.bug.project != project);
            Ok((project, fitting::fit(&Vec::from_iter(others))))
        };
        let models = projects.into_par_iter().map(|(project, _)| without(project));
        let models: BTreeMap<&str, Model> = models.collect::<Result<_, Interrupted>>()?;
        self.ranked_bugs
            .iter_mut()
            .for_each(|ranked| ranked.rank_with(&models[&*ranked.bug.project]));
        self.model = fitting::fit(&Vec::from_iter(&self.ranked_bugs));
        Ok(&self.model)
    }

    pub fn study(&self) -> Study {
        let sets =
            self.summary("sets", "Bugs found within the first 1, 3 and 5 functions", |bug| {
                &bug.set
            });
        let projects = self.summary("projects", "By project", |bug| &bug.project);
        let columns = ["bug"].into_iter().chain(self.methods.iter().copied());
        let mut ranks = StudyTable::new("ranks", "The rank of the first faulty function", columns);
        for ranked in &self.ranked_bugs {
            let cell = |rank: f64| {
                if rank.fract() == 0.0 { Value::from(rank as u64) } else { rank.into() }
            };
            ranks.add(
                &[&ranked.bug.name],
                self.methods.iter().map(|it| ranked.rank(it).map_or(Value::Null, cell)),
            );
        }
        let mut weights =
            StudyTable::new("weights", "The default ranker's weights", ["signal", "weight"]);
        for (signal, weight) in SIGNALS.into_iter().zip(self.model.weights) {
            weights.add(&[signal], [weight.into()]);
        }
        Study {
            tables: vec![sets, projects, ranks, weights],
            failed: self.failed,
            warnings: self.warnings.clone(),
        }
    }

    /// A bug whose faulty functions the failing tests never ran counts as a miss, and has no rank.
    fn summary(&self, name: &'static str, title: &str, group: fn(&Bug) -> &str) -> StudyTable {
        let columns = [
            name.trim_end_matches('s'),
            "ranker",
            "bugs",
            "ranked",
            "top1",
            "top3",
            "top5",
            "mean_rank",
        ];
        let mut table = StudyTable::new(name, title, columns);
        for (group, ranked_bugs) in self.groups(group) {
            for method in &self.methods {
                let ranks: Vec<f64> =
                    ranked_bugs.iter().filter_map(|ranked| ranked.rank(method)).collect();
                let within = |top| {
                    ranked_bugs
                        .iter()
                        .map(|ranked| ranked.probability_within(method, top))
                        .sum::<f64>()
                };
                let shares = TOPS.map(|top| Value::from(within(top) / ranked_bugs.len() as f64));
                let mean = Value::from(ranks.iter().sum::<f64>() / ranks.len() as f64);
                let counts = [ranked_bugs.len(), ranks.len()].map(Value::from);
                table.add(&[group, method], counts.into_iter().chain(shares).chain([mean]));
            }
        }
        table
    }

    fn groups(&self, name: fn(&Bug) -> &str) -> BTreeMap<&'a str, Vec<&RankedBug<'a>>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.ranked_bugs
            .iter()
            .for_each(|ranked| groups.entry(name(ranked.bug)).or_default().push(ranked));
        groups
    }
}
