//! What recording costs a compiled program, and whether it changes any outcome.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;

use crate::outcomes::Outcomes;
use crate::run::{median, timed};

#[derive(Args)]
pub(crate) struct Arguments {
    /// JSON lines with name, directory, plain, probed, peers and report: see docs/benchmarks.md
    plan: PathBuf,
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subject {
    name: String,
    directory: PathBuf,
    plain: Vec<String>,
    /// What follows `etio record -o RUNS`.
    probed: Vec<String>,
    #[serde(default)]
    peers: BTreeMap<String, Vec<String>>,
    /// The JUnit XML file that the runner writes.
    report: Option<PathBuf>,
}

struct Contender<'a> {
    name: &'a str,
    command: Command,
    seconds: Vec<f64>,
    changed: usize,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let plan = fs::read_to_string(&arguments.plan).context("cannot read the plan")?;
    let scratch = tempfile::tempdir()?;
    for line in plan.lines() {
        let subject: Subject = serde_json::from_str(line)?;
        let mut record = Command::new(etio);
        record.args(["record", "-o"]).arg(scratch.path().join("runs")).args(&subject.probed);
        subject.compare(record, arguments.rounds)?;
    }
    Ok(())
}

impl Subject {
    fn compare(&self, record: Command, rounds: usize) -> Result<()> {
        let command = |argv: &[String]| {
            let mut command = Command::new(&argv[0]);
            command.args(&argv[1..]);
            command
        };
        let peers = self.peers.iter().map(|(name, argv)| (name.as_str(), command(argv)));
        let mut contenders: Vec<_> = [("plain", command(&self.plain)), ("etio", record)]
            .into_iter()
            .chain(peers)
            .map(|(name, command)| Contender { name, command, seconds: vec![], changed: 0 })
            .collect();
        // The first round builds and fills the caches, for all alike.
        let mut expected = None;
        for round in 0..=rounds {
            for contender in &mut contenders {
                let (found, seconds) = self.once(contender)?;
                let changed = expected.get_or_insert_with(|| found.clone()).changed_in(&found);
                contender.changed = contender.changed.max(changed);
                contender.seconds.extend((round > 0).then_some(seconds));
            }
        }
        let plain = median(contenders[0].seconds.clone());
        let tests = expected.unwrap_or_default();
        println!("{}: {} tests, plain {plain:.2} s", self.name, tests.count());
        for Contender { name, seconds, changed, .. } in contenders {
            println!("  {name:10} {:6.2}x, {changed} outcomes changed", median(seconds) / plain);
        }
        Ok(())
    }

    fn once(&self, contender: &mut Contender) -> Result<(Outcomes, f64)> {
        let command = contender.command.current_dir(&self.directory);
        match &self.report {
            Some(report) => Outcomes::of(command, &self.directory.join(report)),
            None => {
                let (output, seconds) = timed(command)?;
                let complaint = String::from_utf8_lossy(&output.stderr);
                ensure!(output.status.success(), "{command:?}: {complaint}");
                Ok((Outcomes::default(), seconds))
            }
        }
    }
}
