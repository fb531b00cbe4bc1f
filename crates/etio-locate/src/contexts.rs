//! How often each run made a call, for every chain of callers that a failing test has.
//!
//! This needs no mining, and its cost grows only with the size of the recording.

use etio_runs::{Call, CallForm, TestRun};
use rustc_hash::FxHashMap;

use crate::Locator;
use crate::calls::{Counts, Finding};
use crate::units::OUTSIDE;

/// How many callers a finding shows.
const MAX_CHAIN_LENGTH: usize = 8;

/// Runs, by their place among the failing or the passing ones, each with its count.
pub(crate) type Column = Vec<(u32, f32)>;

pub(crate) struct Context {
    pub(crate) caller: Option<usize>,
    pub(crate) unit: u32,
    pub(crate) passing: Column,
}

pub(crate) struct Contexts {
    /// Callers before their callees.
    pub(crate) all: Vec<Context>,
    index: FxHashMap<(Option<usize>, u32), usize>,
}

impl Contexts {
    pub(crate) fn new(locator: &Locator) -> Self {
        let mut contexts = Self { all: Vec::new(), index: FxHashMap::default() };
        for test in locator.runs.failing() {
            let mut places = Vec::new();
            for (node, call) in tree(locator, test).iter().enumerate() {
                let (caller, unit) = (call.caller(node).map(|it| places[it]), call.function);
                places.push(*contexts.index.entry((caller, unit)).or_insert_with(|| {
                    contexts.all.push(Context { caller, unit, passing: Vec::new() });
                    contexts.all.len() - 1
                }));
            }
        }
        let columns = contexts.columns(locator, locator.runs.passing());
        contexts.all.iter_mut().zip(columns).for_each(|(context, column)| context.passing = column);
        contexts
    }

    /// One for each context.
    pub(crate) fn columns<'t>(
        &self,
        locator: &Locator,
        tests: impl Iterator<Item = &'t TestRun>,
    ) -> Vec<Column> {
        let mut columns = vec![Column::new(); self.all.len()];
        for (number, test) in (0..).zip(tests) {
            let mut places: Vec<Option<usize>> = Vec::new();
            for (node, call) in tree(locator, test).iter().enumerate() {
                let place = match call.caller(node).map(|caller| places[caller]) {
                    Some(None) => None,
                    caller => self.index.get(&(caller.flatten(), call.function)).copied(),
                };
                if let Some(column) = place.map(|place| &mut columns[place]) {
                    match column.last_mut() {
                        Some((run, count)) if *run == number => *count += call.count as f32,
                        _ => column.push((number, call.count as f32)),
                    }
                }
                places.push(place);
            }
        }
        columns
    }

    pub(crate) fn caller_of(&self, context: usize) -> u32 {
        self.all[context].caller.map_or(OUTSIDE, |caller| self.all[caller].unit)
    }

    pub(crate) fn counts(&self, context: usize, failing: &[Column]) -> [Counts; 2] {
        [&failing[context], &self.all[context].passing]
            .map(|column| Counts::of(column.iter().map(|&(_, count)| count.into())))
    }

    /// The call into a context, with the chain that leads to it.
    pub(crate) fn finding(&self, context: usize, score: f64, failing: &[Column]) -> Finding {
        let chain = std::iter::successors(Some(context), |&context| self.all[context].caller);
        let chain: Vec<usize> = chain.take(MAX_CHAIN_LENGTH).collect();
        let callers = chain.iter().map(|&context| self.caller_of(context));
        let units: Vec<u32> = [self.all[context].unit].into_iter().chain(callers).collect();
        let ends: Vec<_> = (0..chain.len() as u32).map(|callee| (callee + 1, callee)).collect();
        Finding::around(0, score, &units, &ends, |edge| self.counts(chain[edge], failing))
    }
}

fn tree(locator: &Locator, test: &TestRun) -> Vec<Call> {
    let calls = locator.units.calls(locator.runs, test);
    if locator.runs.calls == CallForm::Contexts { calls } else { CallForm::Contexts.reduce(&calls) }
}
