//! Links between fixes and their causes, as people have stated them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_git::{
    BlameKind, Commit, CommitSets, Id, Log, Repository, blamed_in, pull_requests_blamed_in,
};
use etio_origin::{FIX_COLUMNS, Issues, Request};
use etio_text::{Key, Record};
use serde::Serialize;

use crate::EvalError;

const CAUSE_COLUMNS: &[&str] =
    &["inducing", "bug_commit_hash", "bug_commits_git", "inducing_commit_hash"];

#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// The repository as `owner/name`, or empty for the current repository.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub repo: String,
    /// One commit, or all commits of a set separated by spaces.
    pub fix: String,
    pub inducing: Vec<String>,
    /// How the link was found, or which file it was read from.
    pub source: String,
    #[serde(skip)]
    pub reported: Option<i64>,
}

impl Link {
    pub fn read_all(path: &Path) -> Result<Vec<Self>, EvalError> {
        let link = |record: &Record| {
            Ok(Self {
                repo: record
                    .get(&["repo", "repo_name", "repository"])
                    .unwrap_or_default()
                    .to_owned(),
                fix: record.words(FIX_COLUMNS).join(" "),
                inducing: record.words(CAUSE_COLUMNS).into_iter().map(str::to_owned).collect(),
                source: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                reported: Request::of(record, path)?.reported,
            })
        };
        let links = etio_text::read_records(path, Key::Column(FIX_COLUMNS))?
            .iter()
            .map(link)
            .collect::<Result<Vec<_>, EvalError>>()?;
        if links.iter().all(|link| link.inducing.is_empty()) {
            return Err(EvalError::Malformed {
                path: path.to_owned(),
                problem: "the table has no column `inducing`".to_owned(),
            });
        }
        Ok(links)
    }

    /// Reads links from `Fixes:` trailers and, with `reads_prose`, from phrases such as "a
    /// regression from". A cause must be an ancestor of its fix, and a cherry-pick counts once. A
    /// blamed pull request counts only if it has a single commit.
    pub fn from_messages(
        repository: &Repository,
        range: &Log,
        reads_prose: bool,
    ) -> Result<Vec<Self>, EvalError> {
        let wider =
            (!is_whole_history(range)).then(|| range.with_ancestors(repository)).transpose()?;
        let log = wider.as_ref().unwrap_or(range);
        let tip = log.commits().last().map(|commit| commit.id);
        let sets = if reads_prose {
            CommitSets::recover(repository, log, tip)?
        } else {
            CommitSets::default()
        };
        let only_commit = |number: &str| match sets.named(&format!("#{number}"))?.commits[..] {
            [commit] => Some((BlameKind::Prose, commit)),
            _ => None,
        };
        let link = |fix: &Commit| {
            let is_read = |&(kind, _): &(BlameKind, _)| {
                kind == BlameKind::Trailer || (reads_prose && kind == BlameKind::Prose)
            };
            let named = blamed_in(&fix.message)
                .filter(is_read)
                .filter_map(|(kind, name)| Some((kind, repository.resolve(name).ok()?)));
            let named = named.chain(pull_requests_blamed_in(&fix.message).filter_map(only_commit));
            let named: Vec<_> = named
                .filter(|&(_, cause)| is_non_merge(log, cause) && log.descends(fix.id, cause))
                .collect();
            let kind = named.first()?.0;
            Some(Self::new(
                &[fix.id],
                named.iter().filter(|it| it.0 == kind).map(|it| it.1),
                kind.name(),
            ))
        };
        let fixes = range
            .commits()
            .iter()
            .filter(|fix| fix.parents.len() == 1 && log.original(fix.id) == fix.id);
        Ok(fixes.filter_map(link).collect())
    }

    /// Reads links from Bugzilla's `regressed_by`. A commit belongs to the first bug that its
    /// subject names.
    pub fn from_regressors(log: &Log, issues: &Issues) -> Vec<Self> {
        let mut commits: BTreeMap<String, Vec<Id>> = BTreeMap::new();
        let is_revert = |commit: &Commit| {
            ["Back", "Revert"].iter().any(|word| commit.subject().starts_with(word))
        };
        for commit in log
            .commits()
            .iter()
            .filter(|it| is_non_merge(log, it.id) && !is_revert(it) && log.original(it.id) == it.id)
        {
            if let Some(key) = issues.keys_in(commit.subject()).next() {
                commits.entry(key).or_default().push(commit.id);
            }
        }
        let links = issues.all().filter_map(|issue| {
            let causes =
                issue.regressed_by.iter().filter_map(|key| commits.get(key)).flatten().copied();
            Some(Self::new(commits.get(&issue.key)?, causes, "regressed-by"))
                .filter(|link| !link.inducing.is_empty())
        });
        links.collect()
    }

    fn new(fix: &[Id], causes: impl Iterator<Item = Id>, source: &str) -> Self {
        let mut inducing: Vec<_> = causes.map(|id| id.to_string()).collect();
        inducing.sort();
        inducing.dedup();
        let fix = Vec::from_iter(fix.iter().map(Id::to_string)).join(" ");
        Self { repo: String::new(), fix, inducing, source: source.to_owned(), reported: None }
    }
}

/// Whether the log is one commit with all its ancestors.
fn is_whole_history(log: &Log) -> bool {
    let parents = BTreeSet::from_iter(log.commits().iter().flat_map(|commit| &commit.parents));
    parents.len() + 1 == log.commits().len() && parents.into_iter().all(|&id| log.get(id).is_some())
}

fn is_non_merge(log: &Log, id: Id) -> bool {
    log.get(id).is_some_and(|commit| commit.parents.len() < 2)
}
