//! One bug, and where each method ranks its fault.

use std::collections::BTreeMap;

use etio_core::{Interrupted, Watcher};
use etio_locate::{Locator, Model, Options, Ranker, Signals};

use super::Bug;
use super::standing::Standing;

pub(super) const BY_SIZE: &str = "ochiai, ties by size";
pub(super) const AT_RANDOM: &str = "ochiai, ties at random";

pub(super) struct Case<'a> {
    pub(super) bug: &'a Bug,
    /// For each function that the failing tests ran.
    pub(super) signals: Vec<Signals>,
    pub(super) is_faulty: Vec<bool>,
    standings: BTreeMap<&'static str, Option<Standing>>,
    pub(super) fell_back: Vec<&'static str>,
}

/// Passes an interruption on, but none of the stages of one bug.
struct Quiet<'a>(&'a dyn Watcher);

impl Watcher for Quiet<'_> {
    fn check(&self) -> Result<(), Interrupted> {
        self.0.check()
    }
}

impl<'a> Case<'a> {
    pub(super) fn of(
        bug: &'a Bug,
        rankers: &[Ranker],
        options: &Options,
        watcher: &dyn Watcher,
    ) -> Result<Self, String> {
        watcher.check().map_err(|error| error.to_string())?;
        let runs = bug.runs()?;
        let (failing, faulty) = (bug.failing(&runs)?, bug.faulty(&runs));
        let locator = Locator::new(&runs, options.clone());
        let measured = locator.signals(&failing).into_iter();
        let (is_faulty, signals) =
            measured.map(|(it, signals)| (faulty.contains(&it), signals)).unzip();
        let mut case =
            Self { bug, signals, is_faulty, standings: BTreeMap::new(), fell_back: Vec::new() };
        case.rank_with(&options.model);
        for &ranker in rankers.iter().filter(|&&ranker| ranker != Ranker::Default) {
            let scores =
                locator.scores(&failing, ranker, &Quiet(watcher)).map_err(|it| it.to_string())?;
            let standing = |tie_breaker: &dyn Fn(u32) -> u32| {
                let functions = scores.functions.iter();
                Standing::of(
                    functions.map(|(it, &score)| ((score, tie_breaker(*it)), faulty.contains(it))),
                )
            };
            case.standings.insert(ranker.name(), standing(&|_| 0));
            case.fell_back.extend(scores.fell_back().then_some(ranker.name()));
            if ranker == Ranker::Ochiai {
                // The body of a module spans all its functions, and is no larger for that.
                let size = |function| match runs.function(function) {
                    function if function.is_initializer => 0,
                    function => function.span.last.saturating_sub(function.span.first),
                };
                case.standings.extend([(BY_SIZE, standing(&size)), (AT_RANDOM, standing(&|_| 0))]);
            }
        }
        Ok(case)
    }

    pub(super) fn rank_with(&mut self, model: &Model) {
        let scores = model.chances(&self.signals).into_iter().map(|chance| (chance, 0));
        let standing = Standing::of(scores.zip(self.is_faulty.iter().copied()));
        self.standings.insert(Ranker::Default.name(), standing);
    }

    pub(super) fn rank(&self, method: &str) -> Option<f64> {
        let standing = self.standings[method]?;
        Some(if method == AT_RANDOM {
            standing.expected_rank()
        } else {
            standing.worst_rank() as f64
        })
    }

    pub(super) fn chance_within(&self, method: &str, top: usize) -> f64 {
        self.standings[method].map_or(0.0, |standing| match method {
            AT_RANDOM => standing.chance_within(top),
            _ => f64::from(standing.worst_rank() <= top),
        })
    }
}
