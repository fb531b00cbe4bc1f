//! The messages of the commits before a fix. A search of them finds causes in other files, and they
//! tell which words are rare in this project.

use std::collections::BinaryHeap;
use std::sync::Arc;

use etio_git::Id;
use rustc_hash::FxHashSet;

use super::terms::{Frequencies, Terms};
use crate::message::without_trailers;
use crate::{Result, Tracer};

const MAX_LOG_COMMITS: usize = 1000;

pub(crate) struct LogEntry {
    pub(super) id: Id,
    time: i64,
    parents: Box<[Id]>,
    /// A merge repeats the words of what it merges, and the end of a shallow clone is never named.
    is_searched: bool,
    pub(super) subject: Terms,
    pub(super) message: Terms,
}

pub(super) struct CommitLog {
    /// The last commits, the newest first, and then the older ones of the fix's files.
    entries: Vec<Arc<LogEntry>>,
    pub(super) frequencies: Frequencies,
}

impl CommitLog {
    pub(super) fn read(tracer: &Tracer, newest: Id, older: Vec<Id>) -> Result<Self> {
        let mut entries = Vec::new();
        let mut seen = FxHashSet::from_iter([newest]);
        let mut pending = BinaryHeap::from([(0, newest)]);
        while let Some((_, id)) = pending.pop().filter(|_| entries.len() < MAX_LOG_COMMITS) {
            let entry = LogEntry::of(tracer, id)?;
            for &parent in entry.parents.iter().filter(|&&parent| seen.insert(parent)) {
                // Damage that far back need not stop the analysis.
                pending.extend(LogEntry::of(tracer, parent).map(|it| (it.time, parent)));
            }
            entries.push(entry);
        }
        let mut listed = FxHashSet::from_iter(entries.iter().map(|entry| entry.id));
        let unlisted = older.into_iter().filter(|&id| listed.insert(id));
        entries.extend(unlisted.flat_map(|id| LogEntry::of(tracer, id)));
        let searched = entries.iter().filter(|entry| entry.is_searched);
        let frequencies = Frequencies::of(searched.map(|entry| &entry.message));
        Ok(Self { entries, frequencies })
    }

    /// How many of the searched commits are listed before it. The older ones of the fix's files
    /// all count as equally old.
    pub(super) fn age(&self, commit: Id) -> Option<usize> {
        let position = self.entries.iter().position(|entry| entry.id == commit)?;
        let newer = self.entries[..position].iter().filter(|entry| entry.is_searched);
        Some(if position < MAX_LOG_COMMITS { newer.count() } else { MAX_LOG_COMMITS })
    }

    /// The commits whose messages have anything of the query, the likeliest first. An older commit
    /// needs a closer match.
    pub(super) fn search(&self, terms: &Terms) -> Vec<Id> {
        let query = self.frequencies.query(terms);
        let searched = self.entries.iter().filter(|entry| entry.is_searched);
        let scored = searched.enumerate().map(|(age, entry)| {
            let likeness = query.cosine(&entry.message) + query.cosine(&entry.subject);
            (likeness / (10.0 + age as f32).powf(0.2), entry.id)
        });
        let mut found = Vec::from_iter(scored.filter(|&(score, _)| score > 0.0));
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|(_, id)| id).collect()
    }
}

impl LogEntry {
    pub(super) fn of(tracer: &Tracer, id: Id) -> Result<Arc<Self>> {
        if let Some(known) = tracer.log_entries.get(&id) {
            return Ok(known.clone());
        }
        let commit = tracer.repository().commit(id)?;
        let entry = Arc::new(Self {
            id,
            time: commit.time,
            is_searched: commit.parents.len() < 2 && !commit.is_boundary,
            subject: Terms::of(commit.subject().as_bytes()),
            message: Terms::of(without_trailers(&commit.message).as_bytes()),
            parents: commit.parents.into(),
        });
        tracer.log_entries.insert(id, entry.clone());
        Ok(entry)
    }
}
