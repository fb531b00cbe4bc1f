//! Tree diffs and history mining, beside GumTree and PyDriller.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::Value;

use crate::run::{median, printed};

/// Reads both versions of each changed Java file, and does nothing with them.
const PYDRILLER: &str = "
import sys, pydriller
pairs = 0
for commit in pydriller.Repository(sys.argv[1]).traverse_commits():
    for file in commit.modified_files:
        if file.filename.endswith('.java') and file.old_path and file.new_path:
            file.source_code_before, file.source_code
            pairs += 1
print(pairs)
";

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
pub(crate) struct DiffArguments {
    /// A folder with `before` and `after`, such as `defects4j` of GumTreeDiff/datasets
    #[arg(long)]
    pairs: PathBuf,
    /// A program that takes those two folders, and starts a line with each script's size
    #[arg(long)]
    peer: PathBuf,
}

#[derive(Args)]
pub(crate) struct MiningArguments {
    /// A repository of Java code
    #[arg(long)]
    repository: PathBuf,
    /// An interpreter with pydriller [default: measure etio alone]
    #[arg(long)]
    python: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct TableArguments {
    /// The folder `defects4j` of GumTreeDiff/datasets
    #[arg(long)]
    pairs: PathBuf,
    /// The table: `as_published` with `tp`, `fn` and `tn` for each pattern, and `errata`
    #[arg(long)]
    table: PathBuf,
}

/// What a program took, with its children.
struct Cost {
    cpu: f64,
    wall: f64,
    megabytes: f64,
}

fn measured(program: &Path, words: &[&OsStr]) -> Result<(String, Cost)> {
    let report = tempfile::NamedTempFile::new()?;
    let mut command = Command::new("time");
    command.args(["-f", "%U %S %e %M", "-o"]).arg(report.path()).arg(program).args(words);
    let out = printed(&mut command).context("this needs GNU time")?;
    let text = fs::read_to_string(report.path())?;
    let figures: Vec<f64> = text.split_whitespace().flat_map(str::parse).collect();
    let [user, system, wall, peak] = figures[..] else { bail!("time printed `{text}`") };
    Ok((out, Cost { cpu: user + system, wall, megabytes: peak / 1024.0 }))
}

fn words<'a>(options: &[&'a str], path: &'a Path) -> Vec<&'a OsStr> {
    options.iter().map(|&word| OsStr::new(word)).chain([path.as_os_str()]).collect()
}

pub(crate) fn diffs(DiffArguments { pairs, peer }: &DiffArguments, etio: &Path) -> Result<()> {
    let (before, after) = (pairs.join("before"), pairs.join("after"));
    let folders = [before.as_os_str(), after.as_os_str()];
    let (out, _) =
        measured(etio, &[&["diff", "--format=json"].map(OsStr::new)[..], &folders].concat())?;
    let document: Value = serde_json::from_str(&out)?;
    let files = document["files"].as_array().context("the diff has no files")?;
    let sizes = files.iter().map(|file| file["edits"].as_array().map_or(0, Vec::len) as f64);
    let (_, own) = measured(etio, &words(&["changes", "-j1", "--frequencies", "--pairs"], pairs))?;
    let (out, peers) = measured(peer, &folders)?;
    let peer_sizes = out.lines().flat_map(|line| line.split(' ').next()?.parse().ok()).collect();

    for (name, sizes, cost) in [("etio", Vec::from_iter(sizes), &own), ("peer", peer_sizes, &peers)]
    {
        let count = sizes.len() as f64;
        let (mean, each) = (sizes.iter().sum::<f64>() / count, 1000.0 * cost.cpu / count);
        println!(
            "{name}: {count} pairs, median {} and mean {mean:.1} edits, {each:.1} ms of CPU a pair",
            median(sizes)
        );
    }
    println!("the peer takes {:.1} times the CPU", peers.cpu / own.cpu);
    Ok(())
}

pub(crate) fn mining(
    MiningArguments { repository, python }: &MiningArguments,
    etio: &Path,
) -> Result<()> {
    let show = |name: &str, Cost { cpu, wall, megabytes }: &Cost| {
        println!("{name}: {cpu:.1} s of CPU, {wall:.1} s in all, {megabytes:.0} MiB at most");
    };
    let mine =
        |jobs| measured(etio, &words(&["changes", "--format=jsonl", jobs, "-C"], repository));
    let ((alone, one), (shared, two)) = (mine("-j1")?, mine("-j2")?);
    show("etio, one thread", &one);
    show("etio, two threads", &two);
    let (instances, is_same) = (alone.lines().count(), alone == shared);
    println!(
        "{instances} instances; the same bytes: {is_same}; {:.2} times faster on two",
        one.wall / two.wall
    );
    if let Some(python) = python {
        let (pairs, peer) = measured(python, &words(&["-c", PYDRILLER], repository))?;
        show(&format!("PyDriller, reading {pairs} pairs"), &peer);
    }
    Ok(())
}

pub(crate) fn table(TableArguments { pairs, table }: &TableArguments, etio: &Path) -> Result<()> {
    let table: Value = serde_json::from_slice(&fs::read(table)?)?;
    let out =
        printed(Command::new(etio).args(["changes", "--format=jsonl", "--pairs"]).arg(pairs))?;
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for line in out.lines() {
        let instance: Value = serde_json::from_str(line)?;
        let text = |key: &str| instance[key].as_str().unwrap_or_default().replace('/', "-");
        *counts.entry((text("pattern"), text("revision"))).or_default() += 1;
    }
    let instances = |pattern: &str, bug: &str| {
        let name = PAPER_NAMES.iter().find(|names| names.0 == pattern).map_or("", |names| names.1);
        counts.get(&(name.to_owned(), bug.to_owned())).copied().unwrap_or(0)
    };
    for (pattern, _) in PAPER_NAMES {
        for column in ["tp", "fn", "tn"] {
            let bugs = table["as_published"][pattern][column].as_array().into_iter().flatten();
            let cells: Vec<_> = bugs
                .flat_map(Value::as_str)
                .map(|bug| format!("{bug}: {}", instances(pattern, bug)))
                .collect();
            if !cells.is_empty() {
                println!("{pattern}, {column}: {}", cells.join(", "));
            }
        }
    }
    for erratum in table["errata"].as_array().into_iter().flatten() {
        let [pattern, bug, action] =
            ["pattern", "bug", "action"].map(|key| erratum[key].as_str().unwrap_or_default());
        let found = instances(action.strip_prefix("move to ").unwrap_or(pattern), bug);
        println!("erratum on {pattern}, {bug} ({action}): {found}");
    }
    Ok(())
}
