//! Real regressions in compiled projects, whose culprits are known.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use crate::run::timed;

const MANIFEST: &str = include_str!("culprits.jsonl");

#[derive(Args)]
pub(crate) struct Arguments {
    /// Holds a folder for each fix, named by its id. In it are `project`, the fix's parent with the
    /// fix's tests, and `arguments.json`, a list of what follows `etio why`
    subjects: PathBuf,
    /// Only the repositories whose names hold this
    #[arg(long, default_value = "")]
    only: String,
}

#[derive(Deserialize)]
struct Regression {
    repo: String,
    fix: String,
    /// The first-parent commit that brought the bug in.
    culprit: String,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    for line in MANIFEST.lines() {
        let Regression { repo, fix, culprit } = serde_json::from_str(line)?;
        if !repo.contains(&arguments.only) {
            continue;
        }
        let folder = arguments.subjects.join(&fix);
        let path = folder.join("arguments.json");
        let words = fs::read(&path).with_context(|| path.display().to_string())?;
        let mut why = Command::new(etio);
        why.args(["why", "--format=json"]).args(serde_json::from_slice::<Vec<String>>(&words)?);
        let (output, seconds) = timed(why.current_dir(folder.join("project")))?;
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let failure = &answer["failures"][0];
        let word = match failure["verdict"].as_str() {
            Some("confirmed") if failure["culprit"]["landed_as"] == *culprit => "right",
            Some("confirmed") => "WRONG",
            other => other.unwrap_or("no answer"),
        };
        let runs = failure["search_runs"].as_u64().unwrap_or_default();
        println!("{repo:32} {fix:.7} {word:12} {runs:2} revisions {seconds:5.0} s");
    }
    Ok(())
}
