//! Tests that a real release on PyPI, npm or crates.io broke. It needs uv, npm, Cargo and their
//! registries.

mod case;
mod managers;
mod prepare;
mod score;
mod subject;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use case::Set;
use score::Mode;
use subject::Subject;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Where the cases are prepared and reused. etio's answers are kept there, in `answers`.
    #[arg(long, default_value = "target/bench/dependencies")]
    directory: PathBuf,
    /// Only the cases and subjects with these names
    #[arg(long = "case", value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
    /// Only the cases of this set
    #[arg(long)]
    set: Option<Set>,
    /// Only this mode [default: both]
    #[arg(long)]
    mode: Option<Mode>,
    /// Further subjects: JSON lines with name, directory (from this file's), command (a list),
    /// package, first_bad and, if a commit of the lock file is the cause, its hash in culprit
    #[arg(long)]
    subjects: Option<PathBuf>,
    /// Python 3.12, for the environments of the cases
    #[arg(long, default_value = "python3.12")]
    python: PathBuf,
    /// First check the truth of each case, with the package managers alone
    #[arg(long)]
    verify: bool,
    /// Do not run etio
    #[arg(long)]
    prepare_only: bool,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let subjects = arguments.prepare_subjects()?;
    if arguments.prepare_only {
        return Ok(());
    }
    let answers = arguments.directory.join("answers");
    fs::create_dir_all(&answers)?;
    for mode in arguments.mode.map_or(vec![Mode::NoDownload, Mode::Download], |it| vec![it]) {
        let mut scores = Vec::new();
        for subject in &subjects {
            let score = score::measure(subject, mode, etio, &answers)?;
            score.print(&subject.name, mode);
            scores.push(score);
        }
        score::print_summary(mode, &scores);
    }
    Ok(())
}

impl Arguments {
    fn prepare_subjects(&self) -> Result<Vec<Subject>> {
        let mut cases = case::read_all()?;
        let mut ready_made = self.ready_made()?;
        for name in &self.names {
            let is_known = cases.iter().any(|it| it.name == *name)
                || ready_made.iter().any(|it| it.name == *name);
            ensure!(is_known, "no case or subject is named `{name}`");
        }
        let is_chosen = |name: &String| self.names.is_empty() || self.names.contains(name);
        cases.retain(|it| is_chosen(&it.name) && self.set.is_none_or(|set| set == it.settings.set));
        ready_made.retain(|it| is_chosen(&it.name));

        let directory = std::path::absolute(&self.directory)?;
        let is_path = self.python.components().count() > 1;
        let python = if is_path { std::path::absolute(&self.python)? } else { self.python.clone() };
        let mut subjects = Vec::new();
        for case in &cases {
            let name = &case.name;
            if self.verify {
                prepare::verify(case, &python).with_context(|| format!("cannot verify {name}"))?;
                println!("{name}: verified");
            }
            let subject = prepare::prepare(case, &directory, &python);
            subjects.push(subject.with_context(|| format!("cannot prepare {name}"))?);
        }
        subjects.extend(ready_made);
        Ok(subjects)
    }

    fn ready_made(&self) -> Result<Vec<Subject>> {
        let Some(path) = &self.subjects else { return Ok(Vec::new()) };
        let mut subjects = Vec::new();
        for line in fs::read_to_string(path).context("cannot read --subjects")?.lines() {
            let mut subject: Subject = serde_json::from_str(line).context("in --subjects")?;
            subject.directory = path.with_file_name(&subject.directory);
            subjects.push(subject);
        }
        Ok(subjects)
    }
}
