//! Chooses the candidates of a fix, and gives each its features and reasons.

use std::collections::BTreeSet;

use etio_git::{Commit, Id};

use super::candidate_diff::CandidateDiff;
use super::change_index::{FILE_VERSIONS, commits_of_file};
use super::commit_log::{CommitLog, LogEntry};
use super::evidence::{Evidence, EvidenceByCommit};
use super::features::{self, Entry, Row};
use super::reasons::{message_reason, reasons};
use super::sites::Sites;
use super::text_features::{CandidateText, Comparison, FixText, terms_of_paths};
use super::{Source, Suspicion};
use crate::patch::Patch;
use crate::{Result, Tracer};

const MAX_FROM_BLAME: usize = 30;
const MAX_FROM_CODE_SEARCH: usize = 3;
const MAX_FROM_MESSAGE_SEARCH: usize = 4;
/// Of blame's candidates, only so many have their other files read. Those of recent commits have
/// been read already.
const MAX_WITH_OTHER_FILES: usize = 8;
const MAX_SEARCHED_VERSIONS: usize = 300;

/// All that is known of a fix before its candidates are chosen.
pub(super) struct Selection<'a> {
    pub(super) tracer: &'a Tracer,
    pub(super) fix: &'a Commit,
    /// The text of its message and its issues, as far as that may be read.
    pub(super) description: &'a str,
    pub(super) patch: &'a Patch,
    pub(super) sites: &'a Sites<'a>,
    pub(super) by_commit: &'a EvidenceByCommit,
    /// The commits that a search must not bring in.
    pub(super) excluded: BTreeSet<Id>,
}

impl Selection<'_> {
    pub(super) fn suspicions(&self) -> Result<Vec<Suspicion>> {
        let Self { tracer, fix, sites, by_commit, .. } = *self;
        let rarities = features::rarities(by_commit, &sites.clues);
        let totals = std::array::from_fn(|role| sites.total(role));
        let no_evidence = Evidence::default();
        let entry = |id| {
            let evidence = by_commit.get(&id).unwrap_or(&no_evidence);
            Ok(Entry::new(tracer.repository().commit(id)?, evidence, sites, totals, &rarities))
        };
        let mut entries = by_commit.keys().copied().map(entry).collect::<Result<Vec<_>>>()?;
        entries.sort_by(|a, b| b.promise().total_cmp(&a.promise()));
        entries.truncate(MAX_FROM_BLAME);
        let blamed = entries.len();

        let fix_text = FixText::new(sites, self.description);
        let log = CommitLog::read(tracer, fix.parents[0], self.commits_of_files())?;
        let mut sources = vec![Source::Blame; blamed];
        for (source, query, limit) in [
            (Source::CodeSearch, &sites.clues.changed_terms, MAX_FROM_CODE_SEARCH),
            (Source::MessageSearch, &fix_text.message, MAX_FROM_MESSAGE_SEARCH),
        ] {
            let mut found = log.search(query);
            found.retain(|id| {
                !self.excluded.contains(id) && entries.iter().all(|it| it.commit.id != *id)
            });
            for id in found.into_iter().take(limit) {
                entries.push(entry(id)?);
                sources.push(source);
            }
        }
        features::compare_wording(&mut entries, blamed, &sites.clues);

        let texts = self.texts_of(&entries, blamed, &fix_text)?;
        let comparison = Comparison::new(&fix_text, &log, &texts[..blamed]);
        let fix_paths = self.patch.changes.iter().map(|change| change.path()).collect();
        let suspicion = |((own, text), source): ((&Entry, &CandidateText), Source)| {
            let changes = tracer.changes(own.commit.id).unwrap_or_default();
            let paths = changes.iter().map(|change| change.path()).collect();
            let row =
                Row { own, all: &entries[..blamed], fix, sites, fix_paths: &fix_paths, paths };
            Suspicion {
                commit: own.commit.clone(),
                features: [features::values(&row), comparison.values(text)].concat(),
                source,
                files: own.evidence.files.iter().cloned().collect(),
                reasons: reasons(own.evidence, source, &sites.clues, &rarities),
                message_reason: message_reason(&comparison.message_names_in(text)),
            }
        };
        Ok(entries.iter().zip(&texts).zip(sources).map(suspicion).collect())
    }

    /// The commits that changed the fix's files, as far back as blame has gone. That much of the
    /// history is cached, so it costs little. They only widen the search, so a failure is no error.
    fn commits_of_files(&self) -> Vec<Id> {
        let mut commits = Vec::from_iter(self.by_commit.keys().copied());
        for site in self.sites.main_files() {
            let path = site.file.older.path.to_string_lossy();
            let in_file = self.by_commit.values().filter(|it| it.files.contains(&*path));
            let oldest = in_file.filter_map(|it| it.file_age).max().unwrap_or(0);
            if oldest > FILE_VERSIONS {
                let versions = oldest.min(MAX_SEARCHED_VERSIONS);
                commits.extend(commits_of_file(self.tracer, site, versions).unwrap_or_default());
            }
        }
        commits
    }

    /// The first `blamed` entries are blame's, the likeliest first.
    fn texts_of(
        &self,
        entries: &[Entry],
        blamed: usize,
        fix: &FixText,
    ) -> Result<Vec<CandidateText>> {
        let wanted = fix.wanted_names();
        let text = |(rank, Entry { commit, evidence, .. }): (usize, &Entry)| {
            let mut diff = CandidateDiff::read(self.tracer, evidence, &wanted)?;
            let is_worth_reading =
                rank < MAX_WITH_OTHER_FILES || rank >= blamed || evidence.age.is_some();
            if is_worth_reading && commit.parents.len() < 2 {
                diff.read_more(self.tracer, commit, evidence, self.sites, &wanted);
            }
            let changes = self.tracer.changes(commit.id).unwrap_or_default();
            let paths = terms_of_paths(changes.iter().map(|change| change.path()));
            Ok(CandidateText { entry: LogEntry::of(self.tracer, commit.id)?, diff, paths })
        };
        entries.iter().enumerate().map(text).collect()
    }
}
