//! Builds a calling context tree from a finer tree, such as one that has a node for each instance
//! of a generic function.

use etio_runs::{Call, CallForm};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct CallTreeBuilder {
    pub(crate) calls: Vec<Call>,
    /// Whether each call gets its own node, as the forms finer than contexts require.
    keeps_calls_apart: bool,
    callers: Vec<Option<usize>>,
    /// The nodes of the closures with which a thread began.
    shims: Vec<usize>,
    nodes: FxHashMap<(Option<usize>, u32, bool), usize>,
}

impl CallTreeBuilder {
    pub(crate) fn new(form: CallForm) -> Self {
        Self { keeps_calls_apart: form != CallForm::Contexts, ..Self::default() }
    }

    /// Adds a call, and returns the node under which the callee's own calls belong. A closure
    /// counts as part of the function that contains it.
    pub(crate) fn add(
        &mut self,
        caller: Option<usize>,
        function: u32,
        is_closure: bool,
        is_callback: bool,
        count: u64,
    ) -> usize {
        let mut path = std::iter::successors(caller, |&node| self.callers[node]);
        let first = path.find(|&node| self.calls[node].function == function);
        if let Some(first) = first.filter(|_| is_closure) {
            return first;
        }
        // A closure that begins a thread does not count as a call, because Rust's test harness
        // calls each test through one.
        let count = if is_closure && caller.is_none() { 0 } else { count };
        if let Some(first) =
            first.filter(|&first| caller == Some(first) && self.shims.contains(&first))
        {
            self.calls[first].count = self.calls[first].count.saturating_add(count);
            return first;
        }
        if self.keeps_calls_apart {
            self.nodes.clear();
        }
        let node = *self.nodes.entry((caller, function, is_callback)).or_insert_with(|| {
            let back = caller.map_or(0, |caller| self.calls.len() - caller) as u32;
            self.calls.push(Call { caller_offset: back, function, count: 0, is_callback });
            self.callers.push(caller);
            self.calls.len() - 1
        });
        self.calls[node].count = self.calls[node].count.saturating_add(count);
        self.shims.extend((is_closure && caller.is_none()).then_some(node));
        first.filter(|_| !self.keeps_calls_apart).unwrap_or(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_an_imported_file_gives_cannot_overflow() {
        let mut tree = CallTreeBuilder::default();
        tree.add(None, 0, false, false, u64::MAX);
        tree.add(None, 0, false, false, 2);
        assert_eq!(tree.calls[0].count, u64::MAX);
    }
}
