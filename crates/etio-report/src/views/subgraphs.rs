//! The page of `etio subgraphs`. The types here hold the parts of its JSON document that the page
//! needs.

use etio_core::counted;
use serde::Deserialize;

use crate::page::{Block, Graph, Page, Tone, code, phrase};

const MAX_DRAWN_SUBGRAPHS: usize = 8;
const MAX_DRAWN_EDGES: usize = 40;

#[derive(Deserialize)]
pub(crate) struct SavedSubgraphs {
    graphs: usize,
    support: usize,
    directed: bool,
    subgraphs: Vec<Subgraph>,
    scores: Vec<Score>,
}

#[derive(Deserialize)]
struct Subgraph {
    support: usize,
    vertices: Vec<String>,
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    from: usize,
    to: usize,
    label: String,
    gain: Option<f64>,
}

#[derive(Deserialize)]
struct Score {
    from: String,
    to: String,
    gain: f64,
    subgraph: usize,
}

pub(crate) fn subgraphs(saved: &SavedSubgraphs, page: &mut Page) {
    let SavedSubgraphs { graphs, support, directed, subgraphs, scores } = saved;
    let found = counted(subgraphs.len(), "subgraph");
    let graphs = counted(*graphs, "graph");
    page.add(Block::Verdict(
        Tone::Neutral,
        phrase![format!("{found} in at least {support} of {graphs}")],
        Vec::new(),
    ));
    let rows = scores.iter().map(|it| {
        phrase![format!("{:.3}", it.gain), code(&it.from), code(&it.to), it.subgraph.to_string()]
    });
    if !scores.is_empty() {
        page.section("Edges that tell the classes apart");
    }
    page.table(&["Information gain", "From", "To", "Subgraph"], rows);
    let rows = subgraphs.iter().enumerate().map(|(number, it)| {
        phrase![
            number.to_string(),
            it.support.to_string(),
            it.edges.len().to_string(),
            code(it.vertices.join(" "))
        ]
    });
    if !subgraphs.is_empty() {
        page.section("Subgraphs");
    }
    page.table(&["Subgraph", "Support", "Edges", "Vertices"], rows);
    let can_be_drawn = |(_, it): &(usize, &Subgraph)| {
        it.edges.len() <= MAX_DRAWN_EDGES
            && it.edges.iter().all(|edge| edge.from.max(edge.to) < it.vertices.len())
    };
    let drawn =
        Vec::from_iter(subgraphs.iter().enumerate().filter(can_be_drawn).take(MAX_DRAWN_SUBGRAPHS));
    if drawn.len() < subgraphs.len() {
        let text = format!("{} of them are drawn below. ", drawn.len());
        page.add(Block::Text(phrase![text, code("--format dot"), " draws all of them."]));
    }
    for (number, subgraph) in drawn {
        page.section(format!("Subgraph {number}, in {}", counted(subgraph.support, "graph")));
        let edge =
            |it: &Edge| (it.from, it.to, it.label.clone(), it.gain.is_some_and(|gain| gain > 0.0));
        page.add(Block::Graph(Graph {
            vertices: subgraph.vertices.iter().map(|label| (label.clone(), false)).collect(),
            edges: subgraph.edges.iter().map(edge).collect(),
            is_directed: *directed,
        }));
    }
}
