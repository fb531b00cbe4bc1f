//! The Python module beside the command, and beside PyDriller's SZZ.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use crate::run::{measured, printed};

const ORIGINS: &str = "
import etio, json, sys
for row in etio.origin(repo=sys.argv[1], fixes=sys.argv[2], algorithm=sys.argv[3], jobs=1):
    print(json.dumps({'inducing': row['inducing']}))
";
const CHANGES: &str = "import etio, sys; print(len(list(etio.changes(repo=sys.argv[1], jobs=1))))";
const PYDRILLER: &str = "
import json, pydriller, sys
git = pydriller.Git(sys.argv[1])
for fix in open(sys.argv[2]).read().split():
    by_file = git.get_commits_last_modified_lines(git.get_commit(fix))
    print(json.dumps({'inducing': list(set().union(*by_file.values()))}))
";

#[derive(Args)]
pub(crate) struct Arguments {
    /// Clones with a work tree. PyDriller writes to their configuration
    #[arg(required = true)]
    repositories: Vec<PathBuf>,
    /// An interpreter that has etio's package and pydriller
    #[arg(long)]
    python: PathBuf,
}

pub(crate) fn run(Arguments { repositories, python }: &Arguments, etio: &Path) -> Result<()> {
    let mut totals = Vec::new();
    let mut fixes = 0;
    let mut same = 0;
    for repository in repositories {
        let own = |args: &[&str]| {
            let mut command = Command::new(etio);
            command.args(["-qj1", "--format=jsonl", "-C"]).arg(repository).args(args);
            command
        };
        let script = |text: &str, args: &[&str]| {
            let mut command = Command::new(python);
            command.args(["-c", text]).arg(repository).args(args);
            command
        };
        let found = rows(&printed(&mut own(&["origin", "--all", "--algorithm=b"]))?)?;
        let names = Vec::from_iter(found.iter().filter_map(|row| row["fix"].as_str()));
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, names.join("\n"))?;
        let list = file.path().to_str().context("TMPDIR is not UTF-8")?;
        let mut answers = Vec::new();
        let commands = [
            ("SZZ, PyDriller", script(PYDRILLER, &[list])),
            ("its variant, module", script(ORIGINS, &[list, "pydriller"])),
            ("its variant, command", own(&["origin", "--fixes", list, "--algorithm=pydriller"])),
            ("R, module", script(ORIGINS, &[list, "r"])),
            ("default, module", script(ORIGINS, &[list, "default"])),
            ("default, command", own(&["origin", "--fixes", list])),
            ("changes, module", script(CHANGES, &[])),
            ("changes, command", own(&["changes"])),
        ];
        totals.resize(commands.len(), ("", 0.0));
        for ((name, mut command), total) in commands.into_iter().zip(&mut totals) {
            let (answer, cost) = measured(&mut command)?;
            *total = (name, total.1 + cost.cpu);
            answers.push(answer);
        }
        let theirs = rows(&answers[0])?;
        let ours = rows(&answers[1])?;
        same += theirs.iter().zip(&ours).filter(|(a, b)| inducing(a) == inducing(b)).count();
        fixes += names.len();
    }
    totals.iter().for_each(|(name, cpu)| println!("{name}: {cpu:.1} s of CPU"));
    println!("PyDriller and its variant agree on {same} of {fixes} fixes");
    Ok(())
}

fn rows(lines: &str) -> Result<Vec<Value>> {
    Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

fn inducing(row: &Value) -> BTreeSet<&str> {
    row["inducing"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
