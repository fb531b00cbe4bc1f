//! Decides which commits are fixes, which is the first stage of SZZ.

mod issues;
mod mentions;

use etio_git::{Commit, Log, Repository};
use etio_text::Purpose;

pub use self::issues::Issues;
use crate::Fix;

/// Recognises fixes by their messages and, if there are exported issues, by the issues they name.
#[derive(Default)]
pub struct FixFinder {
    pub issues: Issues,
    /// Whether a commit counts as a fix only if it names a bug in the exported issues.
    pub needs_issue: bool,
}

impl FixFinder {
    /// Finds the fixes in a log. A commit and its cherry-picks count once, and a commit that
    /// changes only documentation does not count.
    pub fn fixes(&self, log: &Log, repository: &Repository) -> Vec<Fix> {
        let is_own =
            |commit: &&Commit| commit.parents.len() == 1 && log.original(commit.id) == commit.id;
        let fix = |commit: &Commit| {
            let rule = Some(self.rule(&commit.message)?);
            let is_prose = |path| Purpose::of(path) == Purpose::Prose;
            if repository.paths_of(commit).is_ok_and(|paths| paths.into_iter().all(is_prose)) {
                return None;
            }
            Some(Fix {
                rule,
                reported: self.issues.reported(&commit.message),
                ..Fix::of(commit.id)
            })
        };
        log.commits().iter().filter(is_own).filter_map(fix).collect()
    }

    /// The rule by which a message counts as a fix. The type of a named issue overrides keywords.
    pub fn rule(&self, message: &str) -> Option<String> {
        let named = self.issues.named_in(message);
        if let Some(bug) = named.iter().find(|issue| issue.is_bug) {
            return Some(format!("issue {}", bug.key));
        }
        let is_plausible = named.is_empty() || etio_git::blamed_in(message).next().is_some();
        etio_git::fix_rule(message).filter(|_| is_plausible && !self.needs_issue).map(str::to_owned)
    }
}
