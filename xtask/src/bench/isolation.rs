//! Where `etio isolate` ranks known faults, and what its runs cost.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use clap::Args;
use serde::Deserialize;
use serde_json::Value;

use crate::run::{measured, median};

const TOP: u64 = 3;
const ROUNDS: usize = 3;

#[derive(Args)]
pub(crate) struct Arguments {
    /// JSON lines, one for each subject: see docs/benchmarks.md
    plan: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Subject {
    name: String,
    group: String,
    /// From the directory of the plan.
    directory: PathBuf,
    /// What follows `etio isolate`.
    arguments: Vec<String>,
    /// What the fix changed.
    faults: Vec<Fault>,
    /// The failing run, for memcheck.
    command: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    file: String,
    lines: Vec<u64>,
    /// Without its module or type.
    function: String,
}

impl Fault {
    fn is_in_file_of(&self, suspect: &Value) -> bool {
        suspect["file"].as_str().is_some_and(|it| it.ends_with(&self.file))
    }

    fn is_on_line_of(&self, suspect: &Value) -> bool {
        self.is_in_file_of(suspect) && self.lines.iter().any(|line| suspect["line"] == *line)
    }

    /// A closure counts as the function that holds it.
    fn is_in_function_of(&self, suspect: &Value) -> bool {
        let path = suspect["function"].as_str().unwrap_or_default();
        let name = path.rsplit("::").find(|it| !it.starts_with(['{', '<']));
        self.is_in_file_of(suspect) && name == Some(&self.function)
    }
}

fn subjects(Arguments { plan }: &Arguments) -> Result<Vec<Subject>> {
    let text = fs::read_to_string(plan).context("cannot read the plan")?;
    let read = |line| {
        let subject: Subject = serde_json::from_str(line)?;
        Ok(Subject { directory: plan.with_file_name(&subject.directory), ..subject })
    };
    text.lines().map(read).collect()
}

impl Subject {
    fn isolate(&self, etio: &Path, options: &[&str]) -> Command {
        let mut command = Command::new(etio);
        command.arg("isolate").args(&self.arguments).args(options).current_dir(&self.directory);
        command
    }

    /// The seconds of the pass that keeps the history, and of the first with labels.
    fn passes(&self, etio: &Path) -> Result<[f64; 2]> {
        let mut child = self.isolate(etio, &["-v", "-j1"]).stderr(Stdio::piped()).spawn()?;
        let said = BufReader::new(child.stderr.take().context("it is piped")?);
        let mut times = said.lines().map_while(Result::ok).filter_map(|line| {
            line.strip_prefix("a pass with ")?.split(' ').nth(1)?.parse::<f64>().ok()
        });
        let both = times.next().zip(times.next());
        child.kill()?;
        child.wait()?;
        Ok(<[f64; 2]>::from(both.context("it made no passes")?).map(|it| it / 1000.0))
    }

    /// The ranks of the best faulty line, and of the best line of a faulty function.
    fn ranks(&self, found: &Value) -> [Option<u64>; 2] {
        let suspects = || found["suspects"].as_array().into_iter().flatten();
        let is_line = |it: &Value| self.faults.iter().any(|fault| fault.is_on_line_of(it));
        let is_function = |it: &Value| self.faults.iter().any(|fault| fault.is_in_function_of(it));
        let line = suspects().find(|it| is_line(it));
        let function = suspects().find(|it| is_line(it) || is_function(it));
        [line, function].map(|it| it?["rank"].as_u64())
    }
}

pub(crate) fn ranks(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut groups: BTreeMap<String, Vec<[Option<u64>; 2]>> = BTreeMap::new();
    println!("subject: rank of line, of function; first outcome; anomalies; slice; time");
    for subject in subjects(arguments)? {
        let mut ranks = [None; 2];
        match measured(&mut subject.isolate(etio, &["--format=json"])) {
            Ok((out, cost)) => {
                let found: Value = serde_json::from_str(&out)?;
                ranks = subject.ranks(&found);
                let [line, function] =
                    ranks.map(|it| it.map_or("-".to_owned(), |it| it.to_string()));
                let counts = &found["counts"];
                let outcome = &found["suspects"][0]["outcome"];
                let [initial, isolated, validated, slice] =
                    ["initial", "isolated", "validated", "slice"].map(|key| &counts[key]);
                println!(
                    "{}: {line}, {function}; {outcome}; {initial} > {isolated} > {validated}; {slice}; {:.1} s",
                    subject.name, cost.wall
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
        let line = within(0, TOP);
        let first = within(1, 1);
        let function = within(1, TOP);
        println!(
            "{group}, of {}: top {TOP} by line {line}, by function {function}; first {first}",
            all.len()
        );
    }
    Ok(())
}

pub(crate) fn cost(arguments: &Arguments, etio: &Path) -> Result<()> {
    for subject in subjects(arguments)? {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let [history, labels] = subject.passes(etio)?;
            let mut memcheck = Command::new("valgrind");
            memcheck.args(["-q", "--track-origins=yes"]).args(&subject.command);
            rounds.push([
                labels,
                history,
                measured(memcheck.current_dir(&subject.directory))?.1.cpu,
            ]);
        }
        let [labels, history, memcheck] =
            [0, 1, 2].map(|it| median(rounds.iter().map(|round| round[it])));
        let name = subject.name;
        let ratios = [labels, history].map(|it| it / memcheck);
        println!(
            "{name}: memcheck {memcheck:.2} s; labels {:.2}x, history {:.2}x",
            ratios[0], ratios[1]
        );
    }
    Ok(())
}
