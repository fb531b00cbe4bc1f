//! Real regressions, each on the day that its test was written.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::Deserialize;
use serde_json::Value;

use super::{PYTEST, in_project};
use crate::run::{git, median, timed};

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

struct Attempt {
    /// The first-parent commit that it vouches for.
    blamed: Option<String>,
    runs: usize,
    seconds: f64,
}

#[derive(Default)]
struct Score {
    right: usize,
    wrong: usize,
    attempts: Vec<Attempt>,
}

impl Arguments {
    pub(super) fn regressions(&self) -> Result<Vec<Regression>> {
        let truth = fs::read_to_string(&self.truth).context("cannot read --truth")?;
        truth.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut scores = [("etio why", Score::default()), ("doubling back", Score::default())];
    for regression in arguments.regressions()? {
        let scratch = tempfile::tempdir()?;
        let subject = Subject::create(&regression, arguments, scratch.path())?;
        let attempts = [subject.ask(etio)?, subject.double_back()?];
        print!("{:32} {:.7}", regression.repo, regression.fix);
        for ((name, score), attempt) in scores.iter_mut().zip(attempts) {
            let is_right =
                attempt.blamed.as_ref().map(|commit| subject.is_right(commit)).transpose()?;
            let word = is_right.map_or("none", |is_right| if is_right { "right" } else { "WRONG" });
            print!("  {name}: {word:5} {:2} runs {:5.1} s", attempt.runs, attempt.seconds);
            score.right += usize::from(is_right == Some(true));
            score.wrong += usize::from(is_right == Some(false));
            score.attempts.push(attempt);
        }
        println!();
    }
    for (name, Score { right, wrong, attempts }) in scores {
        let runs = || attempts.iter().map(|attempt| attempt.runs as f64);
        println!(
            "{name}: {right} of {} right, {wrong} wrong; runs: median {}, mean {:.1}; median {:.1} s",
            attempts.len(),
            median(runs()),
            runs().sum::<f64>() / attempts.len() as f64,
            median(attempts.iter().map(|attempt| attempt.seconds)),
        );
    }
    Ok(())
}

/// A checkout with no ref to the fix or to anything later.
pub(super) struct Subject<'a> {
    regression: &'a Regression,
    python: PathBuf,
    scope: Scope,
    pub(super) folder: PathBuf,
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
        let folder = scratch.join(source.file_name().context("a repo has a name")?);
        fs::create_dir(&folder)?;
        git(&folder, &["init", "-q"])?;
        fs::write(folder.join(".git/objects/info/alternates"), objects)?;
        let (python, history) = (std::path::absolute(&arguments.python)?, history.lines());
        Ok(Self {
            regression,
            python,
            scope: arguments.scope,
            folder,
            history: history.map(str::to_owned).collect(),
        })
    }

    fn check_out(&self, commit: &str) -> Result<()> {
        let Regression { fix, tests_dir, .. } = self.regression;
        git(&self.folder, &["checkout", "-qf", "--detach", commit])?;
        git(&self.folder, &["clean", "-qfdx"])?;
        git(&self.folder, &["restore", "--source", fix, "--", tests_dir]).map(drop)
    }

    fn passes_at(&self, commit: &str) -> Result<bool> {
        self.check_out(commit)?;
        let mut pytest = in_project(&self.python, &self.folder);
        let (output, _) = timed(pytest.args(PYTEST).arg(&self.regression.test))?;
        Ok(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"))
    }

    /// A test can break more than once, so any commit will do where it goes from pass to fail.
    fn is_right(&self, commit: &String) -> Result<bool> {
        Ok(*commit == self.regression.first_failing
            || (self.history.contains(commit)
                && !self.passes_at(commit)?
                && self.passes_at(&format!("{commit}^"))?))
    }

    /// Runs etio with these words, and the tests after them, on the fix or on its parent.
    pub(super) fn under(
        &self,
        etio: &Path,
        words: &[&str],
        is_fixed: bool,
    ) -> Result<(Output, f64)> {
        let Regression { fix, test, tests_dir, .. } = self.regression;
        let target = match self.scope {
            Scope::Test => test,
            Scope::File => test.split("::").next().unwrap_or(test),
            Scope::Suite => tests_dir,
        };
        self.check_out(if is_fixed { fix } else { &self.history[0] })?;
        let mut command = in_project(etio, &self.folder);
        timed(command.args(words).arg("--").arg(&self.python).args(PYTEST).arg(target))
    }

    fn ask(&self, etio: &Path) -> Result<Attempt> {
        let words = ["why", "--format=json", "--test", &self.regression.test];
        let (output, seconds) = self.under(etio, &words, false)?;
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let failure = &answer["failures"][0];
        let blamed =
            failure["culprit"]["landed_as"].as_str().filter(|_| failure["verdict"] == "confirmed");
        let runs = failure["search_runs"].as_u64().unwrap_or_default() as usize;
        Ok(Attempt { blamed: blamed.map(str::to_owned), runs, seconds })
    }

    /// What a person without a good commit does: go back 1, 2, 4 commits to a pass, then bisect.
    fn double_back(&self) -> Result<Attempt> {
        let began = std::time::Instant::now();
        let (mut bad, mut good, mut runs) = (0, None, 0);
        let oldest = self.history.len() - 1;
        loop {
            let next = good.map_or((bad * 2).max(1).min(oldest), |good| (bad + good) / 2);
            if next == bad {
                let blamed = good.map(|_| self.history[bad].clone());
                return Ok(Attempt { blamed, runs, seconds: began.elapsed().as_secs_f64() });
            }
            runs += 1;
            if self.passes_at(&self.history[next])? { good = Some(next) } else { bad = next }
        }
    }
}
