//! Sums up the results of many revisions.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{ChangeTotals, Frequency, ScanResult};
use crate::discovery::Recurring;
use crate::{Miss, Outcome, Pattern};

/// Accumulates the results of revisions into a [`Summary`].
pub struct SummaryBuilder {
    summary: Summary,
    changes: ChangeTotals,
    edits: FxHashMap<String, Recurring>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    /// How many revisions were looked at, how many passed the filters, and how many could not be
    /// read.
    pub revisions: usize,
    pub analysed: usize,
    pub failed: usize,
    pub files: usize,
    pub patterns: Vec<PatternTotal>,
    /// Commonest first.
    pub by_type: Vec<Frequency>,
    pub by_parent: Vec<Frequency>,
    /// Those found in the most revisions first.
    pub discovered: Vec<Recurring>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PatternTotal {
    pub name: String,
    pub instances: usize,
    pub revisions: usize,
    /// For a pattern without instances, if explanations were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest_miss: Option<Miss>,
}

impl SummaryBuilder {
    pub fn new(patterns: &[Pattern]) -> Self {
        let total = |it: &Pattern| PatternTotal {
            name: it.name.clone(),
            instances: 0,
            revisions: 0,
            nearest_miss: None,
        };
        let summary =
            Summary { patterns: patterns.iter().map(total).collect(), ..Summary::default() };
        Self { summary, changes: ChangeTotals::default(), edits: FxHashMap::default() }
    }

    pub fn add(&mut self, outcome: &Outcome<ScanResult>) {
        let summary = &mut self.summary;
        summary.revisions += 1;
        summary.failed += usize::from(outcome.has_failed);
        let Some(result) = &outcome.finding else { return };
        summary.analysed += 1;
        summary.files += result.files;
        for total in &mut summary.patterns {
            let found = result.instances.iter().filter(|it| it.pattern == total.name).count();
            total.instances += found;
            total.revisions += usize::from(found > 0);
            if let Some(miss) = result.misses.get(&total.name)
                && total.nearest_miss.as_ref().is_none_or(|it| it.progress < miss.progress)
            {
                total.nearest_miss =
                    Some(Miss { revision: outcome.header.name.clone(), ..miss.clone() });
            }
        }
        self.changes.add(&result.changes);
        for edit in &result.edits {
            self.edits
                .entry(edit.key())
                .and_modify(|known| known.merge(edit))
                .or_insert_with(|| edit.clone());
        }
    }

    /// Returns the summary, with at most `max_discovered` recurring edits.
    pub fn finish(self, max_discovered: usize) -> Summary {
        let Self { mut summary, changes, edits } = self;
        [summary.by_type, summary.by_parent] = changes.frequencies();
        for total in summary.patterns.iter_mut().filter(|it| it.instances > 0) {
            total.nearest_miss = None;
        }
        summary.discovered = Recurring::most_common(edits.into_values(), max_discovered);
        summary
    }
}
