//! Looks for versions with which the test passes, and goes on from there to the release and the commit.

use etio_core::Watcher;
use etio_git::Id;
use etio_record::packages::{Package, PackageManager, Pins, Replacement, Version};
use etio_runs::TestRun;

use super::narrow::{self, Halt, Narrowed, PackageTrials, Result};
use super::releases::REPEATS;
use super::trials::RealTrials;
use super::{Blamed, Found, Known, LockCommit, LockFiles, Miss, Outcome, Suspects};
use crate::Stage;
use crate::diagnose::Project;
use crate::executor::{Installer, Suite};
use crate::history::{Overlay, Revisions};
use crate::investigation::{Reproducer, Seen};

const DAY: i64 = 86_400;
/// A rebase gives commits a new date, and packages may be long out of date when a test is written.
const FURTHER_DAYS_BACK: [i64; 3] = [90, 365, 3 * 365];
/// In a larger environment, only the packages that the project leads to are resolved anew.
const MAX_RESOLVED_WHOLE: usize = 100;

/// What is known before the experiments.
pub(super) struct Subject<'s, 'a> {
    pub(super) reproducer: &'s Reproducer<'a>,
    /// Further failing tests, which may have the same cause.
    pub(super) others: &'s [&'a TestRun],
    pub(super) known: &'s Known,
    pub(super) suspects: &'s Suspects<'a>,
    pub(super) lock_files: Option<&'s LockFiles<'s>>,
    /// No commit is under suspicion, so any older version that passes is of interest.
    pub(super) may_go_further_back: bool,
    /// A commit that moves packages in a lock file is confirmed, so only those are in question.
    pub(super) is_within_lock_files: bool,
}

/// Where a set of versions comes from.
#[derive(Clone, Copy)]
enum Source<'k> {
    PassingRun,
    LockFiles(&'k Pins),
    Day(i64),
}

pub(super) fn search<'a>(
    subject: &Subject<'_, 'a>,
    project: &Project<'_, 'a>,
) -> crate::error::Result<Outcome> {
    let suite = project.subject.suite;
    let manager = suite.package_manager().filter(|it| !it.installed().is_empty());
    let Some(manager) = manager else { return Ok(Outcome::NotFound(Miss::NoPackageManager)) };
    let policy = &project.subject.options.sandbox;
    let Some(installer) = Installer::new(suite, project.testbed.clone(), manager, policy)? else {
        return Ok(Outcome::NotFound(Miss::NotConfined));
    };
    let today = project.revisions.today_state();
    let trials = RealTrials::new(installer, manager, subject.reproducer, suite.monitor, today);
    let mut searcher = Searcher {
        subject,
        suite,
        manager,
        revisions: project.revisions,
        trials,
        lead: None,
        oldest_pins: Pins::default(),
    };
    match searcher.search() {
        Ok(found) => Ok(Outcome::Found(Box::new(found))),
        Err(_) if suite.monitor.check().is_err() => {
            Ok(Outcome::NotFound(Miss::Stopped(searcher.lead)))
        }
        Err(Halt::Miss(miss)) => Ok(Outcome::NotFound(miss)),
        Err(Halt::Error(error)) => Err(error),
    }
}

struct Searcher<'s, 'a> {
    subject: &'s Subject<'s, 'a>,
    suite: &'a Suite<'a>,
    manager: &'a dyn PackageManager,
    revisions: &'s Revisions<'a>,
    trials: RealTrials<'s, 'a>,
    /// The one package with whose other version the test has passed.
    lead: Option<String>,
    /// What the oldest good commit had: by its lock files, or else by its day.
    oldest_pins: Pins,
}

