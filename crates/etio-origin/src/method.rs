//! The ways to follow a fix back.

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
    /// Śliwerski, Zimmermann and Zeller: blame the deleted lines.
    B,
    /// Kim and others: see through white space, comments and large commits.
    Ag,
    /// Da Costa and others: also through moves, merges, renames and changes of mode.
    Ma,
    /// Davies and others: only the largest candidate.
    L,
    /// Davies and others: only the most recent candidate.
    R,
    /// As B, less comments and white space, and seeing through listed commits.
    Pydriller,
}

impl Algorithm {
    pub const ALL: [Self; 7] =
        [Self::Default, Self::B, Self::Ag, Self::Ma, Self::L, Self::R, Self::Pydriller];

    pub fn name(self) -> &'static str {
        ["default", "b", "ag", "ma", "l", "r", "pydriller"][self as usize]
    }

    /// Whether it sees through the commits that a project lists, without being asked to.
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
    /// Commits that blame sees through.
    pub ignored: Vec<Id>,
    /// Only files with one of these endings count. None means all.
    pub extensions: Vec<String>,
    /// The default follows this many files of one commit.
    pub most_followed: usize,
    /// AG and MA see through a commit that changes more files than this.
    pub most_files: usize,
    /// Where MA looks for moved lines.
    pub moves: Moves,
    /// Whether L and R choose among AG's candidates, and not MA's.
    pub filters_ag: bool,
    /// Whether AG and MA see through reverts.
    pub skips_reverts: bool,
    /// Whether, of a fixing set, only the likely good linkers count. The default always weighs them.
    pub filters_linkers: bool,
    pub ranker: Arc<Model>,
    pub linkers: Arc<Model>,
}

impl Default for Method {
    fn default() -> Self {
        let shipped =
            |text| Arc::new(serde_json::from_str(text).expect("a shipped model is sound"));
        Self {
            algorithm: Algorithm::Default,
            message: MessageUse::Whole,
            filters_by_date: false,
            ignored: Vec::new(),
            extensions: Vec::new(),
            most_followed: 10,
            most_files: 20,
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
        let has =
            |ending: &String| path.extension() == Some(ending.trim_start_matches('.').as_ref());
        self.extensions.is_empty() || self.extensions.iter().any(has)
    }
}

/// The commits of HEAD's `.git-blame-ignore-revs`. Such lists often name some that are gone.
pub fn listed_revisions(repository: &Repository) -> Vec<Id> {
    let list = repository
        .resolve("HEAD")
        .ok()
        .and_then(|head| repository.file_at(head, ".git-blame-ignore-revs"));
    ignored_revisions(&etio_text::decode(&list.unwrap_or_default()), repository).0
}

/// The commits of a file in the form of `.git-blame-ignore-revs`, and its words that name none.
pub fn ignored_revisions(text: &str, repository: &Repository) -> (Vec<Id>, Vec<String>) {
    let words = text
        .split(['\n', '\r'])
        .filter_map(|line| line.split('#').next()?.split_whitespace().next());
    let (mut ids, mut unknown) = (Vec::new(), Vec::new());
    for word in words {
        match repository.resolve(word) {
            Ok(id) => ids.push(id),
            Err(_) => unknown.push(word.to_owned()),
        }
    }
    (ids, unknown)
}
