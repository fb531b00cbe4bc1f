//! Running programs, and summing up what they took.

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

/// What the command printed, and the seconds that it took, however it ended.
pub(crate) fn timed(command: &mut Command) -> Result<(Output, f64)> {
    let began = Instant::now();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("{command:?}"))?;
    Ok((output, began.elapsed().as_secs_f64()))
}

/// Its standard output. It must succeed.
pub(crate) fn printed(command: &mut Command) -> Result<String> {
    let (output, _) = timed(command)?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// What a program took, with its children.
pub(crate) struct Cost {
    pub(crate) cpu: f64,
    pub(crate) wall: f64,
    pub(crate) megabytes: f64,
}

/// As [`printed`], under GNU time.
pub(crate) fn measured(command: &mut Command) -> Result<(String, Cost)> {
    let report = tempfile::NamedTempFile::new()?;
    let mut time = Command::new("time");
    time.args(["-f", "%U %S %e %M", "-o"])
        .arg(report.path())
        .arg(command.get_program())
        .args(command.get_args());
    let out = printed(time.current_dir(command.get_current_dir().unwrap_or(Path::new("."))))
        .context("the command failed, or GNU time is not installed")?;
    let text = std::fs::read_to_string(report.path())?;
    let figures: Vec<f64> = text.split_whitespace().flat_map(str::parse).collect();
    let [user, system, wall, peak] = figures[..] else { bail!("time printed `{text}`") };
    Ok((out, Cost { cpu: user + system, wall, megabytes: peak / 1024.0 }))
}

pub(crate) fn git(dir: &Path, args: &[&str]) -> Result<String> {
    printed(Command::new("git").args(args).current_dir(dir))
}

/// The least value that nine in ten do not exceed.
pub(crate) fn ninth_decile(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count * 9).div_ceil(10) - 1],
    }
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}
