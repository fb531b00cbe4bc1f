//! Checks out a state, builds it and runs its tests, all inside the sandbox.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etio_core::Watcher;
use etio_git::{GitError, Id};
use etio_record::{Checkout, FilesUsed, FilesWritten, Rebuilds, RecordError, Recording};
use etio_sandbox::{Network, Observed, Refusal, Tier, next_file_time};

use super::accidental_pass::accidental_pass;
use super::backport::Backporter;
use super::backport_scripts::with_current_scripts;
use super::diagnostics::Diagnostic;
use super::installation::Installation;
use super::report::{RecordedSteps, Report, TestResult};
use super::request::{Request, TimeLimit};
use super::stale::{LibraryBuilds, find_stale_artifacts};
use super::suite::{LaunchResults, Suite};
use super::workspace::{Corrections, TestWorkspace, WorkspaceTemplate};
use crate::answer::{Backport, ResultSummary};
use crate::error::Result;
use crate::events::Stage;
use crate::history::Footprint;
use crate::state::{Overlay, TreeState};

/// Runs requests one after another in its own workspace.
pub(crate) struct Worker<'a> {
    suite: &'a Suite<'a>,
    pub(crate) workspace: TestWorkspace,
    shared: Arc<Mutex<SharedKnowledge>>,
    /// The trees whose tests can only run after the build tool has downloaded something.
    needs_downloads: HashSet<Id>,
    library_builds: LibraryBuilds,
    /// The tree of the last request.
    pub(super) last_tree: Option<Id>,
    pub(super) installation: Option<Installation<'a>>,
    /// The next run sees the files that the preceding runs of the same tree wrote.
    pub(crate) keeps_written_files: bool,
    /// The tree that is currently checked out and built.
    prepared: Option<Id>,
}

/// Creates further workers, on any thread. They must not outlive the worker that made the template.
#[derive(Clone)]
pub(super) struct WorkerTemplate<'a> {
    suite: &'a Suite<'a>,
    workspace: WorkspaceTemplate,
    shared: Arc<Mutex<SharedKnowledge>>,
}

impl<'a> WorkerTemplate<'a> {
    /// The new worker's runs do not see the user's `hidden_files`.
    pub(super) fn instantiate(self, hidden_files: &[PathBuf]) -> Result<Worker<'a>> {
        let hidden = hidden_files.iter().map(|path| self.suite.command.root().join(path));
        let workspace = self.workspace.instantiate(hidden)?;
        Ok(Worker { shared: self.shared, ..Worker::new(self.suite, workspace) })
    }
}

/// What any worker finds out is shared with all others.
#[derive(Default)]
struct SharedKnowledge {
    /// For each commit, how much of the current test code compiled there.
    backports: HashMap<Id, Backport>,
    /// Which of that level's trees compiled.
    variants: BTreeMap<(Id, Backport), usize>,
    refused_in_working_tree: BTreeSet<Refusal>,
    corrections: Corrections,
}

enum Prepared {
    /// Holds a description of anything that the user has but that this state lacks.
    Ready(Option<String>),
    /// This particular state cannot be prepared.
    Failed(TestResult),
}

impl<'a> Worker<'a> {
    pub(crate) fn new(suite: &'a Suite<'a>, workspace: TestWorkspace) -> Self {
        Self {
            suite,
            workspace,
            shared: Arc::default(),
            needs_downloads: HashSet::new(),
            library_builds: LibraryBuilds::default(),
            last_tree: None,
            installation: None,
            keeps_written_files: false,
            prepared: None,
        }
    }

