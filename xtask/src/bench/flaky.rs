//! A regression that fails by chance, in generated histories.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use crate::run::{git, median, timed};

const DRAWS: usize = 5000;
/// Each run uses up one random draw, whether or not the revision has the bug.
const CHECK: &str = r#"read run < "$DICE/run"; echo $((run + 1)) > "$DICE/run"
read draws < "$DICE/draws"; read has_bug < bug
[ "$has_bug$(echo "$draws" | cut -c "$run")" != 11 ]
"#;

#[derive(Args)]
pub(crate) struct Arguments {
    #[arg(long, default_value_t = 200)]
    trials: u64,
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    #[arg(long, default_value_t = 32)]
    commits: usize,
    /// How often a bad revision fails
    #[arg(long, default_value_t = 1.0 / 3.0)]
    rate: f64,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut counts = BTreeMap::<_, usize>::new();
    let mut runs = Vec::new();
    for seed in arguments.first_seed..arguments.first_seed + arguments.trials {
        let dir = tempfile::tempdir()?;
        let mut dice = fastrand::Rng::with_seed(seed);
        let home = dir.path();
        let project = dir.path().join("project");
        let culprit = history(&project, arguments.commits, dice.usize(1..arguments.commits))?;
        // The user only asks after a failure, so the first draw is one.
        let draw = |run| if run == 0 || dice.f64() < arguments.rate { '1' } else { '0' };
        fs::write(home.join("draws"), String::from_iter((0..DRAWS).map(draw)) + "\n")?;
        let run = |program: &Path, args: &[&str], first_draw: &str| {
            fs::write(home.join("run"), first_draw)?;
            let mut command = Command::new(program);
            anyhow::Ok(timed(command.args(args).current_dir(&project).env("DICE", home))?.0)
        };

        // The count of runs selects each draw, so it must persist from one sandboxed run to the
        // next.
        let args =
            ["why", "--format=json", "--no-cache", "--allow-write=../run", "--", "sh", "check.sh"];
        let why = run(etio, &args, "1\n")?;
        let cause = &serde_json::from_slice::<Value>(&why.stdout)?["failures"][0];
        let word = match cause["verdict"].as_str() {
            Some("confirmed") if cause["culprit"]["commit"] == *culprit => "right",
            Some("confirmed") => "wrong",
            other => other.unwrap_or("no answer"),
        };
        if word != "right" {
            println!("seed {seed}, {word}: {}", cause["notes"]);
        }
        *counts.entry(format!("etio why: {word}")).or_default() += 1;
        runs.push(fs::read_to_string(home.join("run"))?.trim().parse::<f64>()? - 1.0);

        git(&project, &["bisect", "start", "HEAD", &format!("HEAD~{}", arguments.commits - 1)])?;
        run("git".as_ref(), &["bisect", "run", "sh", "check.sh"], "2\n")?;
        let is_right = git(&project, &["rev-parse", "refs/bisect/bad"])? == culprit;
        *counts
            .entry(format!("git bisect run: {}", if is_right { "right" } else { "wrong" }))
            .or_default() += 1;
    }
    counts.iter().for_each(|(word, count)| println!("{word:28} {count:4}"));
    println!("etio why ran the test a median of {} times", median(runs));
    Ok(())
}

/// Returns the commit at `place`, which introduces the bug.
fn history(project: &Path, commits: usize, place: usize) -> Result<String> {
    fs::create_dir(project)?;
    git(project, &["init", "-q"])?;
    fs::write(project.join("check.sh"), CHECK)?;
    for number in 0..commits {
        fs::write(project.join("bug"), if number < place { "0\n" } else { "1\n" })?;
        fs::write(project.join("number"), number.to_string())?;
        git(project, &["add", "-A"])?;
        git(
            project,
            &["-c", "user.name=bench", "-c", "user.email=bench", "commit", "-qm", "Step"],
        )?;
    }
    git(project, &["rev-parse", &format!("HEAD~{}", commits - 1 - place)])
}
