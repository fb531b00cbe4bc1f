//! Gets the probe into a launch, and gathers what its test binaries report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use etio_process::Child;
use etio_runs::{Failure, Outcome, TestRun};

use super::Go;
use super::binary::Binary;
use super::catalog::Catalog;
use super::conclusion::Conclusion;
use super::events::{BinaryEvent, Event, Exited};
use super::headers;
use super::names::{BUILD_STEP, dir_of};
use super::program::{Languages, Unfinished, named_go};
use crate::assembly::Assembly;
use crate::paths::prepend;
use crate::probe::{Exit, Probe, Setting};
use crate::watchdog::{GRACE, MIN_LOADING_TIME};

pub(super) struct Collector {
    program: PathBuf,
    catalog: Catalog,
    /// In the order of their launches.
    binaries: Vec<Binary>,
    by_process: HashMap<String, usize>,
    /// What the compiler or vet said, by the package's prefix.
    not_built: BTreeMap<String, String>,
    languages: BTreeMap<String, String>,
}

impl Collector {
    pub(super) fn new(program: PathBuf) -> Self {
        Self {
            program,
            catalog: Catalog::default(),
            binaries: Vec::new(),
            by_process: HashMap::new(),
            not_built: BTreeMap::new(),
            languages: BTreeMap::new(),
        }
    }
}

impl Probe for Collector {
    fn select(&mut self, words: &mut Vec<OsString>, setting: &Setting) {
        if named_go(setting).is_some() {
            words[0] = self.program.clone().into();
        }
    }

    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        prepend(command, "PATH", self.program.parent().unwrap_or(&self.program));
        command.envs(named_go(setting).map(|go| ("ETIO_GO", go)));
        headers::add_to_cache_key(command, setting);
    }

    fn take(
        &mut self,
        process: &str,
        json: &[u8],
        assembly: &mut Assembly,
    ) -> serde_json::Result<()> {
        if let Ok(event) = serde_json::from_slice::<BinaryEvent>(json) {
            let binary = self.by_process.get(process).map(|&index| &mut self.binaries[index]);
            let taken = binary.and_then(|it| it.take(event, &self.catalog, &mut assembly.tables));
            return taken.ok_or_else(|| serde::de::Error::custom("an earlier one is missing"));
        }
        match serde_json::from_slice(json)? {
            Event::Began { version } => {
                assembly.was_probed = true;
                assembly.tables.runs.versions.insert("go".to_owned(), version);
            }
            Event::Language { prefix, version } => drop(self.languages.insert(prefix, version)),
            Event::Source(source) => self.catalog.add(source),
            Event::NotBuilt { prefix, message } => drop(self.not_built.insert(prefix, message)),
            Event::Launched { prefix } => {
                self.by_process.insert(process.to_owned(), self.binaries.len());
                self.binaries.push(Binary::new(prefix));
            }
            Event::Loaded { files } => self.catalog.add_loads(&files, assembly),
        }
        Ok(())
    }

    /// The hook ends a test that hangs. This is for a hang outside any test, or of the whole process.
    fn patrol(&mut self, child: &Child, timeout: Duration) {
        for binary in self.binaries.iter_mut().filter(|binary| binary.exited.is_none()) {
            binary.silence.enforce_at_once(child, timeout.max(MIN_LOADING_TIME) + GRACE);
        }
    }

    fn tests_held_back(&self) -> u64 {
        self.binaries.iter().map(|binary| binary.tests.len() as u64).sum()
    }

    fn finish(mut self: Box<Self>, exit: Exit, setting: &Setting, assembly: &mut Assembly) {
        if !self.binaries.is_empty() || !self.not_built.is_empty() {
            assembly.note_runner(&Go);
        }
        let asked_for = setting.rerun.iter().flat_map(|rerun| rerun.tests);
        let asked_for = Vec::from_iter(asked_for.map(|test| &*test.id));
        let killed = Exited { status: "a signal".to_owned(), ..Exited::default() };
        let mut all = Vec::new();
        let mut unfinished = BTreeSet::new();
        // Which package ran first is chance.
        self.binaries.sort_by(|one, other| one.prefix.cmp(&other.prefix));
        for binary in &self.binaries {
            let conclusion = Conclusion {
                binary,
                exited: binary.exited.as_ref().unwrap_or(&killed),
                catalog: &self.catalog,
                assembly,
                timeout: setting.timeout(),
                asked_for: &asked_for,
                fixtures: BTreeMap::new(),
            };
            let (tests, has_died) = conclusion.tests();
            unfinished.extend(has_died.then(|| binary.prefix.clone()));
            assembly.add_lane(tests.iter().map(|test| test.id.clone()).collect());
            all.extend(tests);
        }
        for (prefix, message) in self.not_built {
            let trace = self.catalog.lines_named(&message, dir_of(&prefix), &mut assembly.tables);
            let failure = Failure { kind: "build failed".to_owned(), message, stack: Vec::new() };
            let step = TestRun::new(&format!("{prefix}{BUILD_STEP}"), Outcome::Failed);
            all.push(TestRun { failure: Some(failure), trace, ..step });
        }
        if exit.status.success() {
            drop_retried_failures(&mut all);
        }
        all.into_iter().for_each(|test| assembly.add_finished(test, String::new()));
        assembly.memory.insert(Unfinished(unfinished));
        if assembly.memory.get::<Languages>().is_none() {
            assembly.memory.insert(Languages(self.languages));
        }
        if !setting.rerun.is_some_and(|rerun| rerun.wants_only_outcomes) {
            self.catalog.add_declarations(assembly);
        }
    }
}

/// A wrapper such as `gotestsum --rerun-fails` accepts a test that passes at a later attempt.
fn drop_retried_failures(tests: &mut Vec<TestRun>) {
    let passed = tests.iter().filter(|test| test.outcome == Outcome::Passed);
    let passed = BTreeSet::from_iter(passed.map(|test| test.id.clone()));
    tests.retain(|test| !test.outcome.is_failure() || !passed.contains(&test.id));
}
