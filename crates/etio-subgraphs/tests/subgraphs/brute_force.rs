//! Compares both miners with a brute-force one, which tries every set of edges under every
//! numbering of the vertices.

use std::collections::{BTreeMap, BTreeSet};

use etio_core::Unwatched;
use etio_subgraphs::{Edge, Graph, Search, mine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A pattern as its vertex labels and its edges, each of which is `(from, to, label)`.
type Shape = (Vec<u32>, Vec<(u32, u32, u32)>);

fn orders(vertices: &[u32]) -> Vec<Vec<u32>> {
    vertices.iter().fold(vec![vec![]], |orders, &vertex| {
        let insertions = |order: &Vec<u32>| {
            Vec::from_iter(
                (0..=order.len()).map(|at| [&order[..at], &[vertex], &order[at..]].concat()),
            )
        };
        orders.iter().flat_map(insertions).collect()
    })
}

/// Returns the canonical form of some edges, and for each embedding their weights in that form's
/// order.
fn canonical(graph: &Graph, edges: &[Edge], is_directed: bool) -> (Shape, Vec<Vec<f64>>) {
    let vertices = BTreeSet::from_iter(edges.iter().flat_map(|edge| [edge.from, edge.to]));
    let mut forms: BTreeMap<Shape, Vec<Vec<f64>>> = BTreeMap::new();
    for order in orders(&Vec::from_iter(vertices)) {
        let labels: Vec<u32> = order.iter().map(|&vertex| graph.label(vertex)).collect();
        if labels.is_sorted() {
            let place = |vertex| order.iter().position(|&it| it == vertex).unwrap() as u32;
            let key = |edge: &Edge| match (place(edge.from), place(edge.to)) {
                (from, to) if is_directed || from <= to => (from, to, edge.label),
                (from, to) => (to, from, edge.label),
            };
            let sorted = BTreeMap::from_iter(edges.iter().map(|edge| (key(edge), edge.weight)));
            let shape = (labels, sorted.keys().copied().collect());
            forms.entry(shape).or_default().push(sorted.into_values().collect());
        }
    }
    forms.pop_first().unwrap()
}

fn is_connected(edges: &[Edge]) -> bool {
    let mut reached = BTreeSet::from([edges[0].from]);
    for edge in edges.iter().cycle().take(edges.len() * edges.len()) {
        if reached.contains(&edge.from) || reached.contains(&edge.to) {
            reached.extend([edge.from, edge.to]);
        }
    }
    edges.iter().all(|edge| reached.contains(&edge.from))
}

/// Maps each pattern to the graphs that contain it. Each graph comes with the sorted mean weights
/// of the pattern's edges, in thousandths.
type Answer = BTreeMap<Shape, Vec<(u32, Vec<i64>)>>;

fn rounded(weights: impl Iterator<Item = f64>) -> Vec<i64> {
    let mut weights: Vec<_> = weights.map(|weight| (weight * 1000.0 + 0.01) as i64).collect();
    weights.sort_unstable();
    weights
}

fn brute_force(graphs: &[Graph], search: &Search) -> Answer {
    let mut embeddings: BTreeMap<Shape, BTreeMap<u32, Vec<Vec<f64>>>> = BTreeMap::new();
    let mut growths = BTreeSet::new();
    for (number, graph) in (0..).zip(graphs) {
        let mut shapes: BTreeMap<u32, Shape> = BTreeMap::new();
        for set in 1..1u32 << graph.edges.len() {
            let chosen = (0..graph.edges.len()).filter(|edge| set >> edge & 1 == 1);
            let edges: Vec<Edge> = chosen.clone().map(|edge| graph.edges[edge]).collect();
            if is_connected(&edges) {
                let (shape, weights) = canonical(graph, &edges, search.is_directed);
                let smaller = chosen.filter_map(|edge| shapes.get(&(set ^ 1 << edge)));
                growths.extend(smaller.map(|smaller| (smaller.clone(), shape.clone())));
                embeddings
                    .entry(shape.clone())
                    .or_default()
                    .entry(number)
                    .or_default()
                    .extend(weights);
                shapes.insert(set, shape);
            }
        }
    }
    let keeps_support = |(small, large): &&(Shape, Shape)| {
        search.is_closed && embeddings[small].len() == embeddings[large].len()
    };
    let open: BTreeSet<_> = growths.iter().filter(keeps_support).map(|it| it.0.clone()).collect();
    embeddings.retain(|shape, graphs| {
        graphs.len() >= search.min_support
            && graphs.keys().any(|&graph| (graph as usize) < search.anchors)
            && !open.contains(shape)
    });
    let means = |(graph, rows): (u32, Vec<Vec<f64>>)| {
        let mean =
            |edge| rows.iter().map(|row: &Vec<f64>| row[edge]).sum::<f64>() / rows.len() as f64;
        (graph, rounded((0..rows[0].len()).map(mean)))
    };
    embeddings.into_iter().map(|(shape, by)| (shape, by.into_iter().map(means).collect())).collect()
}

fn check(graphs: &[Graph], search: &Search) {
    let mined = mine(graphs, search, &Unwatched, |found| {
        let edges = &found.pattern.edges;
        let weights = |row| rounded((0..edges.len()).map(|edge| found.column(edge)[row]));
        let rows = found.graphs.iter().enumerate().map(|(row, &graph)| (graph, weights(row)));
        (canonical(&found.pattern, edges, search.is_directed).0, rows.collect::<Vec<_>>())
    });
    let mut mined = mined.unwrap();
    mined.sort();
    assert_eq!(mined, Vec::from_iter(brute_force(graphs, search)), "{search:?}");
}

/// Generates variations of one graph, so that large patterns are frequent.
fn family(labels: &[u32], edges: &[(u32, u32, u32)], seed: u64, is_directed: bool) -> Vec<Graph> {
    let mut random = fastrand::Rng::with_seed(seed);
    let ends =
        |&(a, b, label): &_| if is_directed || a <= b { (a, b, label) } else { (b, a, label) };
    let edges: BTreeSet<(u32, u32, u32)> = edges.iter().map(ends).collect();
    let variation = |_| {
        let labels = labels.iter().map(|&label| label ^ u32::from(random.u8(..10) == 0)).collect();
        let edge = |&(from, to, label): &_| {
            (random.u8(..6) > 0).then(|| Edge { from, to, label, weight: random.u8(1..9).into() })
        };
        Graph { labels, edges: edges.iter().filter_map(edge).collect() }
    };
    (0..4).map(variation).collect()
}

fn searches() -> impl Strategy<Value = Search> {
    (1..4usize, 1..5usize, any::<[bool; 2]>()).prop_map(|(min_support, anchors, flags)| Search {
        min_support,
        anchors,
        is_closed: flags[0],
        is_directed: flags[1],
        ..Search::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn graphs_with_cycles_loops_and_parallel_edges(
        labels in prop::collection::vec(0..2u32, 5),
        edges in prop::collection::vec((0..5u32, 0..5u32, prop_oneof![4 => Just(0), 1 => Just(1)]), 3..8),
        seed: u64,
        search in searches(),
    ) {
        check(&family(&labels, &edges, seed, search.is_directed), &search);
    }

    #[test]
    fn trees_of_calls(
        labels in prop::collection::vec(0..4u32, 7),
        parents: [prop::sample::Index; 6],
        seed: u64,
        search in searches(),
    ) {
        let edges = Vec::from_iter((1..7).zip(parents).map(|(to, from)| (from.index(to) as u32, to as u32, 0)));
        let mut graphs = family(&labels, &edges, seed, true);
        for graph in &mut graphs {
            let labels = &graph.labels;
let mut siblings = BTreeSet::new();
            graph.edges.retain(|edge| siblings.insert((edge.from, labels[edge.to as usize])));
        }
        check(&graphs, &Search { is_closed: true, is_directed: true, ..search });
    }
}

/// In both graphs `y` has a neighbour `z`, but in only one is that same `z` also a neighbour of
/// `x`.
#[test]
fn an_edge_that_is_always_there_ends_no_search_if_it_lies_on_a_cycle() {
    for [x, y, z] in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let graph = |labels: &[u32], edges: [(u32, u32); 3]| Graph {
            labels: labels.into(),
            edges: edges.map(|(from, to)| Edge { from, to, label: 0, weight: 1.0 }).into(),
        };
        let ring = graph(&[x, y, z], [(0, 1), (1, 2), (0, 2)]);
        let chain = graph(&[x, y, z, z], [(0, 1), (1, 2), (0, 3)]);
        check(&[ring, chain], &Search { min_support: 2, is_closed: true, ..Search::default() });
    }
}
