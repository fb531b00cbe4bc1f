//! `etio fleet`: runs a job on many repositories. This module checks the arguments and writes them
//! into a plan. The driver in the Python package carries out that plan.

mod driver;
mod job;
mod source;

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use bytesize::ByteSize;
use clap::Args;
use etio_core::counted;
use etio_report::terminal::escaped;
use serde_json::json;

use self::driver::Totals;
use self::job::Job;
use crate::context::Context;
use crate::format::Format;
use crate::status::Status;
use crate::values::Timeout;

const DEFAULT_STUDY_DIR: &str = "study";

const EXAMPLES: &str = "Examples:
  etio fleet repositories.txt origin -o causes -- --algorithm r
  etio fleet repositories.txt changes -j 8 -- --fixes

The results form a study: a directory of Parquet files. -o names that directory [default: study], \
and -j sets the number of local workers.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The repositories: a file with a path or clone URL on each line, a table with the column
    /// `url`, or the manifest.csv of a study
    list: PathBuf,
    /// The command to run on each repository
    #[arg(default_value = "origin", ignore_case = true)]
    job: Job,
    /// The options of that command, after `--`
    #[arg(last = true, value_name = "JOB OPTIONS")]
    job_args: Vec<String>,
    /// Continue the study in the output directory, and retry the repositories that failed
    #[arg(long)]
    resume: bool,
    /// Use this running Dask scheduler [default: start workers on this machine]
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
    /// Split each repository into tasks of at most this many commits
    #[arg(long, value_name = "N", default_value = "5000")]
    range_size: NonZeroU64,
    #[command(flatten)]
    clones: CloneFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Cache of clones")]
struct CloneFlags {
    /// Where the workers keep their clones [default: ~/.cache/etio/clones on each worker]
    #[arg(long = "clones", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Above this size, the least recently used clones are removed
    #[arg(long, value_name = "SIZE", default_value = "20GiB", value_parser = parse_size)]
    cache_size: u64,
    /// Only clone each repository and pin its current commit, without analysing it
    #[arg(long)]
    clone_only: bool,
    /// Use the existing clones, without accessing the network
    #[arg(long, conflicts_with = "clone_only")]
    offline: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Limits for each repository")]
struct LimitFlags {
    /// Total time for cloning and for all tasks
    #[arg(long, value_name = "TIME", default_value = "2h")]
    max_time: Timeout,
    /// Memory for cloning, and for each task
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = parse_size)]
    max_memory: u64,
    /// Disk space for the clone, and for the result of each task
    #[arg(long, value_name = "SIZE", default_value = "10GiB", value_parser = parse_size)]
    max_disk: u64,
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let size = text.parse().ok().filter(|size: &ByteSize| has_unit && size.0 > 0);
    size.map(|size| size.0).ok_or("expected a size with its unit, such as 500MB or 4GiB")
}

pub(crate) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text])?;
    let python = context.python.as_ref().context(
        "`etio fleet` needs etio's Python package with its `fleet` extra; \
         run `pip install 'WHEEL[fleet]'` with etio's wheel, and use the `etio` that it installs",
    )?;
    let Arguments { job, clones, limits, .. } = arguments;
    let options = job.options(&arguments.job_args, context)?;
    let (sources, warnings) = source::read_list(&arguments.list, &context.dir)?;
    context.console.warn(&warnings);
    let study = context.global.output.clone().unwrap_or_else(|| DEFAULT_STUDY_DIR.into());
    let plan = json!({
        "study": study.to_string_lossy(),
        "resumes": arguments.resume,
        "job": job,
        "options": options,
        "range_size": arguments.range_size,
        "sources": sources,
        "scheduler": arguments.scheduler,
        "workers": rayon::current_num_threads(),
        "cache": {
            "directory": clones.dir.as_ref().map(|it| context.dir.join(it).display().to_string()),
            "size": clones.cache_size,
            "is_offline": clones.offline,
            "clone_only": clones.clone_only,
        },
        "limits": {
            "time": limits.max_time.0.as_secs_f64(),
            "memory": limits.max_memory,
            "disk": limits.max_disk,
        },
    });
    let Totals { done, failed, rows } = driver::run(&plan, python, context.console)?;

    let study = escaped(&study.to_string_lossy());
    let total = sources.len();
    context.print(format, |out| {
        if clones.clone_only {
            writeln!(out, "{done} of {total} are ready, and pinned in {study}/manifest.csv.")?;
        } else {
            let rows = counted(rows, "row");
            writeln!(out, "{done} of {total} are done, with {rows} in {study}/rows.")?;
        }
        if failed > 0 {
            let failed = counted(failed, "failure");
            writeln!(out, "{failed}: see {study}/failures.parquet. To retry, add --resume.")?;
        }
        Ok(())
    })?;
    Ok(Status::done_if(failed == 0))
}