    pub(super) fn template(&self) -> WorkerTemplate<'a> {
        let workspace = self.workspace.template();
        let shared = self.shared.clone();
        WorkerTemplate { suite: self.suite, workspace, shared }
    }

    /// Another worker, with a checkout of its own. It must not outlive this one.
    pub(crate) fn sibling(&self) -> Result<Self> {
        self.template().instantiate(&[])
    }

    /// Each change under this lock only adds a fact, so the data stay valid after a panic.
    fn shared(&self) -> MutexGuard<'_, SharedKnowledge> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_working_tree(&self, state: TreeState) -> bool {
        state.tree == self.workspace.scratch.working_tree().tree
    }

    pub(crate) fn run(&mut self, request: &Request) -> Result<Report> {
        self.last_tree = Some(request.state.tree);
        let report = match &*request.hidden_files {
            [] => self.run_with_backport(request),
            hidden => self.template().instantiate(hidden)?.run_with_backport(request),
        };
        // An interrupted build may have left a half-written file.
        let mut report = report.inspect_err(|_| self.workspace.discard_builds())?;
        // The rerun defines the failure for all later runs. If recording the steps changed the
        // failure, repeat the run without them.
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

    /// Tries less and less of the current test code, until the first test can run.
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
                objects: self.workspace.scratch.objects(),
                working_tree: self.workspace.scratch.working_tree().tree,
                untracked: self.workspace.scratch.untracked(),
                suite: self.suite,
                needed: &needed,
                other_tests: &request.tests[1..],
            };
            let trees = backporter.trees(state, backport)?;
            for (variant, tree) in self.variants_to_try(request, backport, trees) {
                if tried.contains(&tree) {
                    continue;
                }
                tried.push(tree);
                let report = Report { backport, ..self.run_tree(request, tree)? };
                if report.results[0].has_run() {
                    let mut shared = self.shared();
                    shared.backports.insert(state.commit, backport);
                    shared.variants.insert((state.commit, backport), variant);
                    return Ok(report);
                }
                failures.insert(backport, report);
            }
        }
        // The attempt with the least backported code is the likeliest to show the test's own error.
        match failures.pop_last() {
            Some((_, report)) => Ok(report),
            None => self.run_tree(request, state.tree),
        }
    }

    /// The trees of one level with their indexes, starting with the one that last compiled at the
    /// commit.
    fn variants_to_try(
        &self,
        request: &Request,
        step: Backport,
        trees: Vec<Id>,
    ) -> Vec<(usize, Id)> {
        let mut variants = Vec::from_iter(trees.into_iter().enumerate());
        let known = self.shared().variants.get(&(request.state.commit, step)).copied();
        if let Some(known) = known.filter(|&known| known < variants.len()) {
            variants.rotate_left(known);
            if request.time_limit == TimeLimit::Short {
                variants.truncate(1);
            }
        }
        variants
    }

    /// The levels to try, in order. A partial revert of a commit uses the level that worked for
    /// that commit. A level that did not compile at a newer revision is tried last at an older one.
    fn backports_to_try(&self, request: &Request) -> Result<Vec<Backport>> {
        let known = &self.shared().backports;
        let commit = request.state.commit;
        if let Some(&backport) =
            known.get(&commit).filter(|_| request.time_limit == TimeLimit::Short)
        {
            return Ok(vec![backport]);
        }
        let repository = self.workspace.scratch.repository();
        let time = repository.commit(commit)?.time;
        let is_newer =
            |other: Id| other == commit || repository.commit(other).is_ok_and(|it| it.time > time);
        let first = known.iter().filter(|it| is_newer(*it.0)).map(|it| *it.1).max();
        let mut backports = Backport::ALL.to_vec();
        backports.sort_by_key(|&backport| Some(backport) < first);
        Ok(backports)
    }

    /// Runs the tests on one tree. If its own scripts do not get as far as the first test, the
    /// current scripts are tried. They are not tried first, since a change to them may be the cause.
    fn run_tree(&mut self, request: &Request, tree: Id) -> Result<Report> {
        let Suite { command, recording, .. } = self.suite;
        let report = self.run_with_downloads(request, tree)?;
        if report.results[0].has_run()
            || request.state.overlay == Overlay::OwnTests
            || request.is_without_probe && !request.is_measured
            || recording.has_no_runner()
            || !command.may_run_anything()
        {
            return Ok(report);
        }
        let scratch = &self.workspace.scratch;
        let current = with_current_scripts(scratch.objects(), tree, scratch.working_tree().tree)?;
        if current == tree {
            return Ok(report);
        }
        let second = self.run_with_downloads(request, current)?;
        Ok(if second.results[0].has_run() { second } else { report })
    }

    /// If the tests cannot run without the network, the build tool is allowed to download what it
    /// needs, and they run again.
    fn run_with_downloads(&mut self, request: &Request, tree: Id) -> Result<Report> {
        let Suite { command, recording, .. } = self.suite;
        let mut report = loop {
            let corrections = self.shared().corrections.clone();
            self.workspace.correct_initial_state(&corrections);
            let (report, observed) = self.attempt(request, tree)?;
            if !self.workspace.find_corrections(&observed, &mut self.shared().corrections) {
                break report;
            }
        };
        let first = &report.results[0];
        let may_lack_packages = !first.has_run() || recording.has_no_runner() && !first.is_pass();
        if may_lack_packages
            && report.refusals.iter().any(|refusal| matches!(refusal, Refusal::Network(_)))
            && command.download_command(recording).is_some()
            && self.needs_downloads.insert(tree)
        {
            report = self.attempt(request, tree)?.0;
        }
        if self.is_working_tree(request.state) && request.hidden_files.is_empty() {
            self.shared().refused_in_working_tree.extend(report.refusals.iter().cloned());
        }
        // If the sandbox refused something that the working tree's code does not attempt, it may
        // have caused the failure.
        let refused =
            Refusal::explain(report.refusals.difference(&self.shared().refused_in_working_tree));
        invalidate_failures(&mut report.results, refused);
        Ok(report)
    }

    fn attempt(&mut self, request: &Request, tree: Id) -> Result<(Report, Observed)> {
        let state = TreeState { tree, ..request.state };
        let is_ready = self.prepared.take() == Some(tree) && self.workspace.checkout().is_ok();
        let mut diagnostics = Vec::new();
        let (prepared, mut observed) = if is_ready && self.keeps_written_files {
            (Prepared::Ready(None), Observed::default())
        } else {
            self.prepare(state, &mut diagnostics)?
        };
        let missing = match prepared {
            Prepared::Ready(missing) => missing,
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
        let checkout = self.workspace.checkout()?;
        let commit = self.workspace.real_commit(state);
        let reports_writes = request.is_measured && !request.is_timed;
        let began = reports_writes.then(next_file_time).transpose().map_err(GitError::from)?;
        let mut launched =
            self.suite.launch(request, checkout, commit, self.is_working_tree(state))?;
        observed.add(launched.observed.clone());
        let used = FilesUsed::of(checkout, &observed);
        let written = began.map(|began| FilesWritten::of(checkout, &launched.observed, began));
        let written_files = written.transpose().map_err(GitError::from)?.unwrap_or_default();
        let stale_artifacts =
            find_stale_artifacts(self.suite, &self.workspace, tree, request, &launched, &used)?;
        let mut results = std::mem::take(&mut launched.results);
        for (test, result) in request.tests.iter().zip(&mut results).filter(|it| it.1.is_pass()) {
            let runs = &self.suite.recording.runs;
            if let Some(errors) = launched.expected_errors.get(&test.id)
                && let Some(reason) =
                    accidental_pass(test, runs, errors, state, &self.workspace.scratch)
            {
                *result = TestResult::NotRun(reason);
            }
        }
        match self.library_builds.not_rebuilt(&self.workspace, tree, &launched)? {
            Some(reason) => results.fill(TestResult::RanOtherCode(reason)),
            None => invalidate_failures(&mut results, missing),
        }
        let stepped = self.stepped(&mut launched, request, tree)?.map(Arc::new);
        let mut functions = std::mem::take(&mut launched.runs);
        functions.tests = Vec::new();
        functions.setups = Vec::new();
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
            home_files: used.in_home.clone(),
            written_files,
            refusals: observed.refusals.clone(),
            stale_artifacts,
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
        launched: &mut LaunchResults,
        request: &Request,
        tree: Id,
    ) -> Result<Option<RecordedSteps>> {
        let Some(steps) = launched.steps.take() else { return Ok(None) };
        let repository = self.workspace.scratch.repository();
        let mut backported = HashMap::new();
        for change in repository.changes_without_renames(request.state.tree, tree)? {
            let text = etio_text::decode(&repository.contents(&change)?.1).into_owned();
            backported.insert(change.path().to_string_lossy().into_owned(), text);
        }
        Ok(Some(RecordedSteps { steps, tree, backported }))
    }

    /// The footprint of a run on `tree`, with the line numbers of the `requested` tree.
    fn footprint(
        &self,
        used: FilesUsed,
        launched: LaunchResults,
        tree: Id,
        requested: Id,
    ) -> Result<Footprint> {
        let Suite { command, recording, setup, .. } = self.suite;
        // An incremental build reads only what has changed, and the reads of a daemon are
        // invisible.
        let reads_all_it_uses = if recording.lacks_per_test_data() {
            used.ignored.is_empty()
                && !self.workspace.allows_network()
                && !command.is_in_container()
        } else {
            !recording.may_be_compiled() && launched.libraries.is_empty()
        };
        let footprint = Footprint {
            is_complete: used.is_complete && reads_all_it_uses && setup.is_none(),
            files_read: used.versioned,
            lines: launched.lines.unwrap_or_default(),
        };
        footprint.moved(self.workspace.scratch.repository(), tree, requested)
    }

    /// Records the working tree. The inner error says why it could not be set up.
    pub(crate) fn record_working_tree(
        &mut self,
        record: impl Fn(&Checkout, &dyn Watcher) -> std::result::Result<Recording, RecordError>,
    ) -> Result<std::result::Result<Recording, String>> {
        let working_tree = self.suite.working_tree_state(self.workspace.scratch.working_tree());
        if let Err(reason) = self.set_up(working_tree)? {
            return Ok(Err(reason));
        }
        let checkout = self.workspace.checkout()?;
        let record = |watcher: &dyn Watcher| record(checkout, watcher);
        Ok(Ok(self.suite.monitor.launch_all(Stage::Record, None, record)?))
    }

    /// Prepares a state for a caller that launches the tests itself. The inner error says why they
    /// cannot run there.
    pub(crate) fn set_up(&mut self, state: TreeState) -> Result<std::result::Result<(), String>> {
        if let Prepared::Failed(result) = self.prepare(state, &mut Vec::new())?.0
            && let ResultSummary::CannotRun(reason) = result.summary()
        {
            return Ok(Err(reason));
        }
        Ok(Ok(()))
    }

    /// Checks out the state, and runs the set-up or the build. Their messages are added to
    /// `diagnostics`.
    fn prepare(
        &mut self,
        state: TreeState,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(Prepared, Observed)> {
        let Suite { command, recording, monitor, setup, .. } = *self.suite;
        let watcher = &monitor.preparation();
        watcher.check()?;
        self.workspace.sandbox()?;
        let mut observed = Observed::default();
        let rebuilds = Rebuilds::of(command, recording, setup.is_some());
        let missing = match self.workspace.check_out(state, rebuilds) {
            Err(error @ GitError::Objects(_)) => {
                return Ok((Prepared::Failed(TestResult::Invalid(error.to_string())), observed));
            }
            other => other?,
        };
        let is_working_tree = self.is_working_tree(state);
        let is_new_checkout = self.workspace.checkout().is_err();
        let checkout = self.workspace.begin_run(self.suite, is_working_tree)?;
        if self.needs_downloads.contains(&state.tree)
            && let Some(step) = command.download_command(recording)
        {
            // If the download fails, the tests will report what is missing.
            match checkout.prepare(&step, Network::Downloads, watcher) {
                Ok(_) | Err(RecordError::Start { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (name, steps, network) = match setup {
            Some(setup) => {
                let argv = ["/bin/sh", "-c", setup].map(OsString::from);
                ("the set-up", vec![argv.to_vec()], Network::Downloads)
            }
            None => ("the build", command.build_commands(recording, checkout), Network::Closed),
        };
        for step in steps {
            let (ended, step_observed) = checkout.prepare(&step, network, watcher)?;
            observed.add(step_observed);
            diagnostics.extend(Diagnostic::all_in(&ended.output));
            if !ended.status.success() {
                let reason = missing.unwrap_or(format!(
                    "{name} failed ({}){}",
                    ended.status,
                    ended.quote_output()
                ));
                // An old revision that does not compile is not an infrastructure error.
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
        Ok((Prepared::Ready(missing), observed))
    }
}

/// If there is a `reason`, turns every result but a pass into an infrastructure error.
fn invalidate_failures(results: &mut [TestResult], reason: Option<String>) {
    if let Some(reason) = reason {
        for result in results.iter_mut().filter(|result| !result.is_pass()) {
            *result = TestResult::Invalid(reason.clone());
        }
    }
}
