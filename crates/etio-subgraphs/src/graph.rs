//! Labelled graphs, and patterns found in them.

/// A graph with labelled vertices and edges. A vertex is an index into `labels`.
///
/// Loops and parallel edges are allowed. Parallel edges of equal label and direction count as one
/// edge, with the sum of their weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub labels: Vec<u32>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub label: u32,
    pub weight: f64,
}

impl Graph {
    pub fn label(&self, vertex: u32) -> u32 {
        self.labels[vertex as usize]
    }
}

/// A frequent pattern, with the graphs that contain it and its weights in them.
#[derive(Clone, Debug)]
pub struct FrequentPattern {
    /// The pattern itself. Each edge's weight is the mean of its weights in `graphs`.
    pub pattern: Graph,
    /// The indices of the graphs that contain the pattern, in ascending order.
    pub graphs: Vec<u32>,
    /// The weights of the first edge in each of `graphs`, then those of the second, and so on.
    weights: Vec<f64>,
}

impl FrequentPattern {
    pub(crate) fn new(mut pattern: Graph, graphs: Vec<u32>, weights: Vec<f64>) -> Self {
        for (edge, column) in pattern.edges.iter_mut().zip(weights.chunks(graphs.len())) {
            edge.weight = column.iter().sum::<f64>() / graphs.len() as f64;
        }
        Self { pattern, graphs, weights }
    }

    /// The edge's weight in each of `graphs`, averaged over the pattern's embeddings in that graph.
    pub fn column(&self, edge: usize) -> &[f64] {
        &self.weights[edge * self.graphs.len()..][..self.graphs.len()]
    }
}
