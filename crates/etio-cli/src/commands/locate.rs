//! `etio locate`, and the options of every verb that ranks functions.

use std::ffi::OsString;
use std::fs::File;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{ArgGroup, Args};
use etio_core::{Suspect, counted};
use etio_locate::{Level, Model, Ranker};
use etio_report::{json, locate};
use etio_runs::{Runs, Stored};
use etio_why::Focus;
use serde::Deserialize;

use super::record;
use crate::arguments::Format;
use crate::context::Context;
use crate::privacy::Privacy;
use crate::repository;
use crate::status::Status;
use crate::values::named;

const SHOWN_SUSPECTS: usize = 10;

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).arg("cases"))]
#[command(
    override_usage = "etio locate [OPTIONS] RUNS\n       etio locate [OPTIONS] -- TEST COMMAND"
)]
pub(crate) struct Arguments {
    /// A file from `etio record`
    #[arg(group = "source", conflicts_with = "recording")]
    runs: Option<PathBuf>,
    /// Or your usual test command, after `--`
    #[arg(group = "source", last = true, value_name = "TEST COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
    /// What gets a rank; start coarse in a large program
    #[arg(long, default_value = "function", value_parser = named(Level::ALL, Level::name))]
    level: Level,
    /// Rank only what lies in this directory, file or class
    #[arg(long, value_name = "PLACE")]
    within: Option<String>,
    #[command(flatten)]
    method: Method,
    #[command(flatten)]
    recording: record::Options,
    #[command(flatten)]
    cases: record::CaseOptions,
    #[command(flatten)]
    sandbox: crate::sandbox::Options,
}

#[derive(Args, Clone, Default, Deserialize)]
#[command(next_help_heading = "Ranking")]
#[group(id = "ranking")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Options {
    /// Look only at failures whose id holds this; * and ? are wild. May be repeated
    #[arg(long = "test", value_name = "PATTERN")]
    #[serde(skip)]
    patterns: Vec<String>,
    /// The method [default: default]
    #[arg(long, value_name = "NAME", value_parser = named(Ranker::ALL, Ranker::name))]
    ranker: Option<Ranker>,
    /// Let test code be suspect too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    include_tests: Option<bool>,
    /// How many suspects to give [default: a few in text, all in other formats]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
}

/// What `etio eval locate` takes too.
#[derive(Args)]
pub(crate) struct Method {
    /// Millions of steps for one attempt at mining subgraphs [default: 300]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
    /// Weights for the default ranker, from `etio eval locate --save-model`
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl Method {
    pub(crate) fn applied_to(
        &self,
        mut options: etio_locate::Options,
    ) -> Result<etio_locate::Options> {
        options.budget =
            self.budget.map_or(options.budget, |it| it.get().saturating_mul(1_000_000));
        if let Some(path) = &self.model {
            let cannot = || format!("cannot read {}", path.display());
            let model = Model::read(&etio_text::read(path).with_context(cannot)?);
            options.model = model.map_err(|problem| anyhow!(problem)).with_context(cannot)?;
        }
        Ok(options)
    }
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
    let options = arguments.options.or_settings(context);
    let mut focus = options.focus();
    let (level, within) = (arguments.level, arguments.within);
    focus.ranking =
        arguments.method.applied_to(etio_locate::Options { level, within, ..focus.ranking })?;
    let Stored { runs, is_complete: is_whole } = match &arguments.runs {
        Some(path) if !path.exists() => {
            bail!(
                "cannot read {}: there is no such file (a test command goes after `--`)",
                path.display()
            )
        }
        Some(path) => read(path)?,
        None => {
            let options = arguments.recording.or_settings(context).for_ranker(focus.ranking.ranker);
            let sandbox = arguments.sandbox.policy(&["locate", "record"], context)?;
            let recording =
                options.record(arguments.command, arguments.cases, &focus, sandbox, context)?;
            ensure!(
                !recording.is_from_reports(),
                "the command's report has outcomes but no lines, so no function can be ranked; \
                 `etio why` still finds the commit, and `etio import` reads coverage"
            );
            Stored { runs: recording.runs, is_complete: recording.is_whole }
        }
    };
    let is_in_an_id = |pattern: &str| runs.tests.iter().any(|test| test.id.contains(pattern));
    for pattern in focus.patterns.iter_mut().filter(|pattern| !is_in_an_id(pattern)) {
        // A runs file has masked ids.
        *pattern = context.console.masked(pattern);
    }
    let located = etio_why::locate(&runs, &focus, context.console)?;
    let mut located = Privacy::read(context).redact(located)?;
    if let Some(place) = focus.ranking.within.filter(|_| !located.tests.is_empty()) {
        ensure!(
            !located.suspects.is_empty(),
            "the failing tests ran nothing within `{place}`; --level file or class lists what they ran"
        );
    }
    let top = options.cut(&mut located.suspects, format).unwrap_or(SHOWN_SUSPECTS);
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

/// One that is cut off says so among its warnings.
fn read(path: &Path) -> Result<Stored> {
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let mut stored = etio_runs::read(file).with_context(|| format!("cannot read {name}"))?;
    if !stored.is_complete {
        let kept = counted(stored.runs.tests.len(), "test");
        let warning = format!("{name} is cut off after {kept}; record it again for the rest");
        stored.runs.warnings.push(warning);
    }
    Ok(stored)
}

/// Runs that only add to another analysis, so that a part of them will do.
pub(super) fn read_evidence(path: &Path, context: &Context) -> Result<Runs> {
    let Stored { runs, is_complete: is_whole } = read(path)?;
    context.console.warn(runs.warnings.last().filter(|_| !is_whole).map_or(&[], slice::from_ref));
    Ok(runs)
}

impl Options {
    pub(crate) fn or_settings(self, context: &Context) -> Self {
        let settings = &context.settings.locate;
        Self {
            patterns: self.patterns,
            ranker: self.ranker.or(settings.ranker),
            include_tests: self.include_tests.or(settings.include_tests),
            top: self.top.or(settings.top),
        }
    }

    pub(crate) fn focus(&self) -> Focus {
        let (ranker, include_tests) =
            (self.ranker.unwrap_or_default(), self.include_tests.unwrap_or_default());
        Focus {
            patterns: self.patterns.clone(),
            ranking: etio_locate::Options { ranker, include_tests, ..Default::default() },
        }
    }

    /// Applies `--top` to data, and gives it back for text, which also tells of what it leaves out.
    pub(crate) fn cut(&self, suspects: &mut Vec<Suspect>, format: Format) -> Option<usize> {
        let top = self.top?.get();
        if format != Format::Text {
            suspects.truncate(top);
        }
        Some(top)
    }
}
