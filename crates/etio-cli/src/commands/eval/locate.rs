//! `etio eval locate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_eval::{Bug, RankerEvaluation};
use etio_locate::Ranker;

use super::output::{FORMATS, write_study};
use crate::context::Context;
use crate::files;
use crate::options::RankerFlags;
use crate::status::Status;
use crate::values::enum_parser;

#[derive(Args)]
#[command(after_help = "Example:\n  etio eval locate --truth bugs.csv --ranker default,ochiai")]
pub(crate) struct Arguments {
    /// A table of bugs, with the columns `runs` (a runs file), `faults` (FILE:LINE) and optionally
    /// `project` and `tests`. Can be repeated; each table is scored separately
    #[arg(long, value_name = "FILE", required = true)]
    truth: Vec<PathBuf>,
    /// The rankers to score, separated by commas
    #[arg(long = "ranker", value_name = "NAME", value_delimiter = ',')]
    #[arg(default_value = "default,ochiai", value_parser = enum_parser(Ranker::ALL, Ranker::name))]
    rankers: Vec<Ranker>,
    /// Cross-validate the default ranker: score each project with weights trained on the others
    #[arg(long, conflicts_with = "model")]
    fit: bool,
    /// With --fit, also train weights on all projects, and save them to this file
    #[arg(long, value_name = "FILE", requires = "fit")]
    save_model: Option<PathBuf>,
    #[command(flatten)]
    tuning: RankerFlags,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&FORMATS)?;
    let mut options = etio_locate::Options::default();
    arguments.tuning.apply_to(&mut options)?;
    let mut bugs = Vec::new();
    for table in &arguments.truth {
        bugs.extend(Bug::read_all(table)?);
    }
    let mut evaluation =
        RankerEvaluation::of(&bugs, &arguments.rankers, &options, context.console)?;
    if arguments.fit {
        let model = evaluation.fit(context.console)?.to_json();
        if let Some(path) = &arguments.save_model {
            files::write_atomically(path, |file| Ok(file.write_all(model.as_bytes())?))?;
        }
    }
    write_study(&evaluation.study(), format, context)
}
