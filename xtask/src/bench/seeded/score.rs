//! Asks `etio why` about each stored case, and tells how often the faulty line comes first.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use super::case::{Case, REPOSITORY};
use super::faults::{Fault, FaultKind};
use crate::bench::narrowing::{Narrowings, length};
use crate::bench::selection::Selection;
use crate::bench::waiting::Scores;
use crate::run::printed;

/// A first hunk that adds more does not point to one line.
const MAX_SHORT_HUNK: usize = 3;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The directory that `cargo xtask seed-faults` filled
    cases: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

/// In how many cases the right commit came with each of these at the faulty line.
#[derive(Default)]
struct Hits {
    cases: usize,
    first_hunk: usize,
    short_first_hunk: usize,
    divergence: usize,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let entries = fs::read_dir(&arguments.cases).context("cannot read the directory of cases")?;
    let mut dirs = Vec::from_iter(entries.flatten().map(|it| it.path()));
    dirs.sort();
    let mut scores = Scores::default();
    let mut narrowings = Narrowings::default();
    let mut all = Hits::default();
    let mut by_kind = BTreeMap::<FaultKind, Hits>::new();
    for dir in dirs.iter().filter(|dir| Case::is_in(dir)) {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        if !arguments.selection.includes(&name) {
            continue;
        }
        let case = Case::read(dir)?;
        let scratch = tempfile::tempdir()?;
        printed(Command::new("cp").arg("-a").arg(dir.join(REPOSITORY)).arg(scratch.path()))?;
        let mut why = Command::new(etio);
        why.args(["why", "--format=jsonl", "--no-cache"]);
        // A runner and etio may join the titles of a suite and a test in different ways.
        why.arg(format!("--test={}", case.test.replace(' ', "*"))).arg("--").args(&case.command);
        why.envs(&case.environment).current_dir(scratch.path().join(REPOSITORY));
        let attempt = arguments.selection.ask(&name, &mut why)?;

        scores.add(&name, &attempt, None, |commit| Ok(commit == case.commit))?;
        narrowings.add(&attempt);
        let hits = Hits::of(&case, &attempt.culprit);
        hits.print_row(&case.fault);
        all.add(&hits);
        by_kind.entry(case.fault.kind).or_default().add(&hits);
    }
    scores.print_summary();
    narrowings.print_summary();
    for (kind, hits) in &by_kind {
        hits.print_summary(&format!("{kind:?}"));
    }
    all.print_summary("All");
    Ok(())
}

impl Hits {
    fn of(case: &Case, culprit: &Value) -> Self {
        let holds_fault = |place: &Value, count: usize| {
            culprit["commit"] == case.commit
                && place["file"] == case.fault.file
                && place["line"].as_u64().is_some_and(|it| case.fault.is_within(it as usize, count))
        };
        let hunk = &culprit["hunks"][0];
        let added = length(&hunk["added"]);
        Self {
            cases: 1,
            first_hunk: holds_fault(hunk, added).into(),
            short_first_hunk: (holds_fault(hunk, added) && added <= MAX_SHORT_HUNK).into(),
            divergence: holds_fault(&culprit["divergence"], 1).into(),
        }
    }

    fn add(&mut self, other: &Self) {
        self.cases += other.cases;
        self.first_hunk += other.first_hunk;
        self.short_first_hunk += other.short_first_hunk;
        self.divergence += other.divergence;
    }

    fn print_row(&self, Fault { kind, file, line, .. }: &Fault) {
        let [first, short, divergence] =
            [self.first_hunk, self.short_first_hunk, self.divergence].map(|count| count > 0);
        println!(
            "  fault: {kind:?} at {file}:{line}; in the first hunk: {first}, in a short one: \
             {short}, at the divergence: {divergence}"
        );
    }

    fn print_summary(&self, group: &str) {
        let Self { cases, first_hunk, short_first_hunk, divergence } = self;
        println!(
            "{group}: of {cases}, the first hunk holds the faulty line for {first_hunk}, and also \
             adds at most {MAX_SHORT_HUNK} lines for {short_first_hunk}; the divergence is on it \
             for {divergence}"
        );
    }
}
