//! The ranker of Liu and others: a classifier learns to recognise failing runs from their
//! subgraphs, and a function scores the precision that is lost without it.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::{Interrupted, Watcher};
use etio_runs::TestRun;
use etio_subgraphs::{Graph, Stopped};
use rayon::prelude::*;

use super::graphs::{Reduction, closed_search};
use super::result::MiningResult;
use super::svm::{Example, Svm};
use crate::analysis::Analysis;

/// The limit for failing and for passing runs. A classifier is trained for every function and fold,
/// so each must be small.
const MAX_RUNS: usize = 100;
const MAX_SUBGRAPHS: usize = 200;
const MAX_UNITS: usize = 200;
const FOLDS: usize = 5;

/// The units in a subgraph, and the runs that have it.
type Feature = (BTreeSet<u32>, Vec<u32>);

pub(crate) fn rank(
    analysis: &Analysis,
    failing: &[&TestRun],
    watcher: &dyn Watcher,
) -> Result<MiningResult, Interrupted> {
    let mut mined = MiningResult::default();
    let passing: Vec<&TestRun> = analysis.runs.passing().collect();
    let [failing, passing] = [failing, &passing].map(|all| {
        let kept = all.len().min(MAX_RUNS);
        Vec::from_iter((0..kept).map(|number| all[number * all.len() / kept]))
    });
    let tests = failing.iter().chain(&passing);
    let graphs: Vec<_> = tests.map(|test| Reduction::Behaviour.graph(analysis, test)).collect();

    watcher.stage("Mining closed subgraphs");
    let search = closed_search(analysis, failing.len(), (graphs.len() / 10).min(failing.len()));
    let feature = |found: etio_subgraphs::FrequentPattern| {
        (BTreeSet::from_iter(found.pattern.labels), found.graphs)
    };
    let subgraphs: Vec<Feature> = match etio_subgraphs::mine(&graphs, &search, watcher, feature) {
        Err(Stopped::Interrupted(interrupted)) => return Err(interrupted),
        Err(Stopped::OverBudget) => {
            let warning = "mining went past its budget, so the classifier used only single edges; \
                           raise --budget to allow more";
            mined.warnings.push(warning.to_owned());
            Vec::new()
        }
        Ok(subgraphs) => subgraphs,
    };
    let classes = RunClasses { failing: failing.len(), passing: passing.len() };
    let features = [single_edges(&graphs), subgraphs]
        .map(|features| classes.most_discriminative(features))
        .concat();

    watcher.stage("Training classifiers");
    let mut seen = BTreeSet::new();
    let units = features.iter().flat_map(|(units, _)| units).filter(|&&unit| seen.insert(unit));
    let units: Vec<u32> = units.copied().take(MAX_UNITS).collect();
    let with_all = classes.precision(features.iter());
    let loss = |unit: u32| {
        watcher.check()?;
        let without =
            classes.precision(features.iter().filter(|(units, _)| !units.contains(&unit)));
        let with = 100.0 * with_all;
        let lacking = 100.0 * without;
        let reason = format!(
            "a classifier recognises failing runs with a precision of {with:.0}%, and of \
             {lacking:.0}% without this function"
        );
        Ok((unit, ((with_all - without).max(0.0), (with_all > without).then_some(reason))))
    };
    mined.units = units.into_par_iter().map(loss).collect::<Result<_, Interrupted>>()?;
    Ok(mined)
}

fn single_edges(graphs: &[Graph]) -> Vec<Feature> {
    let mut edges: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    for (run, graph) in (0..).zip(graphs) {
        for edge in &graph.edges {
            edges
                .entry(([graph.label(edge.from), graph.label(edge.to)], edge.label))
                .or_default()
                .push(run);
        }
    }
    edges.into_iter().map(|((units, _), runs)| (units.into(), runs)).collect()
}

/// The numbers of failing and passing runs. The failing runs have the lower indexes.
struct RunClasses {
    failing: usize,
    passing: usize,
}

impl RunClasses {
    /// Keeps the features whose frequency differs most between failing and passing runs.
    fn most_discriminative(&self, mut features: Vec<Feature>) -> Vec<Feature> {
        features.sort_by_cached_key(|(_, runs)| {
            let failing = runs.partition_point(|&run| (run as usize) < self.failing);
            std::cmp::Reverse(
                (failing * self.passing).abs_diff((runs.len() - failing) * self.failing),
            )
        });
        features.truncate(MAX_SUBGRAPHS);
        features
    }

    /// The precision at full recall, by cross-validation. If there is only one failing run, it is
    /// used for both training and testing.
    fn precision<'a>(&self, features: impl Iterator<Item = &'a Feature>) -> f64 {
        let example = |run| Example { features: Vec::new(), is_positive: run < self.failing };
        let mut examples: Vec<Example> = (0..self.failing + self.passing).map(example).collect();
        let mut count = 0;
        for (_, runs) in features {
            runs.iter().for_each(|&run| examples[run as usize].features.push(count));
            count += 1;
        }
        let folds = FOLDS.min(self.failing);
        let mut sum = 0.0;
        for fold in 0..folds {
            let part = |is_tested: bool| {
                let belongs =
                    |&(run, _): &(usize, _)| folds == 1 || (run % folds == fold) == is_tested;
                Vec::from_iter(
                    examples.iter().enumerate().filter(belongs).map(|(_, example)| example),
                )
            };
            let svm = Svm::train(&part(false), count);
            let tested = part(true);
            let margins = tested.iter().filter(|it| it.is_positive).map(|it| svm.margin(it));
            let positives = margins.clone().count();
            let min_margin = margins.fold(f64::INFINITY, f64::min);
            sum += positives as f64
                / tested.iter().filter(|it| svm.margin(it) >= min_margin).count() as f64;
        }
        sum / folds.max(1) as f64
    }
}
