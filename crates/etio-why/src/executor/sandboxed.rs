//! Checks a state out, builds it and runs its tests, all in the sandbox.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etio_core::Watcher;
use etio_git::{GitError, Id};
use etio_record::{Checkout, FilesUsed, FilesWritten, Rebuilds, RecordError, Recording};
use etio_sandbox::{Network, Observed, Refusal, Tier, next_file_time};

use super::installer::Installation;
use super::rerun::Launched;
use super::stale::{self, LibraryBuilds};
use super::testbed::{Corrections, TestbedTemplate};
use super::{
    Backport, Backporter, Diagnostic, Report, Request, Stepped, Suite, TestResult, Testbed,
    TimeLimit,
};
use crate::error::Result;
use crate::history::{Footprint, State};
use crate::{ResultSummary, Stage};

pub(crate) struct Sandboxed<'a> {
    suite: &'a Suite<'a>,
    pub(crate) testbed: Testbed,
    shared: Arc<Mutex<Shared>>,
    /// The trees whose tests run only after their build tool has downloaded something.
    needs_downloads: HashSet<Id>,
    library_builds: LibraryBuilds,
    /// That of the last request.
    pub(super) last_tree: Option<Id>,
    pub(super) installation: Option<Installation<'a>>,
    /// The next run finds the files that the runs of the same tree just before it have left.
    pub(crate) keeps_leftovers: bool,
    /// The tree that the checkout is set up for.
    prepared: Option<Id>,
}

/// Makes further workers, on any thread. They must not outlive the worker that it is from.
#[derive(Clone)]
pub(super) struct WorkerTemplate<'a> {
    suite: &'a Suite<'a>,
    testbed: TestbedTemplate,
    shared: Arc<Mutex<Shared>>,
}

impl<'a> WorkerTemplate<'a> {
    /// Its trials do without the user's `hidden_files`.
    pub(super) fn instantiate(self, hidden_files: &[PathBuf]) -> Result<Sandboxed<'a>> {
        let hidden = hidden_files.iter().map(|path| self.suite.command.root().join(path));
        let testbed = self.testbed.instantiate(hidden)?;
        Ok(Sandboxed { shared: self.shared, ..Sandboxed::new(self.suite, testbed) })
    }
}

/// What one worker finds out for all.
#[derive(Default)]
struct Shared {
    /// For each commit, how much of today's test code compiled there.
    backports: HashMap<Id, Backport>,
    /// Which of that step's trees it was.
    ways: BTreeMap<(Id, Backport), usize>,
    refused_today: BTreeSet<Refusal>,
    corrections: Corrections,
}

enum Prepared {
    /// Perhaps with words on something that the user has and this state must do without.
    Ready(Option<String>),
    /// What is wrong with this state alone.
    Failed(TestResult),
}

impl<'a> Sandboxed<'a> {
    pub(crate) fn new(suite: &'a Suite<'a>, testbed: Testbed) -> Self {
        Self {
            suite,
            testbed,
            shared: Arc::default(),
            needs_downloads: HashSet::new(),
            library_builds: LibraryBuilds::default(),
            last_tree: None,
            installation: None,
            keeps_leftovers: false,
            prepared: None,
        }
    }

