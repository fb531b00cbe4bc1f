//! Which fixes the user asks about.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use etio_core::Watcher;
use etio_git::{Log, Repository, Scratch, Uncommitted, WorkTree};
use etio_origin::{Fix, FixFinder, History, Request};

use crate::context::Context;
use crate::status::Usage;

#[derive(Args)]
pub(super) struct Question {
    /// A commit, or a pull request as `#412`. With --all, a range [default: your uncommitted changes]
    #[arg(value_name = "FIX")]
    names: Vec<String>,
    /// A list of fixes, or a CSV or JSON table with a column `fix` and perhaps `reported`
    #[arg(long, value_name = "FILE")]
    fixes: Option<PathBuf>,
    /// Find every fix in the history, and follow each
    #[arg(long, conflicts_with = "fixes")]
    pub(super) all: bool,
    /// The fix is what you have staged
    #[arg(long, conflicts_with_all = ["names", "fixes", "all"])]
    staged: bool,
    /// When the bug was reported. Implies --date-filter
    #[arg(long, value_name = "DATE", value_parser = |text: &str| etio_git::period(text).map(|it| *it.end()))]
    pub(super) reported: Option<i64>,
}

/// Each is empty unless the question is of its kind.
pub(super) struct Asked {
    requests: Vec<Request>,
    pub(super) range: Option<Log>,
    pub(super) uncommitted: Option<Scratch>,
}

impl Question {
    /// The range of `--all`, as the user named it.
    pub(super) fn range(&self) -> Option<String> {
        self.all
            .then(|| if self.names.is_empty() { "HEAD".to_owned() } else { self.names.join(" ") })
    }

    pub(super) fn read(&self, repository: &Repository, context: &Context) -> Result<Asked> {
        let mut asked = Asked { requests: Vec::new(), range: None, uncommitted: None };
        if self.all {
            context.console.stage("Finding the fixes");
            let head = ["HEAD".to_owned()];
            asked.range = Some(Log::read(
                repository,
                if self.names.is_empty() { &head } else { &self.names },
            )?);
        } else if self.names.is_empty() && self.fixes.is_none() {
            asked.uncommitted = Some(self.snapshot(context)?);
        } else {
            let request = |name: &String| Request { name: name.clone(), reported: None };
            asked.requests.extend(self.names.iter().map(request));
            asked.requests.extend(
                self.fixes.as_deref().map(Request::read_all).transpose()?.into_iter().flatten(),
            );
        }
        Ok(asked)
    }

    fn snapshot(&self, context: &Context) -> Result<Scratch> {
        let which = if self.staged { Uncommitted::Staged } else { Uncommitted::Tracked };
        if let Ok(user) = WorkTree::discover(&context.dir) {
            let scratch = Scratch::with_changes(&user, which)?;
            if !scratch.repository().changes_of(scratch.working_tree())?.is_empty() {
                return Ok(scratch);
            }
        }
        let state = if self.staged { "staged" } else { "uncommitted" };
        bail!(Usage(format!(
            "there are no {state} changes to take for the fix; name one, as in `etio origin HEAD`"
        )))
    }
}

impl Asked {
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
        fixes.extend(self.uncommitted.iter().map(|scratch| {
            Fix::made_of(Fix::UNCOMMITTED.to_owned(), vec![scratch.working_tree().id])
        }));
        for Request { name, reported } in &self.requests {
            watcher.check()?;
            let mut fix = Fix::named(name, repository);
            if let Some(history) = history.as_mut().filter(|_| fix.problem.is_some()) {
                let unknown = || {
                    Fix::unknown(
                        name,
                        format!(
                            "the history shows no pull request {name}; try --github or --sets-file"
                        ),
                    )
                };
                fix = history
                    .fix_named(name, watcher)?
                    .or_else(|| name.starts_with('#').then(unknown))
                    .unwrap_or(fix);
            }
            let by_issue = |&id| finder.issues.reported(&repository.commit(id).ok()?.message);
            fixes.push(Fix {
                reported: reported.or_else(|| fix.commits.iter().filter_map(by_issue).min()),
                ..fix
            });
        }
        Ok(fixes)
    }

    /// Each fix becomes its whole set. In a whole history, a set counts once.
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
                (fix.name, fix.commits) = (set.name, set.commits);
            }
        }
        let mut seen = HashSet::new();
        fixes.retain(|fix| self.range.is_none() || seen.insert(fix.name.clone()));
        Ok(())
    }
}
