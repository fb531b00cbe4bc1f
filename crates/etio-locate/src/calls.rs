//! A call whose count differs between failing and passing runs, with the subgraph in which it
//! differs.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units::{OUTSIDE, Units};

/// In a larger subgraph, only the edges nearest to the call are kept.
const MAX_EDGES: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuspectCall {
    pub caller: String,
    pub callee: String,
    pub score: f64,
    pub text: String,
    pub subgraph: CallGraph,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallGraph {
    pub functions: Vec<String>,
    /// The first edge is the suspect call.
    pub edges: Vec<CallEdge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallEdge {
    pub from: u32,
    pub to: u32,
    pub failing: Counts,
    pub passing: Counts,
}

/// How often a call is made, over the runs that make it at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub runs: usize,
    #[serde(rename = "least")]
    pub min_count: f64,
    #[serde(rename = "most")]
    pub max_count: f64,
}

impl Counts {
    pub fn of(counts: impl IntoIterator<Item = f64>) -> Self {
        counts.into_iter().fold(Self::default(), |so_far, count| Self {
            runs: so_far.runs + 1,
            min_count: if so_far.runs == 0 { count } else { so_far.min_count.min(count) },
            max_count: so_far.max_count.max(count),
        })
    }

    /// Whether the two ranges of counts do not overlap.
    pub fn is_disjoint_from(self, other: Self) -> bool {
        self.min_count > other.max_count || self.max_count < other.min_count
    }

    /// The range in words, such as "once" or "2 to 7 times".
    pub fn times(self) -> String {
        // A count may be fractional, because it can be a mean over several embeddings in one run.
        match [self.min_count, self.max_count].map(|count| (count * 10.0).round() / 10.0) {
            _ if self.runs == 0 => "never".to_owned(),
            [1.0, 1.0] => "once".to_owned(),
            [min, max] if min == max => format!("{min} times"),
            [min, max] => format!("{min} to {max} times"),
        }
    }
}

/// A suspect call whose units are still numbers and not names.
pub(crate) struct ScoredCall {
    pub(crate) score: f64,
    /// The unit of each vertex.
    pub(crate) units: Vec<u32>,
    /// The first edge is the suspect call.
    pub(crate) edges: Vec<CallEdge>,
}

impl ScoredCall {
    /// Cuts out the part of a graph around the edge `call`. `ends` has the vertices of each edge,
    /// and `counts` gives an edge's counts in failing and in passing runs.
    pub(crate) fn around(
        call: usize,
        score: f64,
        units: &[u32],
        ends: &[(u32, u32)],
        counts: impl Fn(usize) -> [Counts; 2],
    ) -> Self {
        let mut scored = Self { score, units: Vec::new(), edges: Vec::new() };
        let mut vertices = Vec::new();
        let mut seen = vec![call];
        let mut pending = VecDeque::from([call]);
        while let Some(edge) = pending.pop_front() {
            let [from, to] = [ends[edge].0, ends[edge].1].map(|vertex| {
                vertices.iter().position(|&known| known == vertex).unwrap_or_else(|| {
                    vertices.push(vertex);
                    vertices.len() - 1
                }) as u32
            });
            let [failing, passing] = counts(edge);
            scored.edges.push(CallEdge { from, to, failing, passing });
            let callers = (0..ends.len()).filter(|&other| ends[other].1 == ends[edge].0);
            let touches = |vertex| vertex == ends[edge].0 || vertex == ends[edge].1;
            for other in callers.chain((0..ends.len()).filter(|&other| touches(ends[other].0))) {
                if seen.len() < MAX_EDGES && !seen.contains(&other) {
                    seen.push(other);
                    pending.push_back(other);
                }
            }
        }
        scored.units = vertices.into_iter().map(|vertex| units[vertex as usize]).collect();
        scored
    }

    pub(crate) fn caller(&self) -> u32 {
        self.units[0]
    }

    pub(crate) fn named(self, units: &Units) -> SuspectCall {
        let functions: Vec<String> =
            self.units.iter().map(|&it| units.name(it).to_owned()).collect();
        let CallEdge { to, failing, passing, .. } = self.edges[0];
        let caller = functions[0].clone();
        let callee = functions[to as usize].clone();
        let when_failing = failing.times();
        let when_passing = passing.times();
        let mut text = format!(
            "`{caller}` called `{callee}` {when_failing} in failing runs and {when_passing} in \
             passing ones"
        );
        let leads_here = |edge: &&CallEdge| edge.to == 0 && edge.from != 0;
        let origin = self.edges.iter().find(leads_here).map(|edge| edge.from as usize);
        if let Some(origin) = origin.filter(|&origin| self.units[origin] != OUTSIDE) {
            text += &format!(", when reached from `{}`", functions[origin]);
        }
        if !failing.is_disjoint_from(passing) {
            text += &format!(
                " ({} failing and {} passing runs have this subgraph)",
                failing.runs, passing.runs
            );
        }
        let subgraph = CallGraph { functions, edges: self.edges };
        SuspectCall { caller, callee, score: self.score, text, subgraph }
    }
}
