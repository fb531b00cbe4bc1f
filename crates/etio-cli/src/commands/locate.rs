//! `etio locate`, and the options of every verb that ranks functions.

use std::ffi::OsString;
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use etio_core::{Suspect, counted};
use etio_locate::Ranker;
use etio_report::{json, locate};
use etio_runs::Stored;
use etio_why::Focus;
use serde::Deserialize;

use super::record;
use crate::arguments::Format;
use crate::context::Context;
use crate::status::Status;

const SHOWN_SUSPECTS: usize = 10;

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true))]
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
    #[command(flatten)]
    recording: record::Options,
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
    #[arg(long, value_name = "NAME", value_parser = ranker_parser())]
    ranker: Option<Ranker>,
    /// Let test code be suspect too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    include_tests: Option<bool>,
    /// How many suspects to give [default: a few in text, all in other formats]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
}

fn ranker_parser() -> impl TypedValueParser<Value = Ranker> {
    let named = |name: String| Ranker::ALL.into_iter().find(|ranker| ranker.name() == name);
    PossibleValuesParser::new(Ranker::ALL.map(Ranker::name))
        .map(move |name| named(name).unwrap_or_default())
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Jsonl, Format::Csv])?;
    let Stored { runs, is_whole } = match &arguments.runs {
        Some(path) => read(path)?,
        None => {
            let options = arguments.recording.or_settings(context);
            let recording =
                options.command(arguments.command, context).0.record(context.console)?;
            Stored { runs: recording.runs, is_whole: recording.is_whole }
        }
    };
    let options = arguments.options.or_settings(context);
    let mut located = etio_why::locate(&runs, &options.focus())?;
    let top = options.cut(&mut located.suspects, format).unwrap_or(SHOWN_SUSPECTS);
    context.console.warn(&located.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("locate", &located, out),
            Format::Jsonl => located.suspects.iter().try_for_each(|item| json::line(item, out)),
            Format::Csv => locate::csv(&located, out),
            _ => locate::text(&located, top, out),
        }?)
    })?;
    Ok(Status::done_if(is_whole))
}

fn read(path: &Path) -> Result<Stored> {
    let name = path.display();
    let file = File::open(path)
        .with_context(|| format!("cannot read {name} (a test command goes after `--`)"))?;
    let mut stored = etio_runs::read(file).with_context(|| format!("cannot read {name}"))?;
    if !stored.is_whole {
        let kept = counted(stored.runs.tests.len(), "test");
        let warning = format!("{name} is cut off after {kept}; record it again for the rest");
        stored.runs.warnings.push(warning);
    }
    Ok(stored)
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
            ranking: etio_locate::Options { ranker, include_tests },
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
