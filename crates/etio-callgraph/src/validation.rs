//! Validates the graph dynamically, by comparing it with the calls of recorded runs.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ids::MethodId;
use crate::points_to::Hints;
use crate::program::Program;
use crate::{CallGraph, Check, Edge, EdgeKind, Error, Observed, Seen, parts};

impl Observed {
    pub(crate) fn hints(&self, program: &mut Program) -> Hints {
        let mut hints = Hints::default();
        for Seen { from, to, .. } in self.calls.iter().filter(|seen| seen.callback) {
            if let Some((from, to)) = program.by_symbol(from).zip(program.by_symbol(to)) {
                hints.entry(from).or_default().push(to);
            }
        }
        hints
    }

    /// Compares the graph with the observed calls between methods of the application.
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
    /// Returns the callees as a recording would show them. A recording omits synthetic methods such
    /// as bridges and accessors, so the calls that they make count as the caller's.
    fn callees_as_recorded<'g>(&'g self, caller: &'g str) -> FxHashSet<&'g str> {
        let mut callees = FxHashSet::default();
        let mut pending = vec![caller];
        while let Some(caller) = pending.pop() {
            for Edge { to, .. } in self.edges_from(caller) {
                if callees.insert(&**to) && self.method(to).is_some_and(|it| it.synthetic) {
                    pending.push(to);
                }
            }
        }
        callees
    }

    fn edges_from(&self, caller: &str) -> &[Edge] {
        let rest = &self.edges[self.edges.partition_point(|edge| *edge.from < *caller)..];
        &rest[..rest.partition_point(|edge| *edge.from == *caller)]
    }

    /// Adds an edge for each observed call that the graph lacks.
    pub(crate) fn adopt_missed(&mut self) {
        for Seen { from, to, .. } in self.check.iter().flat_map(|check| &check.missed).cloned() {
            let kind = EdgeKind::Observed;
            let via = Arc::default();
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
