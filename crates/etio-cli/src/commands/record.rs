//! `etio record`: runs the tests, and saves the coverage of each in a runs file.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::Args;
use etio_core::counted;
use etio_record::Recording;
use etio_report::terminal::escaped;
use etio_runs::Runs;
use etio_sandbox::Policy;
use etio_why::{Focus, Totals};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::format::Format;
use crate::options::{RecordingOptions, TestSourceFlags};
use crate::privacy::Privacy;
use crate::status::{Status, bail_usage};
use crate::{cache, files, sandbox};

const USAGE: &str = "etio record -o RUNS [OPTIONS] -- TEST COMMAND
       etio record -o RUNS [OPTIONS] --cases FILE";

const EXAMPLES: &str = "Example:
  etio record -o tests.runs -- pytest
  etio locate tests.runs";

#[derive(Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Your usual test command, after `--`
    #[arg(required_unless_present = "cases", trailing_var_arg = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    options: RecordingOptions,
    /// With --experiments, only try mutations for failing tests whose id contains this. Can be
    /// repeated
    #[arg(long = "test", value_name = "PATTERN", requires = "experiments")]
    #[arg(help_heading = "Recording coverage")]
    patterns: Vec<String>,
    #[command(flatten)]
    source: TestSourceFlags,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Summary<'a> {
    file: &'a str,
    totals: Totals,
    warnings: &'a [String],
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let Some(path) = &context.global.output else {
        bail_usage!(
            "give the runs file to write with -o, as in `etio record -o tests.runs -- pytest`"
        );
    };
    let mut options = arguments.options.or_settings(&context.settings.record);
    options.experiments.get_or_insert(0);
    let focus = Focus { patterns: arguments.patterns, ..Focus::default() };
    let sandbox = context.sandbox_policy(&arguments.sandbox, &["record"])?;
    let recording =
        record_tests(options, arguments.command, &arguments.source, &focus, sandbox, context)?;
    // A mistyped `--test` must not cost the user the recording, so it is only a warning.
    if let Err(error) = focus.chosen(&recording.runs) {
        context.console.warn(&[error.to_string()]);
    }
    save(recording.runs, path, format, context)?;
    Ok(Status::done_if(recording.is_complete))
}

/// Runs the tests with coverage, and then tries mutations on the most suspicious lines.
pub(super) fn record_tests(
    recording: RecordingOptions,
    argv: Vec<OsString>,
    source: &TestSourceFlags,
    focus: &Focus,
    sandbox: Policy,
    context: &Context,
) -> Result<Recording> {
    let defaults = etio_why::Options::default();
    let options = etio_why::Options {
        focus: focus.clone(),
        max_lines: recording.experiments.unwrap_or(defaults.max_lines),
        sandbox,
        passes: cache::passes_dir(&context.settings),
        ..defaults
    };
    let (command, tree) = recording.test_command(argv, source, focus, &context.dir)?;
    let progress = etio_report::why::Progress(context.console);
    Ok(etio_why::record(&command, tree, &options, context.console, &progress)?)
}

/// Writes the runs file without secrets, and prints a summary of it.
pub(super) fn save(mut runs: Runs, path: &Path, format: Format, context: &Context) -> Result<()> {
    Privacy::read(context).redact_runs(&mut runs);
    files::write_atomically(path, |file| Ok(etio_runs::write(&runs, file)?))?;
    context.console.warn(&runs.warnings);
    let summary = Summary {
        file: &path.to_string_lossy(),
        totals: Totals::of(&runs),
        warnings: &runs.warnings,
    };
    let tests = counted(runs.tests.len(), "test");
    let file = escaped(summary.file);
    let tally = etio_report::locate::tally(summary.totals);
    context.print(format, |out: &mut dyn Write| {
        Ok(match format {
            Format::Json => etio_report::json::document("record", &summary, out),
            _ => writeln!(out, "Recorded {tests} in {file}: {tally}."),
        }?)
    })
}
