//! Runs tests with other versions of packages, in a checkout that no other run shares.

use std::path::PathBuf;

use etio_git::GitError;
use etio_process::ScratchDir;
use etio_record::packages::{PackageError, PackageManager, Replacement, Shell, Version};
use etio_sandbox::{Policy, Tier};

use super::installation::Installation;
use super::report::TestResult;
use super::request::Request;
use super::suite::Suite;
use super::worker::Worker;
use super::workspace::WorkspaceTemplate;
use crate::error::Result;

/// The outer error ends the investigation. The inner error comes from the package manager.
type PackageResult<T> = Result<std::result::Result<T, PackageError>>;

pub(crate) struct Installer<'a> {
    suite: &'a Suite<'a>,
    worker: Worker<'a>,
}

pub(crate) struct RunWithPackages {
    pub(crate) results: Vec<TestResult>,
    /// All packages that ended up differing from the user's.
    pub(crate) replaced: Vec<Replacement>,
    /// What the package manager said about a version that it did not install.
    pub(crate) refusal: Option<String>,
}

impl<'a> Installer<'a> {
    /// `None` if the sandbox would let an installation change the user's own packages.
    pub(crate) fn new(
        suite: &'a Suite<'a>,
        workspace: WorkspaceTemplate,
        manager: &'a dyn PackageManager,
        policy: &Policy,
    ) -> Result<Option<Self>> {
        let is_writable = |path: &PathBuf| {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            policy.writable.iter().any(|it| real.starts_with(it) || it.starts_with(&real))
        };
        if policy.tier == Tier::Unconfined || manager.paths_to_change().iter().any(is_writable) {
            return Ok(None);
        }
        let mut worker = Worker::new(suite, workspace.instantiate([].into_iter())?);
        worker.workspace.installs_packages = true;
        let dir = ScratchDir::new().map_err(GitError::from)?;
        let (wanted, outcome, refusal) = Default::default();
        worker.installation = Some(Installation { manager, dir, wanted, outcome, refusal });
        Ok(Some(Self { suite, worker }))
    }

    fn installation(&mut self) -> &mut Installation<'a> {
        self.worker.installation.as_mut().expect("`new` gives the worker an installation")
    }

    /// Selects the versions for the next run. Each set is installed on top of the user's own
    /// packages, so that no run depends on the one before.
    fn choose(&mut self, replacements: &[Replacement]) {
        let installation = self.installation();
        if installation.wanted != replacements {
            installation.wanted = replacements.to_vec();
            if !installation.manager.installs_from_lock_file() {
                self.worker.workspace.discard_builds();
            }
        }
    }

    /// Runs a query of the package manager in the working tree, with the user's packages.
    pub(crate) fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut Shell) -> std::result::Result<T, PackageError>,
    ) -> PackageResult<T> {
        self.choose(&[]);
        let Worker { workspace, installation, .. } = &mut self.worker;
        let dir = installation.as_ref().expect("`new` gives the worker an installation").dir.path();
        workspace
            .check_out(self.suite.working_tree_state(workspace.scratch.working_tree()), None)?;
        let checkout = workspace.begin_run(self.suite, false)?;
        Ok(question(&mut Shell::new(checkout, dir, &self.suite.monitor.preparation())))
    }

    pub(crate) fn run(
        &mut self,
        request: &Request,
        replacements: &[Replacement],
    ) -> PackageResult<RunWithPackages> {
        self.choose(replacements);
        let report = self.worker.run(request)?;
        let installation = self.installation();
        let mut replaced = match installation.outcome.take() {
            Some(Err(PackageError::Refused(_))) | None => Vec::new(),
            Some(Err(error)) => return Ok(Err(error)),
            Some(Ok(replaced)) => replaced,
        };
        installation.outcome = Some(Ok(replaced.clone()));
        let mut refusal = installation.refusal.take();
        // A wrapper such as tox may recreate its environment. Only the probe sees which versions
        // really ran.
        let was_overwritten = |it: &mut Replacement| {
            let seen = report.versions.get(&it.name);
            seen.is_some_and(|seen| Version::of(seen) != Version::of(&it.to))
        };
        if let Some(overwritten) = replaced.extract_if(.., was_overwritten).last() {
            refusal =
                Some(format!("the test command installs its own version of {}", overwritten.name));
        }
        Ok(Ok(RunWithPackages { results: report.results, replaced, refusal }))
    }
}
