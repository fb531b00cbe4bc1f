//! What recording costs a whole suite, and whether it changes any outcome.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::python::{PYTEST, in_project};
use crate::outcomes::Outcomes;
use crate::run::median;

const COVERAGE_SETTINGS: &str =
    "[run]\nbranch = True\ndynamic_context = test_function\nsource = .\n";

#[derive(Args)]
pub(crate) struct Arguments {
    /// Holds a checkout of each project, with its tests in `tests`
    subjects: PathBuf,
    /// An interpreter with pytest, coverage and what the subjects need
    #[arg(long)]
    python: PathBuf,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let python = std::path::absolute(&arguments.python)?;
    let scratch = tempfile::tempdir()?;
    let file = |name| scratch.path().join(name);
    fs::write(file("coveragerc"), COVERAGE_SETTINGS)?;
    let entries = fs::read_dir(arguments.subjects.canonicalize()?)?;
    for project in entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()? {
        let mut commands = [&*python, etio, &python].map(|program| in_project(program, &project));
        commands[1].args(["record", "-o"]).arg(file("runs")).arg("--").arg(&python);
        commands[2].args(["-m", "coverage", "run", "--rcfile"]).arg(file("coveragerc"));
        for command in &mut commands {
            command.args(PYTEST).arg("--junitxml").arg(file("report.xml")).arg("tests");
            command
                .env("COVERAGE_FILE", file("coverage"))
                .env("PYTHONPYCACHEPREFIX", file("bytecode"));
            command.env_remove("PYTHONDONTWRITEBYTECODE");
        }
        // This also fills the caches, for all three alike.
        let (expected, _) = Outcomes::of(&mut commands[0], &file("report.xml"))?;
        let mut seconds = [const { Vec::new() }; 3];
        let mut changed = [0; 3];
        for turn in 0..3 * arguments.rounds {
            let (found, took) = Outcomes::of(&mut commands[turn % 3], &file("report.xml"))?;
            seconds[turn % 3].push(took);
            changed[turn % 3] = changed[turn % 3].max(expected.changed_in(&found));
        }
        let [plain, own, peer] = seconds.map(median);
        println!(
            "{:16} {:5} tests, plain {plain:5.1} s; etio {:.2}x, {} outcomes changed; \
             coverage.py {:.2}x, {} changed",
            project.file_name().unwrap_or_default().display(),
            expected.count(),
            own / plain,
            changed[1],
            peer / plain,
            changed[2],
        );
    }
    Ok(())
}
