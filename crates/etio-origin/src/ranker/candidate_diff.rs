//! The names and terms that a candidate changed, in the fix's files and in others.

use etio_git::{Change, Commit, Id};
use etio_text::Purpose;

use super::evidence::CandidateEvidence;
use super::file_history::is_small;
use super::fix_scope::FixScope;
use super::terms::Terms;
use super::words::{self, Key};
use crate::Result;
use crate::cached_repository::CachedRepository;

const MAX_FIXED_FILES: usize = 4;
const MAX_OTHER_FILES: usize = 6;

/// The names from the fix's code and message, which the candidate's diff is searched for.
pub(super) type WantedNames<'a> = [(Key, &'a str)];

#[derive(Default)]
pub(super) struct CandidateDiff {
    /// The candidate's changes to the fix's main files.
    pub(super) own: FileChanges,
    /// The candidate's changes to all other files.
    pub(super) other: FileChanges,
}

#[derive(Default)]
pub(super) struct FileChanges {
    /// The wanted names that the candidate uses more often than before.
    pub(super) added: Terms,
    /// The wanted names that the candidate uses less often than before.
    pub(super) removed: Terms,
    /// The wanted names that appear in a file for the first time.
    pub(super) introduced: Terms,
    /// The terms of all names that the candidate adds or removes.
    pub(super) terms: Terms,
    pub(super) removed_lines: usize,
}

impl CandidateDiff {
    /// Reads the changes that blame and the history of the fix's files have already visited.
    pub(super) fn read(
        cache: &CachedRepository,
        evidence: &CandidateEvidence,
        wanted: &WantedNames,
    ) -> Result<Self> {
        let mut diff = Self::default();
        for (version, merged) in evidence.versions.iter().take(MAX_FIXED_FILES) {
            let old = merged.or(cache.history.before(version)?.first().map(|older| older.content));
            diff.own.add(cache, old, version.content, wanted);
        }
        Ok(diff)
    }

    /// Reads some of the candidate's remaining files, with product code before tests and
    /// documentation.
    pub(super) fn read_more(
        &mut self,
        cache: &CachedRepository,
        commit: &Commit,
        evidence: &CandidateEvidence,
        scope: &FixScope,
        wanted: &WantedNames,
    ) {
        let is_read =
            |change: &Change| evidence.versions.keys().any(|it| *it.path == *change.path());
        let is_fixed_file =
            |change: &Change| scope.main_files().any(|it| *it.file.older.path == *change.path());
        let changes = cache.changes(commit.id).unwrap_or_default();
        let mut unread = Vec::from_iter(changes.iter().filter(|change| !is_read(change)));
        unread.sort_by_cached_key(|change| (!is_fixed_file(change), Purpose::of(change.path())));
        let readable =
            unread.into_iter().filter(|change| is_fixed_file(change) || is_small(cache, change));
        for change in readable.take(MAX_OTHER_FILES) {
            let Some(new) = &change.new else { continue };
            let files = if is_fixed_file(change) { &mut self.own } else { &mut self.other };
            files.add(cache, change.old.as_ref().map(|old| old.content), new.content, wanted);
        }
    }

    pub(super) fn adds_or_removes(&self, name: Key) -> bool {
        [&self.own, &self.other]
            .iter()
            .any(|it| it.added.contains(name) || it.removed.contains(name))
    }
}

impl FileChanges {
    fn add(&mut self, cache: &CachedRepository, old: Option<Id>, new: Id, wanted: &WantedNames) {
        let index = cache.change_index(old, Some(new));
        let wanted_among = |names: &[Key]| {
            Vec::from_iter(wanted.iter().filter(|(name, _)| names.binary_search(name).is_ok()))
        };
        let added = wanted_among(&index.added_names);
        let old_text =
            old.filter(|_| !added.is_empty()).and_then(|old| cache.history.text(old).ok());
        let is_new =
            |name: &str| !old_text.as_ref().is_some_and(|text| words::has_word(text, name));
        self.introduced.extend(added.iter().filter(|it| is_new(it.1)).map(|it| it.0));
        self.added.extend(added.iter().map(|it| it.0));
        self.removed.extend(wanted_among(&index.removed_names).iter().map(|it| it.0));
        self.terms.extend(index.terms.iter());
        self.removed_lines += index.removed;
    }
}
