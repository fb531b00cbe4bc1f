//! Looks for versions with which the test passes, and from there finds the bad release and its
//! commit.

use etio_core::Watcher;
use etio_git::Id;
use etio_record::packages::{Package, PackageManager, Pins, Replacement, Version};
use etio_runs::TestRun;

use super::experiments::{PackageExperiments, Result, SearchError};
use super::installer_experiments::InstallerExperiments;
use super::known_versions::KnownVersions;
use super::lock_history::{LockCommit, LockFiles};
use super::narrow::{self, BlamedPackage, NarrowedPackages};
use super::outcome::{PackageCause, PackageOutcome};
use super::releases::REPEATS;
use super::suspects::SuspectPackages;
use crate::answer::NoPackageReason;
use crate::events::Stage;
use crate::executor::{Installer, Suite};
use crate::history::Revisions;
use crate::investigation::{BisectOutcome, Reproducer};
use crate::project::Project;
use crate::state::Overlay;

const DAY_SECONDS: i64 = 86_400;
/// Older dates to try as well. A rebase gives commits a new date, and the packages may already have
/// been outdated when a test was written.
const FURTHER_DAYS_BACK: [i64; 3] = [90, 365, 3 * 365];
/// In a larger environment, only the packages that the project uses are resolved again.
const MAX_RESOLVED_WHOLE: usize = 100;

/// What is known before the experiments.
pub(super) struct PackageQuery<'s, 'a> {
    pub(super) reproducer: &'s Reproducer<'a>,
    /// Other failing tests, which may have the same cause.
    pub(super) others: &'s [&'a TestRun],
    pub(super) known: &'s KnownVersions,
    pub(super) suspects: &'s SuspectPackages<'a>,
    pub(super) lock_files: Option<&'s LockFiles<'s>>,
    /// No commit is suspected, so any older version that passes is of interest.
    pub(super) may_go_further_back: bool,
    /// A commit that changes a lock file is confirmed, so only the packages that it changes are
    /// candidates.
    pub(super) is_within_lock_files: bool,
}

/// Where a set of versions comes from.
#[derive(Clone, Copy)]
enum VersionSource<'k> {
    PassingRun,
    LockFiles(&'k Pins),
    Day(i64),
}

pub(super) fn search<'a>(
    query: &PackageQuery<'_, 'a>,
    project: &Project<'_, 'a>,
) -> crate::error::Result<PackageOutcome> {
    let suite = project.inputs.suite;
    let manager = suite.package_manager().filter(|it| !it.installed().is_empty());
    let Some(manager) = manager else {
        return Ok(PackageOutcome::NotFound(NoPackageReason::NoPackageManager));
    };
    let policy = &project.inputs.options.sandbox;
    let Some(installer) = Installer::new(suite, project.workspace.clone(), manager, policy)? else {
        return Ok(PackageOutcome::NotFound(NoPackageReason::NotConfined));
    };
    let working_tree = project.revisions.working_tree_state();
    let experiments = InstallerExperiments::new(
        installer,
        manager,
        query.reproducer,
        suite.monitor,
        working_tree,
    );
    let mut searcher = Searcher {
        query,
        suite,
        manager,
        revisions: project.revisions,
        experiments,
        lead: None,
        oldest_pins: Pins::default(),
    };
    match searcher.search() {
        Ok(found) => Ok(PackageOutcome::Found(Box::new(found))),
        Err(_) if suite.monitor.check().is_err() => {
            Ok(PackageOutcome::NotFound(NoPackageReason::Stopped(searcher.lead)))
        }
        Err(SearchError::Miss(miss)) => Ok(PackageOutcome::NotFound(miss)),
        Err(SearchError::Error(error)) => Err(error),
    }
}

struct Searcher<'s, 'a> {
    query: &'s PackageQuery<'s, 'a>,
    suite: &'a Suite<'a>,
    manager: &'a dyn PackageManager,
    revisions: &'s Revisions<'a>,
    experiments: InstallerExperiments<'s, 'a>,
    /// The single package with whose other version the test has passed.
    lead: Option<String>,
    /// The versions of the oldest good commit: from its lock files, or else resolved for its date.
    oldest_pins: Pins,
}

