//! The lines and calls of one run.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::CallForm;

/// A line, from 1, as run by a function. One line can serve two, as with a lambda.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub struct Line {
    pub function: u32,
    pub line: u32,
}

/// A node of the tree of calling contexts, with the edge that leads to it.
///
/// Among contexts, a call of a function that is already on the path is a leaf: what it calls in
/// turn counts under that ancestor. So the tree does not grow with the depth of a recursion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PackedCall", into = "PackedCall")]
pub struct Call {
    /// How many nodes earlier the caller stands, or 0 for a call by the runner.
    pub back: u32,
    pub function: u32,
    pub count: u64,
    /// The call came back into the project through a library.
    pub is_callback: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// Sorted, each once.
    pub lines: Vec<Line>,
    /// Callers before their callees.
    pub calls: Vec<Call>,
}

impl Trace {
    /// Each call with the function that made it, or `None` for the runner.
    pub fn edges(&self) -> impl Iterator<Item = (Option<u32>, &Call)> {
        self.calls
            .iter()
            .enumerate()
            .map(|(node, call)| (call.caller(node).map(|caller| self.calls[caller].function), call))
    }

    pub fn add_lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.lines.extend(lines);
        self.lines.sort_unstable();
        self.lines.dedup();
    }

    /// What several threads or processes ran for one test.
    pub fn merged(traces: impl IntoIterator<Item = Trace>, form: CallForm) -> Self {
        let mut traces: Vec<_> = traces.into_iter().collect();
        // In pairs, so that thousands of threads do not each pay for the whole.
        while traces.len() > 1 {
            let mut rest = std::mem::take(&mut traces).into_iter();
            while let Some(mut first) = rest.next() {
                rest.next().into_iter().for_each(|second| first.join(second, form));
                traces.push(first);
            }
        }
        traces.pop().unwrap_or_default()
    }

    /// Adds what another process ran for the same test. A finer form may then need reducing again.
    pub fn join(&mut self, other: Trace, form: CallForm) {
        if form == CallForm::Contexts {
            return self.absorb(other);
        }
        self.add_lines(other.lines);
        self.calls.extend(other.calls);
    }

    /// Joins trees of contexts. Equal contexts add their counts.
    pub fn absorb(&mut self, other: Trace) {
        self.add_lines(other.lines);
        let mut known: FxHashMap<_, _> = (self.calls.iter().enumerate())
            .map(|(node, call)| ((call.caller(node), call.function, call.is_callback), node))
            .collect();
        let mut placed = Vec::with_capacity(other.calls.len());
        for (node, call) in other.calls.into_iter().enumerate() {
            let caller = call.caller(node).map(|caller| placed[caller]);
            let own =
                *known.entry((caller, call.function, call.is_callback)).or_insert_with(|| {
                    let back = caller.map_or(0, |caller| self.calls.len() - caller);
                    self.calls.push(Call { back: back as u32, count: 0, ..call });
                    self.calls.len() - 1
                });
            self.calls[own].count = self.calls[own].count.saturating_add(call.count);
            placed.push(own);
        }
    }

    /// Whether it is a tree, over functions below `functions`.
    pub(crate) fn is_sound(&self, functions: usize) -> bool {
        let exists = |function: u32| (function as usize) < functions;
        self.lines.iter().all(|line| exists(line.function))
            && (self.calls.iter().enumerate())
                .all(|(node, call)| exists(call.function) && call.back as usize <= node)
    }
}

impl Call {
    /// The index of the caller, given this call's own.
    pub fn caller(&self, node: usize) -> Option<usize> {
        (self.back > 0).then(|| node - self.back as usize)
    }
}

impl From<(u32, u32)> for Line {
    fn from((function, line): (u32, u32)) -> Self {
        Self { function, line }
    }
}

impl From<Line> for (u32, u32) {
    fn from(line: Line) -> Self {
        (line.function, line.line)
    }
}

/// Millions of calls are stored, so they go without field names.
type PackedCall = (u32, u32, u64, u8);

impl From<PackedCall> for Call {
    fn from((back, function, count, callback): PackedCall) -> Self {
        Self { back, function, count, is_callback: callback != 0 }
    }
}

impl From<Call> for PackedCall {
    fn from(call: Call) -> Self {
        (call.back, call.function, call.count, call.is_callback.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(calls: &[PackedCall]) -> Trace {
        Trace { lines: vec![], calls: calls.iter().map(|&call| call.into()).collect() }
    }

    #[test]
    fn absorbing_joins_equal_contexts_and_keeps_others_apart() {
        let mut own = trace(&[(0, 10, 1, 0), (1, 11, 5, 0)]);
        own.absorb(trace(&[(0, 11, 1, 0), (0, 10, 1, 0), (1, 11, 2, 0), (1, 12, 3, 1)]));
        assert_eq!(own, trace(&[(0, 10, 2, 0), (1, 11, 7, 0), (0, 11, 1, 0), (2, 12, 3, 1)]));
    }

    #[test]
    fn a_count_stops_at_the_largest() {
        let mut own = trace(&[(0, 10, u64::MAX, 0)]);
        own.absorb(trace(&[(0, 10, 2, 0)]));
        assert_eq!(own.calls[0].count, u64::MAX);
    }
}
