//! Dynamic validation: the graph compared with the calls of recorded runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use etio_runs::Runs;
use rustc_hash::FxHashSet;

use crate::ids::MethodId;
use crate::points_to::Hints;
use crate::program::{INITIALIZER, Program};
use crate::{CallGraph, Check, Edge, EdgeKind, Error, Seen, parts};

/// The distinct calls between methods in some runs.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    calls: Vec<Seen>,
    /// All methods that were entered, also by the runner.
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
        // Which use of a class comes first, and so initialises it, is an accident of the run.
        calls.retain(|(_, to), _| parts(to).1 != INITIALIZER);
        let calls = calls.into_iter().map(|((from, to), callback)| Seen { from, to, callback });
        Self { calls: calls.collect(), entered }
    }

    pub fn entered(&self) -> impl Iterator<Item = &str> {
        self.entered.iter().map(|method| &**method)
    }

    pub(crate) fn hints(&self, program: &mut Program) -> Hints {
        let mut hints = Hints::default();
        for Seen { from, to, .. } in self.calls.iter().filter(|seen| seen.callback) {
            if let Some((from, to)) = program.by_symbol(from).zip(program.by_symbol(to)) {
                hints.entry(from).or_default().push(to);
            }
        }
        hints
    }

    /// Calls from or to what is not the application's are left out.
    pub(crate) fn check(&self, graph: &CallGraph) -> Result<Check, Error> {
        let is_own =
            |seen: &&Seen| graph.method(&seen.from).is_some() && graph.method(&seen.to).is_some();
        let seen = Vec::from_iter(self.calls.iter().filter(is_own));
        if seen.is_empty() {
            return Err(Error::OtherRuns);
        }
        let mut missed = Vec::new();
        for calls in seen.chunk_by(|first, second| first.from == second.from) {
            let predicted = graph.callees_as_recorded(&calls[0].from);
            missed.extend(
                calls
                    .iter()
                    .filter(|call| !predicted.contains(&*call.to))
                    .map(|&call| call.clone()),
            );
        }
        Ok(Check {
            calls: seen.len(),
            callbacks: seen.iter().filter(|it| it.callback).count(),
            missed,
        })
    }
}

impl CallGraph {
    /// A recording looks through bridges and accessors.
    fn callees_as_recorded<'g>(&'g self, caller: &'g str) -> FxHashSet<&'g str> {
        let (mut callees, mut open) = (FxHashSet::default(), vec![caller]);
        while let Some(caller) = open.pop() {
            for Edge { to, .. } in self.edges_from(caller) {
                if callees.insert(&**to) && self.method(to).is_some_and(|it| it.synthetic) {
                    open.push(to);
                }
            }
        }
        callees
    }

    fn edges_from(&self, caller: &str) -> &[Edge] {
        let rest = &self.edges[self.edges.partition_point(|edge| *edge.from < *caller)..];
        &rest[..rest.partition_point(|edge| *edge.from == *caller)]
    }

    /// Makes an edge of each call that the check missed.
    pub(crate) fn adopt_missed(&mut self) {
        for Seen { from, to, .. } in self.check.iter().flat_map(|check| &check.missed).cloned() {
            let (kind, via) = (EdgeKind::Observed, Arc::default());
            self.edges.push(Edge { from, pc: None, line: None, to, kind, via, unrefined: false });
        }
        self.edges.sort();
    }
}

impl Program {
    pub(crate) fn by_symbol(&mut self, symbol: &str) -> Option<MethodId> {
        let (class, name, descriptor) = parts(symbol);
        let class = self.named(class);
        self.declared(class, name, descriptor).filter(|&method| self.is_application(method))
    }
}
