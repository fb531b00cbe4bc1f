//! Runs a test with other versions of packages, through an [`Installer`].

use std::collections::{BTreeSet, HashMap};

use etio_git::Id;
use etio_record::packages::{
    Package, PackageError, PackageManager, Pins, Replacement, Shell, Version,
};
use etio_runs::TestRun;

use super::experiments::{PackageExperiments, PackageRun, Result, SearchError};
use crate::answer::NoPackageReason;
use crate::events::{Event, Events, Stage};
use crate::executor::{Installer, Request, TestResult};
use crate::investigation::{BisectOutcome, Reproducer};
use crate::state::TreeState;

pub(super) struct InstallerExperiments<'t, 'a> {
    installer: Installer<'a>,
    manager: &'a dyn PackageManager,
    reproducer: &'t Reproducer<'a>,
    events: &'t dyn Events,
    /// The files that the test runs on.
    pub(super) state: TreeState,
    pub(super) stage: Stage,
    results: HashMap<(Id, Vec<Replacement>), PackageRun>,
    /// The names of all packages that were replaced in some run.
    pub(super) tried: BTreeSet<String>,
    /// Each name and version with which the test showed the current failure.
    pub(super) failed_with: BTreeSet<(String, String)>,
    pub(super) last_refusal: Option<String>,
}

impl<'t, 'a> InstallerExperiments<'t, 'a> {
    pub(super) fn new(
        installer: Installer<'a>,
        manager: &'a dyn PackageManager,
        reproducer: &'t Reproducer<'a>,
        events: &'t dyn Events,
        state: TreeState,
    ) -> Self {
        let (results, tried, failed_with, last_refusal) = Default::default();
        let stage = Stage::TryOlderPackages;
        Self {
            installer,
            manager,
            reproducer,
            events,
            state,
            stage,
            results,
            tried,
            failed_with,
            last_refusal,
        }
    }

    /// Resolves the packages as of a date. The result is empty if that fails.
    pub(super) fn pins_as_of(&mut self, time: i64, packages: &[&Package]) -> Result<Pins> {
        let manager = self.manager;
        let resolve = |shell: &mut Shell| {
            let pins = manager.pins_as_of(time, packages, shell)?;
            let refusal = shell.last_refusal.take().filter(|_| pins.is_empty());
            refusal.map_or(Ok(pins), |reason| Err(PackageError::Refused(reason)))
        };
        Ok(self.ask(resolve)?.unwrap_or_default())
    }

    /// `None` if the package manager refuses.
    fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut Shell) -> std::result::Result<T, PackageError>,
    ) -> Result<Option<T>> {
        self.events.emit(Event::Stage(self.stage));
        match self.installer.ask(question)? {
            Err(PackageError::Refused(reason)) => {
                self.last_refusal = Some(reason);
                Ok(None)
            }
            answer => answer.map(Some).map_err(to_search_error),
        }
    }

    /// The results of other tests.
    pub(super) fn results(
        &mut self,
        tests: &[&'a TestRun],
        replacements: &[Replacement],
    ) -> Result<Vec<TestResult>> {
        let request = Request::new(self.state, tests.to_vec(), Stage::CheckOtherTests);
        Ok(self.installer.run(&request, replacements)?.map_err(to_search_error)?.results)
    }
}

fn to_search_error(error: PackageError) -> SearchError {
    match error {
        PackageError::Record(error) => error.into(),
        other => SearchError::Miss(NoPackageReason::CannotAsk(other.to_string())),
    }
}

impl PackageExperiments for InstallerExperiments<'_, '_> {
    fn run(&mut self, replacements: &[Replacement]) -> Result<PackageRun> {
        match self.results.get(&(self.state.tree, replacements.to_vec())) {
            Some(known) => Ok(known.clone()),
            None => self.run_again(replacements),
        }
    }

    fn run_again(&mut self, replacements: &[Replacement]) -> Result<PackageRun> {
        self.events.emit(Event::Stage(self.stage));
        let request = self.reproducer.alone().request(self.state, self.stage);
        let run = self.installer.run(&request, replacements)?.map_err(to_search_error)?;
        self.tried.extend(run.replaced.iter().map(|it| it.name.clone()));
        self.last_refusal = run.refusal.or(self.last_refusal.take());
        let tried = PackageRun {
            outcome: self.reproducer.classify(&run.results[0]),
            replaced: run.replaced,
        };
        if tried.outcome == BisectOutcome::Fails {
            self.failed_with
                .extend(tried.replaced.iter().map(|it| (it.name.clone(), it.to.clone())));
        }
        self.results.insert((self.state.tree, replacements.to_vec()), tried.clone());
        Ok(tried)
    }

    fn releases(
        &mut self,
        Replacement { name, from, to, .. }: &Replacement,
    ) -> Result<Vec<String>> {
        let mut ends = [from.as_ref().unwrap_or(to), to].map(|it| Version::of(it));
        ends.sort();
        let manager = self.manager;
        self.stage = Stage::BisectReleases;
        // Without the list, any release in between could be the first bad one, so the search ends.
        let listed = self.ask(|shell| manager.releases(name, ends.each_ref(), shell))?;
        let reason = self.last_refusal.as_deref().unwrap_or_default();
        let failure = || format!("the releases of {name} cannot be listed: {reason}");
        listed.ok_or_else(|| SearchError::Miss(NoPackageReason::CannotAsk(failure())))
    }
}
