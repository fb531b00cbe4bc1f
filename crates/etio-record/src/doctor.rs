//! Tries each probe on a program of a few lines, with what this machine has installed.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use etio_core::{Check, Interrupted, Watcher};
use etio_process::ScratchDir;

use crate::runtimes::listed;
use crate::{TestCommand, ToolchainError};

/// A project of a few lines, with a passing test.
pub(crate) struct Sample {
    pub(crate) subject: &'static str,
    /// Its first line of output names the tool and its version.
    pub(crate) version: [&'static str; 2],
    pub(crate) files: &'static [(&'static str, &'static str)],
    /// For a shell.
    pub(crate) script: &'static str,
    pub(crate) arguments: Option<ScriptArguments>,
    pub(crate) advice: &'static str,
}

type ScriptArguments = fn() -> Result<Vec<String>, ToolchainError>;

pub fn check_runtimes(watcher: &dyn Watcher) -> Result<Vec<Check>, Interrupted> {
    watcher.stage("Trying each probe");
    let samples = listed(|facts| facts.samples);
    let total = samples.clone().count() as u64;
    let check = |(done, sample): (usize, &Sample)| {
        watcher.progress(done as u64, Some(total));
        let result = version_of(&sample.version).and_then(|version| sample.run().map(|()| version));
        watcher.check().map(|()| Check::new(sample.subject, result, sample.advice))
    };
    samples.enumerate().map(check).collect()
}

/// The first line that a tool prints of itself.
pub fn version_of(words: &[&str]) -> Result<String, String> {
    let output = Command::new(words[0]).args(&words[1..]).output();
    let output = output
        .ok()
        .filter(|it| it.status.success())
        .ok_or(format!("`{}` is not on PATH", words[0]))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // A virtual machine may first announce the options that it has picked up from the environment.
    let line = text.lines().find(|line| !line.starts_with("Picked up "));
    Ok(line.unwrap_or_default().trim().to_owned())
}

impl Sample {
    fn run(&self) -> Result<(), String> {
        let dir = ScratchDir::new().map_err(|error| error.to_string())?;
        let root = dir.path();
        for (name, text) in self.files {
            fs::write(root.join(name), text).map_err(|error| error.to_string())?;
        }
        let arguments = self.arguments.map_or(Ok(Vec::new()), |make| make());
        let arguments = arguments.map_err(|error| error.to_string())?;
        let words = ["/bin/sh", "-c", self.script, "sh"]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let command =
            TestCommand::new(words.map(OsString::from).collect(), root.into(), root.into());
        let runs = command.record(&etio_core::Unwatched).map_err(|error| error.to_string())?.runs;
        let has_worked = runs.passing().any(|test| !test.trace.lines.is_empty());
        has_worked
            .then_some(())
            .ok_or_else(|| format!("nothing was recorded. {}", runs.warnings.join("; ")))
    }
}
