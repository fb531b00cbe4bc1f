//! The names and terms that a candidate changed, in the fix's files and in others.

use etio_git::{Change, Commit, Id};
use etio_text::Purpose;

use super::change_index::{index_between, is_small};
use super::evidence::Evidence;
use super::sites::Sites;
use super::terms::Terms;
use super::words::{self, Key};
use crate::{Result, Tracer};

const MAX_OWN_FILES: usize = 4;
const MAX_OTHER_FILES: usize = 6;

/// The names of the fix's code and of its message.
pub(super) type WantedNames<'a> = [(Key, &'a str)];

#[derive(Default)]
pub(super) struct CandidateDiff {
    /// The fix's files, less side files.
    pub(super) own: FileChanges,
    pub(super) other: FileChanges,
}

#[derive(Default)]
pub(super) struct FileChanges {
    /// The wanted names that it uses more often than before, and those that it uses less often.
    pub(super) added: Terms,
    pub(super) removed: Terms,
    /// The wanted names that appear in a file for the first time.
    pub(super) introduced: Terms,
    /// Of all names that it adds or removes.
    pub(super) terms: Terms,
    pub(super) removed_lines: usize,
}

impl CandidateDiff {
    /// Reads the changes that blame and the history of the fix's files have led through.
    pub(super) fn read(tracer: &Tracer, evidence: &Evidence, wanted: &WantedNames) -> Result<Self> {
        let mut diff = Self::default();
        for (version, merged) in evidence.versions.iter().take(MAX_OWN_FILES) {
            let old = merged.or(tracer.annals.before(version)?.first().map(|older| older.content));
            diff.own.add(tracer, old, version.content, wanted);
        }
        Ok(diff)
    }

    /// Reads some of its remaining files, the product's before tests and documents.
    pub(super) fn read_more(
        &mut self,
        tracer: &Tracer,
        commit: &Commit,
        evidence: &Evidence,
        sites: &Sites,
        wanted: &WantedNames,
    ) {
        let is_read =
            |change: &Change| evidence.versions.keys().any(|it| *it.path == *change.path());
        let is_own =
            |change: &Change| sites.main_files().any(|it| *it.file.older.path == *change.path());
        let changes = tracer.changes(commit.id).unwrap_or_default();
        let mut unread = Vec::from_iter(changes.iter().filter(|change| !is_read(change)));
        unread.sort_by_cached_key(|change| (!is_own(change), Purpose::of(change.path())));
        let readable =
            unread.into_iter().filter(|change| is_own(change) || is_small(tracer, change));
        for change in readable.take(MAX_OTHER_FILES) {
            let Some(new) = &change.new else { continue };
            let files = if is_own(change) { &mut self.own } else { &mut self.other };
            files.add(tracer, change.old.as_ref().map(|old| old.content), new.content, wanted);
        }
    }

    pub(super) fn adds_or_removes(&self, name: Key) -> bool {
        [&self.own, &self.other]
            .iter()
            .any(|it| it.added.contains(name) || it.removed.contains(name))
    }
}

impl FileChanges {
    fn add(&mut self, tracer: &Tracer, old: Option<Id>, new: Id, wanted: &WantedNames) {
        let index = index_between(tracer, old, Some(new));
        let wanted_among = |names: &[Key]| {
            Vec::from_iter(wanted.iter().filter(|(name, _)| names.binary_search(name).is_ok()))
        };
        let added = wanted_among(&index.added_names);
        let old_text =
            old.filter(|_| !added.is_empty()).and_then(|old| tracer.annals.text(old).ok());
        let is_new =
            |name: &str| !old_text.as_ref().is_some_and(|text| words::has_word(text, name));
        self.introduced.extend(added.iter().filter(|it| is_new(it.1)).map(|it| it.0));
        self.added.extend(added.iter().map(|it| it.0));
        self.removed.extend(wanted_among(&index.removed_names).iter().map(|it| it.0));
        self.terms.extend(index.terms.iter());
        self.removed_lines += index.removed;
    }
}
