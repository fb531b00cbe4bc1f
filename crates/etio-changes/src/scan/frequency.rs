//! Counts how often each kind of change was made.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Action, FileDiff};

/// An action, the kind of its node, and the kind of that node's parent.
pub(crate) type Change = (Action, String, String);

/// How often one kind of change was made.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Frequency {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub count: usize,
    /// Its share of all changes.
    pub probability: f64,
}

pub(crate) fn count_changes<'a, 't: 'a>(
    diffs: impl IntoIterator<Item = &'a FileDiff<'t>>,
) -> Vec<(Change, usize)> {
    let mut counts = BTreeMap::new();
    for operation in diffs.into_iter().flat_map(|file| file.root_operations()) {
        let parent = operation.node.parent().map_or("", |parent| parent.kind().name());
        *counts.entry((operation.action, operation.node.kind().name(), parent)).or_default() += 1;
    }
    let owned = |((action, kind, parent), count): ((_, &str, &str), _)| {
        ((action, kind.to_owned(), parent.to_owned()), count)
    };
    counts.into_iter().map(owned).collect()
}

/// The counts of many revisions, summed.
#[derive(Default)]
pub(crate) struct ChangeTotals(BTreeMap<Change, usize>);

impl ChangeTotals {
    pub(crate) fn add(&mut self, counts: &[(Change, usize)]) {
        for (change, count) in counts {
            *self.0.entry(change.clone()).or_default() += count;
        }
    }

    /// Returns two frequency tables: one by node kind alone, and one by action, kind and parent.
    /// Each has the most common change first.
    pub(crate) fn frequencies(self) -> [Vec<Frequency>; 2] {
        let total: usize = self.0.values().sum();
        let frequency = |action, kind, parent, count| Frequency {
            action,
            kind,
            parent,
            count,
            probability: count as f64 / total as f64,
        };
        let mut kinds = BTreeMap::new();
        let mut by_parent = Vec::new();
        for ((action, kind, parent), count) in self.0 {
            *kinds.entry(kind.clone()).or_default() += count;
            by_parent.push(frequency(Some(action), kind, Some(parent), count));
        }
        let by_type = kinds.into_iter().map(|(kind, count)| frequency(None, kind, None, count));
        [by_type.collect(), by_parent].map(|mut rows: Vec<Frequency>| {
            rows.sort_by_key(|it| Reverse(it.count));
            rows
        })
    }
}
