//! Generated histories with a known cause, through real git and real runners.

mod repository;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use clap::Args;
use histories::{Cause, File, History, Outcome, Score};
use serde_json::Value;

use self::repository::Language;
pub(super) use self::repository::Repository;
use crate::run::{git, timed};

/// A test that fails by chance may pass in the first run, and then there is nothing to ask.
const MAX_FIRST_RUNS: usize = 100;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Even seeds run under unittest, and odd ones as a shell script that only has an exit status
    #[arg(long, default_value_t = 200)]
    count: u64,
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut counts: BTreeMap<(&str, &str), [usize; 3]> = BTreeMap::new();
    for seed in arguments.first_seed..arguments.first_seed + arguments.count {
        let history = histories::generate(seed);
        let language = if seed % 2 == 0 { Language::Python } else { Language::Shell };
        let dir = tempfile::tempdir()?;
        let repository = Repository::create(&history, language, &dir.path().join("project"))?;
        let command = language.command(&arguments.python);

        let claim = ask(etio, &history, &repository, &command)?;
        let score = history.cause.score(claim, history.is_flaky);
        if score != Score::Right {
            println!(
                "seed {seed}, {}: {claim:?} in place of {:?}",
                history.scenario, history.cause
            );
        }
        let kind = match (history.is_flaky, history.cause) {
            (false, Cause::Commit { .. }) => "steady, with a culprit",
            (false, _) => "steady, with none",
            (true, Cause::Commit { .. }) => "flaky, with a culprit",
            (true, _) => "flaky, with none",
        };
        counts.entry(("etio why", kind)).or_default()[score as usize] += 1;
        let score = match (bisect(&history, &repository, &command)?, history.cause) {
            (None, _) => Score::NoAnswer,
            (Some(blamed), Cause::Commit { commit, .. }) if blamed == commit => Score::Right,
            (Some(_), _) => Score::Wrong,
        };
        counts.entry(("git bisect run", kind)).or_default()[score as usize] += 1;
    }
    for ((tool, kind), [right, open, wrong]) in counts {
        println!("{tool:15} {kind:23} {right:4} right {open:4} no answer {wrong:4} wrong");
    }
    Ok(())
}

fn in_project(program: &Path, history: &History, repository: &Repository) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&repository.root).env("OFFSET", history.environment.to_string());
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

fn ask(
    etio: &Path,
    history: &History,
    repository: &Repository,
    argv: &[String],
) -> Result<Option<Cause>> {
    for _ in 0..MAX_FIRST_RUNS {
        let mut why = in_project(etio, history, repository);
        let (output, _) = timed(why.args(["why", "--format=json", "--no-cache", "--"]).args(argv))?;
        let answer: Value = serde_json::from_slice(&output.stdout)?;
        if let Some(cause) = answer["failures"].get(0) {
            return Ok(claim(cause, repository));
        }
    }
    bail!("the test never failed")
}

fn claim(cause: &Value, repository: &Repository) -> Option<Cause> {
    let place =
        |commit: &Value| commit.is_object().then(|| repository.place(commit["commit"].as_str()));
    let exposed_by = place(&cause["exposed_by"]);
    Some(match cause["verdict"].as_str()? {
        "confirmed" | "uncommitted" => {
            Cause::Commit { commit: place(&cause["culprit"])?, exposed_by }
        }
        "never-passed" => Cause::NeverPassed { exposed_by },
        "changed-failure" => Cause::ChangedFailure(place(&cause["changed_by"])?),
        "environment" => Cause::Environment,
        "flaky" => Cause::Flaky,
        _ => return None,
    })
}

/// The peer gets the working tree's tests. Its good commit is the oldest first parent at which they
/// pass.
fn bisect(history: &History, repository: &Repository, argv: &[String]) -> Result<Option<usize>> {
    let working_tree = history.commits[history.working_tree()].tree;
    let first_parents = std::iter::successors(Some(history.working_tree()), |&it| {
        history.commits[it].parents.first().copied()
    });
    let passes = |&place: &usize| {
        let mut tree = history.commits[place].tree;
        [File::Test, File::Fixture].into_iter().for_each(|file| tree[file] = working_tree[file]);
        tree.run(history.environment) == Outcome::Passes && place != history.working_tree()
    };
    let Some(good) = first_parents.filter(passes).last() else { return Ok(None) };
    let root = &repository.root;
    let bad = &repository.ids[history.working_tree()];
    git(root, &["add", "-A"])?;
    git(root, &["reset", "-q", "--hard", bad])?;
    git(root, &["bisect", "start", bad, &repository.ids[good]])?;
    let script = format!(
        "git checkout -q {bad} -- tests; \"$@\"; status=$?; git reset -q --hard; [ $status = 0 ]\n"
    );
    fs::write(root.with_file_name("step.sh"), script)?;
    let mut bisect = in_project("git".as_ref(), history, repository);
    timed(bisect.args(["bisect", "run", "sh", "../step.sh"]).args(argv))?;
    Ok(Some(repository.place(Some(&git(root, &["rev-parse", "refs/bisect/bad"])?))))
}
