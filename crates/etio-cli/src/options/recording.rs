//! The options of the commands that run tests: the table `[record]`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use etio_git::{GitError, WorkTree};
use etio_locate::Ranker;
use etio_record::{Cases, Detail, Report, Reporting, Template, TestCommand};
use etio_runs::CallForm;
use etio_why::Focus;
use serde::Deserialize;

use crate::status::bail_usage;
use crate::values::{Timeout, enum_parser};

const RECORDING: &str = "Recording coverage";
const OTHER_RUNNERS: &str = "Other test runners, which report in TAP or JUnit XML";

#[derive(Args, Clone, Default, Deserialize)]
#[command(next_help_heading = RECORDING)]
#[group(id = "recording")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RecordingOptions {
    /// Time limit for one test, such as 30s or 5m [default: 2m]
    #[arg(long, value_name = "TIME", help_heading = None)]
    timeout: Option<Timeout>,
    /// Try mutations on this many suspicious lines, in the sandbox [default: 120; 0 for `etio
    /// record`]
    #[arg(long, value_name = "N")]
    pub(crate) experiments: Option<usize>,
    /// Maximum number of calling contexts to keep for one test [default: 200000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_contexts: Option<NonZeroUsize>,
    /// How repeated calls are merged in the call tree [default: contexts, or what --ranker needs]
    #[arg(long, value_name = "FORM", value_parser = enum_parser(CallForm::ALL, CallForm::name))]
    #[arg(hide_short_help = true)]
    calls: Option<CallForm>,
    /// Collect Python coverage with compiled code, or more slowly in pure Python [default: native]
    #[arg(long, hide_short_help = true)]
    probe: Option<Probe>,
    /// The command that runs a single test, with {name}, {name_regex}, {class}, {class_regex} or
    /// {file} in it [default: run the whole test command]
    #[arg(long, value_name = "TEMPLATE", help_heading = OTHER_RUNNERS)]
    run_one: Option<Template>,
    /// The file or directory where the runner writes JUnit XML [default: search for it]
    #[arg(long, value_name = "PATH", help_heading = OTHER_RUNNERS)]
    pub(crate) test_report: Option<PathBuf>,
    /// Ignore the runner's report, and use only its exit status
    #[arg(long, conflicts_with_all = ["run_one", "test_report"], help_heading = OTHER_RUNNERS)]
    #[serde(default)]
    no_test_report: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Probe {
    Native,
    Pure,
}

/// The flags that take the list of tests from a file. They have no keys in `etio.toml`.
#[derive(Args, Default)]
#[command(next_help_heading = "Programs without a test runner")]
pub(crate) struct TestSourceFlags {
    /// Run the test cases in this file, one JSON object per line: {"name", "command": [...],
    /// "stdin", "expect_stdout"}
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    cases: Option<PathBuf>,
    /// A known good build, which provides the expected output and exit status of each case
    #[arg(long, value_name = "CMD", requires = "cases")]
    reference: Option<String>,
    /// Only run the tests that failed in this JUnit XML file or directory, and some passing tests
    /// with similar names. Can be repeated
    #[arg(long, value_name = "PATH", conflicts_with = "cases", help_heading = RECORDING)]
    pub(crate) junit: Vec<PathBuf>,
}

impl TestSourceFlags {
    fn read_cases(&self) -> Result<Option<Cases>> {
        let reference = self.reference.as_deref().map(split_reference).transpose()?;
        let Some(path) = &self.cases else { return Ok(None) };
        Ok(Some(Cases { cases: etio_process::read_cases(path)?, reference }))
    }
}

fn split_reference(command: &str) -> Result<Vec<OsString>> {
    match shlex::split(command) {
        Some(argv) if !argv.is_empty() => Ok(argv.into_iter().map(OsString::from).collect()),
        _ => bail_usage!("--reference `{command}` is empty or has an unclosed quote"),
    }
}

impl RecordingOptions {
    pub(crate) fn or_settings(self, settings: &Self) -> Self {
        let wants_report = self.run_one.is_some() || self.test_report.is_some();
        Self {
            timeout: self.timeout.or(settings.timeout),
            experiments: self.experiments.or(settings.experiments),
            max_contexts: self.max_contexts.or(settings.max_contexts),
            calls: self.calls.or(settings.calls),
            probe: self.probe.or(settings.probe),
            run_one: self.run_one.or_else(|| settings.run_one.clone()),
            test_report: self.test_report.or_else(|| settings.test_report.clone()),
            no_test_report: self.no_test_report || (settings.no_test_report && !wants_report),
        }
    }

    /// Fills in the defaults that suit a ranker. Only the default ranker uses mutations.
    pub(crate) fn for_ranker(mut self, ranker: Ranker) -> Self {
        self.calls.get_or_insert(ranker.calls());
        if ranker != Ranker::Default {
            self.experiments.get_or_insert(0);
        }
        self
    }

    /// Returns the test command and the git working tree around `dir`. The root of the project is
    /// that of the working tree, or `dir` itself outside a repository.
    pub(crate) fn test_command(
        self,
        argv: Vec<OsString>,
        source: &TestSourceFlags,
        focus: &Focus,
        dir: &Path,
    ) -> Result<(TestCommand, Result<WorkTree, GitError>)> {
        let tree = WorkTree::discover(dir);
        let root = tree.as_ref().map_or(dir, WorkTree::root).to_owned();
        let mut command = match source.read_cases()? {
            Some(cases) => TestCommand::of_cases(cases, dir.to_owned(), root),
            None => TestCommand::new(argv, dir.to_owned(), root),
        };
        if !source.junit.is_empty() {
            command.report = Some(Report::read(&source.junit, &focus.patterns)?);
        }
        command.is_timeout_given = self.timeout.is_some();
        command.timeout = self.timeout.map_or(command.timeout, |timeout| timeout.0);
        command.detail = Detail {
            form: self.calls.unwrap_or_default(),
            max_contexts: self.max_contexts.map_or(command.detail.max_contexts, NonZeroUsize::get),
        };
        command.is_native = self.probe != Some(Probe::Pure);
        command.reporting = Reporting {
            template: self.run_one,
            path: self.test_report,
            is_off: self.no_test_report,
        };
        Ok((command, tree))
    }
}
