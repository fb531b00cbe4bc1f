//! Collects the calls that recorded runs made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use etio_runs::Runs;

use crate::jvm_names::INITIALIZER;
use crate::{Seen, parts};

/// The distinct calls between methods in some runs.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub(crate) calls: Vec<Seen>,
    /// All methods that were entered, including those that the test runner called directly.
    entered: BTreeSet<Arc<str>>,
}

impl Observed {
    pub fn of(runs: &Runs) -> Self {
        let symbols = Vec::from_iter(
            runs.functions.iter().map(|it| it.symbol.as_deref().map(Arc::<str>::from)),
        );
        let traces =
            runs.tests.iter().map(|test| &test.trace).chain(runs.setups.iter().map(|it| &it.trace));
        let mut calls = BTreeMap::new();
        let mut entered = BTreeSet::new();
        for (caller, call) in traces.flat_map(|trace| trace.edges()) {
            let symbol = |function: u32| symbols[function as usize].clone();
            entered.extend(symbol(call.function));
            if let Some(pair) = caller.and_then(symbol).zip(symbol(call.function)) {
                *calls.entry(pair).or_default() |= call.is_callback;
            }
        }
        // Calls of static initialisers are dropped, because it is an accident of the run which use
        // of a class comes first and triggers its initialiser.
        calls.retain(|(_, to), _| parts(to).1 != INITIALIZER);
        let calls = calls.into_iter().map(|((from, to), callback)| Seen { from, to, callback });
        Self { calls: calls.collect(), entered }
    }

    pub fn entered(&self) -> impl Iterator<Item = &str> {
        self.entered.iter().map(|method| &**method)
    }
}
