//! Information gain: how well the weight of an edge predicts the class of a graph.

use crate::FrequentPattern;

/// Gains that differ by less than this count as equal, since rounding alone can cause that.
const TOLERANCE: f64 = 1e-10;

/// The class of each graph, numbered from 0.
pub struct Classes {
    of_graph: Vec<u32>,
    sizes: Vec<f64>,
}

impl Classes {
    pub fn new(of_graph: Vec<u32>) -> Self {
        let mut sizes = vec![0.0; of_graph.iter().max().map_or(0, |&last| last as usize + 1)];
        of_graph.iter().for_each(|&class| sizes[class as usize] += 1.0);
        Self { of_graph, sizes }
    }

    /// Returns the information gain of each edge of a pattern.
    ///
    /// With `is_directed`, an edge whose gain equals that of an edge into its source gets 0,
    /// because it only inherits that gain. For example, a function that is called twice as often
    /// also makes twice as many calls.
    pub fn gains(&self, found: &FrequentPattern, is_directed: bool) -> Vec<f64> {
        let edges = &found.pattern.edges;
        let column = |edge| found.graphs.iter().copied().zip(found.column(edge).iter().copied());
        let gains: Vec<f64> = (0..edges.len()).map(|edge| self.gain(column(edge))).collect();
        let mut incoming = vec![Vec::new(); found.pattern.labels.len()];
        for (edge, &gain) in edges.iter().zip(&gains).filter(|(edge, _)| edge.from != edge.to) {
            incoming[edge.to as usize].extend(is_directed.then_some(gain));
        }
        let own = |(edge, gain): (&crate::Edge, f64)| {
            let is_inherited = |&earlier: &f64| Self::are_equal(earlier, gain);
            if incoming[edge.from as usize].iter().any(is_inherited) { 0.0 } else { gain }
        };
        edges.iter().zip(gains).map(own).collect()
    }

    pub fn are_equal(gain: f64, other: f64) -> bool {
        (gain - other).abs() < TOLERANCE
    }

    /// Returns the information gain, in bits, of an attribute that has a value for each graph. A
    /// graph that is missing from `values` has the value 0.
    ///
    /// As in Weka's `InfoGainAttributeEval`, the values are first cut into intervals by Fayyad and
    /// Irani's rule, with the "better encoding". If no cut saves more bits than it costs, the gain
    /// is 0.
    pub fn gain(&self, values: impl IntoIterator<Item = (u32, f64)>) -> f64 {
        let table = Table::new(self, values);
        let whole = table.distribution(0, table.rows());
        let mut pending = vec![(0, table.rows())];
        let mut remaining_bits = 0.0;
        while let Some((start, end)) = pending.pop() {
            match table.cut(start, end) {
                Some(cut) => pending.extend([(start, cut), (cut, end)]),
                None => remaining_bits += table.distribution(start, end).bits,
            }
        }
        let gain = (whole.bits - remaining_bits) / whole.size;
        if gain > TOLERANCE { gain } else { 0.0 }
    }
}

/// Cumulative counts. There is a row for each distinct value in ascending order, with the number of
/// graphs of each class that have a smaller value. The last row has the totals.
struct Table {
    below: Vec<f64>,
    classes: usize,
}

/// The distribution of classes over a range of rows.
struct Distribution {
    size: f64,
    /// The entropy multiplied by `size`.
    bits: f64,
    /// How many classes occur.
    classes: f64,
}

impl Table {
    fn new(classes: &Classes, values: impl IntoIterator<Item = (u32, f64)>) -> Self {
        let mut absent = classes.sizes.clone();
        let mut entries = Vec::new();
        for (graph, value) in values {
            let class = classes.of_graph[graph as usize] as usize;
            absent[class] -= 1.0;
            entries.push((value, class, 1.0));
        }
        let zeros = absent.into_iter().enumerate().filter(|&(_, count)| count > 0.0);
        entries.extend(zeros.map(|(class, count)| (0.0, class, count)));
        entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let classes = classes.sizes.len();
        let mut below = vec![0.0; classes];
        for equals in entries.chunk_by(|a, b| a.0 == b.0) {
            let row = below.len();
            below.extend_from_within(row - classes..);
            equals.iter().for_each(|&(_, class, count)| below[row + class] += count);
        }
        Self { below, classes }
    }

    fn rows(&self) -> usize {
        self.below.len().checked_div(self.classes).map_or(0, |rows| rows - 1)
    }

    fn distribution(&self, start: usize, end: usize) -> Distribution {
        let row = |row: usize| &self.below[row * self.classes..][..self.classes];
        let counts = row(end).iter().zip(row(start)).map(|(end, start)| end - start);
        let mut distribution = Distribution { size: 0.0, bits: 0.0, classes: 0.0 };
        for count in counts.filter(|&count| count > 0.0) {
            distribution.size += count;
            distribution.bits -= count * count.log2();
            distribution.classes += 1.0;
        }
        distribution.bits += distribution.size * distribution.size.log2();
        distribution
    }

    /// Returns the best cut of a range of rows, if it saves more bits than it takes to describe.
    fn cut(&self, start: usize, end: usize) -> Option<usize> {
        let whole = self.distribution(start, end);
        let mut best = None;
        let mut min_bits = whole.bits;
        for cut in start + 1..end {
            let sides = [self.distribution(start, cut), self.distribution(cut, end)];
            if sides[0].bits + sides[1].bits < min_bits - TOLERANCE {
                min_bits = sides[0].bits + sides[1].bits;
                best = Some((cut, sides));
            }
        }
        let (cut, [low, high]) = best?;
        let code_book = |distribution: &Distribution| {
            distribution.classes * distribution.bits / distribution.size
        };
        let cost = ((end - start - 1) as f64).log2() + (3f64.powf(whole.classes) - 2.0).log2()
            - (code_book(&whole) - code_book(&low) - code_book(&high));
        (whole.bits - min_bits > cost).then_some(cut)
    }
}
