//! The patterns of a [`Collection`], with the labels and the names of its file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use etio_core::Watcher;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Classes, Collection, FrequentPattern, Search, Stopped, mine};

#[derive(Debug, Serialize, JsonSchema)]
pub struct MiningReport<'a> {
    pub graphs: usize,
    /// The minimum support. If it had to be raised above the requested one, a warning says so.
    pub support: usize,
    pub closed: bool,
    pub directed: bool,
    /// The most frequent first, and among those the largest.
    pub subgraphs: Vec<Subgraph<'a>>,
    /// If the graphs have classes: each kind of edge whose weight separates them, the best first.
    pub scores: Vec<EdgeScore<'a>>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Subgraph<'a> {
    pub support: usize,
    pub vertices: Vec<&'a str>,
    pub edges: Vec<NamedEdge<'a>>,
    pub graphs: Vec<&'a str>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NamedEdge<'a> {
    pub from: u32,
    pub to: u32,
    pub label: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EdgeScore<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub label: &'a str,
    pub gain: f64,
    /// The index of the subgraph in which it gains most.
    pub subgraph: usize,
}

impl Collection {
    /// Mines the collection. Each time the budget runs out, the minimum support is doubled. This
    /// fails only if the budget runs out with a support of all graphs.
    pub fn report(
        &self,
        mut search: Search,
        watcher: &dyn Watcher,
    ) -> Result<MiningReport<'_>, Stopped> {
        let mut distinct = self.classes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let number = |class: &u32| distinct.partition_point(|it| it < class) as u32;
        let classes =
            (distinct.len() > 1).then(|| Classes::new(self.classes.iter().map(number).collect()));
        let asked = search.min_support;
        let is_directed = search.is_directed;
        let name = |found: FrequentPattern| {
            self.named(&found, classes.as_ref().map(|classes| classes.gains(&found, is_directed)))
        };
        let mut subgraphs = loop {
            watcher.stage(&format!("Mining at support {}", search.min_support));
            match mine(&self.graphs, &search, watcher, name) {
                Err(Stopped::OverBudget) if search.min_support < self.graphs.len() => {
                    search.min_support = (2 * search.min_support).clamp(1, self.graphs.len());
                }
                mined => break mined?,
            }
        };
        subgraphs.sort_by_key(|subgraph| Reverse((subgraph.support, subgraph.edges.len())));
        let support = search.min_support;
        let raised = format!(
            "support {asked} went past the budget, so these are the patterns of support {support}; \
             {}--budget allows more work",
            if search.is_closed { "" } else { "--closed needs less, and " }
        );
        Ok(MiningReport {
            graphs: self.graphs.len(),
            support,
            closed: search.is_closed,
            directed: is_directed,
            scores: scores(&subgraphs, is_directed),
            subgraphs,
            warnings: Vec::from_iter((support > asked).then_some(raised)),
        })
    }

    fn named(
        &self,
        FrequentPattern { pattern, graphs, .. }: &FrequentPattern,
        gains: Option<Vec<f64>>,
    ) -> Subgraph<'_> {
        let edges = pattern.edges.iter().enumerate().map(|(number, edge)| NamedEdge {
            from: edge.from,
            to: edge.to,
            label: self.word(edge.label),
            weight: self.is_weighted.then_some(edge.weight),
            gain: gains.as_ref().map(|gains| gains[number]),
        });
        Subgraph {
            support: graphs.len(),
            vertices: pattern.labels.iter().map(|&label| self.word(label)).collect(),
            edges: edges.collect(),
            graphs: graphs.iter().map(|&graph| &*self.names[graph as usize]).collect(),
        }
    }
}

fn scores<'a>(subgraphs: &[Subgraph<'a>], is_directed: bool) -> Vec<EdgeScore<'a>> {
    let mut best: BTreeMap<_, EdgeScore> = BTreeMap::new();
    for (subgraph, Subgraph { vertices, edges, .. }) in subgraphs.iter().enumerate() {
        for edge in edges {
            let Some(gain) = edge.gain.filter(|&gain| gain > 0.0) else { continue };
            let from = vertices[edge.from as usize];
            let to = vertices[edge.to as usize];
            let (from, to) = if is_directed || from <= to { (from, to) } else { (to, from) };
            let key = (from, to, edge.label);
            if best.get(&key).is_none_or(|known| known.gain < gain) {
                best.insert(key, EdgeScore { from, to, label: edge.label, gain, subgraph });
            }
        }
    }
    let mut scores = Vec::from_iter(best.into_values());
    scores.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    scores
}
