//! What the probe is told of a launch.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::injection::Remembered;
use super::names::is_of_another_runtime;
use crate::probe::Setting;
use crate::selection::Chosen;
use crate::steps::MAX_STEPS;
use crate::{Detail, Recording, Rerun, TestCommand, Trial};

/// What `settings.py` reads.
pub(super) struct Settings<'a> {
    root: &'a Path,
    tracer: &'static str,
    detail: Detail,
    trials: &'a [Trial<'a>],
    stepped: Option<&'a str>,
    /// The id and file of each test to run. With none, all run.
    tests: &'a [Chosen],
    skipped: &'a [Chosen],
    /// The directories, from the root, that may have been installed.
    projects: Vec<String>,
    /// What was recorded before, if this is a rerun.
    earlier: Option<&'a Recording>,
    /// In seconds since 1970.
    scratch_time: f64,
    /// The user's own tree. In a rerun, `root` is that of a checkout.
    origin: &'a Path,
    is_lenient: bool,
    is_timed: bool,
    counts_lines: bool,
    finds_all_tests: bool,
}

impl<'a> Settings<'a> {
    pub(super) fn new(setting: &'a Setting) -> Self {
        let Setting { command, rerun, chosen: tests, .. } = *setting;
        let TestCommand { is_native, detail, .. } = *command;
        let inner = command.dir.strip_prefix(command.root()).unwrap_or(Path::new(""));
        let projects = inner.ancestors().map(|it| it.join("").to_string_lossy().into()).collect();
        let began = rerun.and_then(|rerun| rerun.checkout.began.duration_since(UNIX_EPOCH).ok());
        let scratch_time = began.unwrap_or_default().as_secs_f64();
        let earlier = rerun.map(|rerun| rerun.earlier);
        let origin = command.root();
        let is_lenient = rerun.is_some_and(|rerun| rerun.is_lenient);
        let trials = rerun.map_or(&[][..], |rerun| rerun.trials);
        let tracer = match rerun {
            Some(Rerun { wants_only_outcomes: true, .. }) => "none",
            _ if is_native => "native",
            _ => "pure",
        };
        Self {
            root: &setting.roots.root,
            tracer,
            detail,
            trials,
            stepped: setting.stepped(),
            tests,
            skipped: &setting.skipped,
            projects,
            earlier,
            scratch_time,
            origin,
            is_lenient,
            is_timed: setting.is_timed(),
            counts_lines: setting.counts_lines(),
            finds_all_tests: rerun.is_none_or(|rerun| rerun.finds_all_tests),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let most_contexts = self.detail.most_contexts.to_string();
        let single_calls = self.detail.single_calls().to_string();
        let scratch_time = self.scratch_time.to_string();
        let max_steps = MAX_STEPS.to_string();
        let place = |Trial { line, change, file, .. }: &Trial| {
            format!("{line}:{}:{file}", change.map(|it| it.to_string()).unwrap_or_default())
        };
        let places = Vec::from_iter(self.trials.iter().map(place));
        let mut words: Vec<&[u8]> = Vec::new();
        let mut add = |kind: &'static str, key, value| words.extend([kind.as_bytes(), key, value]);
        add("option", b"root", self.root.as_os_str().as_bytes());
        add("option", b"most-contexts", most_contexts.as_bytes());
        add("option", b"single-calls", single_calls.as_bytes());
        for (trial, place) in self.trials.iter().zip(&places) {
            add("trial", trial.test.as_bytes(), place.as_bytes());
        }
        if let Some(test) = self.stepped {
            add("stepped", test.as_bytes(), max_steps.as_bytes());
        }
        add("option", b"tracer", self.tracer.as_bytes());
        add("option", b"scratch-time", scratch_time.as_bytes());
        for Chosen { id, file, .. } in self.tests {
            add("test", id.as_bytes(), file.as_bytes());
        }
        for test in self.skipped {
            add("skipped", test.id.as_bytes(), b"");
        }
        for project in &self.projects {
            add("project", project.as_bytes(), b"");
        }
        for (option, seed) in self.earlier.iter().flat_map(|it| &it.circumstances.seeds) {
            add("seed", option.as_bytes(), seed.as_bytes());
        }
        // The runner must then succeed, or a script would not go on to the one whose tests are wanted.
        let has_other_runner = self.earlier.is_some_and(|earlier| earlier.runtimes.len() > 1);
        if has_other_runner
            && !self.tests.is_empty()
            && self.tests.iter().all(|test| is_of_another_runtime(&test.file))
        {
            add("option", b"run-nothing", b"");
        }
        if self.finds_all_tests {
            add("option", b"find-all", b"");
        }
        if self.is_timed {
            add("option", b"timed", b"");
        }
        if self.counts_lines {
            add("option", b"count-lines", b"");
        }
        if self.is_lenient {
            add("option", b"lenient", b"");
        }
        if let Some(Recording { memory, cases, .. }) = self.earlier {
            add("option", b"origin", self.origin.as_os_str().as_bytes());
            for (id, text) in self.tests.iter().filter_map(|test| cases.get_key_value(&test.id)) {
                add("case", id.as_bytes(), text.split('\0').next().unwrap_or_default().as_bytes());
            }
            for (name, dir) in memory.get::<Remembered>().iter().flat_map(|it| &it.modules) {
                add("module", name.as_bytes(), dir.as_bytes());
            }
        }
        words.join(&0)
    }
}
