//! `etio eval locate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use etio_eval::{Bug, RankerEvaluation};
use etio_locate::Ranker;

use crate::arguments::Format;
use crate::commands::locate::Method;
use crate::context::Context;
use crate::files;
use crate::status::Status;
use crate::values::named;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A table of bugs, with `runs` (a file), `faults` (as FILE:LINE) and maybe `project` and `tests`.
    /// May be repeated, and each is scored by itself
    #[arg(long, value_name = "FILE", required = true)]
    truth: Vec<PathBuf>,
    /// The rankers to score, with commas between them
    #[arg(
        long = "ranker",
        value_name = "NAME",
        value_delimiter = ',',
        default_value = "default,ochiai"
    )]
    #[arg(value_parser = named(Ranker::ALL, Ranker::name))]
    rankers: Vec<Ranker>,
    /// Score each project with the default's weights fitted anew on the others
    #[arg(long, conflicts_with = "model")]
    fit: bool,
    /// Also write the weights fitted on all projects
    #[arg(long, value_name = "FILE", requires = "fit")]
    save_model: Option<PathBuf>,
    #[command(flatten)]
    method: Method,
}

pub(super) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json, Format::Csv])?;
    let options = arguments.method.applied_to(Default::default())?;
    let mut bugs = Vec::new();
    for table in &arguments.truth {
        bugs.extend(Bug::read_all(table)?);
    }
    let mut evaluation =
        RankerEvaluation::of(&bugs, &arguments.rankers, &options, context.console)?;
    if arguments.fit {
        let model = evaluation.fit(context.console)?.to_json();
        if let Some(path) = &arguments.save_model {
            files::write_whole(path, |file| Ok(file.write_all(model.as_bytes())?))?;
        }
    }
    super::origin::deliver(&evaluation.study(), format, context)
}
