//! The kinds of `etio eval` that deal with changes.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_changes::{Dirs, History};
use etio_core::Watcher;
use etio_eval::{Evaluation, Labels, Oracle};
use etio_git::{Lineage, Repository};
use etio_report::{eval, json};

use crate::arguments::Format;
use crate::commands::patterns;
use crate::context::Context;
use crate::status::Status;

#[derive(Args)]
pub(crate) struct PatternArguments {
    /// Labels, as {"bugs": {"Math-3": ["condBlockRetAdd"]}}
    #[arg(long, value_name = "FILE")]
    truth: PathBuf,
    /// The directory of file pairs that the labels are on [default: they are on commits]
    #[arg(long, value_name = "DIR")]
    pairs: Option<PathBuf>,
    /// A pattern to score, as for `etio changes`. May be repeated [default: the built-in ones]
    #[arg(short, long = "pattern", value_name = "PATTERN")]
    patterns: Vec<String>,
}

#[derive(Args)]
pub(crate) struct MappingArguments {
    /// A directory with REVISION/FILE/GOD.json for each pair, as DiffBenchmark has them
    #[arg(long, value_name = "DIR")]
    truth: PathBuf,
    /// The directory of file pairs
    #[arg(long, value_name = "DIR")]
    pairs: PathBuf,
}

pub(super) fn patterns(arguments: PatternArguments, context: &Context) -> Result<Status> {
    deliver(|| score_patterns(arguments, context), context)
}

pub(super) fn mappings(
    MappingArguments { truth, pairs }: MappingArguments,
    context: &Context,
) -> Result<Status> {
    let score = || {
        let (oracle, mut pairs) = (Oracle(truth), Dirs::find(&pairs)?);
        pairs.retain(|revision| oracle.has(revision));
        Ok(oracle.score(&pairs, context.console)?)
    };
    deliver(score, context)
}

fn deliver(score: impl FnOnce() -> Result<Evaluation>, context: &Context) -> Result<Status> {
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
            labels.score(
                &History::new(repository, commits, Lineage::FirstParents),
                &patterns,
                context.console,
            )?
        }
    })
}
