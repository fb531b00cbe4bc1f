//! Where the function that a real fix changed stands among the suspects, beside Ochiai.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;

use crate::run::timed;

const RANKERS: [&str; 2] = ["default", "ochiai"];

#[derive(Args)]
pub(crate) struct Arguments {
    /// As for `culprits`
    subjects: PathBuf,
    /// JSON lines with repo, fix and fixed_functions. Those without a folder are left out
    #[arg(long)]
    truth: PathBuf,
}

#[derive(Deserialize)]
struct Regression {
    repo: String,
    fix: String,
    fixed_functions: Vec<Function>,
}

/// With its lines at the fix's parent.
#[derive(Deserialize)]
struct Function {
    file: String,
    first: u32,
    last: u32,
}

#[derive(Deserialize)]
struct Subject {
    command: Vec<String>,
}

#[derive(Deserialize)]
struct Ranking {
    suspects: Vec<Suspect>,
}

#[derive(Deserialize)]
struct Suspect {
    rank: usize,
    file: String,
    line: u32,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut rows = Vec::new();
    for line in fs::read_to_string(&arguments.truth).context("cannot read --truth")?.lines() {
        let regression: Regression = serde_json::from_str(line)?;
        let folder = arguments.subjects.join(&regression.fix);
        let Ok(subject) = fs::read(folder.join("subject.json")) else { continue };
        let subject: Subject = serde_json::from_slice(&subject)?;
        let ranks = RANKERS.map(|ranker| {
            let mut locate = Command::new(etio);
            locate.args(["locate", "--format=json", "--ranker", ranker, "--"]);
            locate.args(&subject.command).current_dir(folder.join("project"));
            rank(&mut locate, &regression).unwrap_or_else(|error| {
                println!("{error}");
                None
            })
        });
        let shown = ranks.map(|rank| rank.map_or("none".to_owned(), |rank| rank.to_string()));
        println!("{:30} {:.7} {}", regression.repo, regression.fix, shown.join("  "));
        rows.push(ranks);
    }
    for (column, ranker) in RANKERS.iter().enumerate() {
        let within =
            |top| rows.iter().filter(|row| row[column].is_some_and(|it| it <= top)).count();
        let [one, three, five] = [1, 3, 5].map(within);
        println!("{ranker}: {one}, {three} and {five} of {} in the top 1, 3 and 5", rows.len());
    }
    Ok(())
}

/// Of the first suspect whose line lies in a fixed function. Ties count at their worst.
fn rank(locate: &mut Command, regression: &Regression) -> Result<Option<usize>> {
    // After a crash there is a ranking too, although the exit status is not 0.
    let ranking: Ranking = serde_json::from_slice(&timed(locate)?.0.stdout)?;
    let is_fixed = |suspect: &&Suspect| {
        let holds =
            |it: &Function| it.file == suspect.file && (it.first..=it.last).contains(&suspect.line);
        regression.fixed_functions.iter().any(holds)
    };
    Ok(ranking.suspects.iter().find(is_fixed).map(|suspect| suspect.rank))
}
