//! `etio import`: converts the coverage and traces of other tools to a runs file.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use etio_git::WorkTree;
use etio_record::Import;

use super::record;
use crate::context::Context;
use crate::format::Format;
use crate::status::{Status, bail_usage};

#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true).multiple(true))]
#[command(after_help = "Example:\n  etio import -o tests.runs coverage/ junit.xml")]
pub(crate) struct Arguments {
    /// Chrome traces, callgrind files, OpenTelemetry spans, LCOV files, JUnit XML, or directories
    /// of them
    #[arg(group = "input", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Files that were recorded from passing runs
    #[arg(group = "input", long = "pass", num_args = 1.., value_name = "FILE")]
    passing: Vec<PathBuf>,
    /// Files that were recorded from failing runs
    #[arg(group = "input", long = "fail", num_args = 1.., value_name = "FILE")]
    failing: Vec<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text, Format::Json])?;
    let Some(path) = &context.global.output else {
        bail_usage!("give the runs file to write with -o, as in `-o tests.runs`");
    };
    let Arguments { files, passing, failing } = arguments;
    let tree = WorkTree::discover(&context.dir);
    let root = tree.as_ref().map_or(&*context.dir, WorkTree::root);
    let (runs, is_complete) = Import { files, passing, failing }.read(root, context.console)?;
    record::save(runs, path, format, context)?;
    Ok(Status::done_if(is_complete))
}
