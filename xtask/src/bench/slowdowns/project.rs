//! The files of a generated project, with work that is sized by this machine's speed.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::history::{Harness, Kind, STAGES, Slowdown, Tree};
use crate::run::timed;

/// The time of the working tree's tests without a slowdown.
const WORK_SECONDS: f64 = 0.02;
/// The most items that each stage works on under the working tree's tests.
const ITEMS: u32 = 10;
const PYTHON_LOOP: &str =
    "def spin(rounds):\n    total = 0\n    for i in range(rounds):\n        total += i * i % 7\n";
const AWK_LOOP: &str = "for (i = 0; i < rounds; i++) total += i * i % 7";

/// In seconds.
pub(super) struct Speeds {
    python_start: f64,
    python_round: f64,
    native_round: f64,
    awk_start: f64,
    awk_round: f64,
}

impl Speeds {
    pub(super) fn measure(python: &Path) -> Result<Self> {
        const ROUNDS: u32 = 500_000;
        let best = |program: &Path, args: &[&str]| {
            let runs = (0..15).map(|_| Ok(timed(Command::new(program).args(args))?.1));
            runs.collect::<Result<Vec<_>>>().map(|times| times.into_iter().fold(f64::MAX, f64::min))
        };
        let python = |code: String| best(python, &["-c", &code]);
        let awk =
            |rounds| best("awk".as_ref(), &[&format!("BEGIN {{ rounds = {rounds}; {AWK_LOOP} }}")]);
        let python_start = python(String::new())?;
        let awk_start = awk(0)?;
        let each = |all: f64, start: f64| (all - start) / f64::from(ROUNDS);
        Ok(Self {
            python_start,
            python_round: each(python(format!("{PYTHON_LOOP}spin({ROUNDS})"))?, python_start),
            native_round: each(python(format!("sum(range(4 * {ROUNDS}))"))?, python_start) / 4.0,
            awk_start,
            awk_round: each(awk(ROUNDS)?, awk_start),
        })
    }
}

pub(super) struct Project<'a> {
    pub(super) harness: Harness,
    pub(super) speeds: &'a Speeds,
    pub(super) working_tree_items: u32,
}

pub(super) fn items(tree: &Tree) -> u32 {
    if tree.has_heavier_tests { ITEMS } else { ITEMS / 2 }
}

