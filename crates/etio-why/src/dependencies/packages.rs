//! Decides whether packages may have caused a failure, and starts the search among them.

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::TestRun;

use super::known_versions::KnownVersions;
use super::lock_history::LockFiles;
use super::outcome::PackageOutcome;
use super::pass_history::LastPass;
use super::search::{PackageQuery, search};
use super::suspects::SuspectPackages;
use crate::error::Result;
use crate::history::{GitHistory, History};
use crate::investigation::{Evidence, Finding, Reproducer};
use crate::project::{Project, Task};
use crate::state::Boundary;

/// Everything that is known about the packages of one failure without a download.
pub(crate) struct Packages<'p, 'a> {
    pub(crate) known: KnownVersions,
    pub(crate) suspects: SuspectPackages<'a>,
    lock_files: Option<LockFiles<'p>>,
}

impl<'p, 'a: 'p> Packages<'p, 'a> {
    /// `also_good` is a further commit at which the test has likely passed. If a commit is
    /// suspected, older ones do not count, because the test passes before it with the installed
    /// packages.
    pub(crate) fn of(
        test: &TestRun,
        last_pass: Option<&LastPass>,
        also_good: Option<Id>,
        has_suspect: bool,
        project: &Project<'p, 'a>,
        history: &GitHistory,
    ) -> Result<Self> {
        let suite = project.inputs.suite;
        let revisions = project.revisions;
        let manager = suite.package_manager();
        let lock_files = manager.map(|it| LockFiles::new(it, revisions, suite)).transpose()?;
        let mut commits = Vec::from_iter(also_good);
        let last_pass = last_pass.filter(|pass| {
            let is_since =
                |commit| history.repository().first_parents_since(also_good?, &[commit]).ok();
            !has_suspect || pass.commit.and_then(is_since) == Some(0)
        });
        commits.extend(last_pass.and_then(|it| it.commit));
        match project.good {
            _ if has_suspect => {}
            Some(good) => commits.push(good),
            None => commits.extend(history.test_written_by()?),
        }
        let versions = last_pass.map(|it| it.versions.clone());
        let known = KnownVersions::read(versions, &commits, revisions, lock_files.as_ref())?;
        Ok(Self { suspects: SuspectPackages::of(test, &known, suite)?, known, lock_files })
    }

    pub(crate) fn point_to_a_package(&self, test: &TestRun) -> bool {
        self.suspects.point_to_a_package(test, &self.known)
    }

    /// Returns the packages if the finding leaves room for one of them as the cause.
    pub(crate) fn after(
        finding: &Finding,
        test: &TestRun,
        last_pass: Option<&LastPass>,
        project: &Project<'p, 'a>,
        history: &GitHistory,
    ) -> Result<Option<Self>> {
        let also_good = match finding {
            Finding::NoPass(no_pass) => no_pass.own_commit.map(|own| own.state.commit),
            Finding::Stopped { open: None } => None,
            Finding::GoodFails(fails) => Some(fails.good),
            Finding::Culprit(culprit) if culprit.later_upgrade.is_some() => {
                Some(culprit.boundary.commit())
            }
            Finding::Culprit(culprit) if moves_packages(culprit.boundary, project, history)? => {
                Some(culprit.boundary.before.commit)
            }
            _ => return Ok(None),
        };
        let has_suspect = matches!(finding, Finding::Culprit(_));
        match Self::of(test, last_pass, also_good, has_suspect, project, history) {
            // Ctrl-C also reaches git.
            Err(_) if project.inputs.suite.monitor.check().is_err() => Ok(None),
            packages => packages.map(Some),
        }
    }

    /// Tries other versions, if the user allows that and the test is not flaky.
    pub(crate) fn search(
        &self,
        evidence: &Evidence,
        reproducer: &Reproducer<'a>,
        task: &Task<'_, 'a>,
        project: &Project<'_, 'a>,
    ) -> Result<Option<PackageOutcome>> {
        let is_stopped = matches!(evidence.finding, Finding::Stopped { .. });
        if !project.inputs.options.tries_dependencies || evidence.rate.is_some() || is_stopped {
            return Ok(None);
        }
        let others = Vec::from_iter(task.group[1..].iter().chain(&task.others).copied());
        let query = PackageQuery {
            reproducer,
            others: &others,
            known: &self.known,
            suspects: &self.suspects,
            lock_files: self.lock_files.as_ref(),
            may_go_further_back: !matches!(evidence.finding, Finding::Culprit(_)),
            is_within_lock_files: evidence.finding.has_undoubted_culprit(),
        };
        search(&query, project).map(Some)
    }
}

fn moves_packages(boundary: Boundary, project: &Project, history: &GitHistory) -> Result<bool> {
    let suite = project.inputs.suite;
    let Some(manager) = suite.package_manager() else { return Ok(false) };
    let Boundary { before, after, .. } = boundary;
    let changes = history.repository().changes_without_renames(before.tree, after.tree)?;
    if !changes.iter().any(|change| manager.is_lock_file(change.path())) {
        return Ok(false);
    }
    let lock_files = LockFiles::new(manager, project.revisions, suite)?;
    Ok(lock_files.pins_at(before.commit) != lock_files.pins_at(after.commit))
}
