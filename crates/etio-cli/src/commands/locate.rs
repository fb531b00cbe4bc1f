//! `etio locate`: fault localization, which ranks functions by their suspiciousness.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args};
use etio_locate::Level;
use etio_report::{json, locate};
use etio_runs::Stored;

use super::record;
use crate::context::Context;
use crate::format::Format;
use crate::options::{RankerFlags, RankingOptions, RecordingOptions, TestSourceFlags};
use crate::privacy::Privacy;
use crate::status::Status;
use crate::values::enum_parser;
use crate::{repository, runs_file, sandbox};

const SHOWN_SUSPECTS: usize = 10;

const USAGE: &str = "etio locate [OPTIONS] RUNS
       etio locate [OPTIONS] -- TEST COMMAND";

const EXAMPLES: &str = "Examples:
  etio locate -- pytest
  etio locate tests.runs --level file";

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).arg("cases"))]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A runs file from `etio record` or `etio import`
    #[arg(group = "source", conflicts_with = "recording")]
    runs: Option<PathBuf>,
    /// Your usual test command, after `--`, if you have no runs file
    #[arg(group = "source", last = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    /// The unit of code to rank; in a large program, start with a coarse one
    #[arg(long, default_value = "function", value_parser = enum_parser(Level::ALL, Level::name))]
    level: Level,
    /// Only rank the code in this directory, file or class
    #[arg(long, value_name = "PLACE")]
    within: Option<String>,
    #[command(flatten)]
    ranking: RankingOptions,
    #[command(flatten)]
    ranker: RankerFlags,
    #[command(flatten)]
    recording: RecordingOptions,
    #[command(flatten)]
    source: TestSourceFlags,
    #[command(flatten)]
    sandbox: sandbox::Options,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[
        Format::Text,
        Format::Json,
        Format::Jsonl,
        Format::Csv,
        Format::Dot,
        Format::Sarif,
    ])?;
    let ranking = arguments.ranking.or_settings(&context.settings.locate);
    let mut focus = ranking.focus();
    focus.ranking.level = arguments.level;
    focus.ranking.within = arguments.within;
    arguments.ranker.apply_to(&mut focus.ranking)?;
    let Stored { runs, is_complete: is_whole } = match &arguments.runs {
        Some(path) => {
            ensure!(
                path.exists(),
                "cannot read {}: there is no such file (a test command goes after `--`)",
                path.display()
            );
            runs_file::read(path)?
        }
        None => {
            let options = arguments.recording.or_settings(&context.settings.record);
            let options = options.for_ranker(ranking.ranker());
            let sandbox = context.sandbox_policy(&arguments.sandbox, &["locate", "record"])?;
            let recording = record::record_tests(
                options,
                arguments.command,
                &arguments.source,
                &focus,
                sandbox,
                context,
            )?;
            ensure!(
                !recording.is_from_reports(),
                "the test report has outcomes but no coverage, so no function can be ranked; \
                 `etio why` can still find the commit, and `etio import` reads coverage files"
            );
            Stored { runs: recording.runs, is_complete: recording.is_complete }
        }
    };
    // Secrets in the test ids of a runs file are masked, so a pattern that matches no id is masked
    // in the same way.
    let matches_an_id = |pattern: &str| runs.tests.iter().any(|test| test.id.contains(pattern));
    for pattern in focus.patterns.iter_mut().filter(|pattern| !matches_an_id(pattern)) {
        *pattern = context.console.masked(pattern);
    }
    let located = etio_why::locate(&runs, &focus, context.console)?;
    let mut located = Privacy::read(context).redactor().redact(located)?;
    if let Some(place) = focus.ranking.within.filter(|_| !located.tests.is_empty()) {
        ensure!(
            !located.suspects.is_empty(),
            "the failing tests ran nothing within `{place}`; to see what they ran, use --level \
             file or --level class"
        );
    }
    ranking.truncate(&mut located.suspects, format);
    let top = ranking.top().unwrap_or(SHOWN_SUSPECTS);
    located.calls.truncate(top);
    context.console.warn(&located.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => {
                let repository = repository::describe_recorded(&context.dir, &runs);
                json::document_about(repository.as_ref(), "locate", &located, out)
            }
            Format::Jsonl => located.suspects.iter().try_for_each(|item| json::line(item, out)),
            Format::Csv => locate::csv(&located, out),
            Format::Dot => locate::dot(&located, out),
            _ => locate::text(&located, top, out),
        }?)
    })?;
    Ok(Status::done_if(is_whole))
}
