//! The candidate commits, and the prior probability that each is the culprit.

use etio_git::{Commit, Id, Repository};

use super::chain::{ChainStep, CommitChain};
use super::file_diff::{FileDiff, WatchedFiles};
use super::read_ahead::MAX_READ_COMMITS;
use super::source::HistorySource;
use super::suspiciousness::Suspiciousness;
use crate::error::Result;
use crate::state::Overlay;

/// The share of the weight that depends only on age, to cover causes that coverage cannot see.
const AGE_ONLY_SHARE: f64 = 0.07;
/// A commit that also changed the failing test's file probably worked on the same feature.
const SAME_TESTS_FACTOR: f64 = 3.0;
/// A commit that changes no code can still break a test, through a line number or a docstring.
const NO_CODE_FACTOR: f64 = 0.05;
/// Parsing costs more than everything else here. It is limited to this many files, in commits with
/// at least the weight below.
const MAX_PARSED: usize = 24;
const MIN_WEIGHT_TO_PARSE: f64 = 0.03;

/// A chain of first parents, without the commits whose changes the overlay replaces entirely.
pub(crate) struct Timeline {
    pub(crate) overlay: Overlay,
    candidates: Vec<CandidateCommit>,
    /// The parent of the oldest candidate.
    pub(crate) oldest: Commit,
}

struct CandidateCommit {
    commit: Id,
    parent: Id,
    /// `None` if the commit was not diffed.
    edits: Option<Vec<FileDiff>>,
    /// The changes to files that the overlay replaces.
    hidden: Vec<FileDiff>,
}

impl Timeline {
    /// Reads from `newest` back to the root commit, or to the first ancestor of any of `bounds`.
    /// After an interruption, the remaining commits are listed without their diffs.
    pub(crate) fn read(
        source: &dyn HistorySource,
        newest: Id,
        bounds: &[Id],
        overlay: Overlay,
        mut watched: WatchedFiles,
    ) -> Result<Self> {
        let repository = source.repository();
        let length = match bounds {
            [] => usize::MAX,
            _ => repository.first_parents_since(newest, bounds)?,
        };
        let mut oldest = repository.commit(newest)?;
        let mut candidates = Vec::new();
        for (depth, parent) in repository.first_parents(newest).skip(1).take(length).enumerate() {
            let commit = std::mem::replace(&mut oldest, parent?);
            // A partial clone may lack the trees.
            let mut edits = (depth < MAX_READ_COMMITS && source.watcher().check().is_ok())
                .then(|| watched.step_back(source, commit.tree, oldest.tree).ok())
                .flatten();
            let is_hidden = |edit: &mut FileDiff| {
                !edit.paths().any(|path| source.matters(path, commit.id, overlay))
            };
            let hidden =
                edits.iter_mut().flat_map(|edits| edits.extract_if(.., is_hidden)).collect();
            if edits.as_ref().is_none_or(|edits| !edits.is_empty()) {
                candidates.push(CandidateCommit {
                    commit: commit.id,
                    parent: oldest.id,
                    edits,
                    hidden,
                });
            }
        }
        Ok(Self { overlay, candidates, oldest })
    }

    /// The commit of the candidate with this number, or `oldest` for the number after the last one.
    pub(crate) fn revision(&self, number: usize) -> Id {
        self.candidates.get(number).map_or(self.oldest.id, |candidate| candidate.commit)
    }

    /// The files that the candidates changed, as far as they were diffed.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &std::path::Path> {
        self.candidates.iter().flat_map(|it| it.edits.iter().flatten()).flat_map(FileDiff::paths)
    }

    pub(crate) fn candidate_count(&self) -> usize {
        self.candidates.len()
    }

    pub(super) fn chain(
        &self,
        suspiciousness: &Suspiciousness,
        repository: &Repository,
    ) -> CommitChain {
        let weighted = self.candidates.iter().zip(self.weights(suspiciousness, repository));
        let steps =
            weighted.map(|(it, weight)| ChainStep { commit: it.commit, parent: it.parent, weight });
        CommitChain {
            overlay: self.overlay,
            steps: steps.collect(),
            oldest: self.oldest.id,
            is_shallow: self.oldest.is_boundary,
        }
    }

    /// Each candidate's share of the total weight. `suspiciousness` must refer to the newest
    /// revision.
    pub(crate) fn weights(
        &self,
        suspiciousness: &Suspiciousness,
        repository: &Repository,
    ) -> Vec<f64> {
        let mut heavy =
            Vec::from_iter(self.rough_weights(suspiciousness).into_iter().zip(&self.candidates));
        heavy.retain(|&(weight, _)| weight >= MIN_WEIGHT_TO_PARSE && self.candidates.len() > 1);
        heavy.sort_by(|a, b| b.0.total_cmp(&a.0));
        let edits = heavy.iter().flat_map(|(_, candidate)| candidate.edits.iter().flatten());
        for edit in edits.filter(|edit| !edit.hunks.is_empty()).take(MAX_PARSED) {
            edit.compare_syntax(repository);
        }
        self.rough_weights(suspiciousness)
    }

    /// Like [`Self::weights`], but parses no further files.
    pub(super) fn rough_weights(&self, suspiciousness: &Suspiciousness) -> Vec<f64> {
        let mut suspiciousness = suspiciousness.clone();
        let mut by_suspiciousness = Vec::new();
        let mut by_age = Vec::new();
        let mut age = 2.0;
        for CandidateCommit { edits, hidden, .. } in &self.candidates {
            let score = edits.as_ref().map_or(0.0, |edits| suspiciousness.step_back(edits));
            let is_near_tests = hidden
                .iter()
                .flat_map(FileDiff::paths)
                .any(|path| suspiciousness.holds_tests(path));
            by_suspiciousness
                .push(score / age * if is_near_tests { SAME_TESTS_FACTOR } else { 1.0 });

            let is_idle =
                edits.as_ref().is_some_and(|edits| edits.iter().all(FileDiff::changes_no_code));
            let size = if is_idle { NO_CODE_FACTOR } else { 1.0 };
            by_age.push(size / age);
            age += size;
        }
        let (total_score, total_age): (f64, f64) =
            (by_suspiciousness.iter().sum(), by_age.iter().sum());
        let score_scale =
            if total_score > 0.0 { (1.0 - AGE_ONLY_SHARE) / total_score } else { 0.0 };
        let age_scale = if total_score > 0.0 { AGE_ONLY_SHARE } else { 1.0 } / total_age;
        by_suspiciousness
            .iter()
            .zip(by_age)
            .map(|(score, age)| score * score_scale + age * age_scale)
            .collect()
    }
}
