//! The input: the fixes whose causes are to be found.

use std::path::Path;

use etio_git::{Commit, GitError, Id, Repository};
use etio_text::{Key, Record, TableError};

use crate::{Candidate, MessageUse, Origin, Verdict};

/// The accepted names for the column that holds the fix: etio's own, and then those of pyszz and of
/// published data sets.
pub const FIX_COLUMNS: &[&str] = &["fix", "fix_commit_hash", "fix_commits_git", "fix_commit"];
/// The accepted names for the column that holds the report date. pyszz's `best_scenario_issue_date`
/// is not among them, because it is derived from the answer.
const DATE_COLUMNS: &[&str] = &["reported", "issue_date", "earliest_issue_date"];
/// Only this many characters of an issue are read. The rest of a long report is mostly logs, which
/// would outweigh the commit message.
const MAX_ISSUE_CHARS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Fix {
    /// A full commit id, the name of a commit-set, or the user's input if that names nothing.
    pub name: String,
    /// The commits that make up the fix, oldest first.
    pub commits: Vec<Id>,
    /// When the bug was reported, in seconds since 1970.
    pub reported: Option<i64>,
    /// The rule by which the commit counts as a fix, if etio found the fix itself.
    pub rule: Option<String>,
    /// Why the fix has no commits, if it could not be resolved.
    pub problem: Option<String>,
    /// Candidates that come from other evidence, such as a recorded run. The default algorithm's
    /// own candidates share the confidence that these leave.
    pub leads: Vec<Candidate>,
    /// The title and the description of each issue that the fix's messages name.
    pub issue_texts: Vec<String>,
    /// The subjects of the true causes, which are set only in an evaluation. Scrubbing removes any
    /// paragraph of the message that repeats one.
    pub hidden_subjects: Vec<String>,
}

/// A fix as the user named it, before it is resolved to commits.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub reported: Option<i64>,
}

impl Fix {
    /// The name of a fix that is not committed yet.
    pub const UNCOMMITTED: &str = "uncommitted";

    pub fn of(commit: Id) -> Self {
        Self::made_of(commit.to_string(), vec![commit])
    }

    pub fn made_of(name: String, commits: Vec<Id>) -> Self {
        Self {
            name,
            commits,
            reported: None,
            rule: None,
            problem: None,
            leads: Vec::new(),
            issue_texts: Vec::new(),
            hidden_subjects: Vec::new(),
        }
    }

    /// The parent of the fix's first commit, and its last commit. `None` if there is no such
    /// parent.
    pub fn ends(&self, repository: &Repository) -> Result<Option<[Commit; 2]>, GitError> {
        let (Some(&first), Some(&last)) = (self.commits.first(), self.commits.last()) else {
            return Ok(None);
        };
        let Some(&parent) = repository.commit(first)?.parents.first() else { return Ok(None) };
        Ok(Some([repository.commit(parent)?, repository.commit(last)?]))
    }

    /// A result for this fix that has no candidates yet.
    pub(crate) fn empty_result(&self) -> Origin {
        Origin {
            fix: self.name.clone(),
            inducing: Vec::new(),
            candidates: Vec::new(),
            verdict: Verdict::NotAnalysed,
            subject: String::new(),
            commits: Vec::new(),
            rule: self.rule.clone(),
            inducing_sets: None,
            affected: None,
            warnings: Vec::from_iter(self.problem.clone()),
        }
    }

    /// Returns the text that describes the bug: the message of one of the fix's commits, followed
    /// by the issues.
    pub(crate) fn description(&self, commit: &Commit, message_use: MessageUse) -> String {
        // etio wrote the message of an uncommitted fix itself, so it says nothing about the bug.
        if self.name == Self::UNCOMMITTED {
            return String::new();
        }
        let mut text = commit.message.clone();
        for issue in &self.issue_texts {
            text.push_str("\n\n");
            text.extend(issue.chars().take(MAX_ISSUE_CHARS));
        }
        message_use.text_of(&text, &self.hidden_subjects)
    }

    pub fn unknown(name: &str, problem: impl ToString) -> Self {
        Self { problem: Some(problem.to_string()), ..Self::made_of(name.to_owned(), Vec::new()) }
    }

    /// Resolves a revision in any form that git accepts, or a list of commit ids.
    pub fn named(revision: &str, repository: &Repository) -> Self {
        let several = || {
            let words = revision.split([' ', ',']).filter(|word| !word.is_empty());
            let commits = words.map(|word| repository.resolve(word).ok()).collect::<Option<_>>()?;
            Some(Self::made_of(revision.to_owned(), commits))
        };
        let unknown = |error| several().unwrap_or_else(|| Self::unknown(revision, error));
        repository.resolve(revision).map_or_else(unknown, Self::of)
    }
}

impl Request {
    /// Reads a plain list, or a table with the column `fix` and optionally `reported`.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, TableError> {
        let records = etio_text::read_records(path, Key::ColumnOrList(FIX_COLUMNS))?;
        records.iter().map(|record| Self::of(record, path)).collect()
    }

    /// Builds a request from one row of the table at `path`.
    pub fn of(record: &Record, path: &Path) -> Result<Self, TableError> {
        let name = record.all(FIX_COLUMNS).join(" ");
        Ok(Self { name, reported: reported(record, DATE_COLUMNS, path)? })
    }
}

/// Parses a row's report date. It returns the end of the period that the date covers, because a
/// commit on the day of a report may be its cause.
pub(crate) fn reported(
    record: &Record,
    columns: &[&str],
    path: &Path,
) -> Result<Option<i64>, TableError> {
    let read = |text| {
        etio_git::period(text).map(|period| *period.end()).map_err(|hint| TableError::Malformed {
            path: path.to_owned(),
            problem: format!("{} has the date `{text}`: {hint}", record.place),
        })
    };
    record.get(columns).map(read).transpose()
}
