//! Reads the messages of the commits before a fix. Searching them finds causes in other files, and
//! they show which words are rare in this project.

use std::collections::BinaryHeap;
use std::sync::Arc;

use etio_git::Id;
use rustc_hash::FxHashSet;

use super::log_entry::LogEntry;
use super::terms::{Frequencies, Terms};
use crate::Result;
use crate::cached_repository::CachedRepository;

const MAX_LOG_COMMITS: usize = 1000;

pub(super) struct CommitLog {
    /// The most recent commits, newest first, followed by older commits that changed the fix's
    /// files.
    entries: Vec<Arc<LogEntry>>,
    pub(super) frequencies: Frequencies,
}

impl CommitLog {
    pub(super) fn read(cache: &CachedRepository, newest: Id, older: Vec<Id>) -> Result<Self> {
        let mut entries = Vec::new();
        let mut seen = FxHashSet::from_iter([newest]);
        let mut pending = BinaryHeap::from([(0, newest)]);
        while let Some((_, id)) = pending.pop().filter(|_| entries.len() < MAX_LOG_COMMITS) {
            let entry = cache.log_entry(id)?;
            for &parent in entry.parents.iter().filter(|&&parent| seen.insert(parent)) {
                // An unreadable commit this far back is skipped, so that it does not stop the
                // analysis.
                pending.extend(cache.log_entry(parent).map(|it| (it.time, parent)));
            }
            entries.push(entry);
        }
        let mut listed = FxHashSet::from_iter(entries.iter().map(|entry| entry.id));
        let unlisted = older.into_iter().filter(|&id| listed.insert(id));
        entries.extend(unlisted.flat_map(|id| cache.log_entry(id)));
        let searched = entries.iter().filter(|entry| entry.is_searched);
        let frequencies = Frequencies::of(searched.map(|entry| &entry.message));
        Ok(Self { entries, frequencies })
    }

    /// The number of searched commits that are newer than this one. The older commits of the fix's
    /// files all count as equally old.
    pub(super) fn age(&self, commit: Id) -> Option<usize> {
        let position = self.entries.iter().position(|entry| entry.id == commit)?;
        let newer = self.entries[..position].iter().filter(|entry| entry.is_searched);
        Some(if position < MAX_LOG_COMMITS { newer.count() } else { MAX_LOG_COMMITS })
    }

    /// The commits whose messages share a term with the query, best match first. An older commit
    /// needs a closer match.
    pub(super) fn search(&self, terms: &Terms) -> Vec<Id> {
        let query = self.frequencies.query(terms);
        let searched = self.entries.iter().filter(|entry| entry.is_searched);
        let scored = searched.enumerate().map(|(age, entry)| {
            let similarity = query.cosine(&entry.message) + query.cosine(&entry.subject);
            (similarity / (10.0 + age as f32).powf(0.2), entry.id)
        });
        let mut found = Vec::from_iter(scored.filter(|&(score, _)| score > 0.0));
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|(_, id)| id).collect()
    }
}
