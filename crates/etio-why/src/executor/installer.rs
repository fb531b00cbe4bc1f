//! A checkout whose packages are not the user's. No other trial shares it.

use std::path::PathBuf;

use etio_git::GitError;
use etio_process::ScratchDir;
use etio_record::Checkout;
use etio_record::packages::{PackageError, PackageManager, Replacement, Shell, Version};
use etio_sandbox::{Policy, Tier};

use super::sandboxed::Sandboxed;
use super::testbed::TestbedTemplate;
use super::{Request, Suite, TestResult};
use crate::error::Result;
use crate::history::State;

/// The outer error ends the investigation, and the inner one is the client's.
type Asked<T> = Result<std::result::Result<T, PackageError>>;

pub(crate) struct Installer<'a> {
    suite: &'a Suite<'a>,
    worker: Sandboxed<'a>,
}

/// What a worker installs before the tests.
pub(super) struct Installation<'a> {
    manager: &'a dyn PackageManager,
    /// For the clients' caches.
    dir: ScratchDir,
    wanted: Vec<Replacement>,
    /// How that went in the present checkout.
    outcome: Option<std::result::Result<Vec<Replacement>, PackageError>>,
    refusal: Option<String>,
}

pub(crate) struct RunWithPackages {
    pub(crate) results: Vec<TestResult>,
    /// All that differed from the user's packages.
    pub(crate) made: Vec<Replacement>,
    /// What the client said of a version that it did not install.
    pub(crate) refusal: Option<String>,
}

impl<'a> Installer<'a> {
    /// `None` if the sandbox would let an install reach the user's own packages.
    pub(crate) fn new(
        suite: &'a Suite<'a>,
        testbed: TestbedTemplate,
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
        let mut worker = Sandboxed::new(suite, testbed.instantiate([].into_iter())?);
        worker.testbed.installs_packages = true;
        let dir = ScratchDir::new().map_err(GitError::from)?;
        let (wanted, outcome, refusal) = Default::default();
        worker.installation = Some(Installation { manager, dir, wanted, outcome, refusal });
        Ok(Some(Self { suite, worker }))
    }

    fn installation(&mut self) -> &mut Installation<'a> {
        self.worker.installation.as_mut().expect("its worker was given one")
    }

    /// Each set of versions starts from the user's own, so that none depends on the one before.
    fn choose(&mut self, replacements: &[Replacement]) {
        let installation = self.installation();
        if installation.wanted != replacements {
            installation.wanted = replacements.to_vec();
            if !installation.manager.installs_from_lock_file() {
                self.worker.testbed.discard_builds();
            }
        }
    }

    /// Lets a client work in today's tree, with the user's packages.
    pub(crate) fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut Shell) -> std::result::Result<T, PackageError>,
    ) -> Asked<T> {
        self.choose(&[]);
        let Sandboxed { testbed, installation, .. } = &mut self.worker;
        let dir = installation.as_ref().expect("its worker was given one").dir.path();
        testbed
            .check_out(State::of_working_tree(testbed.scratch.working_tree(), self.suite), None)?;
        let checkout = testbed.begin_trial(self.suite, false)?;
        Ok(question(&mut Shell::new(checkout, dir, &self.suite.monitor.preparation())))
    }

    pub(crate) fn run(
        &mut self,
        request: &Request,
        replacements: &[Replacement],
    ) -> Asked<RunWithPackages> {
        self.choose(replacements);
        let report = self.worker.run(request)?;
        let installation = self.installation();
        let mut made = match installation.outcome.take() {
            Some(Err(PackageError::Refused(_))) | None => Vec::new(),
            Some(Err(error)) => return Ok(Err(error)),
            Some(Ok(made)) => made,
        };
        installation.outcome = Some(Ok(made.clone()));
        let mut refusal = installation.refusal.take();
        // A wrapper may make its environment anew, and only a probe can tell.
        let is_undone = |it: &mut Replacement| {
            let seen = report.versions.get(&it.name);
            seen.is_some_and(|seen| Version::of(seen) != Version::of(&it.to))
        };
        if let Some(undone) = made.extract_if(.., is_undone).last() {
            refusal = Some(format!("the test command installs its own version of {}", undone.name));
        }
        Ok(Ok(RunWithPackages { results: report.results, made, refusal }))
    }
}

impl Installation<'_> {
    /// For a trial that has just begun. False if the tests need not run, since nothing was installed.
    pub(super) fn install(
        &mut self,
        checkout: &mut Checkout,
        is_new_checkout: bool,
        suite: &Suite,
    ) -> bool {
        let is_undone = self.manager.installs_from_lock_file() || suite.setup.is_some();
        if self.wanted.is_empty() {
            self.outcome = None;
            return true;
        }
        if is_new_checkout || is_undone || self.outcome.is_none() {
            let watcher = suite.monitor.preparation();
            let mut shell = Shell::new(checkout, self.dir.path(), &watcher);
            self.outcome = Some(self.manager.install(&self.wanted, &mut shell));
            self.refusal = shell.last_refusal;
        }
        let is_reinstall = self.wanted.iter().any(Replacement::changes_nothing);
        matches!(&self.outcome, Some(Ok(made)) if is_reinstall || !made.is_empty())
    }
}
