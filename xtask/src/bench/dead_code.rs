//! What `etio callgraph --unreachable` lists, beside what test suites really entered.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;

use crate::run::printed;

/// The most precise first.
const ALGORITHMS: [&str; 5] = ["refined", "datareach", "walk", "rta", "cha"];

#[derive(Args)]
pub(crate) struct Arguments {
    /// Directories with a `subject.json` of `jars` and `libraries`, and a recording named `runs`
    #[arg(required = true)]
    subjects: Vec<PathBuf>,
    #[arg(long)]
    jdk: PathBuf,
    /// Also check that no algorithm has an edge which the next less precise one lacks
    #[arg(long)]
    nesting: bool,
}

#[derive(Deserialize)]
struct Subject {
    jars: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Graph {
    algorithm: String,
    methods: Vec<Method>,
    edges: Vec<Edge>,
    #[serde(default)]
    possibly_reachable: Vec<Possible>,
}

#[derive(Deserialize)]
struct Method {
    name: String,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: String,
    pc: Option<u32>,
    to: String,
}

#[derive(Deserialize)]
struct Possible {
    method: String,
    reason: String,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let mut faults = 0;
    for dir in &arguments.subjects {
        let subject = fs::read(dir.join("subject.json")).context("cannot read subject.json")?;
        let Subject { jars, libraries } = serde_json::from_slice(&subject)?;
        let graph = |option: &str| -> Result<Graph> {
            let mut command = Command::new(etio);
            command.args(["callgraph", "--format=json", option]).args(&jars);
            command.arg("--jdk").arg(&arguments.jdk).current_dir(dir);
            command.args(libraries.iter().flat_map(|it| [Path::new("--lib"), it]));
            Ok(serde_json::from_str(&printed(&mut command)?)?)
        };
        println!("{}", dir.display());
        faults += compare_with_runs(&graph("--unreachable")?, &entered(&dir.join("runs"))?);
        if arguments.nesting {
            faults += compare_algorithms(graph)?;
        }
    }
    ensure!(faults == 0, "{faults} methods or edges are wrong");
    Ok(())
}

fn entered(path: &Path) -> Result<BTreeSet<String>> {
    let runs = etio_runs::read(File::open(path).context("cannot read the recording")?)?.runs;
    let tests = runs.tests.iter().map(|it| &it.trace);
    let traces = tests.chain(runs.setups.iter().map(|it| &it.trace));
    let functions = traces.flat_map(|trace| {
        trace.calls.iter().map(|it| it.function).chain(trace.lines.iter().map(|it| it.function))
    });
    let functions = BTreeSet::from_iter(functions).into_iter();
    Ok(functions.filter_map(|it| runs.functions[it as usize].symbol.clone()).collect())
}

/// Returns the number of methods that ran and are listed as unreachable.
fn compare_with_runs(answer: &Graph, entered: &BTreeSet<String>) -> usize {
    let wrong = Vec::from_iter(answer.methods.iter().filter(|it| entered.contains(&it.name)));
    let mut reasons = BTreeMap::<_, (usize, usize)>::new();
    for Possible { method, reason } in &answer.possibly_reachable {
        let (all, ran) = reasons.entry(reason).or_default();
        *all += 1;
        *ran += usize::from(entered.contains(method));
    }
    println!(
        "  {} entered; {} unreachable, of which {} ran; {} possibly reachable, of which {} ran",
        entered.len(),
        answer.methods.len(),
        wrong.len(),
        answer.possibly_reachable.len(),
        reasons.values().map(|it| it.1).sum::<usize>()
    );
    for (reason, (all, ran)) in reasons {
        println!("    {reason}: {all}, of which {ran} ran");
    }
    wrong.iter().for_each(|method| println!("    WRONG: {}", method.name));
    wrong.len()
}

/// Returns the number of edges that a less precise algorithm lacks.
fn compare_algorithms(graph: impl Fn(&str) -> Result<Graph>) -> Result<usize> {
    let mut narrower = BTreeSet::new();
    let mut faults = 0;
    for algorithm in ALGORITHMS {
        let Graph { algorithm: used, edges, .. } = graph(&format!("--algorithm={algorithm}"))?;
        let edges = BTreeSet::from_iter(edges);
        let lost = narrower.difference(&edges).count();
        println!("  {used}: {} edges; it lacks {lost} of the row above", edges.len());
        faults += lost;
        narrower = edges;
    }
    Ok(faults)
}
