//! The algorithms for finding a fix's cause, and their settings.

use std::path::Path;
use std::sync::Arc;

use etio_git::{Id, Moves, Repository};
use serde::Deserialize;

use crate::{MessageUse, Model};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Ranks candidates of many kinds by a trained model.
    #[default]
    Default,
    /// B-SZZ, by Śliwerski, Zimmermann and Zeller, blames the deleted lines.
    B,
    /// AG-SZZ, by Kim and others, skips white space, comments and large commits.
    Ag,
    /// MA-SZZ, by da Costa and others, also skips moves, merges, renames and changes of file mode.
    Ma,
    /// L-SZZ, by Davies and others, keeps only the largest candidate.
    L,
    /// R-SZZ, by Davies and others, keeps only the most recent candidate.
    R,
    /// PyDriller's variant is like B-SZZ, but skips comments, white space and listed commits.
    Pydriller,
}

impl Algorithm {
    pub const ALL: [Self; 7] =
        [Self::Default, Self::B, Self::Ag, Self::Ma, Self::L, Self::R, Self::Pydriller];

    pub fn name(self) -> &'static str {
        ["default", "b", "ag", "ma", "l", "r", "pydriller"][self as usize]
    }

    /// Whether the algorithm skips the commits in `.git-blame-ignore-revs` without being asked to.
    pub fn takes_listed_revisions(self) -> bool {
        matches!(self, Self::Default | Self::Pydriller)
    }
}

#[derive(Clone, Debug)]
pub struct Method {
    pub algorithm: Algorithm,
    pub message: MessageUse,
    /// Whether to drop candidates that were written after the bug was reported.
    pub filters_by_date: bool,
    /// The commits that blame skips.
    pub ignored: Vec<Id>,
    /// Only files with one of these extensions count. An empty list means all files.
    pub extensions: Vec<String>,
    /// The default algorithm analyses at most this many files of one commit.
    pub max_followed_files: usize,
    /// AG-SZZ and MA-SZZ skip a commit that changes more files than this.
    pub max_commit_files: usize,
    /// Where MA-SZZ looks for moved lines.
    pub moves: Moves,
    /// Whether L-SZZ and R-SZZ choose among the candidates of AG-SZZ instead of those of MA-SZZ.
    pub filters_ag: bool,
    /// Whether AG-SZZ and MA-SZZ skip reverts.
    pub skips_reverts: bool,
    /// Whether a classic variant uses only those commits of a fix that are likely "good linkers",
    /// from which SZZ leads to the cause. The default algorithm always weights the commits by that
    /// probability.
    pub filters_linkers: bool,
    pub ranker: Arc<Model>,
    pub linkers: Arc<Model>,
}

impl Default for Method {
    fn default() -> Self {
        let shipped =
            |text| Arc::new(serde_json::from_str(text).expect("a shipped model is valid"));
        Self {
            algorithm: Algorithm::Default,
            message: MessageUse::Whole,
            filters_by_date: false,
            ignored: Vec::new(),
            extensions: Vec::new(),
            max_followed_files: 10,
            max_commit_files: 20,
            moves: Moves::InCommit,
            filters_ag: false,
            skips_reverts: false,
            filters_linkers: false,
            ranker: shipped(include_str!("../models/ranker.json")),
            linkers: shipped(include_str!("../models/linkers.json")),
        }
    }
}

impl Method {
    /// The algorithm whose candidates this one chooses from.
    pub(crate) fn base(&self) -> Algorithm {
        match self.algorithm {
            Algorithm::L | Algorithm::R if self.filters_ag => Algorithm::Ag,
            Algorithm::L | Algorithm::R => Algorithm::Ma,
            other => other,
        }
    }

    pub(crate) fn takes(&self, path: &Path) -> bool {
        let has = |extension: &String| {
            path.extension() == Some(extension.trim_start_matches('.').as_ref())
        };
        self.extensions.is_empty() || self.extensions.iter().any(has)
    }
}

/// The commits in HEAD's `.git-blame-ignore-revs`. Such lists often name commits that no longer
/// exist, which are skipped.
pub fn listed_revisions(repository: &Repository) -> Vec<Id> {
    ignored_revisions(&etio_text::decode(&revision_list(repository)), repository).0
}

/// A warning if HEAD's `.git-blame-ignore-revs` is not text, so that [`listed_revisions`] misses
/// some of its commits.
pub fn revision_list_warning(repository: &Repository) -> Option<String> {
    etio_text::is_binary(&revision_list(repository))
        .then(|| format!(".git-blame-ignore-revs: {}; save it as UTF-8", etio_text::NOT_TEXT))
}

fn revision_list(repository: &Repository) -> Vec<u8> {
    let head = repository.resolve("HEAD").ok();
    head.and_then(|head| repository.file_at(head, ".git-blame-ignore-revs")).unwrap_or_default()
}

/// Parses a file in the format of `.git-blame-ignore-revs`. Returns its commits, and the entries
/// that name no commit.
pub fn ignored_revisions(text: &str, repository: &Repository) -> (Vec<Id>, Vec<String>) {
    let words = text
        .split(['\n', '\r'])
        .filter_map(|line| line.split('#').next()?.split_whitespace().next());
    let mut ids = Vec::new();
    let mut unknown = Vec::new();
    for word in words {
        match repository.resolve(word) {
            Ok(id) => ids.push(id),
            Err(_) => unknown.push(word.to_owned()),
        }
    }
    (ids, unknown)
}
