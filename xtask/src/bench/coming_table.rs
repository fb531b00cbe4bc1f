//! The rows of Table I of the Coming paper, with its errata applied.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;

use crate::run::printed;

/// The paper's name for each of its patterns, and the catalogue's.
const PAPER_NAMES: [(&str, &str); 10] = [
    ("Add If-return", "add-if-return"),
    ("Add If-return null", "add-if-return-null"),
    ("Add If-assig", "add-if-assignment"),
    ("Add If-throw", "add-if-throw"),
    ("Upd If-cond", "update-if-condition"),
    ("Add 2 nested Ifs", "add-nested-ifs"),
    ("Mov If-return", "move-if-return"),
    ("Add If-break", "add-if-break"),
    ("Del If-return", "delete-if-return"),
    ("Add If Mov assig", "add-if-move-assignment"),
];

#[derive(Args)]
pub(crate) struct Arguments {
    /// The directory `defects4j` of GumTreeDiff/datasets
    #[arg(long)]
    pairs: PathBuf,
    /// The table: `as_published` with `tp`, `fn` and `tn` for each pattern, and `errata`
    #[arg(long)]
    table: PathBuf,
}

#[derive(Deserialize)]
struct Table {
    as_published: BTreeMap<String, Row>,
    instance_counts: Vec<Count>,
    errata: Vec<Erratum>,
}

#[derive(Deserialize)]
struct Row {
    tp: Vec<String>,
    #[serde(rename = "fn")]
    missed: Vec<String>,
    tn: Vec<String>,
}

#[derive(Deserialize)]
struct Count {
    pattern: String,
    bug: String,
    count: usize,
}

#[derive(Deserialize)]
struct Erratum {
    pattern: String,
    bug: String,
    action: String,
}

#[derive(Deserialize)]
struct Instance {
    pattern: String,
    revision: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expected {
    AtLeastOne,
    Exactly(usize),
    Unscored,
}

impl Table {
    /// By the paper's name of a pattern, and by bug.
    fn cells(&self) -> BTreeMap<(&str, &str), Expected> {
        let mut cells = BTreeMap::new();
        for (pattern, Row { tp, missed, tn }) in &self.as_published {
            let positives = tp.iter().chain(missed).map(|bug| (bug, Expected::AtLeastOne));
            for (bug, expected) in positives.chain(tn.iter().map(|bug| (bug, Expected::Exactly(0))))
            {
                cells.insert((pattern.as_str(), bug.as_str()), expected);
            }
        }
        for Count { pattern, bug, count } in &self.instance_counts {
            cells.insert((pattern, bug), Expected::Exactly(*count));
        }
        for Erratum { pattern, bug, action } in &self.errata {
            if let Some(other) = action.strip_prefix("move to ") {
                cells.remove(&(pattern, bug));
                cells.insert((other, bug), Expected::AtLeastOne);
            }
            match action.as_str() {
                "drop" => cells.remove(&(pattern, bug)),
                "add" => cells.insert((pattern, bug), Expected::AtLeastOne),
                "do not score" | "report apart" => cells.insert((pattern, bug), Expected::Unscored),
                _ => None,
            };
        }
        cells
    }
}

pub(crate) fn run(Arguments { pairs, table }: &Arguments, etio: &Path) -> Result<()> {
    let table: Table = serde_json::from_slice(&fs::read(table)?)?;
    let out =
        printed(Command::new(etio).args(["changes", "--format=jsonl", "--pairs"]).arg(pairs))?;
    let instances: Vec<Instance> =
        out.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;

    let mut scored = 0;
    let mut held = 0;
    for ((pattern, bug), expected) in table.cells() {
        let names = PAPER_NAMES.iter().find(|names| names.0 == pattern);
        let (_, name) = names.with_context(|| format!("the paper has no pattern `{pattern}`"))?;
        let is_here = |it: &&Instance| it.pattern == *name && it.revision.replace('/', "-") == bug;
        let found = instances.iter().filter(is_here).count();
        let holds =
            expected == Expected::Exactly(found) || expected == Expected::AtLeastOne && found > 0;
        scored += usize::from(expected != Expected::Unscored);
        held += usize::from(holds);
        println!("{pattern}, {bug}: found {found}, expected {expected:?}");
    }
    println!("{held} of {scored} scored cells hold");
    ensure!(held == scored, "the table does not hold");
    Ok(())
}
