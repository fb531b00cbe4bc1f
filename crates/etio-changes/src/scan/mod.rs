//! The analyser behind `etio changes`: instances, frequencies and recurring edits.

mod frequency;
mod instance;
mod summary;

use std::collections::BTreeMap;

pub use frequency::Frequency;
pub(crate) use frequency::{Change, ChangeTotals, count_changes};
pub use instance::{Instance, InstancePart};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use summary::{PatternTotal, Summary, SummaryBuilder};

use crate::discovery::{Recurring, unnamed_edits};
use crate::{Analyser, FileDiff, FilePair, Header, Miss, Pattern, Search};

/// An analyser that finds the instances of patterns, and counts the kinds of change.
#[derive(Clone, Copy)]
pub struct PatternScanner<'p> {
    pub patterns: &'p [Pattern],
    /// The most steps that one pattern may take in one file.
    pub steps: usize,
    /// Whether to record the nearest miss of each pattern that does not match.
    pub explains: bool,
    /// Whether to collect the edits that none of the patterns matches.
    pub discovers: bool,
}

/// What a [`PatternScanner`] found in one revision.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ScanResult {
    pub files: usize,
    /// By file and line.
    pub instances: Vec<Instance>,
    /// How often each action happened to each kind of node under each kind of parent.
    pub changes: Vec<(Change, usize)>,
    pub edits: Vec<Recurring>,
    /// By the name of the pattern.
    pub misses: BTreeMap<String, Miss>,
    pub warnings: Vec<String>,
}

impl<'p> PatternScanner<'p> {
    pub fn of(patterns: &'p [Pattern]) -> Self {
        Self { patterns, steps: Search::DEFAULT_STEPS, explains: false, discovers: false }
    }
}

impl Analyser for PatternScanner<'_> {
    type Finding = ScanResult;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        _: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> ScanResult {
        let revision = &header.name;
        let mut result = ScanResult {
            files: diffs.len(),
            changes: count_changes(diffs),
            ..ScanResult::default()
        };
        let mut named = FxHashSet::default();
        for pattern in self.patterns {
            let mut search = Search::new(self.steps, self.explains);
            let matches = pattern.find(diffs, &mut search);
            result
                .instances
                .extend(matches.iter().map(|found| Instance::new(revision, pattern, found)));
            if self.discovers && pattern.names_edits() {
                named.extend(matches.iter().flat_map(|found| found.nodes()));
            }
            result.warnings.extend(search.warnings(&pattern.name));
            if let Some(miss) = search.nearest_miss.filter(|_| matches.is_empty()) {
                result.misses.insert(pattern.name.clone(), miss);
            }
        }
        result.instances.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        if self.discovers {
            result.edits = unnamed_edits(revision, diffs, &named);
        }
        result
    }
}
