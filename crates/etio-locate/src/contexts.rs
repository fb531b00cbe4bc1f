//! Counts how often each run made a call, for every calling context that a failing test has.
//!
//! This needs no mining, and its cost grows only with the size of the recording.

use etio_runs::{Call, CallForm, Runs, TestRun};
use rustc_hash::FxHashMap;

use crate::calls::{Counts, ScoredCall};
use crate::units::{OUTSIDE, Units};

/// How many callers are shown above a suspect call.
const MAX_CHAIN_LENGTH: usize = 8;

/// For one context, each run that has it and the count there. A run is its index among the failing
/// or among the passing runs.
pub(crate) type Column = Vec<(u32, f32)>;

/// A unit together with the chain of callers that reaches it.
pub(crate) struct Context {
    pub(crate) caller: Option<usize>,
    pub(crate) unit: u32,
    pub(crate) passing: Column,
}

pub(crate) struct Contexts {
    /// Each caller comes before its callees.
    pub(crate) all: Vec<Context>,
    index: FxHashMap<(Option<usize>, u32), usize>,
}

impl Contexts {
    pub(crate) fn new(runs: &Runs, units: &Units) -> Self {
        let mut contexts = Self { all: Vec::new(), index: FxHashMap::default() };
        for test in runs.failing() {
            let mut context_of_node = Vec::new();
            for (node, call) in context_tree(runs, units, test).iter().enumerate() {
                let caller = call.caller(node).map(|it| context_of_node[it]);
                let unit = call.function;
                context_of_node.push(*contexts.index.entry((caller, unit)).or_insert_with(|| {
                    contexts.all.push(Context { caller, unit, passing: Vec::new() });
                    contexts.all.len() - 1
                }));
            }
        }
        let columns = contexts.columns(runs, units, runs.passing());
        for (context, column) in contexts.all.iter_mut().zip(columns) {
            context.passing = column;
        }
        contexts
    }

    /// The counts in these tests, as one column for each context.
    pub(crate) fn columns<'t>(
        &self,
        runs: &Runs,
        units: &Units,
        tests: impl Iterator<Item = &'t TestRun>,
    ) -> Vec<Column> {
        let mut columns = vec![Column::new(); self.all.len()];
        for (number, test) in (0..).zip(tests) {
            let mut context_of_node: Vec<Option<usize>> = Vec::new();
            for (node, call) in context_tree(runs, units, test).iter().enumerate() {
                let context = match call.caller(node).map(|caller| context_of_node[caller]) {
                    Some(None) => None,
                    caller => self.index.get(&(caller.flatten(), call.function)).copied(),
                };
                if let Some(column) = context.map(|context| &mut columns[context]) {
                    match column.last_mut() {
                        Some((run, count)) if *run == number => *count += call.count as f32,
                        _ => column.push((number, call.count as f32)),
                    }
                }
                context_of_node.push(context);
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
    pub(crate) fn scored_call(&self, context: usize, score: f64, failing: &[Column]) -> ScoredCall {
        let chain = std::iter::successors(Some(context), |&context| self.all[context].caller);
        let chain: Vec<usize> = chain.take(MAX_CHAIN_LENGTH).collect();
        let callers = chain.iter().map(|&context| self.caller_of(context));
        let units: Vec<u32> = [self.all[context].unit].into_iter().chain(callers).collect();
        let ends: Vec<_> = (0..chain.len() as u32).map(|callee| (callee + 1, callee)).collect();
        ScoredCall::around(0, score, &units, &ends, |edge| self.counts(chain[edge], failing))
    }
}

fn context_tree(runs: &Runs, units: &Units, test: &TestRun) -> Vec<Call> {
    let calls = units.calls(runs, test);
    if runs.calls == CallForm::Contexts { calls } else { CallForm::Contexts.reduce(&calls) }
}