impl<'s> Searcher<'s, '_> {
    /// The sources of versions, each with its commit if it has one. The newest come first, because
    /// they differ least from the installed versions.
    fn sources(&self) -> Vec<(VersionSource<'s>, Option<Id>)> {
        let PackageQuery { known, may_go_further_back, is_within_lock_files, .. } = *self.query;
        let mut sources = vec![
            (VersionSource::PassingRun, None),
            (VersionSource::LockFiles(&known.locked_now), None),
        ];
        sources.extend(
            known.good.iter().map(|it| (VersionSource::LockFiles(&it.locked), Some(it.commit))),
        );
        sources.extend(known.good.iter().map(|it| (VersionSource::Day(it.time), Some(it.commit))));
        if let Some(oldest) =
            known.good.last().filter(|_| may_go_further_back && known.is_committed)
        {
            sources.extend(
                FURTHER_DAYS_BACK
                    .map(|days| (VersionSource::Day(oldest.time - days * DAY_SECONDS), None)),
            );
        }
        sources.retain(|it| {
            matches!(it, (VersionSource::LockFiles(_), Some(_))) || !is_within_lock_files
        });
        sources
    }

    fn candidates(
        &mut self,
        source: VersionSource,
        commit: Option<Id>,
    ) -> Result<Vec<Replacement>> {
        let PackageQuery { known, suspects, .. } = *self.query;
        let installed = self.manager.installed();
        let current = &self.suite.recording.runs.versions;
        let pins = match source {
            VersionSource::PassingRun => known.passing_versions.iter().flatten().collect(),
            VersionSource::LockFiles(pins) => pins.clone(),
            VersionSource::Day(time) => {
                self.experiments.pins_as_of(time, &suspects.worth_resolving(MAX_RESOLVED_WHOLE))?
            }
        };
        if commit.is_some() && commit == known.good.last().map(|it| it.commit) {
            self.oldest_pins.fill_from(pins.clone());
        }
        let mut candidates = pins.replacing(installed);
        if matches!(source, VersionSource::PassingRun) {
            // A run records only one version for each name.
            candidates.retain(|it| current.get(&it.name) == it.from.as_ref());
        }
        // Some pinned names must not be added: a lock file also lists packages for other platforms,
        // and a run also lists tools such as its interpreter.
        let mut present = Pins::of_packages(installed);
        present.fill_from(known.locked_now.clone());
        present.fill_from(Pins::from_iter(current));
        if !self.manager.installs_from_lock_file() {
            candidates.extend(pins.adding_to(&present));
        }
        suspects.sort(&mut candidates);
        Ok(candidates)
    }

    fn search(&mut self) -> Result<PackageCause> {
        let working_tree = self.experiments.state;
        let mut tried: Vec<(Vec<Replacement>, Option<Id>)> = Vec::new();
        let mut since = None;
        for (source, commit) in self.sources() {
            let candidates = self.candidates(source, commit)?;
            if let VersionSource::Day(time) = source {
                since = Some(time);
            }
            if let Some(found) = self.search_among(&candidates)? {
                return Ok(found);
            }
            tried.extend((!candidates.is_empty()).then_some((candidates, commit)));
        }
        // Skip the older revisions, since each would use its own lock file instead of the installed
        // packages.
        if self.manager.installs_from_lock_file() && !self.query.known.locked_now.is_empty() {
            tried.clear();
        }
        // The working tree may need some of the installed versions. An older commit works with its
        // own.
        for (candidates, commit) in &tried {
            let Some(commit) = *commit else { continue };
            self.experiments.state = self.revisions.state(commit, Overlay::TestsAndUntracked)?;
            if self.experiments.state.tree != working_tree.tree
                && self.experiments.run(&[])?.outcome == BisectOutcome::Fails
                && let Some(found) = self.search_among(candidates)?
            {
                return Ok(PackageCause { tried_at: Some(commit), ..found });
            }
        }
        let tried = Vec::from_iter(std::mem::take(&mut self.experiments.tried));
        let is_cleared = |package: &&Package| {
            let old_version = self.oldest_pins.counterpart(package).map(str::to_owned);
            let has_failed = |old_version| {
                self.experiments.failed_with.contains(&(package.name.clone(), old_version))
            };
            self.oldest_pins.has(package) || old_version.is_some_and(has_failed)
        };
        let cleared = self.manager.installed().iter().filter(is_cleared);
        let cleared = cleared.map(|package| package.name.clone()).collect();
        let refusal = self.experiments.last_refusal.take();
        Err(SearchError::Miss(NoPackageReason::NoPass { since, tried, cleared, refusal }))
    }

    fn search_among(&mut self, candidates: &[Replacement]) -> Result<Option<PackageCause>> {
        let Some(passing) = narrow::first_passing(candidates, &mut self.experiments)? else {
            return Ok(None);
        };
        self.lead = (passing.len() == 1).then(|| passing[0].name.clone());
        self.experiments.stage = Stage::NarrowPackages;
        let narrowed = narrow::narrow(passing, candidates, &mut self.experiments)?;
        let mut found = PackageCause {
            blamed: narrowed.blamed.clone(),
            fix: narrowed.passing.clone(),
            fail_only_together: narrowed.fail_only_together,
            tried_at: None,
            other_tests: Vec::new(),
            lock_commit: None,
        };
        // From here on, an interruption does not lose the confirmed package.
        match self.add_tests_and_commit(&narrowed, &mut found) {
            Err(SearchError::Error(error)) if self.suite.monitor.check().is_ok() => {
                Err(SearchError::Error(error))
            }
            _ => Ok(Some(found)),
        }
    }

    fn add_tests_and_commit(
        &mut self,
        narrowed: &NarrowedPackages,
        found: &mut PackageCause,
    ) -> Result<()> {
        let mut others = self.query.others.to_vec();
        for (replacements, must_pass) in [(&narrowed.passing, true), (&narrowed.failing, false)] {
            if !others.is_empty() {
                let mut results = self.experiments.results(&others, replacements)?.into_iter();
                others.retain(|_| results.next().is_some_and(|it| it.is_pass() == must_pass));
            }
        }
        found.other_tests = others.iter().map(|test| test.id.clone()).collect();
        found.lock_commit = self.lock_commit(&narrowed.blamed)?;
        if let Some(commit) = &found.lock_commit
            && !self.manager.installs_from_lock_file()
        {
            let is_confirmed = self.sides_agree(commit, narrowed)?;
            found.lock_commit = Some(LockCommit { is_confirmed, ..commit.clone() });
        }
        Ok(())
    }

    /// The commit that pinned a bad release of the first blamed package.
    fn lock_commit(&self, blamed: &[BlamedPackage]) -> Result<Option<LockCommit>> {
        let Some(lock_files) = self.query.lock_files else { return Ok(None) };
        let BlamedPackage { replacement, boundary } = &blamed[0];
        let Some(package) = self.manager.target_of(replacement) else { return Ok(None) };
        let good = Version::of(&boundary.last_good);
        let own = Version::of(&package.version);
        let is_bad = |version: &str| Version::of(version).cmp(&good) == own.cmp(&good);
        Ok(lock_files.commit_that_moved(self.revisions.working_tree.id, package, is_bad)?)
    }

    /// Runs both sides of the commit, each with its own version of the package.
    fn sides_agree(&mut self, commit: &LockCommit, narrowed: &NarrowedPackages) -> Result<bool> {
        let moved = &narrowed.blamed[0].replacement;
        let with = |version: &str| {
            let mut replacements = narrowed.passing.clone();
            let is_in_step = |replacement: &&mut Replacement| {
                narrowed.blamed.iter().any(|blamed| {
                    blamed.replacement.has_target_of(replacement)
                        && blamed.replacement.from == moved.from
                })
            };
            replacements.iter_mut().filter(is_in_step).for_each(|it| it.to = version.to_owned());
            replacements
        };
        let searched = self.experiments.state;
        self.experiments.stage = Stage::Confirm;
        let mut holds = !narrowed.fail_only_together;
        let sides = [(commit.parent, &commit.before, true), (commit.commit, &commit.after, false)];
        for (side, version, must_pass) in sides {
            self.experiments.state = self.revisions.state(side, Overlay::TestsAndUntracked)?;
            let replacements = with(version);
            for _ in 0..=REPEATS {
                if holds {
                    let tried = self.experiments.run_again(&replacements)?;
                    holds = if must_pass { tried.passes() } else { tried.outcome.is_failure() };
                    holds &= replacements.iter().all(|it| tried.has(it));
                }
            }
        }
        self.experiments.state = searched;
        Ok(holds)
    }
}
