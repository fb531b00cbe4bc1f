//! The lines and calls of one run.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::reduction::CallForm;

/// A line, counted from 1, and the function that ran it. With a lambda, two functions share a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub struct Line {
    pub function: u32,
    pub line: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The covered lines, sorted and without duplicates.
    pub lines: Vec<Line>,
    /// The call tree. Each caller comes before its callees.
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

    /// Combines what several threads or processes ran for one test.
    pub fn merged(traces: impl IntoIterator<Item = Trace>, form: CallForm) -> Self {
        let mut traces: Vec<_> = traces.into_iter().collect();
        // Merging in pairs keeps the time near linear when there are thousands of threads.
        while traces.len() > 1 {
            let mut rest = std::mem::take(&mut traces).into_iter();
            while let Some(mut first) = rest.next() {
                rest.next().into_iter().for_each(|second| first.join(second, form));
                traces.push(first);
            }
        }
        traces.pop().unwrap_or_default()
    }

    /// Adds what another process ran for the same test. Unless `form` is contexts, the tree may
    /// then need to be reduced again.
    pub fn join(&mut self, other: Trace, form: CallForm) {
        if form == CallForm::Contexts {
            return self.merge_contexts(other);
        }
        self.add_lines(other.lines);
        self.calls.extend(other.calls);
    }

    /// Merges another tree of calling contexts into this one, and adds the counts of equal
    /// contexts.
    pub fn merge_contexts(&mut self, other: Trace) {
        self.add_lines(other.lines);
        let mut known: FxHashMap<_, _> = (self.calls.iter().enumerate())
            .map(|(node, call)| ((call.caller(node), call.function, call.is_callback), node))
            .collect();
        let mut new_nodes = Vec::with_capacity(other.calls.len());
        for (node, call) in other.calls.into_iter().enumerate() {
            let caller = call.caller(node).map(|caller| new_nodes[caller]);
            let merged =
                *known.entry((caller, call.function, call.is_callback)).or_insert_with(|| {
                    let caller_offset = caller.map_or(0, |caller| self.calls.len() - caller);
                    self.calls.push(Call { caller_offset: caller_offset as u32, count: 0, ..call });
                    self.calls.len() - 1
                });
            self.calls[merged].count = self.calls[merged].count.saturating_add(call.count);
            new_nodes.push(merged);
        }
    }

    /// Whether the calls form a tree, and every function index is below `functions`.
    pub(crate) fn is_valid(&self, functions: usize) -> bool {
        let exists = |function: u32| (function as usize) < functions;
        self.lines.iter().all(|line| exists(line.function))
            && (self.calls.iter().enumerate())
                .all(|(node, call)| exists(call.function) && call.caller_offset as usize <= node)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(calls: &[(u32, u32, u64, u8)]) -> Trace {
        Trace { lines: vec![], calls: calls.iter().map(|&call| call.into()).collect() }
    }

    #[test]
    fn merging_joins_equal_contexts_and_keeps_others_apart() {
        let mut merged = trace(&[(0, 10, 1, 0), (1, 11, 5, 0)]);
        merged.merge_contexts(trace(&[(0, 11, 1, 0), (0, 10, 1, 0), (1, 11, 2, 0), (1, 12, 3, 1)]));
        assert_eq!(merged, trace(&[(0, 10, 2, 0), (1, 11, 7, 0), (0, 11, 1, 0), (2, 12, 3, 1)]));
    }

    #[test]
    fn a_count_stops_at_the_largest() {
        let mut merged = trace(&[(0, 10, u64::MAX, 0)]);
        merged.merge_contexts(trace(&[(0, 10, 2, 0)]));
        assert_eq!(merged.calls[0].count, u64::MAX);
    }
}
