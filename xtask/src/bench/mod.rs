//! The benchmarks. Their subjects and the tools that etio is compared with are given by path.

mod blame;
mod callgraph;
mod changes;
mod coming_table;
mod culprits;
mod dead_code;
mod dependencies;
mod divergences;
mod flaky;
mod fleet;
mod histories;
mod isolation;
mod layout;
mod leads;
mod memory;
mod module;
mod narrowing;
mod overhead;
mod python;
mod recording;
mod regressions;
mod sandbox;
pub(crate) mod seeded;
mod selection;
mod slowdowns;
mod subgraphs;
mod suspects;
mod szz;
mod waiting;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// The binary to measure [default: one that is built now, with the profile of a release]
    #[arg(long, global = true)]
    etio: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// `etio why` on real regressions, beside doubling back and then bisecting
    Regressions(regressions::Comparison),
    /// `etio origin` on the same regressions, with and without `--runs`
    Leads(regressions::Arguments),
    /// The time of recording, beside coverage.py with branches and per-test contexts
    Recording(recording::Arguments),
    /// `etio why` on real regressions in other languages, beside the same
    Culprits(culprits::Arguments),
    /// `etio why` on faults that `seed-faults` hid in large real commits
    Seeded(seeded::score::Arguments),
    /// `etio why` on a regression that fails by chance, beside `git bisect run`
    Flaky(flaky::Arguments),
    /// `etio why` on generated histories with a known cause, beside `git bisect run`
    Histories(histories::Arguments),
    /// `etio why` on tests that a real release of a dependency broke
    Dependencies(dependencies::Arguments),
    /// `etio why --slower` on generated histories beside a busy process, and `git bisect run`
    Slowdowns(slowdowns::Arguments),
    /// The time of entering the sandbox for one run, beside bubblewrap
    Sandbox(sandbox::Arguments),
    /// The time of recording Java, C and Rust, beside JaCoCo and uftrace
    Overhead(overhead::Arguments),
    /// The memory of recording a thousand calls and a hundred million, beside coverage.py
    Memory(memory::Arguments),
    /// The rank that `etio isolate` gives to known faults
    Isolate(isolation::Arguments),
    /// The CPU time of a run with detectors and tokens, beside memcheck with origins
    IsolateCost(isolation::Arguments),
    /// The answers and the CPU time of SZZ, beside pyszz
    Szz(szz::Arguments),
    /// The Python module beside the command, and beside PyDriller's SZZ
    Module(module::Arguments),
    /// `etio fleet` with one worker and two, beside the plain command in a loop
    Fleet(fleet::Arguments),
    /// The lines on which etio's blame and git's agree
    Blame(blame::Arguments),
    /// The size and the time of tree diffs on pairs of files, beside GumTree
    Diffs(changes::DiffArguments),
    /// Mining a history with the whole catalogue, beside PyDriller only reading it
    Mining(changes::MiningArguments),
    /// The rows of Table I of the Coming paper
    ComingTable(coming_table::Arguments),
    /// Mutants of one token that the diff takes for layout, judged by compilers and parsers
    LayoutMutants(layout::Arguments),
    /// The files in which the diff finds an edit after a formatter ran
    Formatters(layout::Arguments),
    /// Diffs of huge, deep, minified and repetitive files
    Extremes,
    /// Callback pairs, CPU and memory of call graphs, beside WALA
    Callgraph(callgraph::Programs),
    /// The methods that are listed as unreachable, beside those that test suites entered
    DeadCode(dead_code::Arguments),
    /// The cases of the JCG suite on which the call graph is sound
    Jcg(callgraph::Suite),
    /// Mining closed subgraphs, beside gBolt and ParSeMiS
    Subgraphs(subgraphs::Arguments),
    /// The time and memory of ranking up to 50,000 tests over 40,000 contexts
    Ranking,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let etio = std::path::absolute(arguments.etio.map_or_else(build, Ok)?)?;
    match arguments.benchmark {
        Benchmark::Regressions(arguments) => regressions::run(&arguments, &etio),
        Benchmark::Leads(arguments) => leads::run(&arguments, &etio),
        Benchmark::Recording(arguments) => recording::run(&arguments, &etio),
        Benchmark::Culprits(arguments) => culprits::run(&arguments, &etio),
        Benchmark::Seeded(arguments) => seeded::score::run(&arguments, &etio),
        Benchmark::Flaky(arguments) => flaky::run(&arguments, &etio),
        Benchmark::Histories(arguments) => histories::run(&arguments, &etio),
        Benchmark::Dependencies(arguments) => dependencies::run(&arguments, &etio),
        Benchmark::Slowdowns(arguments) => slowdowns::run(&arguments, &etio),
        Benchmark::Sandbox(arguments) => sandbox::run(&arguments),
        Benchmark::Overhead(arguments) => overhead::run(&arguments, &etio),
        Benchmark::Memory(arguments) => memory::run(&arguments, &etio),
        Benchmark::Isolate(arguments) => isolation::ranks(&arguments, &etio),
        Benchmark::IsolateCost(arguments) => isolation::cost(&arguments, &etio),
        Benchmark::Szz(arguments) => szz::run(&arguments, &etio),
        Benchmark::Module(arguments) => module::run(&arguments, &etio),
        Benchmark::Fleet(arguments) => fleet::run(&arguments, &etio),
        Benchmark::Blame(arguments) => blame::run(&arguments),
        Benchmark::Diffs(arguments) => changes::diffs(&arguments, &etio),
        Benchmark::Mining(arguments) => changes::mining(&arguments, &etio),
        Benchmark::ComingTable(arguments) => coming_table::run(&arguments, &etio),
        Benchmark::LayoutMutants(arguments) => layout::mutants(&arguments),
        Benchmark::Formatters(arguments) => layout::formatters(&arguments),
        Benchmark::Callgraph(arguments) => callgraph::programs(&arguments, &etio),
        Benchmark::DeadCode(arguments) => dead_code::run(&arguments, &etio),
        Benchmark::Jcg(arguments) => callgraph::suite(&arguments, &etio),
        Benchmark::Subgraphs(arguments) => subgraphs::peers(&arguments, &etio),
        Benchmark::Ranking => subgraphs::scale(&etio),
        Benchmark::Extremes => changes::extremes(&etio),
    }
}

fn build() -> Result<PathBuf> {
    let args = ["build", "--profile", "dist", "-p", "etio"];
    let status = Command::new(env!("CARGO")).args(args).status()?;
    ensure!(status.success(), "etio does not build");
    let own = std::env::current_exe()?;
    Ok(own.ancestors().nth(3).context("xtask is not in a target directory")?.join("dist/etio"))
}
