//! Real regressions, each as of the commit at which its test was written.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::Deserialize;

use super::divergences::Divergences;
use super::narrowing::Narrowings;
use super::python::{PYTEST, in_project};
use super::selection::Selection;
use super::waiting::{self, Attempt, Scores};
use crate::run::{git, timed};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Holds a clone of each repository, as OWNER/NAME
    subjects: PathBuf,
    /// JSON lines with repo, fix, tests_dir, test and first_failing
    #[arg(long)]
    truth: PathBuf,
    /// An interpreter with pytest and what the subjects need
    #[arg(long)]
    python: PathBuf,
    /// What the test command runs
    #[arg(long, default_value = "file")]
    scope: Scope,
}

#[derive(Args)]
pub(crate) struct Comparison {
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    selection: Selection,
    /// Leave out doubling back and bisecting
    #[arg(long)]
    no_peer: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scope {
    Test,
    File,
    Suite,
}

#[derive(Deserialize)]
pub(super) struct Regression {
    pub(super) repo: String,
    pub(super) fix: String,
    tests_dir: String,
    test: String,
    pub(super) first_failing: String,
}

impl Arguments {
    pub(super) fn regressions(&self) -> Result<Vec<Regression>> {
        let truth = fs::read_to_string(&self.truth).context("cannot read --truth")?;
        truth.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }
}

pub(crate) fn run(comparison: &Comparison, etio: &Path) -> Result<()> {
    let Comparison { arguments, selection, no_peer } = comparison;
    let mut scores = Scores::default();
    let mut narrowings = Narrowings::default();
    let mut divergences = Divergences::default();
    for regression in arguments.regressions()? {
        let name = format!("{} {:.7}", regression.repo, regression.fix);
        if !selection.includes(&name) {
            continue;
        }
        let scratch = tempfile::tempdir()?;
        let subject = Subject::create(&regression, arguments, scratch.path())?;
        let ours = selection.ask(&name, &mut subject.why(etio)?)?;
        let peers = (!no_peer).then(|| subject.double_back()).transpose()?;
        scores.add(&name, &ours, peers.as_ref(), |it| subject.is_right(it))?;
        narrowings.add(&ours);
        divergences.add(&ours.culprit, &regression.first_failing, &regression.fix, &subject.dir)?;
    }
    scores.print_summary();
    narrowings.print_summary();
    divergences.print_summary();
    Ok(())
}

/// A checkout with no ref to the fix or to anything later.
pub(super) struct Subject<'a> {
    regression: &'a Regression,
    python: PathBuf,
    scope: Scope,
    pub(super) dir: PathBuf,
    /// First parents, from the parent of the fix.
    history: Vec<String>,
}

impl<'a> Subject<'a> {
    pub(super) fn create(
        regression: &'a Regression,
        arguments: &Arguments,
        scratch: &Path,
    ) -> Result<Self> {
        let source = arguments.subjects.join(&regression.repo);
        let objects =
            git(&source, &["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        let history =
            git(&source, &["rev-list", "--first-parent", &format!("{}^", regression.fix)])?;
        let dir = scratch.join(source.file_name().context("a repo has a name")?);
        fs::create_dir(&dir)?;
        git(&dir, &["init", "-q"])?;
        fs::write(dir.join(".git/objects/info/alternates"), objects)?;
        let python = std::path::absolute(&arguments.python)?;
        let history = history.lines();
        Ok(Self {
            regression,
            python,
            scope: arguments.scope,
            dir,
            history: history.map(str::to_owned).collect(),
        })
    }

    /// The checkout has no bytecode, so that etio and the peer start alike.
    fn start_at(&self, commit: &str) -> Result<()> {
        git(&self.dir, &["clean", "-qfdx"])?;
        self.check_out(commit)
    }

    /// Bytecode stays, as it does under `git bisect`.
    fn check_out(&self, commit: &str) -> Result<()> {
        let Regression { fix, tests_dir, .. } = self.regression;
        git(&self.dir, &["checkout", "-qf", "--detach", commit])?;
        git(&self.dir, &["clean", "-qfd", "--exclude=__pycache__"])?;
        git(&self.dir, &["restore", "--source", fix, "--", tests_dir]).map(drop)
    }

    fn passes_at(&self, commit: &str) -> Result<bool> {
        self.check_out(commit)?;
        let mut pytest = in_project(&self.python, &self.dir);
        let (output, _) = timed(pytest.args(PYTEST).arg(&self.regression.test))?;
        Ok(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"))
    }

    /// A test can break more than once, so any commit will do where it goes from pass to fail.
    fn is_right(&self, commit: &str) -> Result<bool> {
        Ok(commit == self.regression.first_failing
            || (self.history.iter().any(|it| it == commit)
                && !self.passes_at(commit)?
                && self.passes_at(&format!("{commit}^"))?))
    }

    /// What follows the interpreter in the user's command.
    fn pytest_arguments(&self) -> Vec<&str> {
        let Regression { test, tests_dir, .. } = self.regression;
        let target = match self.scope {
            Scope::Test => test,
            Scope::File => test.split("::").next().unwrap_or(test),
            Scope::Suite => tests_dir,
        };
        [&PYTEST[..], &[target]].concat()
    }

    /// etio with these arguments, and the tests after them, on the fix or on its parent.
    pub(super) fn under(&self, etio: &Path, args: &[&str], is_fixed: bool) -> Result<Command> {
        self.start_at(if is_fixed { &self.regression.fix } else { &self.history[0] })?;
        let mut command = in_project(etio, &self.dir);
        command.args(args).arg("--").arg(&self.python).args(self.pytest_arguments());
        Ok(command)
    }

    fn why(&self, etio: &Path) -> Result<Command> {
        let args = ["why", "--format=jsonl", "--no-cache", "--test", &self.regression.test];
        self.under(etio, &args, false)
    }

    fn double_back(&self) -> Result<Attempt> {
        self.start_at(&self.history[0])?;
        let mut command = in_project(&self.python, &self.dir);
        let run_command = || timed(command.args(self.pytest_arguments())).map(drop);
        waiting::double_back(&self.history, run_command, |commit| self.passes_at(commit))
    }
}
