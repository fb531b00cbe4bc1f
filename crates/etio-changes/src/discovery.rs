//! Edits that recur. Those that read the same as patterns are the same edit.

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
    /// What all layouts of one pattern have in common, in whichever language.
    pub(crate) fn key(&self) -> String {
        let lines = self.pattern.lines().skip(1).flat_map(|line| line.split_whitespace().skip(1));
        let sides = ["\n-", "\n+"].map(|mark| if self.pattern.contains(mark) { mark } else { "" });
        lines.chain(sides).collect()
    }

    /// Statements come and go all the time. That one piece of code gave way to another tells more.
    fn weight(&self) -> usize {
        let replaces = self.pattern.contains("\n-") && self.pattern.contains("\n+");
        self.revisions * if replaces { REPLACEMENT_WEIGHT } else { 1 }
    }

    pub(crate) fn absorb(&mut self, later: &Self) {
        self.count += later.count;
        self.revisions += later.revisions;
        let room = MAX_EXAMPLES.saturating_sub(self.examples.len());
        self.examples.extend(later.examples.iter().take(room).cloned());
    }

    /// The edits that were made more than once, with names.
    pub(crate) fn commonest(edits: impl Iterator<Item = Self>, most: usize) -> Vec<Self> {
        let mut edits: Vec<_> = edits.filter(|edit| edit.count > 1).collect();
        edits.sort_by_cached_key(|it| (Reverse((it.weight(), it.count)), it.pattern.clone()));
        // Some code does not parse out of its setting, such as a `case` without its `switch`.
        let usable = edits.into_iter().filter(|edit| Pattern::parse("edit", &edit.pattern).is_ok());
        let named = |(number, edit): (usize, Self)| Self {
            pattern: format!("name: discovered-{number}\n{}", edit.pattern),
            ..edit
        };
        (1..).zip(usable).take(most).map(named).collect()
    }
}

/// The edits of a revision, but for those at or in a node that is `named`.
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
        edit.absorb(&edit.clone());
        assert_eq!((edit.count, edit.examples.len()), (8, MAX_EXAMPLES + 1));
    }
}
