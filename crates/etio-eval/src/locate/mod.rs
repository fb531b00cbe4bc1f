//! Rankers of functions, against bugs whose place is known.

mod case;
mod fitting;
mod standing;
mod truth;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use etio_core::{Interrupted, Watcher, counted};
use etio_locate::{Model, Options, Ranker, SIGNALS};
use rayon::prelude::*;
use serde_json::Value;

use self::case::{AT_RANDOM, BY_SIZE, Case};
pub use self::truth::Bug;
use crate::{EvalError, Sheet, Study};

const TOPS: [usize; 3] = [1, 3, 5];

/// Bugs, each ranked by every method asked for.
pub struct RankerEvaluation<'a> {
    cases: Vec<Case<'a>>,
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
        let case = |bug: &'a Bug| {
            let case = Case::of(bug, rankers, options, watcher);
            watcher.progress(done.fetch_add(1, Relaxed) + 1, Some(bugs.len() as u64));
            case.map_err(|problem| format!("{} is left out: {problem}", bug.name))
        };
        let (mut cases, mut warnings) = (Vec::new(), Vec::new());
        for case in bugs.par_iter().map(case).collect::<Vec<_>>() {
            case.map_or_else(|warning| warnings.push(warning), |case| cases.push(case));
        }
        watcher.check()?;
        if cases.is_empty() {
            return Err(EvalError::NoBugs(warnings.into_iter().next().unwrap_or_default()));
        }
        let mut methods: Vec<_> = rankers.iter().map(|ranker| ranker.name()).collect();
        methods
            .extend([BY_SIZE, AT_RANDOM].into_iter().filter(|_| rankers.contains(&Ranker::Ochiai)));
        let failed = warnings.len();
        for method in &methods {
            if let count @ 1.. = cases.iter().filter(|case| case.fell_back.contains(method)).count()
            {
                warnings.push(format!(
                    "`{method}` went past its budget on {}, and fell back",
                    counted(count, "bug")
                ));
            }
        }
        Ok(Self { cases, methods, model: options.model.clone(), warnings, failed })
    }

    /// Ranks each project again with weights fitted on the others, and returns those fitted on all.
    pub fn fit(&mut self, watcher: &dyn Watcher) -> Result<&Model, EvalError> {
        watcher.stage("Fitting");
        let projects = self.groups(|bug| &bug.project);
        if projects.len() < 2 {
            return Err(EvalError::OneProject);
        }
        let without = |project: &'a str| {
            watcher.check()?;
            let others = self.cases.iter().filter(|case| case.bug.project != project);
            Ok((project, fitting::fit(&Vec::from_iter(others))))
        };
        let models = projects.into_par_iter().map(|(project, _)| without(project));
        let models: BTreeMap<&str, Model> = models.collect::<Result<_, Interrupted>>()?;
        self.cases.iter_mut().for_each(|case| case.rank_with(&models[&*case.bug.project]));
        self.model = fitting::fit(&Vec::from_iter(&self.cases));
        Ok(&self.model)
    }

    pub fn study(&self) -> Study {
        let sets =
            self.summary("sets", "Bugs found within the first 1, 3 and 5 functions", |bug| {
                &bug.set
            });
        let projects = self.summary("projects", "By project", |bug| &bug.project);
        let columns = ["bug"].into_iter().chain(self.methods.iter().copied());
        let mut ranks = Sheet::new("ranks", "The rank of the first faulty function", columns);
        for case in &self.cases {
            let figure = |rank: f64| {
                if rank.fract() == 0.0 { Value::from(rank as u64) } else { rank.into() }
            };
            ranks.add(
                &[&case.bug.name],
                self.methods.iter().map(|it| case.rank(it).map_or(Value::Null, figure)),
            );
        }
        let mut weights = Sheet::new("weights", "The default's weights", ["signal", "weight"]);
        for (signal, weight) in SIGNALS.into_iter().zip(self.model.weights) {
            weights.add(&[signal], [weight.into()]);
        }
        Study {
            sheets: vec![sets, projects, ranks, weights],
            failed: self.failed,
            warnings: self.warnings.clone(),
        }
    }

    /// A bug whose faulty functions the failing tests never ran is a miss, and has no rank.
    fn summary(&self, name: &'static str, title: &str, group: fn(&Bug) -> &str) -> Sheet {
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
        let mut sheet = Sheet::new(name, title, columns);
        for (group, cases) in self.groups(group) {
            for method in &self.methods {
                let ranks: Vec<f64> = cases.iter().filter_map(|case| case.rank(method)).collect();
                let within =
                    |top| cases.iter().map(|case| case.chance_within(method, top)).sum::<f64>();
                let shares = TOPS.map(|top| Value::from(within(top) / cases.len() as f64));
                let mean = Value::from(ranks.iter().sum::<f64>() / ranks.len() as f64);
                let counts = [cases.len(), ranks.len()].map(Value::from);
                sheet.add(&[group, method], counts.into_iter().chain(shares).chain([mean]));
            }
        }
        sheet
    }

    fn groups(&self, name: fn(&Bug) -> &str) -> BTreeMap<&'a str, Vec<&Case<'a>>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.cases.iter().for_each(|case| groups.entry(name(case.bug)).or_default().push(case));
        groups
    }
}