    pub(super) fn template(&self) -> WorkerTemplate<'a> {
        let (testbed, shared) = (self.testbed.template(), self.shared.clone());
        WorkerTemplate { suite: self.suite, testbed, shared }
    }

    /// Another worker, with a checkout of its own. It must not outlive this one.
    pub(crate) fn sibling(&self) -> Result<Self> {
        self.template().instantiate(&[])
    }

    /// Each change under this lock only adds what is true, so one that a panic cut short does no harm.
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_today(&self, state: State) -> bool {
        state.tree == self.testbed.scratch.working_tree().tree
    }

    pub(crate) fn run(&mut self, request: &Request) -> Result<Report> {
        self.last_tree = Some(request.state.tree);
        let report = match &*request.hidden_files {
            [] => self.run_with_backport(request),
            hidden => self.template().instantiate(hidden)?.run_with_backport(request),
        };
        // A build that was ended early may have left half of a file.
        let mut report = report.inspect_err(|_| self.testbed.discard_builds())?;
        // A rerun defines the failure for all later runs, so its steps must not have changed it.
        if request.wants_steps && request.purpose == Stage::Rerun {
            let recorded = self.suite.signature(request.tests[0]);
            let first = &report.results[0];
            if !first.is_pass() && !first.failure().is_some_and(|it| recorded.resembles(it)) {
                return self.run(&Request { wants_steps: false, ..request.clone() });
            }
        }
        for result in &mut report.results {
            if let TestResult::NotRun(reason) = result {
                *reason = self.suite.secrets.mask(reason).into_owned();
            }
        }
        Ok(Report { is_fresh: true, ..report })
    }

    /// With less and less of today's test code, until the first test can run.
    fn run_with_backport(&mut self, request: &Request) -> Result<Report> {
        let state = request.state;
        if !state.backports_tests || request.is_without_probe && !request.is_measured {
            return self.run_tree(request, state.tree);
        }
        let needed = [&request.tests[..1], &request.prerequisites].concat();
        let mut tried = Vec::new();
        let mut failures = BTreeMap::new();
        for backport in self.backports_to_try(request)? {
            let backporter = Backporter {
                objects: self.testbed.scratch.objects(),
                today: self.testbed.scratch.working_tree().tree,
                untracked: self.testbed.scratch.untracked(),
                suite: self.suite,
                needed: &needed,
                companions: &request.tests[1..],
            };
            let trees = backporter.trees(state, backport)?;
            for (way, tree) in self.ways_to_try(request, backport, trees) {
                if tried.contains(&tree) {
                    continue;
                }
                tried.push(tree);
                let report = Report { backport, ..self.run_tree(request, tree)? };
                if report.results[0].has_run() {
                    let mut shared = self.shared();
                    shared.backports.insert(state.commit, backport);
                    shared.ways.insert((state.commit, backport), way);
                    return Ok(report);
                }
                failures.insert(backport, report);
            }
        }
        // With the least of today's code, the error is likeliest to be the test's own.
        match failures.pop_last() {
            Some((_, report)) => Ok(report),
            None => self.run_tree(request, state.tree),
        }
    }

    /// The trees of one step with their places, beginning with the one that suited the commit.
    fn ways_to_try(&self, request: &Request, step: Backport, trees: Vec<Id>) -> Vec<(usize, Id)> {
        let mut ways = Vec::from_iter(trees.into_iter().enumerate());
        let known = self.shared().ways.get(&(request.state.commit, step)).copied();
        if let Some(known) = known.filter(|&known| known < ways.len()) {
            ways.rotate_left(known);
            if request.time_limit == TimeLimit::Short {
                ways.truncate(1);
            }
        }
        ways
    }

    /// Parts of a commit take what suited the commit. What did not compile at a newer revision hardly
    /// will at an older one, so that is tried last.
    fn backports_to_try(&self, request: &Request) -> Result<Vec<Backport>> {
        let known = &self.shared().backports;
        let commit = request.state.commit;
        if let Some(&backport) =
            known.get(&commit).filter(|_| request.time_limit == TimeLimit::Short)
        {
            return Ok(vec![backport]);
        }
        let repository = self.testbed.scratch.repository();
        let time = repository.commit(commit)?.time;
        let is_newer =
            |other: Id| other == commit || repository.commit(other).is_ok_and(|it| it.time > time);
        let first = known.iter().filter(|it| is_newer(*it.0)).map(|it| *it.1).max();
        let mut backports = Backport::ALL.to_vec();
        backports.sort_by_key(|&backport| Some(backport) < first);
        Ok(backports)
    }

    /// If the test could not run without the network, the build tool may fetch what it needs.
    fn run_tree(&mut self, request: &Request, tree: Id) -> Result<Report> {
        let Suite { command, recording, .. } = self.suite;
        let mut report = loop {
            let corrections = self.shared().corrections.clone();
            self.testbed.correct_initial_state(&corrections);
            let (report, observed) = self.attempt(request, tree)?;
            if !self.testbed.find_corrections(&observed, &mut self.shared().corrections) {
                break report;
            }
        };
        let first = &report.results[0];
        let may_lack_packages = !first.has_run() || recording.has_no_runner() && !first.is_pass();
        if may_lack_packages
            && report.refusals.iter().any(|refusal| matches!(refusal, Refusal::Network(_)))
            && command.download_step(recording).is_some()
            && self.needs_downloads.insert(tree)
        {
            report = self.attempt(request, tree)?.0;
        }
        if self.is_today(request.state) && request.hidden_files.is_empty() {
            self.shared().refused_today.extend(report.refusals.iter().cloned());
        }
        // A failure may be the sandbox's doing if it refused something that today's code does not try.
        let refused = Refusal::explain(report.refusals.difference(&self.shared().refused_today));
        invalidate_failures(&mut report.results, refused);
        Ok(report)
    }

    fn attempt(&mut self, request: &Request, tree: Id) -> Result<(Report, Observed)> {
        let state = State { tree, ..request.state };
        let is_ready = self.prepared.take() == Some(tree) && self.testbed.checkout().is_ok();
        let mut diagnostics = Vec::new();
        let (prepared, mut observed) = if is_ready && self.keeps_leftovers {
            (Prepared::Ready(None), Observed::default())
        } else {
            self.prepare(state, &mut diagnostics)?
        };
        let lack = match prepared {
            Prepared::Ready(lack) => lack,
            Prepared::Failed(result) => {
                let results = vec![result; request.tests.len()];
                let refusals = observed.refusals.clone();
                return Ok((
                    Report { results, refusals, diagnostics, ..Report::default() },
                    observed,
                ));
            }
        };
        self.prepared = Some(tree);
        let checkout = self.testbed.checkout()?;
        let commit = self.testbed.real_commit(state);
        let tells_writes = request.is_measured && !request.is_timed;
        let began = tells_writes.then(next_file_time).transpose().map_err(GitError::from)?;
        let mut launched = self.suite.launch(request, checkout, commit, self.is_today(state))?;
        observed.add(launched.observed.clone());
        let used = FilesUsed::of(checkout, &observed);
        let written = began.map(|began| FilesWritten::of(checkout, &launched.observed, began));
        let written_files = written.transpose().map_err(GitError::from)?.unwrap_or_default();
        let old_builds =
            stale::old_builds(self.suite, &self.testbed, tree, request, &launched, &used)?;
        let mut results = std::mem::take(&mut launched.results);
        match self.library_builds.not_rebuilt(&self.testbed, tree, &launched)? {
            Some(reason) => results.fill(TestResult::RanOtherCode(reason)),
            None => invalidate_failures(&mut results, lack),
        }
        let stepped = self.stepped(&mut launched, request, tree)?.map(Arc::new);
        let mut functions = std::mem::take(&mut launched.runs);
        (functions.tests, functions.setups) = (Vec::new(), Vec::new());
        let all_pass = results.iter().all(TestResult::is_pass);
        diagnostics.append(&mut launched.diagnostics);
        let report = Report {
            diagnostics,
            versions: std::mem::take(&mut functions.versions),
            functions: Arc::new(if all_pass { Default::default() } else { functions }),
            measured: Arc::new(std::mem::take(&mut launched.measured)),
            stepped,
            results,
            ignored_files: used.ignored.clone(),
            written_files,
            refusals: observed.refusals.clone(),
            old_builds,
            stubs_imports: launched.stubs_imports,
            had_full_time: launched.had_full_time,
            is_at_own_path: checkout.tier() == Tier::Namespaces,
            footprint: self.footprint(used, launched, tree, request.state.tree)?,
            ..Report::default()
        };
        Ok((report, observed))
    }

    fn stepped(
        &self,
        launched: &mut Launched,
        request: &Request,
        tree: Id,
    ) -> Result<Option<Stepped>> {
        let Some(steps) = launched.steps.take() else { return Ok(None) };
        let repository = self.testbed.scratch.repository();
        let mut backported = HashMap::new();
        for change in repository.changes_without_renames(request.state.tree, tree)? {
            let text = etio_text::decode(&repository.contents(&change)?.1).into_owned();
            backported.insert(change.path().to_string_lossy().into_owned(), text);
        }
        Ok(Some(Stepped { steps, tree, backported }))
    }

    /// Of a run on `tree`, with the line numbers of the `requested` one.
    fn footprint(
        &self,
        used: FilesUsed,
        launched: Launched,
        tree: Id,
        requested: Id,
    ) -> Result<Footprint> {
        let Suite { command, recording, setup, .. } = self.suite;
        // A build reads only what has changed since the last one, and a daemon reads unseen.
        let reads_all_it_uses = if recording.is_unfollowed() {
            used.ignored.is_empty() && !self.testbed.allows_network() && !command.is_in_container()
        } else {
            !recording.may_be_compiled() && launched.libraries.is_empty()
        };
        let footprint = Footprint {
            is_complete: used.is_complete && reads_all_it_uses && setup.is_none(),
            files_read: used.versioned,
            lines: launched.lines.unwrap_or_default(),
        };
        footprint.moved(self.testbed.scratch.repository(), tree, requested)
    }

    /// Records today's tree. The inner error tells why that tree could not be set up.
    pub(crate) fn record_today(
        &mut self,
        record: impl Fn(&Checkout, &dyn Watcher) -> std::result::Result<Recording, RecordError>,
    ) -> Result<std::result::Result<Recording, String>> {
        let today = State::of_working_tree(self.testbed.scratch.working_tree(), self.suite);
        if let Err(reason) = self.set_up(today)? {
            return Ok(Err(reason));
        }
        let checkout = self.testbed.checkout()?;
        let record = |watcher: &dyn Watcher| record(checkout, watcher);
        Ok(Ok(self.suite.monitor.launch_all(Stage::Record, None, record)?))
    }

    /// For a caller that launches the tests itself. The inner error tells why they cannot run there.
    pub(crate) fn set_up(&mut self, state: State) -> Result<std::result::Result<(), String>> {
        if let Prepared::Failed(result) = self.prepare(state, &mut Vec::new())?.0
            && let ResultSummary::CannotRun(reason) = result.summary()
        {
            return Ok(Err(reason));
        }
        Ok(Ok(()))
    }

    /// Checks the state out and sets it up. It adds what the build says to `diagnostics`.
    fn prepare(
        &mut self,
        state: State,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(Prepared, Observed)> {
        let Suite { command, recording, monitor, setup, .. } = *self.suite;
        let watcher = &monitor.preparation();
        watcher.check()?;
        self.testbed.sandbox()?;
        let mut observed = Observed::default();
        let rebuilds = Rebuilds::of(command, recording, setup.is_some());
        let lack = match self.testbed.check_out(state, rebuilds) {
            Err(error @ GitError::Objects(_)) => {
                return Ok((Prepared::Failed(TestResult::Invalid(error.to_string())), observed));
            }
            other => other?,
        };
        let is_today = self.is_today(state);
        let is_new_checkout = self.testbed.checkout().is_err();
        let checkout = self.testbed.begin_trial(self.suite, is_today)?;
        if self.needs_downloads.contains(&state.tree)
            && let Some(step) = command.download_step(recording)
        {
            // If it fails, the tests tell what is missing.
            match checkout.prepare(&step, Network::Downloads, watcher) {
                Ok(_) | Err(RecordError::Start { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (name, steps, network) = match setup {
            Some(setup) => {
                let words = ["/bin/sh", "-c", setup].map(OsString::from);
                ("the set-up", vec![words.to_vec()], Network::Downloads)
            }
            None => ("the build", command.build_steps(recording, checkout), Network::Closed),
        };
        for step in steps {
            let (ended, step_observed) = checkout.prepare(&step, network, watcher)?;
            observed.add(step_observed);
            diagnostics.extend(Diagnostic::all_in(&ended.output));
            if !ended.status.success() {
                let reason = lack.unwrap_or(format!(
                    "{name} failed ({}){}",
                    ended.status,
                    ended.quote_output()
                ));
                // An old revision that does not compile is no fault of the experiment.
                let result = if recording.may_be_compiled() {
                    TestResult::NotRun(reason)
                } else {
                    TestResult::Invalid(reason)
                };
                return Ok((Prepared::Failed(result), observed));
            }
        }
        if let Some(installation) = &mut self.installation
            && !installation.install(checkout, is_new_checkout, self.suite)
        {
            let result = TestResult::NotRun("those versions cannot be installed".to_owned());
            return Ok((Prepared::Failed(result), observed));
        }
        Ok((Prepared::Ready(lack), observed))
    }
}

fn invalidate_failures(results: &mut [TestResult], reason: Option<String>) {
    if let Some(reason) = reason {
        for result in results.iter_mut().filter(|result| !result.is_pass()) {
            *result = TestResult::Invalid(reason.clone());
        }
    }
}
