//! Closed mining beside other miners, and ranking at a large scale.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::Args;
use etio_runs::{Call, Function, Line, Outcome, Runs, SourceFile, Span, TestRun, Trace};

use crate::run::{measured, median};

const ROUNDS: usize = 5;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Graphs in gSpan's format
    graphs: PathBuf,
    /// A count of graphs
    #[arg(long)]
    support: usize,
    /// gBolt's executable, built for one thread
    #[arg(long)]
    gbolt: PathBuf,
    /// The class path of ParSeMiS
    #[arg(long)]
    parsemis: OsString,
}

pub(crate) fn peers(arguments: &Arguments, etio: &Path) -> Result<()> {
    let Arguments { graphs, support, .. } = arguments;
    let scratch = tempfile::tempdir()?;
    // ParSeMiS knows the format by the extension, and gBolt takes only a share, which it rounds
    // down.
    let file = scratch.path().join("graphs.lg");
    std::fs::copy(graphs, &file)?;
    let count = std::fs::read_to_string(&file)?.lines().filter(|it| it.starts_with('t')).count();
    let share = (*support as f64 + 0.5) / count as f64;

    let own = |options: &[&str]| {
        let mut command = Command::new(etio);
        command.args(["-j1", "subgraphs", "--top=0", &format!("--support={support}")]);
        command.args(options).arg(&file);
        command
    };
    let mut gbolt = Command::new(&arguments.gbolt);
    let mut parsemis = Command::new("java");
    gbolt.args(["-s", &share.to_string(), "-i"]).arg(&file);
    parsemis.arg("-cp").arg(&arguments.parsemis).arg("de.parsemis.Miner");
    parsemis.args(["--algorithm=gspan", "--closeGraph=true", "--minimumEdgeCount=1"]);
    parsemis
        .args([format!("--minimumFrequency={support}"), format!("--graphFile={}", file.display())]);

    let mut miners = [
        ("etio", own(&[]), vec![]),
        ("etio --closed", own(&["--closed"]), vec![]),
        ("gBolt", gbolt, vec![]),
        ("ParSeMiS, closed", parsemis, vec![]),
    ];
    for round in 1..=ROUNDS {
        for (name, command, seconds) in &mut miners {
            let (out, cost) = measured(command)?;
            seconds.push(cost.cpu);
            if round == ROUNDS {
                let found =
                    out.lines().find(|line| line.contains("subgraphs") || line.contains("found"));
                println!(
                    "{name:18} {:6.2} s  {}",
                    median(seconds.clone()),
                    found.unwrap_or_default()
                );
            }
        }
    }
    Ok(())
}

const CONTEXTS: usize = 40_000;
const FUNCTIONS: u32 = 8000;
const ENTRIES: usize = 100;

/// Made-up suites over one tree of contexts. A test enters it twice, and takes a random part of
/// each branch: about 400 contexts and 1,200 lines. One test in fifty fails.
pub(crate) fn scale(etio: &Path) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let width = CONTEXTS / ENTRIES;
    let functions: Vec<u32> = (0..CONTEXTS).map(|it| (it as u32 * 7919) % FUNCTIONS).collect();
    let mut test = |number: usize| {
        let mut trace = Trace::default();
        for entry in random.choose_multiple(0..ENTRIES, 2) {
            let mut places: Vec<Option<usize>> = Vec::new();
            for node in 0..width {
                let here = trace.calls.len();
                let caller = if node == 0 { Some(here) } else { places[(node - 1) / 4] };
                let caller = caller.filter(|_| node == 0 || random.f64() < 0.85);
                places.push(caller.map(|_| here));
                let Some(caller) = caller else { continue };
                let back = (here - caller) as u32;
                let function = functions[entry * width + node];
                trace.calls.push(Call {
                    caller_offset: back,
                    function,
                    count: random.u64(1..9),
                    is_callback: false,
                });
                trace.lines.extend([1, 2, random.u32(3..6)].map(|line| Line { function, line }));
            }
        }
        trace.add_lines([]);
        let outcome = if number.is_multiple_of(50) { Outcome::Failed } else { Outcome::Passed };
        TestRun { trace, ..TestRun::new(&format!("test_{number}"), outcome) }
    };
    let function =
        |number| Function::new(format!("f{number}"), Span { file: number / 40, first: 1, last: 5 });
    let file = |number| SourceFile { path: format!("m{number}.c"), holds_tests: false, text: None };
    let stored = tempfile::NamedTempFile::new()?;
    for tests in [500, 5000, 50_000] {
        let runs = Runs {
            files: (0..FUNCTIONS / 40).map(file).collect(),
            functions: (0..FUNCTIONS).map(function).collect(),
            tests: (0..tests).map(&mut test).collect(),
            ..Runs::default()
        };
        etio_runs::write(&runs, File::create(&stored)?)?;
        drop(runs);
        for ranker in ["default", "ochiai", "combined"] {
            let mut locate = Command::new(etio);
            locate
                .args(["locate", "--format=json", "--top=1", "--ranker", ranker])
                .arg(stored.path());
            let (out, cost) = measured(&mut locate)?;
            let note = if out.contains("past its budget") { ", fell back" } else { "" };
            println!(
                "{tests:6} tests  {ranker:9} {:5.1} s {:5.0} MB{note}",
                cost.cpu, cost.megabytes
            );
        }
    }
    Ok(())
}
