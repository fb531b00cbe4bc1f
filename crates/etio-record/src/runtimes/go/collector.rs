//! Injects the Go probe into a launch, and collects what the test binaries report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use etio_process::Child;
use etio_runs::{Failure, Outcome, TestRun};

use super::binary::TestBinary;
use super::catalog::SourceCatalog;
use super::events::{BinaryEvent, Exited, GoEvent};
use super::headers;
use super::info::INFO;
use super::names::{BUILD_PHASE, dir_of};
use super::outcomes::OutcomeBuilder;
use super::program::{LanguageVersions, UnfinishedPackages, named_go};
use crate::aggregator::Aggregator;
use crate::launch::{CommandExit, LaunchContext};
use crate::paths::prepend;
use crate::probe::Probe;
use crate::watchdog::{GRACE_PERIOD, MIN_LOADING_TIME};

pub(super) struct GoProbe {
    program: PathBuf,
    catalog: SourceCatalog,
    /// The test binaries in the order in which they started.
    binaries: Vec<TestBinary>,
    by_process: HashMap<String, usize>,
    /// The errors of the compiler or of vet, by package prefix.
    not_built: BTreeMap<String, String>,
    languages: BTreeMap<String, String>,
}

impl GoProbe {
    pub(super) fn new(program: PathBuf) -> Self {
        Self {
            program,
            catalog: SourceCatalog::default(),
            binaries: Vec::new(),
            by_process: HashMap::new(),
            not_built: BTreeMap::new(),
            languages: BTreeMap::new(),
        }
    }
}

impl Probe for GoProbe {
    fn select(&mut self, argv: &mut Vec<OsString>, context: &LaunchContext) {
        if named_go(context).is_some() {
            argv[0] = self.program.clone().into();
        }
    }

    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        prepend(command, "PATH", self.program.parent().unwrap_or(&self.program));
        command.envs(named_go(context).map(|go| ("ETIO_GO", go)));
        headers::add_to_cache_key(command, context);
    }

    fn handle_event(
        &mut self,
        process: &str,
        json: &[u8],
        aggregator: &mut Aggregator,
    ) -> serde_json::Result<()> {
        if let Ok(event) = serde_json::from_slice::<BinaryEvent>(json) {
            let binary = self.by_process.get(process).map(|&index| &mut self.binaries[index]);
            let taken =
                binary.and_then(|it| it.handle_event(event, &self.catalog, &mut aggregator.tables));
            return taken.ok_or_else(|| serde::de::Error::custom("an earlier event is missing"));
        }
        match serde_json::from_slice(json)? {
            GoEvent::Began { version } => {
                aggregator.was_probed = true;
                aggregator.tables.runs.versions.insert("go".to_owned(), version);
            }
            GoEvent::Language { prefix, version } => drop(self.languages.insert(prefix, version)),
            GoEvent::GoSource(source) => self.catalog.add(source),
            GoEvent::NotBuilt { prefix, message } => drop(self.not_built.insert(prefix, message)),
            GoEvent::Launched { prefix } => {
                self.by_process.insert(process.to_owned(), self.binaries.len());
                self.binaries.push(TestBinary::new(prefix));
            }
            GoEvent::Loaded { files } => self.catalog.add_loads(&files, aggregator),
        }
        Ok(())
    }

    /// The probe itself ends a test that hangs. This handles a hang outside any test, or of the
    /// whole process.
    fn enforce_timeouts(&mut self, child: &Child, timeout: Duration) {
        for binary in self.binaries.iter_mut().filter(|binary| binary.exited.is_none()) {
            binary.idle_timer.enforce_at_once(child, timeout.max(MIN_LOADING_TIME) + GRACE_PERIOD);
        }
    }

    fn pending_test_count(&self) -> u64 {
        self.binaries.iter().map(|binary| binary.tests.len() as u64).sum()
    }

    fn finish(
        mut self: Box<Self>,
        exit: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        if !self.binaries.is_empty() || !self.not_built.is_empty() {
            aggregator.record_runner(&INFO);
        }
        let requested = context.rerun.iter().flat_map(|rerun| rerun.tests);
        let requested = Vec::from_iter(requested.map(|test| &*test.id));
        let killed = Exited { status: "a signal".to_owned(), ..Exited::default() };
        let mut all = Vec::new();
        let mut unfinished = BTreeSet::new();
        // The order in which packages run is random, and the result must not depend on it.
        self.binaries.sort_by(|one, other| one.prefix.cmp(&other.prefix));
        for binary in &self.binaries {
            let outcomes = OutcomeBuilder {
                binary,
                exited: binary.exited.as_ref().unwrap_or(&killed),
                catalog: &self.catalog,
                aggregator,
                timeout: context.timeout(),
                requested: &requested,
                fixtures: BTreeMap::new(),
            };
            let (tests, has_crashed) = outcomes.tests();
            unfinished.extend(has_crashed.then(|| binary.prefix.clone()));
            aggregator.add_test_order(tests.iter().map(|test| test.id.clone()).collect());
            all.extend(tests);
        }
        for (prefix, message) in self.not_built {
            let trace = self.catalog.lines_named(&message, dir_of(&prefix), &mut aggregator.tables);
            let failure = Failure { kind: "build failed".to_owned(), message, stack: Vec::new() };
            let phase = TestRun::new(&format!("{prefix}{BUILD_PHASE}"), Outcome::Failed);
            all.push(TestRun { failure: Some(failure), trace, ..phase });
        }
        if exit.status.success() {
            drop_retried_failures(&mut all);
        }
        all.into_iter().for_each(|test| aggregator.add_finished(test, String::new()));
        aggregator.runtime_state.insert(UnfinishedPackages(unfinished));
        if aggregator.runtime_state.get::<LanguageVersions>().is_none() {
            aggregator.runtime_state.insert(LanguageVersions(self.languages));
        }
        if !context.rerun.is_some_and(|rerun| rerun.wants_only_outcomes) {
            self.catalog.add_declarations(aggregator);
        }
    }
}

/// A wrapper such as `gotestsum --rerun-fails` accepts a test that passes on a retry.
fn drop_retried_failures(tests: &mut Vec<TestRun>) {
    let passed = tests.iter().filter(|test| test.outcome == Outcome::Passed);
    let passed = BTreeSet::from_iter(passed.map(|test| test.id.clone()));
    tests.retain(|test| !test.outcome.is_failure() || !passed.contains(&test.id));
}
