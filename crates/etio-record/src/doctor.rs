//! Tries each probe on a tiny sample project, with the tools that this machine has.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use etio_core::{Check, Interrupted, Watcher};
use etio_process::ScratchDir;

use crate::command::TestCommand;
use crate::runtime_info::SampleProject;
use crate::runtimes::registry;

pub fn check_runtimes(watcher: &dyn Watcher) -> Result<Vec<Check>, Interrupted> {
    watcher.stage("Checking each supported language");
    let samples = registry().all(|info| info.samples);
    let total = samples.clone().count() as u64;
    let check = |(done, sample): (usize, &SampleProject)| {
        watcher.progress(done as u64, Some(total));
        let result = version_of(&sample.version).and_then(|version| sample.run().map(|()| version));
        watcher.check().map(|()| Check::new(sample.subject, result, sample.advice))
    };
    samples.enumerate().map(check).collect()
}

/// Runs a tool's version command, and returns the first line that it prints.
pub fn version_of(argv: &[&str]) -> Result<String, String> {
    let output = Command::new(argv[0]).args(&argv[1..]).output();
    let output = output
        .ok()
        .filter(|it| it.status.success())
        .ok_or(format!("`{}` is not on PATH", argv[0]))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    // A JVM first announces the options that it has picked up from the environment.
    let line = text.lines().find(|line| !line.starts_with("Picked up "));
    Ok(line.unwrap_or_default().trim().to_owned())
}

impl SampleProject {
    fn run(&self) -> Result<(), String> {
        let dir = ScratchDir::new().map_err(|error| error.to_string())?;
        let root = dir.path();
        for (name, text) in self.files {
            fs::write(root.join(name), text).map_err(|error| error.to_string())?;
        }
        let arguments = self.arguments.map_or(Ok(Vec::new()), |make| make());
        let arguments = arguments.map_err(|error| error.to_string())?;
        let argv = ["/bin/sh", "-c", self.script, "sh"]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let command =
            TestCommand::new(argv.map(OsString::from).collect(), root.into(), root.into());
        let runs = command.record(&etio_core::Unwatched).map_err(|error| error.to_string())?.runs;
        let has_worked = runs.passing().any(|test| !test.trace.lines.is_empty());
        has_worked
            .then_some(())
            .ok_or_else(|| format!("nothing was recorded. {}", runs.warnings.join("; ")))
    }
}
