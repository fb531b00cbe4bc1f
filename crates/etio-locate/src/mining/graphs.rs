//! Turns runs into graphs for the subgraph miner.

use std::collections::BTreeMap;

use etio_runs::{Call, CallForm, TestRun, reduction};
use etio_subgraphs::{Edge, Graph, Search};

use crate::analysis::Analysis;
use crate::units::OUTSIDE;

const CALL: u32 = 0;
const TEMPORAL: u32 = 1;
/// Mining takes at least about this many steps for each edge. Graphs that would exceed the budget
/// at that rate are not built, because they would only fill memory.
const STEPS_PER_EDGE: u64 = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reduction {
    Tree(CallForm),
    /// One vertex for each function.
    Total,
    /// Like `Total`, with temporal edges if the recording has the order of calls. This is Liu's
    /// behaviour graph.
    Behaviour,
}

impl Reduction {
    /// `None` if the graphs are too large to be mined.
    pub(super) fn graphs(self, analysis: &Analysis, tests: &[&TestRun]) -> Option<Vec<Graph>> {
        let mut edges_left = analysis.options.budget / STEPS_PER_EDGE;
        let within_budget = |test: &&TestRun| {
            let graph = self.graph(analysis, test);
            edges_left = edges_left.checked_sub(graph.edges.len() as u64)?;
            Some(graph)
        };
        tests.iter().map(within_budget).collect()
    }

    pub(super) fn graph(self, analysis: &Analysis, test: &TestRun) -> Graph {
        let calls = analysis.units.calls(analysis.runs, test);
        match self {
            Self::Tree(form) => tree(&form.reduce(&calls)),
            _ => total(&calls, self == Self::Behaviour && analysis.runs.calls == CallForm::Ordered),
        }
    }
}

/// A search for closed subgraphs that at least one failing run has. The graphs of the `failing`
/// runs must come first.
pub(super) fn closed_search(analysis: &Analysis, failing: usize, min_support: usize) -> Search {
    let budget = analysis.options.budget;
    Search { min_support, anchors: failing, budget, is_closed: true, is_directed: true }
}

fn tree(calls: &[Call]) -> Graph {
    let edge = |(node, call): (usize, &Call)| Edge {
        from: call.caller(node).map_or(0, |caller| caller as u32 + 1),
        to: node as u32 + 1,
        label: CALL,
        weight: call.count as f64,
    };
    Graph {
        labels: [OUTSIDE].into_iter().chain(calls.iter().map(|call| call.function)).collect(),
        edges: calls.iter().enumerate().map(edge).collect(),
    }
}

fn total(calls: &[Call], has_order: bool) -> Graph {
    let mut graph = Graph::default();
    let mut vertices = BTreeMap::new();
    let mut add = |ends: [u32; 2], label, weight| {
        let [from, to] = ends.map(|unit| {
            *vertices.entry(unit).or_insert_with(|| {
                graph.labels.push(unit);
                graph.labels.len() as u32 - 1
            })
        });
        graph.edges.push(Edge { from, to, label, weight });
    };
    for ((caller, callee), count) in reduction::totals(calls) {
        add([caller.unwrap_or(OUTSIDE), callee], CALL, count as f64);
    }
    if has_order {
        reduction::successions(calls).into_iter().for_each(|(a, b)| add([a, b], TEMPORAL, 1.0));
    }
    graph
}
