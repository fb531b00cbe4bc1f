//! `etio import`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use etio_git::WorkTree;
use etio_record::Import;

use super::record;
use crate::arguments::Format;
use crate::context::Context;
use crate::status::{Status, Usage};

#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true).multiple(true))]
#[command(after_help = "As in: etio import -o tests.runs coverage/ junit.xml")]
pub(crate) struct Arguments {
    /// Chrome traces, callgrind files, OpenTelemetry spans, LCOV files, JUnit XML, or directories of them
    #[arg(group = "input", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Files whose runs passed
    #[arg(group = "input", long = "pass", num_args = 1.., value_name = "FILE")]
    passing: Vec<PathBuf>,
    /// Files whose runs failed
    #[arg(group = "input", long = "fail", num_args = 1.., value_name = "FILE")]
    failing: Vec<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let Some(path) = &context.common.output else {
        return Err(Usage("name the file for the runs, as in `-o tests.runs`".to_owned()).into());
    };
    let Arguments { files, passing, failing } = arguments;
    let tree = WorkTree::discover(&context.dir);
    let root = tree.as_ref().map_or(&*context.dir, WorkTree::root);
    let (runs, is_whole) = Import { files, passing, failing }.read(root, context.console)?;
    record::store(runs, path, format, context)?;
    Ok(Status::done_if(is_whole))
}
