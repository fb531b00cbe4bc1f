//! Where `etio isolate` ranks known faults, and what its runs cost.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use crate::run::{measured, median, timed};

const TOP: u64 = 3;
const ROUNDS: usize = 3;

#[derive(Args)]
pub(crate) struct Arguments {
    /// JSON lines, one for each subject: see docs/benchmarks-isolate.md
    plan: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Subject {
    name: String,
    group: String,
    /// From the folder of the plan.
    folder: PathBuf,
    /// What follows `etio isolate`.
    arguments: Vec<String>,
    file: String,
    lines: Vec<u64>,
    function: String,
    /// The failing run, for memcheck.
    command: Vec<String>,
}

fn subjects(Arguments { plan }: &Arguments) -> Result<Vec<Subject>> {
    let text = fs::read_to_string(plan).context("cannot read the plan")?;
    let read = |line| {
        let subject: Subject = serde_json::from_str(line)?;
        Ok(Subject { folder: plan.with_file_name(&subject.folder), ..subject })
    };
    text.lines().map(read).collect()
}

impl Subject {
    fn isolate(&self, etio: &Path, options: &[&str]) -> Command {
        let mut command = Command::new(etio);
        command.arg("isolate").args(&self.arguments).args(options).current_dir(&self.folder);
        command
    }

    /// The ranks of the faulty line, and of the best line of its function.
    fn ranks(&self, found: &Value) -> [Option<u64>; 2] {
        let suspects = || found["suspects"].as_array().into_iter().flatten();
        let is_in_file =
            |it: &Value| it["file"].as_str().is_some_and(|it| it.ends_with(&self.file));
        let is_line =
            |it: &Value| is_in_file(it) && self.lines.iter().any(|line| it["line"] == *line);
        let line = suspects().find(|it| is_line(it));
        let function = suspects().find(|it| is_line(it) || it["function"] == *self.function);
        [line, function].map(|it| it?["rank"].as_u64())
    }
}

pub(crate) fn ranks(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut groups: BTreeMap<String, Vec<[Option<u64>; 2]>> = BTreeMap::new();
    println!("subject: rank of line, of function; first outcome; funnel; slice; CPU; time");
    for subject in subjects(arguments)? {
        let mut ranks = [None; 2];
        match measured(&mut subject.isolate(etio, &["--format=json"])) {
            Ok((out, cost)) => {
                let found: Value = serde_json::from_str(&out)?;
                ranks = subject.ranks(&found);
                let [line, function] =
                    ranks.map(|it| it.map_or("-".to_owned(), |it| it.to_string()));
                let (counts, outcome) = (&found["counts"], &found["suspects"][0]["outcome"]);
                let [initial, isolated, validated, slice] =
                    ["initial", "isolated", "validated", "slice"].map(|key| &counts[key]);
                println!(
                    "{}: {line}, {function}; {outcome}; {initial} > {isolated} > {validated}; {slice}; {:.1} s; {:.1} s",
                    subject.name, cost.cpu, cost.wall
                );
            }
            Err(error) => println!("{}: {}", subject.name, error.root_cause()),
        }
        for group in [subject.group, "all".to_owned()] {
            groups.entry(group).or_default().push(ranks);
        }
    }
    for (group, all) in groups {
        let within = |which: usize, top| {
            all.iter().filter(|it| it[which].is_some_and(|it| it <= top)).count()
        };
        let (line, first, function) = (within(0, TOP), within(1, 1), within(1, TOP));
        println!(
            "{group}, of {}: top {TOP} by line {line}, by function {function}; first {first}",
            all.len()
        );
    }
    Ok(())
}

pub(crate) fn cost(arguments: &Arguments, etio: &Path) -> Result<()> {
    for subject in subjects(arguments)? {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let (output, _) = timed(&mut subject.isolate(etio, &["-v", "-j1", "--experiments=0"]))?;
            let said = String::from_utf8_lossy(&output.stderr);
            let pass = said.lines().find_map(|line| line.strip_prefix("a pass with labels: "));
            let milliseconds = pass.and_then(|it| it.split(' ').next()?.parse::<f64>().ok());
            ours.push(milliseconds.with_context(|| said.to_string())? / 1000.0);
            let mut memcheck = Command::new("valgrind");
            memcheck.args(["-q", "--track-origins=yes"]).args(&subject.command);
            theirs.push(measured(memcheck.current_dir(&subject.folder))?.1.cpu);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        println!(
            "{}: etio {ours:.2} s, memcheck {theirs:.2} s, {:.2}x",
            subject.name,
            ours / theirs
        );
    }
    Ok(())
}
