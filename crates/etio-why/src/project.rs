//! The inputs of a diagnosis: the project, and the group of failures that is being diagnosed.

use std::collections::HashSet;

use etio_git::Id;
use etio_locate::Locator;
use etio_runs::TestRun;

use crate::dependencies::{LONG_FAILURE_SECONDS, LastPass, PassHistory};
use crate::error::Result;
use crate::executor::{Suite, WorkspaceTemplate};
use crate::history::{Revisions, Suspiciousness, Timeline};
use crate::options::Options;

const MIN_DAYS_WITH_COMMITS: usize = 5;
const DAY_SECONDS: i64 = 86_400;

/// The recorded suite, its fault localization, and the user's options.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'s, 'a> {
    pub(crate) suite: &'a Suite<'a>,
    pub(crate) locator: &'s Locator<'a>,
    pub(crate) options: &'a Options,
}

/// What the diagnoses of all groups share.
pub(crate) struct Project<'p, 'a> {
    pub(crate) inputs: Inputs<'p, 'a>,
    pub(crate) revisions: &'p Revisions<'a>,
    pub(crate) timeline: &'p Timeline,
    pub(crate) good: Option<Id>,
    /// The reason why no experiment can run, if the sandbox is unavailable.
    pub(crate) no_sandbox: Option<String>,
    /// Results are stored for the next invocation.
    pub(crate) has_cache: bool,
    /// Creates the workspace in which other versions of packages are tried.
    pub(crate) workspace: WorkspaceTemplate,
}

impl Project<'_, '_> {
    /// The passing run that the user saved, or else the last one that an earlier invocation saw.
    pub(crate) fn last_pass(&self, test: &TestRun) -> Option<LastPass> {
        let Inputs { suite, options, .. } = self.inputs;
        if let Some(runs) = &options.good_runs {
            return Some(LastPass { versions: runs.versions.clone(), commit: None, command: None });
        }
        let pass = PassHistory::of_project(suite.command.root(), options.passes.as_ref()?)
            .last_of(test)?;
        let commit = pass.commit.filter(|&commit| self.revisions.commit(commit).is_ok());
        Some(LastPass { commit, ..pass })
    }

    /// Computes [`Context::weeks_ago`]. A pause in development does not count, so the weeks since
    /// that commit must have commits on several days.
    pub(crate) fn weeks_ago(&self) -> Result<Option<Id>> {
        let head = self.revisions.commit(self.revisions.working_tree.parents[0])?;
        let mut days = HashSet::new();
        // The iterator ends where a shallow clone lacks older commits.
        let commits =
            self.revisions.objects.repository().first_parents(head.id).map_while(|it| it.ok());
        for commit in commits.take_while(|it| Some(it.id) != self.good) {
            if days.len() >= MIN_DAYS_WITH_COMMITS && head.time - commit.time > LONG_FAILURE_SECONDS
            {
                return Ok(Some(commit.id));
            }
            days.insert(commit.time / DAY_SECONDS);
        }
        Ok(None)
    }
}

/// The group of failures that is being diagnosed.
pub(crate) struct Task<'t, 'a> {
    pub(crate) group: &'t [&'a TestRun],
    /// Failing tests of other groups, which may turn out to have the same cause.
    pub(crate) others: Vec<&'a TestRun>,
    pub(crate) passed_on_rerun: bool,
    /// If the first test cannot run on old code, the next gets a search of its own.
    pub(crate) separates_unrunnable: bool,
    /// The tests in `others` may be added to this group's runs, to save launches later.
    pub(crate) may_share_runs: bool,
    pub(crate) suspiciousness: &'t Suspiciousness,
}
