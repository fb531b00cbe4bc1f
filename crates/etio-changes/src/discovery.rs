//! Discovers edits that recur. Two edits count as the same if they generalise to the same pattern.

use std::cmp::Reverse;

use etio_syntax::Node;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::generalising::{as_pattern, sites};
use crate::{FileDiff, Pattern};

const MAX_EXAMPLES: usize = 3;
const REPLACEMENT_WEIGHT: usize = 4;

/// An edit, and how often it was made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recurring {
    /// The text of a pattern that finds it.
    pub pattern: String,
    pub count: usize,
    pub revisions: usize,
    /// The first place in each of the first few revisions.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub revision: String,
    pub file: String,
    pub line: usize,
}

impl Recurring {
    /// Identifies the pattern regardless of its layout and its language.
    pub(crate) fn key(&self) -> String {
        let lines = self.pattern.lines().skip(1).flat_map(|line| line.split_whitespace().skip(1));
        let sides = ["\n-", "\n+"].map(|mark| if self.pattern.contains(mark) { mark } else { "" });
        lines.chain(sides).collect()
    }

    /// Returns the score by which edits are ranked. A replacement weighs more than an insertion or
    /// a deletion, because those are common.
    fn weight(&self) -> usize {
        let replaces = self.pattern.contains("\n-") && self.pattern.contains("\n+");
        self.revisions * if replaces { REPLACEMENT_WEIGHT } else { 1 }
    }

    pub(crate) fn merge(&mut self, later: &Self) {
        self.count += later.count;
        self.revisions += later.revisions;
        let room = MAX_EXAMPLES.saturating_sub(self.examples.len());
        self.examples.extend(later.examples.iter().take(room).cloned());
    }

    /// Returns up to `limit` of the edits that were made more than once, best first, and names
    /// them.
    pub(crate) fn most_common(edits: impl Iterator<Item = Self>, limit: usize) -> Vec<Self> {
        let mut edits: Vec<_> = edits.filter(|edit| edit.count > 1).collect();
        edits.sort_by_cached_key(|it| (Reverse((it.weight(), it.count)), it.pattern.clone()));
        // Some code does not parse on its own, such as a `case` without its `switch`.
        let usable = edits.into_iter().filter(|edit| Pattern::parse("edit", &edit.pattern).is_ok());
        let named = |(number, edit): (usize, Self)| Self {
            pattern: format!("name: discovered-{number}\n{}", edit.pattern),
            ..edit
        };
        (1..).zip(usable).take(limit).map(named).collect()
    }
}

/// The edits of a revision, except those at the nodes in `named`, which known patterns matched.
pub(crate) fn unnamed_edits<'t>(
    revision: &str,
    files: &[FileDiff<'t>],
    named: &FxHashSet<Node<'t>>,
) -> Vec<Recurring> {
    let mut edits: FxHashMap<String, Recurring> = FxHashMap::default();
    for file in files {
        for (edited, sides) in sites(file, file.root_operations().map(|it| it.node)) {
            if sides.iter().flatten().chain([&edited]).any(|node| named.contains(node)) {
                continue;
            }
            let Some((pattern, node)) = as_pattern(file, sides).zip(sides[1].or(sides[0])) else {
                continue;
            };
            let example = Example {
                revision: revision.to_owned(),
                file: file.path.to_owned(),
                line: node.line(),
            };
            let edit = Recurring { pattern, count: 1, revisions: 1, examples: vec![example] };
            edits.entry(edit.key()).and_modify(|known| known.count += 1).or_insert(edit);
        }
    }
    edits.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_edit_with_too_many_examples_takes_no_more() {
        let example = Example { revision: "r".into(), file: "a.py".into(), line: 1 };
        let examples = vec![example; MAX_EXAMPLES + 1];
        let mut edit = Recurring { pattern: String::new(), count: 4, revisions: 4, examples };
        edit.merge(&edit.clone());
        assert_eq!((edit.count, edit.examples.len()), (8, MAX_EXAMPLES + 1));
    }
}
