//! `cargo xtask bench`: etio beside its peers, in one run. `docs/benchmarks.md` has the figures.

#![allow(clippy::print_stdout, reason = "its results are what it prints")]

mod bench;
mod outcomes;
mod run;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure etio beside a peer
    Bench(bench::Arguments),
    /// Hide faults in large real commits, as the cases of `bench seeded`
    SeedFaults(bench::seeded::generate::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(arguments) => bench::run(arguments),
        Task::SeedFaults(arguments) => bench::seeded::generate::run(&arguments),
    }
}
