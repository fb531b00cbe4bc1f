//! `etio record`, and the options of every verb that runs tests.

use std::ffi::OsString;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use etio_core::counted;
use etio_git::{GitError, WorkTree};
use etio_locate::Ranker;
use etio_record::{Cases, Detail, Recording, Report, Reporting, Template, TestCommand};
use etio_report::terminal::escaped;
use etio_runs::{CallForm, Runs};
use etio_sandbox::Policy;
use etio_why::{Focus, Totals};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::arguments::Format;
use crate::context::Context;
use crate::privacy::Privacy;
use crate::status::{Status, Usage};
use crate::values::{Timeout, named};
use crate::{files, sandbox};

#[derive(Args)]
#[command(
    override_usage = "etio record -o RUNS [OPTIONS] -- TEST COMMAND\n       etio record -o RUNS [OPTIONS] --cases FILE"
)]
pub(crate) struct Arguments {
    /// Your usual test command, after `--`
    #[arg(required_unless_present = "cases", trailing_var_arg = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    /// Make experiments only for failures whose id holds this. May be repeated
    #[arg(long = "test", value_name = "PATTERN", requires = "experiments")]
    patterns: Vec<String>,
    #[command(flatten)]
    cases: CaseOptions,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

#[derive(Args, Default)]
#[command(next_help_heading = "A program with no test runner")]
pub(crate) struct CaseOptions {
    /// A JSON line for each run: {"name", "command": [...], "stdin", "expect_stdout"}
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    cases: Option<PathBuf>,
    /// A good build, whose output and exit status on each case are the right ones
    #[arg(long, value_name = "CMD", requires = "cases")]
    reference: Option<String>,
    /// JUnit XML of an earlier run, or a directory of it: record only its failing tests, and some
    /// passing ones near them. May be repeated
    #[arg(long, value_name = "PATH", conflicts_with = "cases", help_heading = "Recording")]
    pub(super) junit: Vec<PathBuf>,
}

#[derive(Args, Clone, Default, Deserialize)]
#[command(next_help_heading = "Recording")]
#[group(id = "recording")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Options {
    /// End a test that runs for longer, as in 30s or 5m [default: 2m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Timeout>,
    /// Calling contexts kept for one test [default: 200000]
    #[arg(long, value_name = "N")]
    max_contexts: Option<NonZeroUsize>,
    /// Which calls share a node of the tree [default: contexts, or what --ranker needs]
    #[arg(long, value_name = "FORM", value_parser = named(CallForm::ALL, CallForm::name))]
    pub(super) calls: Option<CallForm>,
    /// Try small changes at this many suspect lines, in the sandbox [default: 120; 0 for `record`]
    #[arg(long, value_name = "N")]
    pub(super) experiments: Option<usize>,
    /// The compiled probe, or a slower one in pure Python [default: native]
    #[arg(long)]
    probe: Option<Probe>,
    /// For a runner that writes TAP or JUnit XML: the command for one test, with {name},
    /// {name_regex}, {class}, {class_regex} or {file} [default: the whole command runs]
    #[arg(long, value_name = "TEMPLATE")]
    run_one: Option<Template>,
    /// The file or directory to which such a runner writes JUnit XML [default: etio looks for it]
    #[arg(long, value_name = "PATH")]
    pub(crate) test_report: Option<PathBuf>,
    /// Judge such a runner by its exit status, whatever it reports
    #[arg(long, conflicts_with_all = ["run_one", "test_report"])]
    #[serde(default)]
    no_test_report: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Probe {
    Native,
    Pure,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Summary<'a> {
    file: &'a str,
    totals: Totals,
    warnings: &'a [String],
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let Some(path) = &context.common.output else {
        let mend = "name the file for the runs, as in `etio record -o tests.runs -- pytest`";
        return Err(Usage(mend.to_owned()).into());
    };
    let mut options = arguments.options.or_settings(context);
    options.experiments.get_or_insert(0);
    let focus = Focus { patterns: arguments.patterns, ..Focus::default() };
    let sandbox = arguments.sandbox.policy(&["record"], context)?;
    let recording = options.record(arguments.command, arguments.cases, &focus, sandbox, context)?;
    store(recording.runs, path, format, context)?;
    Ok(Status::done_if(recording.is_complete))
}

/// Writes the runs file, and says what it holds.
pub(crate) fn store(mut runs: Runs, path: &Path, format: Format, context: &Context) -> Result<()> {
    Privacy::read(context).redact_runs(&mut runs);
    files::write_whole(path, |file| Ok(etio_runs::write(&runs, file)?))?;
    context.console.warn(&runs.warnings);
    let summary = Summary {
        file: &path.to_string_lossy(),
        totals: Totals::of(&runs),
        warnings: &runs.warnings,
    };
    context.print(format, |out: &mut dyn Write| {
        let (tests, file) = (counted(runs.tests.len(), "test"), escaped(summary.file));
        let tally = etio_report::locate::tally(summary.totals);
        Ok(match format {
            Format::Json => etio_report::json::document("record", &summary, out),
            _ => writeln!(out, "Recorded {tests} in {file}: {tally}."),
        }?)
    })
}

impl CaseOptions {
    fn read(self) -> Result<Option<Cases>> {
        let split = |command: String| {
            let words = shlex::split(&command).filter(|words| !words.is_empty());
            let words =
                words.ok_or_else(|| Usage(format!("--reference `{command}` is no command")))?;
            anyhow::Ok(words.into_iter().map(OsString::from).collect())
        };
        let reference = self.reference.map(split).transpose()?;
        let cases = self.cases.map(|path| etio_process::read_cases(&path)).transpose()?;
        Ok(cases.map(|cases| Cases { cases, reference }))
    }
}

impl Options {
    pub(crate) fn or_settings(self, context: &Context) -> Self {
        let settings = context.settings.record.clone();
        let wants_report = self.run_one.is_some() || self.test_report.is_some();
        Self {
            timeout: self.timeout.or(settings.timeout),
            max_contexts: self.max_contexts.or(settings.max_contexts),
            calls: self.calls.or(settings.calls),
            experiments: self.experiments.or(settings.experiments),
            probe: self.probe.or(settings.probe),
            run_one: self.run_one.or(settings.run_one),
            test_report: self.test_report.or(settings.test_report),
            no_test_report: self.no_test_report || settings.no_test_report && !wants_report,
        }
    }

