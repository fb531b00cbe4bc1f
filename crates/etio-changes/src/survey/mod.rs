//! The analyser behind `etio changes`: instances, frequencies and recurring edits.

mod frequency;
mod instance;
mod tally;

use std::collections::BTreeMap;

pub use frequency::Frequency;
pub(crate) use frequency::{Change, ChangeTotals, count_changes};
pub use instance::{Instance, InstancePart};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tally::{PatternTotal, Summary, Tally};

use crate::discovery::{Recurring, unnamed_edits};
use crate::{Analyser, FileDiff, FilePair, Header, Miss, Pattern, Search};

/// What to look for in each revision.
#[derive(Clone, Copy)]
pub struct Survey<'p> {
    pub patterns: &'p [Pattern],
    /// The most steps that one pattern may take in one file.
    pub steps: usize,
    /// Whether to keep how near each pattern came where it did not match.
    pub explains: bool,
    /// Whether to collect the edits that none of the patterns names.
    pub discovers: bool,
}

/// What a [`Survey`] found in one revision.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    pub files: usize,
    /// By file and line.
    pub instances: Vec<Instance>,
    /// How often each action befell each kind of node under each kind of parent.
    pub changes: Vec<(Change, usize)>,
    pub edits: Vec<Recurring>,
    /// By the name of the pattern.
    pub misses: BTreeMap<String, Miss>,
    pub warnings: Vec<String>,
}

impl<'p> Survey<'p> {
    pub fn of(patterns: &'p [Pattern]) -> Self {
        Self { patterns, steps: Search::DEFAULT_STEPS, explains: false, discovers: false }
    }
}

impl Analyser for Survey<'_> {
    type Finding = Findings;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        _: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> Findings {
        let revision = &header.name;
        let mut findings =
            Findings { files: diffs.len(), changes: count_changes(diffs), ..Findings::default() };
        let mut named = FxHashSet::default();
        for pattern in self.patterns {
            let mut search = Search::new(self.steps, self.explains);
            let matches = pattern.find(diffs, &mut search);
            findings
                .instances
                .extend(matches.iter().map(|found| Instance::new(revision, pattern, found)));
            if self.discovers && pattern.names_edits() {
                named.extend(matches.iter().flat_map(|found| found.nodes()));
            }
            findings.warnings.extend(search.warnings(pattern));
            if let Some(miss) = search.nearest_miss.filter(|_| matches.is_empty()) {
                findings.misses.insert(pattern.name.clone(), miss);
            }
        }
        findings.instances.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        if self.discovers {
            findings.edits = unnamed_edits(revision, diffs, &named);
        }
        findings
    }
}
