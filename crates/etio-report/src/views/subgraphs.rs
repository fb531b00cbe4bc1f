//! Frequent subgraphs. The types here read the JSON document.

use etio_core::counted;
use serde::Deserialize;

use crate::page::{Block, Graph, Page, Tone, code, phrase};

const DRAWN: usize = 8;
const MAX_DRAWN_EDGES: usize = 40;

#[derive(Deserialize)]
pub(crate) struct Survey {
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

pub(crate) fn subgraphs(survey: &Survey, page: &mut Page) {
    let Survey { graphs, support, directed, subgraphs, scores } = survey;
    let (found, graphs) = (counted(subgraphs.len(), "subgraph"), counted(*graphs, "graph"));
    page.add(Block::Verdict(
        Tone::Neutral,
        phrase![format!("{found} in at least {support} of {graphs}")],
        Vec::new(),
    ));
    let rows = scores.iter().map(|it| {
        phrase![format!("{:.3}", it.gain), code(&it.from), code(&it.to), it.subgraph.to_string()]
    });
    page.table(&["Gain", "From", "To", "Subgraph"], rows);
    let rows = subgraphs.iter().enumerate().map(|(number, it)| {
        phrase![
            number.to_string(),
            it.support.to_string(),
            it.edges.len().to_string(),
            code(it.vertices.join(" "))
        ]
    });
    page.table(&["Subgraph", "Support", "Edges", "Vertices"], rows);
    let can_be_drawn = |(_, it): &(usize, &Subgraph)| {
        it.edges.len() <= MAX_DRAWN_EDGES
            && it.edges.iter().all(|edge| edge.from.max(edge.to) < it.vertices.len())
    };
    let drawn = Vec::from_iter(subgraphs.iter().enumerate().filter(can_be_drawn).take(DRAWN));
    if drawn.len() < subgraphs.len() {
        let words = format!("{} of them are drawn below. ", drawn.len());
        page.add(Block::Text(phrase![words, code("--format dot"), " draws all."]));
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
