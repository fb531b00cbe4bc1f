//! The question: which fixes to follow back.

use std::path::Path;

use etio_git::{Commit, GitError, Id, Repository};
use etio_text::{Key, Record, TableError};

use crate::{Candidate, MessageUse};

/// etio's own name comes first, and then those of pyszz and of published data sets.
pub const FIX_COLUMNS: &[&str] = &["fix", "fix_commit_hash", "fix_commits_git", "fix_commit"];
/// Not `best_scenario_issue_date`, which is made from the answer.
const DATE_COLUMNS: &[&str] = &["reported", "issue_date", "earliest_issue_date"];
/// The rest of a long report is mostly logs, which would outweigh the message.
const MAX_ISSUE_CHARS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Fix {
    /// A whole id, the name of a set, or what was typed if that names nothing.
    pub name: String,
    /// Oldest first.
    pub commits: Vec<Id>,
    /// When the bug was reported, in seconds since 1970.
    pub reported: Option<i64>,
    /// What marked it as a fix, if etio found it.
    pub rule: Option<String>,
    /// Why it has no commits.
    pub problem: Option<String>,
    /// What other evidence points to. The default's own candidates share the confidence that these leave.
    pub leads: Vec<Candidate>,
    /// The title and the description of each issue that its messages name.
    pub issue_texts: Vec<String>,
    /// In an evaluation, the subjects of its causes. Scrubbing removes a paragraph that repeats one.
    pub hidden_subjects: Vec<String>,
}

/// A fix as a user names it.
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

    /// The parent of its first commit, and its last commit. `None` if nothing came before it.
    pub fn ends(&self, repository: &Repository) -> Result<Option<[Commit; 2]>, GitError> {
        let (Some(&first), Some(&last)) = (self.commits.first(), self.commits.last()) else {
            return Ok(None);
        };
        let Some(&parent) = repository.commit(first)?.parents.first() else { return Ok(None) };
        Ok(Some([repository.commit(parent)?, repository.commit(last)?]))
    }

    /// What people wrote of the bug: the message of one of its commits, and then the issues.
    pub(crate) fn description(&self, commit: &Commit, message_use: MessageUse) -> String {
        // The message of a snapshot is etio's own.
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

    /// From a revision in any spelling, or from the ids of several commits.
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
    /// A list, or a table with a column `fix` and perhaps `reported`.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, TableError> {
        let records = etio_text::read_records(path, Key::ColumnOrList(FIX_COLUMNS))?;
        records.iter().map(|record| Self::of(record, path)).collect()
    }

    /// From one row of the table at `path`.
    pub fn of(record: &Record, path: &Path) -> Result<Self, TableError> {
        let name = record.all(FIX_COLUMNS).join(" ");
        Ok(Self { name, reported: reported(record, DATE_COLUMNS, path)? })
    }
}

/// The last moment that a row's date covers, since a commit on the day of a report may be its cause.
pub(crate) fn reported(
    record: &Record,
    columns: &[&str],
    path: &Path,
) -> Result<Option<i64>, TableError> {
    let read = |text| {
        etio_git::period(text).map(|period| *period.end()).map_err(|mend| TableError::Malformed {
            path: path.to_owned(),
            problem: format!("{} has the date `{text}`: {mend}", record.place),
        })
    };
    record.get(columns).map(read).transpose()
}
