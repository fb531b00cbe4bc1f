//! The settings of the Python probe for one launch.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::names::is_of_another_runtime;
use super::state::PythonState;
use crate::command::TestCommand;
use crate::detail::Detail;
use crate::launch::LaunchContext;
use crate::mutation::MutantRequest;
use crate::recording::Recording;
use crate::registry::Registry;
use crate::rerun::Rerun;
use crate::selection::SelectedTest;
use crate::steps::MAX_STEPS;

/// The content of the file `settings`.
pub(super) struct PythonSettings<'a> {
    root: &'a Path,
    tracer: &'static str,
    detail: Detail,
    mutants: &'a [MutantRequest<'a>],
    stepped: Option<&'a str>,
    /// The id and file of each test to run. If this is empty, all tests run.
    tests: &'a [SelectedTest],
    skipped: &'a [SelectedTest],
    /// The directories, relative to the root, that may have been installed as a project.
    projects: Vec<String>,
    /// What was recorded before, if this is a rerun.
    earlier: Option<&'a Recording>,
    /// When the checkout was opened, in seconds since 1970.
    scratch_time: f64,
    /// The user's working tree. In a rerun, `root` is the root of a checkout instead.
    origin: &'a Path,
    stubs_missing_imports: bool,
    is_timed: bool,
    counts_lines: bool,
    finds_all_tests: bool,
    registry: Registry,
}

impl<'a> PythonSettings<'a> {
    pub(super) fn new(context: &'a LaunchContext) -> Self {
        let LaunchContext { command, rerun, selected: tests, .. } = *context;
        let TestCommand { is_native, detail, .. } = *command;
        let inner = command.dir.strip_prefix(command.root()).unwrap_or(Path::new(""));
        let projects = inner.ancestors().map(|it| it.join("").to_string_lossy().into()).collect();
        let began = rerun.and_then(|rerun| rerun.checkout.began.duration_since(UNIX_EPOCH).ok());
        let scratch_time = began.unwrap_or_default().as_secs_f64();
        let earlier = rerun.map(|rerun| rerun.earlier);
        let origin = command.root();
        let stubs_missing_imports = rerun.is_some_and(|rerun| rerun.stubs_missing_imports);
        let mutants = rerun.map_or(&[][..], |rerun| rerun.mutants);
        let tracer = match rerun {
            Some(Rerun { wants_only_outcomes: true, .. }) => "none",
            _ if is_native => "native",
            _ => "pure",
        };
        Self {
            root: &context.roots.root,
            tracer,
            detail,
            mutants,
            stepped: context.stepped(),
            tests,
            skipped: &context.skipped,
            projects,
            earlier,
            scratch_time,
            origin,
            stubs_missing_imports,
            registry: command.registry,
            is_timed: context.is_timed(),
            counts_lines: context.counts_lines(),
            finds_all_tests: rerun.is_none_or(|rerun| rerun.finds_all_tests),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let max_contexts = self.detail.max_contexts.to_string();
        let single_calls = self.detail.single_calls().to_string();
        let scratch_time = self.scratch_time.to_string();
        let max_steps = MAX_STEPS.to_string();
        let mutant_key = |MutantRequest { line, mutation, file, .. }: &MutantRequest| {
            format!("{line}:{}:{file}", mutation.map(|it| it.to_string()).unwrap_or_default())
        };
        let mutant_keys = Vec::from_iter(self.mutants.iter().map(mutant_key));
        let mut fields: Vec<&[u8]> = Vec::new();
        let mut add = |kind: &'static str, key, value| fields.extend([kind.as_bytes(), key, value]);
        add("option", b"root", self.root.as_os_str().as_bytes());
        add("option", b"most-contexts", max_contexts.as_bytes());
        add("option", b"single-calls", single_calls.as_bytes());
        for (mutant, mutant_key) in self.mutants.iter().zip(&mutant_keys) {
            add("trial", mutant.test.as_bytes(), mutant_key.as_bytes());
        }
        if let Some(test) = self.stepped {
            add("stepped", test.as_bytes(), max_steps.as_bytes());
        }
        add("option", b"tracer", self.tracer.as_bytes());
        add("option", b"scratch-time", scratch_time.as_bytes());
        for SelectedTest { id, file, .. } in self.tests {
            add("test", id.as_bytes(), file.as_bytes());
        }
        for test in self.skipped {
            add("skipped", test.id.as_bytes(), b"");
        }
        for project in &self.projects {
            add("project", project.as_bytes(), b"");
        }
        for (option, seed) in self.earlier.iter().flat_map(|it| &it.metadata.seeds) {
            add("seed", option.as_bytes(), seed.as_bytes());
        }
        // If only another runner's tests are wanted, pytest must succeed without running any, or a
        // script would stop before that runner.
        let has_other_runner = self.earlier.is_some_and(|earlier| earlier.runtimes.len() > 1);
        if has_other_runner
            && !self.tests.is_empty()
            && self.tests.iter().all(|test| is_of_another_runtime(&test.file, self.registry))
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
        if self.stubs_missing_imports {
            add("option", b"stub_imports", b"");
        }
        if let Some(Recording { runtime_state, case_keys, .. }) = self.earlier {
            add("option", b"origin", self.origin.as_os_str().as_bytes());
            for (id, text) in self.tests.iter().filter_map(|test| case_keys.get_key_value(&test.id))
            {
                add("case", id.as_bytes(), text.split('\0').next().unwrap_or_default().as_bytes());
            }
            for (name, dir) in runtime_state.get::<PythonState>().iter().flat_map(|it| &it.modules)
            {
                add("module", name.as_bytes(), dir.as_bytes());
            }
        }
        fields.join(&0)
    }
}
