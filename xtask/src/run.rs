//! Running programs, and summing up what they took.

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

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

pub(crate) fn git(folder: &Path, words: &[&str]) -> Result<String> {
    printed(Command::new("git").args(words).current_dir(folder))
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}
