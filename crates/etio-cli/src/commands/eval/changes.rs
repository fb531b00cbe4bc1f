//! `etio eval patterns` and `etio eval mappings`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_changes::{Dirs, History};
use etio_core::Watcher;
use etio_eval::{Evaluation, Labels, Oracle};
use etio_git::{Lineage, Repository};
use etio_report::{eval, json};

use crate::context::Context;
use crate::format::Format;
use crate::patterns;
use crate::status::Status;

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval patterns --truth labels.json --pairs pairs")]
pub(crate) struct PatternArguments {
    /// A JSON file with the patterns of each revision, such as {"bugs": {"Math-3":
    /// ["condBlockRetAdd"]}}
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    /// The directory of file pairs that the labels refer to [default: the labels name commits]
    #[arg(long, value_name = "DIR")]
    pairs: Option<PathBuf>,
    /// A pattern to score, as for `etio changes`. Can be repeated [default: all built-in ones]
    #[arg(short, long = "pattern", value_name = "PATTERN")]
    patterns: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval mappings --truth oracle --pairs pairs")]
pub(crate) struct MappingArguments {
    /// A directory with REVISION/FILE/GOD.json for each pair, in the format of DiffBenchmark
    #[arg(long, value_name = "DIR")]
    truth: PathBuf,
    /// The directory of file pairs
    #[arg(long, value_name = "DIR")]
    pairs: PathBuf,
}

pub(super) fn patterns(arguments: PatternArguments, context: &Context) -> Result<Status> {
    score_and_write(|| score_patterns(arguments, context), context)
}

pub(super) fn mappings(
    MappingArguments { truth, pairs }: MappingArguments,
    context: &Context,
) -> Result<Status> {
    let score = || {
        let oracle = Oracle(truth);
        let mut pairs = Dirs::find(&pairs)?;
        pairs.retain(|revision| oracle.has(revision));
        Ok(oracle.score(&pairs, context.console)?)
    };
    score_and_write(score, context)
}

fn score_and_write(
    score: impl FnOnce() -> Result<Evaluation>,
    context: &Context,
) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Csv])?;
    context.console.stage("Scoring");
    let evaluation = score()?;
    context.console.warn(&evaluation.warnings);
    context.deliver(format, |out| {
        Ok(match format {
            Format::Json => json::document("eval", &evaluation, out),
            Format::Csv => eval::csv(&evaluation, out),
            _ => eval::text(&evaluation, out),
        }?)
    })?;
    Ok(Status::done_if(evaluation.failed == 0))
}

fn score_patterns(arguments: PatternArguments, context: &Context) -> Result<Evaluation> {
    let labels = Labels::read(&arguments.truth)?;
    let patterns = patterns::load(&arguments.patterns, context)?;
    Ok(match &arguments.pairs {
        Some(dir) => {
            let mut pairs = Dirs::find(dir)?;
            pairs.retain(|revision| labels.has(revision));
            labels.score(&pairs, &patterns, context.console)?
        }
        None => {
            let repository = Repository::discover(&context.dir)?;
            let commits = labels.names().filter_map(|name| repository.resolve(name).ok()).collect();
            let history = History::new(repository, commits, Lineage::FirstParents);
            labels.score(&history, &patterns, context.console)?
        }
    })
}
