//! Chooses the candidates of a fix, and gives each its features and reasons.

use std::collections::BTreeSet;

use etio_git::{Commit, Id};

use super::candidate_diff::CandidateDiff;
use super::commit_log::CommitLog;
use super::evidence::{CandidateEvidence, EvidenceByCommit};
use super::features::{self, CandidateSummary, FeatureInput};
use super::file_history::{MAX_FILE_VERSIONS, commits_of_file};
use super::fix_scope::FixScope;
use super::reasons::{message_reason, reasons};
use super::text_features::{CandidateText, Comparison, FixText, terms_of_paths};
use super::unscored::{FoundBy, UnscoredCandidate};
use crate::Result;
use crate::cached_repository::CachedRepository;
use crate::patch::Patch;

const MAX_FROM_BLAME: usize = 30;
const MAX_FROM_CODE_SEARCH: usize = 3;
const MAX_FROM_MESSAGE_SEARCH: usize = 4;
/// Only this many of blame's candidates have their other files read. Recent commits are exempt,
/// because their files are cached already.
const MAX_WITH_OTHER_FILES: usize = 8;
const MAX_SEARCHED_VERSIONS: usize = 300;

/// All that is known of a fix before its candidates are chosen.
pub(super) struct Selection<'a> {
    pub(super) cache: &'a CachedRepository,
    pub(super) fix: &'a Commit,
    /// The text of the fix's message and issues, as far as the method may read it.
    pub(super) description: &'a str,
    pub(super) patch: &'a Patch,
    pub(super) scope: &'a FixScope<'a>,
    pub(super) by_commit: &'a EvidenceByCommit,
    /// The commits that a search must not add as candidates.
    pub(super) excluded: BTreeSet<Id>,
}

impl Selection<'_> {
    pub(super) fn unscored(&self) -> Result<Vec<UnscoredCandidate>> {
        let Self { cache, fix, scope, by_commit, .. } = *self;
        let rarities = features::rarities(by_commit, &scope.search_terms);
        let totals = std::array::from_fn(|role| scope.total(role));
        let no_evidence = CandidateEvidence::default();
        let entry = |id| {
            let evidence = by_commit.get(&id).unwrap_or(&no_evidence);
            Ok(CandidateSummary::new(
                cache.repository().commit(id)?,
                evidence,
                scope,
                totals,
                &rarities,
            ))
        };
        let mut entries = by_commit.keys().copied().map(entry).collect::<Result<Vec<_>>>()?;
        entries.sort_by(|a, b| b.rough_score().total_cmp(&a.rough_score()));
        entries.truncate(MAX_FROM_BLAME);
        let blamed = entries.len();

        let fix_text = FixText::new(scope, self.description);
        let log = CommitLog::read(cache, fix.parents[0], self.commits_of_files())?;
        let mut sources = vec![FoundBy::Blame; blamed];
        for (source, query, limit) in [
            (FoundBy::CodeSearch, &scope.search_terms.changed_terms, MAX_FROM_CODE_SEARCH),
            (FoundBy::MessageSearch, &fix_text.message, MAX_FROM_MESSAGE_SEARCH),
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
        features::compare_wording(&mut entries, blamed, &scope.search_terms);

        let texts = self.texts_of(&entries, blamed, &fix_text)?;
        let comparison = Comparison::new(&fix_text, &log, &texts[..blamed]);
        let fix_paths = self.patch.changes.iter().map(|change| change.path()).collect();
        let unscored_candidate =
            |((own, text), source): ((&CandidateSummary, &CandidateText), FoundBy)| {
                let changes = cache.changes(own.commit.id).unwrap_or_default();
                let paths = changes.iter().map(|change| change.path()).collect();
                let input = FeatureInput {
                    own,
                    all: &entries[..blamed],
                    fix,
                    scope,
                    fix_paths: &fix_paths,
                    paths,
                };
                UnscoredCandidate {
                    commit: own.commit.clone(),
                    features: [features::values(&input), comparison.values(text)].concat(),
                    source,
                    files: own.evidence.files.iter().cloned().collect(),
                    reasons: reasons(own.evidence, source, &scope.search_terms, &rarities),
                    message_reason: message_reason(&comparison.message_names_in(text)),
                }
            };
        Ok(entries.iter().zip(&texts).zip(sources).map(unscored_candidate).collect())
    }

    /// The commits that changed the fix's files, as far back as blame has gone. That part of the
    /// history is cached, so it costs little. These commits only widen the search, so errors are
    /// ignored.
    fn commits_of_files(&self) -> Vec<Id> {
        let mut commits = Vec::from_iter(self.by_commit.keys().copied());
        for fixed_file in self.scope.main_files() {
            let path = fixed_file.file.older.path.to_string_lossy();
            let in_file = self.by_commit.values().filter(|it| it.files.contains(&*path));
            let oldest = in_file.filter_map(|it| it.file_age).max().unwrap_or(0);
            if oldest > MAX_FILE_VERSIONS {
                let versions = oldest.min(MAX_SEARCHED_VERSIONS);
                commits
                    .extend(commits_of_file(self.cache, fixed_file, versions).unwrap_or_default());
            }
        }
        commits
    }

    /// Reads the text of each candidate. The first `blamed` entries were found by blame, and are
    /// ordered from the most likely.
    fn texts_of(
        &self,
        entries: &[CandidateSummary],
        blamed: usize,
        fix: &FixText,
    ) -> Result<Vec<CandidateText>> {
        let wanted = fix.wanted_names();
        let text =
            |(rank, CandidateSummary { commit, evidence, .. }): (usize, &CandidateSummary)| {
                let mut diff = CandidateDiff::read(self.cache, evidence, &wanted)?;
                let is_worth_reading =
                    rank < MAX_WITH_OTHER_FILES || rank >= blamed || evidence.age.is_some();
                if is_worth_reading && commit.parents.len() < 2 {
                    diff.read_more(self.cache, commit, evidence, self.scope, &wanted);
                }
                let changes = self.cache.changes(commit.id).unwrap_or_default();
                let paths = terms_of_paths(changes.iter().map(|change| change.path()));
                Ok(CandidateText { entry: self.cache.log_entry(commit.id)?, diff, paths })
            };
        entries.iter().enumerate().map(text).collect()
    }
}
