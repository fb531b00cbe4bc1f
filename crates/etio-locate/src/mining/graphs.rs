//! Runs as graphs for the miner.

use std::collections::BTreeMap;

use etio_runs::{Call, CallForm, TestRun, reduction};
use etio_subgraphs::{Edge, Graph};

use crate::Locator;
use crate::units::OUTSIDE;

const CALL: u32 = 0;
const TEMPORAL: u32 = 1;
/// Graphs with more edges than the budget over this would not be mined, and only fill the memory.
const STEPS_FOR_AN_EDGE: u64 = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reduction {
    Tree(CallForm),
    /// One vertex for each function.
    Total,
    /// The same with temporal edges, where the recording has the order: Liu's behaviour graph.
    Behaviour,
}

impl Reduction {
    /// `None` if the graphs are too large to be mined.
    pub(super) fn graphs(self, locator: &Locator, tests: &[&TestRun]) -> Option<Vec<Graph>> {
        let mut room = locator.options.budget / STEPS_FOR_AN_EDGE;
        let within_room = |test: &&TestRun| {
            let graph = self.graph(locator, test);
            room = room.checked_sub(graph.edges.len() as u64)?;
            Some(graph)
        };
        tests.iter().map(within_room).collect()
    }

    pub(super) fn graph(self, locator: &Locator, test: &TestRun) -> Graph {
        let calls = locator.units.calls(locator.runs, test);
        match self {
            Self::Tree(form) => tree(&form.reduce(&calls)),
            _ => total(&calls, self == Self::Behaviour && locator.runs.calls == CallForm::Ordered),
        }
    }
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
    let (mut graph, mut vertices) = (Graph::default(), BTreeMap::new());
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
