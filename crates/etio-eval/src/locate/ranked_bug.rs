//! One bug, and the rank that each method gives its fault.

use std::collections::BTreeMap;

use etio_core::{Interrupted, Watcher};
use etio_locate::{Locator, Model, Options, Ranker, Signals};

use super::Bug;
use super::fault_rank::FaultRank;

pub(super) const BY_SIZE: &str = "ochiai, ties by size";
pub(super) const AT_RANDOM: &str = "ochiai, ties at random";

pub(super) struct RankedBug<'a> {
    pub(super) bug: &'a Bug,
    /// The signals of each function that the failing tests ran. `is_faulty` has the same order.
    pub(super) signals: Vec<Signals>,
    pub(super) is_faulty: Vec<bool>,
    fault_ranks: BTreeMap<&'static str, Option<FaultRank>>,
    pub(super) fell_back: Vec<&'static str>,
}

/// A watcher that passes on interruptions, but hides the stages of a single bug.
struct Quiet<'a>(&'a dyn Watcher);

impl Watcher for Quiet<'_> {
    fn check(&self) -> Result<(), Interrupted> {
        self.0.check()
    }
}

impl<'a> RankedBug<'a> {
    pub(super) fn of(
        bug: &'a Bug,
        rankers: &[Ranker],
        options: &Options,
        watcher: &dyn Watcher,
    ) -> Result<Self, String> {
        watcher.check().map_err(|error| error.to_string())?;
        let runs = bug.runs()?;
        let failing = bug.failing(&runs)?;
        let faulty = bug.faulty(&runs);
        let locator = Locator::new(&runs, options.clone());
        let measured = locator.signals(&failing).into_iter();
        let (is_faulty, signals) =
            measured.map(|(it, signals)| (faulty.contains(&it), signals)).unzip();
        let mut ranked =
            Self { bug, signals, is_faulty, fault_ranks: BTreeMap::new(), fell_back: Vec::new() };
        ranked.rank_with(&options.model);
        for &ranker in rankers.iter().filter(|&&ranker| ranker != Ranker::Default) {
            let scores =
                locator.scores(&failing, ranker, &Quiet(watcher)).map_err(|it| it.to_string())?;
            let fault_rank = |tie_breaker: &dyn Fn(u32) -> u32| {
                let functions = scores.functions.iter();
                FaultRank::of(
                    functions.map(|(it, &score)| ((score, tie_breaker(*it)), faulty.contains(it))),
                )
            };
            ranked.fault_ranks.insert(ranker.name(), fault_rank(&|_| 0));
            ranked.fell_back.extend(scores.fell_back().then_some(ranker.name()));
            if ranker == Ranker::Ochiai {
                // The body of a module spans all its functions, so its span says nothing about its
                // size.
                let size = |function| match runs.function(function) {
                    function if function.is_initializer => 0,
                    function => function.span.last.saturating_sub(function.span.first),
                };
                ranked
                    .fault_ranks
                    .extend([(BY_SIZE, fault_rank(&size)), (AT_RANDOM, fault_rank(&|_| 0))]);
            }
        }
        Ok(ranked)
    }

    pub(super) fn rank_with(&mut self, model: &Model) {
        let scores =
            model.probabilities(&self.signals).into_iter().map(|probability| (probability, 0));
        let fault_rank = FaultRank::of(scores.zip(self.is_faulty.iter().copied()));
        self.fault_ranks.insert(Ranker::Default.name(), fault_rank);
    }

    pub(super) fn rank(&self, method: &str) -> Option<f64> {
        let fault_rank = self.fault_ranks[method]?;
        Some(if method == AT_RANDOM {
            fault_rank.expected_rank()
        } else {
            fault_rank.worst_rank() as f64
        })
    }

    pub(super) fn probability_within(&self, method: &str, top: usize) -> f64 {
        self.fault_ranks[method].map_or(0.0, |fault_rank| match method {
            AT_RANDOM => fault_rank.probability_within(top),
            _ => f64::from(fault_rank.worst_rank() <= top),
        })
    }
}