    /// Records the tests, and makes the experiments on lines.
    pub(crate) fn record(
        self,
        words: Vec<OsString>,
        cases: CaseOptions,
        focus: &Focus,
        sandbox: Policy,
        context: &Context,
    ) -> Result<Recording> {
        let defaults = etio_why::Options::default();
        let options = etio_why::Options {
            focus: focus.clone(),
            max_lines: self.experiments.unwrap_or(defaults.max_lines),
            sandbox,
            passes: super::why::passes_dir(context),
            ..defaults
        };
        let (command, tree) = self.command(words, cases, focus, context)?;
        let progress = etio_report::why::Progress(context.console);
        Ok(etio_why::record(&command, tree, &options, context.console, &progress)?)
    }

    /// With what a ranker needs, and no experiments for one that has no use for them.
    pub(crate) fn for_ranker(mut self, ranker: Ranker) -> Self {
        self.calls.get_or_insert(ranker.calls());
        self.experiments = self.experiments.or((ranker != Ranker::Default).then_some(0));
        self
    }

    /// The project is the work tree around the working directory, or without one that directory.
    pub(crate) fn command(
        self,
        words: Vec<OsString>,
        cases: CaseOptions,
        focus: &Focus,
        context: &Context,
    ) -> Result<(TestCommand, Result<WorkTree, GitError>)> {
        let tree = WorkTree::discover(&context.dir);
        let root = tree.as_ref().map_or(&*context.dir, WorkTree::root);
        let (dir, root) = (context.dir.clone(), root.to_owned());
        let report = (!cases.junit.is_empty()).then(|| Report::read(&cases.junit, &focus.patterns));
        let mut command = match cases.read()? {
            Some(cases) => TestCommand::of_cases(cases, dir, root),
            None => TestCommand::new(words, dir, root),
        };
        command.report = report.transpose()?;
        command.is_timeout_given = self.timeout.is_some();
        command.timeout = self.timeout.map_or(command.timeout, |timeout| timeout.0);
        let most_contexts =
            self.max_contexts.map_or(command.detail.max_contexts, NonZeroUsize::get);
        command.detail =
            Detail { form: self.calls.unwrap_or_default(), max_contexts: most_contexts };
        command.is_native = self.probe != Some(Probe::Pure);
        command.reporting = Reporting {
            template: self.run_one,
            path: self.test_report,
            is_off: self.no_test_report,
        };
        Ok((command, tree))
    }
}
