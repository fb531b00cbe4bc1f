//! Real regressions with both sides going through the project's own build tool and test runner.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;

use super::divergences::Divergences;
use super::narrowing::Narrowings;
use super::selection::Selection;
use super::suspects::{Function, Ranks};
use super::waiting::{self, Attempt, Scores};
use crate::run::{git, printed, timed};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Holds a directory for each fix, named by its id. In it are `project`, the fix's parent with
    /// the fix's tests as its user has built it, and `subject.json`
    subjects: PathBuf,
    /// JSON lines with repo, fix, tests, first_failing and, for the ranks of suspects,
    /// fixed_functions. Those without a directory are left out
    #[arg(long)]
    truth: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Leave out doubling back and bisecting
    #[arg(long)]
    no_peer: bool,
}

#[derive(Deserialize)]
struct Regression {
    repo: String,
    fix: String,
    /// The paths that are taken from the fix.
    tests: Vec<String>,
    /// The commit that has those paths, if the fix does not.
    tests_from: Option<String>,
    first_failing: String,
    fixed_functions: Option<Vec<Function>>,
}

/// What `subject.json` holds.
#[derive(Deserialize)]
struct Commands {
    /// Of `etio why`.
    #[serde(default)]
    options: Vec<String>,
    command: Vec<String>,
    /// The peer's shell command in its place, where a test would never end.
    with_time_limit: Option<String>,
    /// A shell command that builds a revision and runs only the failing test.
    alone: String,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut scores = Scores::default();
    let mut narrowings = Narrowings::default();
    let mut ranks = Ranks::default();
    let mut divergences = Divergences::default();
    for line in fs::read_to_string(&arguments.truth).context("cannot read --truth")?.lines() {
        let regression: Regression = serde_json::from_str(line)?;
        let name = format!("{} {:.7}", regression.repo, regression.fix);
        if !arguments.selection.includes(&name) {
            continue;
        }
        let dir = arguments.subjects.join(&regression.fix);
        let Ok(commands) = fs::read(dir.join("subject.json")) else { continue };
        let commands: Commands = serde_json::from_slice(&commands)?;
        let project = dir.join("project");

        let mut why = Command::new(etio);
        why.args(["why", "--format=jsonl", "--no-cache"]).args(&commands.options);
        why.arg("--").args(&commands.command).current_dir(&project);
        let ours = then_restore(&project, || arguments.selection.ask(&name, &mut why))?;
        let bisect = || then_restore(&project, || double_back(&regression, &commands, &project));
        let peers = (!arguments.no_peer).then(bisect).transpose()?;
        scores.add(
            &name,
            &ours,
            peers.as_ref(),
            |commit| Ok(commit == regression.first_failing),
        )?;
        narrowings.add(&ours);
        divergences.add(&ours.culprit, &regression.first_failing, &regression.fix, &project)?;
        if let Some(fixed) = &regression.fixed_functions {
            let add = || ranks.add(fixed, &ours.suspects, etio, &commands.command, &project);
            then_restore(&project, add)?;
        }
    }
    scores.print_summary();
    narrowings.print_summary();
    divergences.print_summary();
    ranks.print_summary();
    Ok(())
}

/// Builds contain the project's path, so etio and the peer both work in the project's own
/// directory.
fn then_restore<T>(project: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let saved = project.with_extension("saved");
    printed(Command::new("cp").arg("-aT").arg(project).arg(&saved))?;
    let result = work();
    fs::remove_dir_all(project)?;
    fs::rename(saved, project)?;
    result
}

fn double_back(regression: &Regression, commands: &Commands, project: &Path) -> Result<Attempt> {
    let history = git(project, &["rev-list", "--first-parent", "HEAD"])?;
    let history = Vec::from_iter(history.lines().map(str::to_owned));
    let in_shell = |line: &str| timed(Command::new("sh").args(["-c", line]).current_dir(project));
    let (program, args) = commands.command.split_first().context("the command is empty")?;
    let run_command = || match &commands.with_time_limit {
        Some(line) => in_shell(line).map(drop),
        None => timed(Command::new(program).args(args).current_dir(project)).map(drop),
    };
    waiting::double_back(&history, run_command, |commit| {
        git(project, &["checkout", "-qf", "--detach", commit])?;
        for path in &regression.tests {
            let source = regression.tests_from.as_ref().unwrap_or(&regression.fix);
            git(project, &["restore", "--source", source, "--", path])?;
        }
        Ok(in_shell(&commands.alone)?.0.status.success())
    })
}
