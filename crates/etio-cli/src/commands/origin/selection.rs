//! Selects the fixes to trace: named commits or pull requests, all fixes in a range, or the
//! uncommitted changes.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_core::Watcher;
use etio_git::{Log, Repository, Scratch, Uncommitted, WorkTree};
use etio_origin::{Fix, FixFinder, History, Request};

use crate::context::Context;
use crate::status::bail_usage;

#[derive(Args)]
pub(super) struct SelectionFlags {
    /// The fix: a commit, or a pull request such as '#412'. With --all, a range of commits
    /// [default: your uncommitted changes]
    #[arg(value_name = "FIX")]
    names: Vec<String>,
    /// Use your staged changes as the fix
    #[arg(long, conflicts_with_all = ["names", "fixes", "all"])]
    staged: bool,
    /// Find every bug fix in the history, and trace each one
    #[arg(long, conflicts_with = "fixes")]
    pub(super) all: bool,
    /// Read the fixes from this file: one on each line, or a CSV or JSON table with the column
    /// `fix` and optionally `reported`
    #[arg(long, value_name = "FILE")]
    fixes: Option<PathBuf>,
    /// The day on which the bug was reported; no later commit is blamed
    #[arg(long, value_name = "DATE", value_parser = end_of_period)]
    pub(super) reported: Option<i64>,
}

fn end_of_period(text: &str) -> Result<i64, String> {
    etio_git::period(text).map(|period| *period.end())
}

/// What the flags selected. Only one of the fields is filled.
pub(super) struct Selection {
    requests: Vec<Request>,
    pub(super) range: Option<Log>,
    pub(super) uncommitted: Option<Scratch>,
}

impl SelectionFlags {
    /// The range of `--all`, as the user named it.
    pub(super) fn range(&self) -> Option<String> {
        self.all
            .then(|| if self.names.is_empty() { "HEAD".to_owned() } else { self.names.join(" ") })
    }

    pub(super) fn read(&self, repository: &Repository, context: &Context) -> Result<Selection> {
        let mut selection = Selection { requests: Vec::new(), range: None, uncommitted: None };
        if self.all {
            context.console.stage("Finding the fixes");
            let head = ["HEAD".to_owned()];
            let range = if self.names.is_empty() { &head[..] } else { &self.names };
            selection.range = Some(Log::read(repository, range)?);
        } else if self.names.is_empty() && self.fixes.is_none() {
            selection.uncommitted = Some(self.snapshot(context)?);
        } else {
            let request = |name: &String| Request { name: name.clone(), reported: None };
            selection.requests.extend(self.names.iter().map(request));
            if let Some(path) = &self.fixes {
                selection.requests.extend(Request::read_all(path)?);
            }
        }
        Ok(selection)
    }

    /// Commits the uncommitted changes in a scratch repository.
    fn snapshot(&self, context: &Context) -> Result<Scratch> {
        let which = if self.staged { Uncommitted::Staged } else { Uncommitted::Tracked };
        if let Ok(tree) = WorkTree::discover(&context.dir) {
            let scratch = Scratch::with_changes(&tree, which)?;
            if !scratch.repository().changes_of(scratch.working_tree())?.is_empty() {
                return Ok(scratch);
            }
        }
        let state = if self.staged { "staged" } else { "uncommitted" };
        bail_usage!(
            "there are no {state} changes to use as the fix; name a commit, as in \
             `etio origin HEAD`"
        )
    }
}

impl Selection {
    /// Whether a fix is named as a pull request or a Bugzilla bug, and not as a commit.
    pub(super) fn names_a_set(&self) -> bool {
        self.requests
            .iter()
            .any(|request| request.name.starts_with('#') || request.name.starts_with("Bug "))
    }

    pub(super) fn fixes(
        &self,
        repository: &Repository,
        finder: &FixFinder,
        mut history: Option<&mut History>,
        watcher: &dyn Watcher,
    ) -> Result<Vec<Fix>> {
        let mut fixes =
            Vec::from_iter(self.range.iter().flat_map(|log| finder.fixes(log, repository)));
        if let Some(scratch) = &self.uncommitted {
            fixes.push(Fix::made_of(Fix::UNCOMMITTED.to_owned(), vec![scratch.working_tree().id]));
        }
        for Request { name, reported } in &self.requests {
            watcher.check()?;
            let mut fix = Fix::named(name, repository);
            if let Some(history) = history.as_mut().filter(|_| fix.problem.is_some()) {
                if let Some(set) = history.fix_named(name, watcher)? {
                    fix = set;
                } else if name.starts_with('#') {
                    let problem = format!(
                        "the history shows no pull request {name}; try --github or --sets-file"
                    );
                    fix = Fix::unknown(name, problem);
                }
            }
            let by_issue = |&id| finder.issues.reported(&repository.commit(id).ok()?.message);
            fixes.push(Fix {
                reported: reported.or_else(|| fix.commits.iter().filter_map(by_issue).min()),
                ..fix
            });
        }
        Ok(fixes)
    }

    /// Replaces each fixing commit with its whole pull request. With `--all`, a pull request that
    /// has several fixing commits is kept once.
    pub(super) fn widen(
        &self,
        fixes: &mut Vec<Fix>,
        history: &mut History,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let total = Some(fixes.len() as u64);
        for (done, fix) in fixes.iter_mut().enumerate().filter(|_| self.uncommitted.is_none()) {
            watcher.check()?;
            watcher.progress(done as u64, total);
            if let [commit] = fix.commits[..] {
                let set = history.set_of(commit, watcher)?;
                fix.name = set.name;
                fix.commits = set.commits;
            }
        }
        let mut seen = HashSet::new();
        fixes.retain(|fix| self.range.is_none() || seen.insert(fix.name.clone()));
        Ok(())
    }
}
