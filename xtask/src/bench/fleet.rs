//! `etio fleet` beside the plain command in a loop.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::run::timed;

/// The unit of CPU time in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A file with the absolute path of a repository on each line
    list: PathBuf,
    /// An interpreter that has etio's package, with the fleet extra
    #[arg(long)]
    python: PathBuf,
    #[arg(long, value_delimiter = ',', default_value = "origin,changes")]
    jobs: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "1,2")]
    workers: Vec<u32>,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let list = fs::read_to_string(&arguments.list).context("cannot read the list")?;
    for job in &arguments.jobs {
        let mut rows = 0;
        let mut plain = 0.0;
        for repository in list.lines() {
            let mut command = Command::new(etio);
            command.args(["-C", repository, "-qj1", "--no-config", "--format=jsonl", job]);
            let (output, seconds) = timed(command.args((job == "origin").then_some("--all")))?;
            rows += output.stdout.iter().filter(|&&byte| byte == b'\n').count();
            plain += seconds;
        }
        println!(
            "{job}, plain: {plain:.1} s for {rows} rows of {} repositories",
            list.lines().count()
        );
        for &workers in &arguments.workers {
            fleet(arguments, job, workers)?;
        }
    }
    Ok(())
}

fn fleet(arguments: &Arguments, job: &str, workers: u32) -> Result<()> {
    let study = tempfile::tempdir()?;
    let began = Instant::now();
    let mut command = Command::new(&arguments.python);
    command.args(["-m", "etio", "fleet"]).arg(&arguments.list).arg(job).arg("-o").arg(study.path());
    let mut child = command.arg(format!("-qj{workers}")).stdout(Stdio::piped()).spawn()?;
    let mut samples = Vec::new();
    while child.try_wait()?.is_none() {
        samples.extend(driver_of(child.id()));
        std::thread::sleep(Duration::from_millis(100));
    }
    let seconds = began.elapsed().as_secs_f64();
    let output = child.wait_with_output()?;
    ensure!(matches!(output.status.code(), Some(0 | 3)) && !samples.is_empty(), "the fleet failed");
    let at = |tenths: usize| samples[(samples.len() - 1) * tenths / 10];
    let said = String::from_utf8_lossy(&output.stdout);
    println!(
        "{job}, {workers} workers: {seconds:.1} s; {}",
        said.split(" in ").next().unwrap_or("")
    );
    println!(
        "  the driver: {:.1} s of CPU; {:.0}, {:.0} and {:.0} MiB after 20%, 50% and 90% of the time",
        at(10).0,
        at(2).1,
        at(5).1,
        at(9).1
    );
    Ok(())
}

/// Its seconds of CPU so far, and its resident MiB.
fn driver_of(command: u32) -> Option<(f64, f64)> {
    let read =
        |process: &str, file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
    let children = read(&command.to_string(), &format!("task/{command}/children"))?;
    let is_driver = |child: &&str| read(child, "cmdline").is_some_and(|it| it.contains("._fleet"));
    let stat = read(children.split_whitespace().find(is_driver)?, "stat")?;
    let field =
        |number: usize| stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse::<f64>().ok();
    Some(((field(14)? + field(15)?) / TICKS_A_SECOND, field(24)? * 4.0 / 1024.0))
}
