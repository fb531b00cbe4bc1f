//! The covered lines and the calling context tree of one segment of a run, such as a test.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::{BuildHasherDefault, Hasher};

/// The root node, which stands for the test runner.
pub(crate) const ROOT: u32 = 0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) contexts: usize,
    /// The number of initial calls that each get their own node, and are not merged.
    pub(crate) single_calls: usize,
}

pub(crate) struct Segment {
    pub(crate) id: u32,
    nodes: Vec<Node>,
    children: HashMap<u64, u32, BuildHasherDefault<MultiplyHasher>>,
    lines: HashSet<u64, BuildHasherDefault<MultiplyHasher>>,
    limits: Limits,
}

struct Node {
    parent: u32,
    function: u32,
    is_callback: bool,
    count: u64,
    /// The node under which this node's callees are counted. That is the node itself or, for a
    /// recursive call, the ancestor with the same function.
    context: u32,
}

impl Segment {
    pub(crate) fn new(id: u32, limits: Limits) -> Self {
        let root =
            Node { parent: ROOT, function: u32::MAX, is_callback: false, count: 0, context: ROOT };
        Self {
            id,
            nodes: vec![root],
            children: HashMap::default(),
            lines: HashSet::default(),
            limits,
        }
    }

    pub(crate) fn function_at(&self, node: u32) -> u32 {
        self.nodes[node as usize].function
    }

    /// Counts a call, and returns the context that the callee runs in.
    pub(crate) fn call(&mut self, parent: u32, function: u32, is_callback: bool) -> u32 {
        if self.nodes.len() <= self.limits.single_calls {
            let context = self.nodes.len() as u32;
            self.nodes.push(Node { parent, function, is_callback, count: 1, context });
            return context;
        }
        let key = u64::from(parent) << 32 | u64::from(function) << 1 | u64::from(is_callback);
        let node = match self.children.get(&key) {
            Some(&node) => node,
            // Once the tree is full, new calls are counted under the root.
            None if self.is_full() && parent != ROOT => return self.call(ROOT, function, false),
            None => {
                let node = self.nodes.len() as u32;
                let context = self.find_ancestor(parent, function).unwrap_or(node);
                self.nodes.push(Node { parent, function, is_callback, count: 0, context });
                self.children.insert(key, node);
                node
            }
        };
        let node = &mut self.nodes[node as usize];
        node.count += 1;
        node.context
    }

    /// Records a line, and returns whether it is new in this segment.
    pub(crate) fn line(&mut self, function: u32, line: u32) -> bool {
        self.lines.insert(u64::from(function) << 32 | u64::from(line))
    }

    /// Serializes the segment in the format that `etio_runs::Trace` reads.
    pub(crate) fn to_json(&self) -> String {
        let mut json = String::from(r#"{"lines":["#);
        for (index, line) in self.lines.iter().enumerate() {
            let _ = write!(json, "{}[{},{}]", comma(index), line >> 32, *line as u32);
        }
        json.push_str(r#"],"calls":["#);
        for (index, node) in self.nodes[1..].iter().enumerate() {
            let back = if node.parent == ROOT { 0 } else { index as u32 + 1 - node.parent };
            let Node { function, count, .. } = node;
            let callback = u8::from(node.is_callback);
            let _ = write!(json, "{}[{back},{function},{count},{callback}]", comma(index));
        }
        json + "]}"
    }

    fn is_full(&self) -> bool {
        self.nodes.len() > self.limits.contexts.saturating_add(self.limits.single_calls)
    }

    fn find_ancestor(&self, mut node: u32, function: u32) -> Option<u32> {
        while node != ROOT && self.function_at(node) != function {
            node = self.nodes[node as usize].parent;
        }
        (node != ROOT).then_some(node)
    }
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

/// A fast hasher for integer keys. It is written out here because the build script compiles this
/// crate with plain `rustc`, which cannot use dependencies.
#[derive(Default)]
struct MultiplyHasher(u64);

impl Hasher for MultiplyHasher {
    fn write_u64(&mut self, key: u64) {
        let product = u128::from(self.0 ^ key) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recursion_does_not_grow_the_tree() {
        let mut segment = Segment::new(1, Limits { contexts: 100, single_calls: 0 });
        (0..1000).fold(ROOT, |context, depth| segment.call(context, depth % 2, false));
        assert_eq!(
            segment.to_json(),
            r#"{"lines":[],"calls":[[0,0,1,0],[1,1,500,0],[1,0,499,0]]}"#
        );
    }

    #[test]
    fn a_full_tree_counts_new_calls_at_the_root() {
        let mut segment = Segment::new(1, Limits { contexts: 2, single_calls: 0 });
        (0..3).fold(ROOT, |context, function| segment.call(context, function, false));
        assert_eq!(segment.to_json(), r#"{"lines":[],"calls":[[0,0,1,0],[1,1,1,0],[0,2,1,0]]}"#);
    }
}