impl Project<'_> {
    pub(super) fn command(&self, python: &Path) -> Vec<String> {
        let python = python.to_string_lossy();
        let argv: &[&str] = match self.harness {
            Harness::Unittest => &[&python, "-m", "unittest"],
            Harness::Script => &[&python, "-m", "tests.run"],
            Harness::Shell => &["sh", "tests/run.sh"],
        };
        argv.iter().map(|&arg| arg.to_owned()).collect()
    }

    pub(super) fn files(&self, tree: &Tree) -> Vec<(String, String)> {
        let file = |path: &str, text: String| (path.to_owned(), text);
        let mut files = vec![file("NOTES", format!("{}\n", tree.notes)), self.tests(tree)];
        for stage in 0..STAGES {
            files.push(match self.harness {
                Harness::Shell => (format!("shop/stage{stage}.awk"), self.awk_stage(stage, tree)),
                _ => (format!("shop/stage{stage}.py"), self.python_stage(stage, tree)),
            });
        }
        if self.harness != Harness::Shell {
            files.extend(
                ["shop/__init__.py", "tests/__init__.py"].map(|it| file(it, String::new())),
            );
            files.push(file(".gitignore", "__pycache__\n".to_owned()));
        }
        files
    }

    /// For one item.
    fn stage_seconds(&self, stage: usize, tree: &Tree) -> f64 {
        let share = if tree.is_optimised && stage == 0 { 0.5 } else { 1.0 };
        share * WORK_SECONDS / f64::from(self.working_tree_items) / STAGES as f64
    }

    /// For all items. A test's time is its own, and that of a script includes its start.
    fn added_seconds(&self, slowdown: Slowdown) -> f64 {
        let start = match self.harness {
            Harness::Unittest => 0.0,
            Harness::Script => self.speeds.python_start,
            Harness::Shell => 2.0 * self.speeds.awk_start,
        };
        slowdown.size * (WORK_SECONDS + start)
    }

    fn python_stage(&self, stage: usize, tree: &Tree) -> String {
        let Speeds { python_round, native_round, .. } = self.speeds;
        let rounds = (self.stage_seconds(stage, tree) / python_round) as u32;
        let extra = tree.slowdown.filter(|it| it.stage == stage).map(|slowdown| {
            let seconds = self.added_seconds(slowdown);
            let items = f64::from(self.working_tree_items);
            let rounds = |round: f64| (seconds / items / round).ceil();
            match slowdown.kind {
                Kind::MoreCalls => {
                    format!("for _ in range(items * 20): spin({})", rounds(20.0 * python_round))
                }
                Kind::LongerLoop => {
                    format!("for i in range(items * {}): total += i * i % 7", rounds(*python_round))
                }
                Kind::NativeCall => format!("sum(range(items * {}))", rounds(*native_round)),
                Kind::Sleep => format!("time.sleep({seconds:.5})"),
            }
        });
        let label = tree.labels[stage];
        let checks = tree.checks;
        let extra = extra.unwrap_or_default();
        let end = if tree.is_broken && stage == 1 { "(" } else { "" };
        format!(
            "import time\n\nLABEL = {label}\n\n\n{PYTHON_LOOP}\n\ndef check():\n    return LABEL\n\n\n\
             def run(items):\n    total = 0\n    {extra}\n    for _ in range(items):\n        \
             spin({rounds})\n    for _ in range({checks}):\n        check()\n{end}"
        )
    }

    fn awk_stage(&self, stage: usize, tree: &Tree) -> String {
        let rounds = |seconds: f64| (seconds / self.speeds.awk_round).ceil();
        let extra = tree.slowdown.filter(|it| it.stage == stage).map(|slowdown| {
            let seconds = self.added_seconds(slowdown);
            match slowdown.kind {
                Kind::Sleep => format!("system(\"exec sleep {seconds:.5}\")"),
                _ => format!("rounds = {}; {AWK_LOOP}", rounds(seconds)),
            }
        });
        let label = tree.labels[stage];
        let extra = extra.unwrap_or_default();
        let end = if tree.is_broken && stage == 1 { "(" } else { "" };
        format!(
            "BEGIN {{\n  label = {label}\n  rounds = items * {}\n  {AWK_LOOP}\n  {extra}\n}}\n{end}",
            rounds(self.stage_seconds(stage, tree))
        )
    }

    fn tests(&self, tree: &Tree) -> (String, String) {
        let items = items(tree);
        let stages = Vec::from_iter((0..STAGES).map(|stage| format!("stage{stage}")));
        let list = stages.join(", ");
        let (path, text) = match self.harness {
            Harness::Unittest => {
                let new = "\n    def test_label(self):\n        stage1.check()\n";
                let text = format!(
                    "import unittest\n\nfrom shop import {list}\n\n\nclass Shop(unittest.TestCase):\n    \
                     def test_all(self):\n        for stage in {list}:\n            stage.run({items})\n\n    \
                     def test_check(self):\n        stage0.check()\n{}",
                    if tree.has_new_test { new } else { "" }
                );
                ("tests/test_shop.py", text)
            }
            Harness::Script => {
                let text = format!(
                    "from shop import {list}\n\nfor stage in {list}:\n    stage.run({items})\n"
                );
                ("tests/run.py", text)
            }
            Harness::Shell => {
                let programs =
                    String::from_iter(stages.iter().map(|it| format!(" -f shop/{it}.awk")));
                ("tests/run.sh", format!("awk -v items={items}{programs}\n"))
            }
        };
        (path.to_owned(), text)
    }
}