impl<'s> Searcher<'s, '_> {
    /// Each with its commit, if it has one. The nearest to today come first, since they differ least.
    fn sources(&self) -> Vec<(Source<'s>, Option<Id>)> {
        let Subject { known, may_go_further_back, is_within_lock_files, .. } = *self.subject;
        let mut sources =
            vec![(Source::PassingRun, None), (Source::LockFiles(&known.locked_today), None)];
        sources
            .extend(known.good.iter().map(|it| (Source::LockFiles(&it.locked), Some(it.commit))));
        sources.extend(known.good.iter().map(|it| (Source::Day(it.time), Some(it.commit))));
        if let Some(oldest) =
            known.good.last().filter(|_| may_go_further_back && known.is_committed)
        {
            sources.extend(
                FURTHER_DAYS_BACK.map(|days| (Source::Day(oldest.time - days * DAY), None)),
            );
        }
        sources.retain(|it| matches!(it, (Source::LockFiles(_), Some(_))) || !is_within_lock_files);
        sources
    }

    fn candidates(&mut self, source: Source, commit: Option<Id>) -> Result<Vec<Replacement>> {
        let Subject { known, suspects, .. } = *self.subject;
        let (installed, today) = (self.manager.installed(), &self.suite.recording.runs.versions);
        let pins = match source {
            Source::PassingRun => known.of_a_pass.iter().flatten().collect(),
            Source::LockFiles(pins) => pins.clone(),
            Source::Day(time) => {
                self.trials.pins_as_of(time, &suspects.worth_resolving(MAX_RESOLVED_WHOLE))?
            }
        };
        if commit.is_some() && commit == known.good.last().map(|it| it.commit) {
            self.oldest_pins.fill_from(pins.clone());
        }
        let mut candidates = pins.replacing(installed);
        if matches!(source, Source::PassingRun) {
            // A run knows of one version for each name.
            candidates.retain(|it| today.get(&it.name) == it.from.as_ref());
        }
        // A lock file also has packages for other platforms, and a run has tools such as its interpreter.
        let mut present = Pins::of_packages(installed);
        present.fill_from(known.locked_today.clone());
        present.fill_from(Pins::from_iter(today));
        if !self.manager.installs_from_lock_file() {
            candidates.extend(pins.adding_to(&present));
        }
        suspects.sort(&mut candidates);
        Ok(candidates)
    }

    fn search(&mut self) -> Result<Found> {
        let today = self.trials.state;
        let mut tried: Vec<(Vec<Replacement>, Option<Id>)> = Vec::new();
        let mut since = None;
        for (source, commit) in self.sources() {
            let candidates = self.candidates(source, commit)?;
            if let Source::Day(time) = source {
                since = Some(time);
            }
            if let Some(found) = self.search_among(&candidates)? {
                return Ok(found);
            }
            tried.extend((!candidates.is_empty()).then_some((candidates, commit)));
        }
        // Each revision would start from its own lock file, and not from what is installed.
        if self.manager.installs_from_lock_file() && !self.subject.known.locked_today.is_empty() {
            tried.clear();
        }
        // Today's code may need some of today's versions. A commit's code does with its own.
        for (candidates, commit) in &tried {
            let Some(commit) = *commit else { continue };
            self.trials.state = self.revisions.state(commit, Overlay::TestsAndUntracked)?;
            if self.trials.state.tree != today.tree
                && self.trials.run(&[])?.seen == Seen::Fails
                && let Some(found) = self.search_among(candidates)?
            {
                return Ok(Found { tried_at: Some(commit), ..found });
            }
        }
        let tried = Vec::from_iter(std::mem::take(&mut self.trials.tried));
        let is_cleared = |package: &&Package| {
            let then = self.oldest_pins.counterpart(package).map(str::to_owned);
            let has_failed = |then| self.trials.failed_with.contains(&(package.name.clone(), then));
            self.oldest_pins.has(package) || then.is_some_and(has_failed)
        };
        let cleared = self.manager.installed().iter().filter(is_cleared);
        let cleared = cleared.map(|package| package.name.clone()).collect();
        let refusal = self.trials.last_refusal.take();
        Err(Halt::Miss(Miss::NoPass { since, tried, cleared, refusal }))
    }

    fn search_among(&mut self, candidates: &[Replacement]) -> Result<Option<Found>> {
        let Some(passing) = narrow::first_passing(candidates, &mut self.trials)? else {
            return Ok(None);
        };
        self.lead = (passing.len() == 1).then(|| passing[0].name.clone());
        self.trials.stage = Stage::NarrowPackages;
        let narrowed = narrow::narrow(passing, candidates, &mut self.trials)?;
        let mut found = Found {
            blamed: narrowed.blamed.clone(),
            fix: narrowed.passing.clone(),
            fail_only_together: narrowed.fail_only_together,
            tried_at: None,
            other_tests: Vec::new(),
            lock_commit: None,
        };
        // An interruption from here on loses nothing of what is confirmed.
        match self.add_tests_and_commit(&narrowed, &mut found) {
            Err(Halt::Error(error)) if self.suite.monitor.check().is_ok() => {
                Err(Halt::Error(error))
            }
            _ => Ok(Some(found)),
        }
    }

    fn add_tests_and_commit(&mut self, narrowed: &Narrowed, found: &mut Found) -> Result<()> {
        let mut others = self.subject.others.to_vec();
        for (replacements, must_pass) in [(&narrowed.passing, true), (&narrowed.failing, false)] {
            if !others.is_empty() {
                let mut results = self.trials.results(&others, replacements)?.into_iter();
                others.retain(|_| results.next().is_some_and(|it| it.is_pass() == must_pass));
            }
        }
        found.other_tests = others.iter().map(|test| test.id.clone()).collect();
        found.lock_commit = self.lock_commit(&narrowed.blamed)?;
        if let Some(commit) = &found.lock_commit
            && !self.manager.installs_from_lock_file()
        {
            let is_confirmed = self.sides_hold(commit, narrowed)?;
            found.lock_commit = Some(LockCommit { is_confirmed, ..commit.clone() });
        }
        Ok(())
    }

    /// For the first that is blamed.
    fn lock_commit(&self, blamed: &[Blamed]) -> Result<Option<LockCommit>> {
        let Some(lock_files) = self.subject.lock_files else { return Ok(None) };
        let Blamed { replacement, boundary } = &blamed[0];
        let Some(package) = self.manager.target_of(replacement) else { return Ok(None) };
        let (good, own) = (Version::of(&boundary.last_good), Version::of(&package.version));
        let is_bad = |version: &str| Version::of(version).cmp(&good) == own.cmp(&good);
        Ok(lock_files.commit_that_moved(self.revisions.today.id, package, is_bad)?)
    }

    /// Each side gets its own version of the package.
    fn sides_hold(&mut self, commit: &LockCommit, narrowed: &Narrowed) -> Result<bool> {
        let moved = &narrowed.blamed[0].replacement;
        let with = |version: &str| {
            let mut replacements = narrowed.passing.clone();
            let is_in_step = |it: &&mut Replacement| {
                narrowed.blamed.iter().any(|blamed| {
                    blamed.replacement.has_target_of(it) && blamed.replacement.from == moved.from
                })
            };
            replacements.iter_mut().filter(is_in_step).for_each(|it| it.to = version.to_owned());
            replacements
        };
        let searched = self.trials.state;
        self.trials.stage = Stage::Confirm;
        let mut holds = !narrowed.fail_only_together;
        let sides = [(commit.parent, &commit.before, true), (commit.commit, &commit.after, false)];
        for (side, version, must_pass) in sides {
            self.trials.state = self.revisions.state(side, Overlay::TestsAndUntracked)?;
            let replacements = with(version);
            for _ in 0..=REPEATS {
                if holds {
                    let tried = self.trials.run_again(&replacements)?;
                    holds = if must_pass { tried.passes() } else { tried.seen.is_failure() };
                    holds &= replacements.iter().all(|it| tried.has(it));
                }
            }
        }
        self.trials.state = searched;
        Ok(holds)
    }
}
