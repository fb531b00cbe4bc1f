//! `etio fleet`. What can be checked here becomes a plan, which the Python package's driver follows.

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
use crate::arguments::Format;
use crate::context::Context;
use crate::status::Status;
use crate::values::Timeout;

const USUAL_DIR: &str = "study";

#[derive(Args)]
#[command(
    after_help = "-o names the study's directory [default: study], and -j the number of local \
    workers.\nFor example: etio fleet repositories.txt origin -o szz -- --algorithm r"
)]
pub(crate) struct Arguments {
    /// A path or a clone URL on each line, a table with a column `url`, or a study's manifest.csv
    list: PathBuf,
    #[arg(default_value = "origin", ignore_case = true)]
    job: Job,
    /// Options of that command, after `--`
    #[arg(last = true, value_name = "JOB OPTIONS")]
    words: Vec<String>,
    /// A running Dask scheduler [default: workers on this machine]
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
    /// Go on with the study in the directory, and try again what failed
    #[arg(long)]
    resume: bool,
    /// Split a repository into ranges of at most this many commits
    #[arg(long, value_name = "N", default_value = "5000")]
    range_size: NonZeroU64,
    #[command(flatten)]
    clones: Clones,
    #[command(flatten)]
    caps: Caps,
}

#[derive(Args)]
#[command(next_help_heading = "Clones")]
struct Clones {
    /// Where workers keep them [default: each one's ~/.cache/etio/clones]
    #[arg(long = "clones", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Past this, those that were used longest ago are removed
    #[arg(long, value_name = "SIZE", default_value = "20GiB", value_parser = size)]
    cache_size: u64,
    /// Clone and pin every repository, and analyse nothing
    #[arg(long)]
    clone_only: bool,
    /// Use no network: take the clones as they are
    #[arg(long, conflicts_with = "clone_only")]
    offline: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Caps for each repository")]
struct Caps {
    /// For its clone and all its ranges together
    #[arg(long, value_name = "TIME", default_value = "2h")]
    max_time: Timeout,
    /// For its clone, and for each range
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = size)]
    max_memory: u64,
    /// For its clone, and for the result of each range
    #[arg(long, value_name = "SIZE", default_value = "10GiB", value_parser = size)]
    max_disk: u64,
}

fn size(text: &str) -> Result<u64, &'static str> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let size = text.parse().ok().filter(|size: &ByteSize| has_unit && size.0 > 0);
    size.map(|size| size.0).ok_or("expected a size with its unit, such as 500MB or 4GiB")
}

pub(crate) fn run(arguments: &Arguments, context: &Context) -> Result<Status> {
    let format = context.format(&[Format::Text])?;
    let python = context.python.as_ref().context(
        "`etio fleet` needs etio's Python package with its `fleet` extra; \
         run `pip install '.[fleet]'` in etio's source, and use the `etio` that it installs",
    )?;
    let Arguments { job, clones, caps, .. } = arguments;
    let options = job.options(&arguments.words, context)?;
    let (sources, warnings) = source::read_list(&arguments.list, &context.dir)?;
    context.console.warn(&warnings);
    let study = context.common.output.clone().unwrap_or_else(|| USUAL_DIR.into());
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
            "only_fills": clones.clone_only,
        },
        "caps": {"time": caps.max_time.0.as_secs_f64(), "memory": caps.max_memory, "disk": caps.max_disk},
    });
    let Totals { done, failed, rows } = driver::follow(&plan, python, context.console)?;

    let (study, all) = (escaped(&study.to_string_lossy()), sources.len());
    context.print(format, |out| {
        if clones.clone_only {
            writeln!(out, "{done} of {all} are ready, and pinned in {study}/manifest.csv.")?;
        } else {
            writeln!(
                out,
                "{done} of {all} are done, with {} in {study}/rows.",
                counted(rows, "row")
            )?;
        }
        if failed > 0 {
            let failed = counted(failed, "failure");
            writeln!(out, "{failed}: see {study}/failures.parquet. --resume tries again.")?;
        }
        Ok(())
    })?;
    Ok(Status::done_if(failed == 0))
}
