//! Tree diffs and history mining, beside GumTree and PyDriller.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use crate::run::{self, Cost, median};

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

#[derive(Args)]
pub(crate) struct DiffArguments {
    /// A directory with `before` and `after`, such as `defects4j` of GumTreeDiff/datasets
    #[arg(long)]
    pairs: PathBuf,
    /// A program that takes those two directories, and starts a line with each script's size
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

fn measured(program: &Path, args: &[&OsStr]) -> Result<(String, Cost)> {
    run::measured(Command::new(program).args(args))
}

fn args<'a>(options: &[&'a str], path: &'a Path) -> Vec<&'a OsStr> {
    options.iter().map(|&word| OsStr::new(word)).chain([path.as_os_str()]).collect()
}

pub(crate) fn extremes(etio: &Path) -> Result<()> {
    let repeated = |count, text: fn(usize) -> String| (0..count).map(text).collect::<String>();
    let rows = repeated(230_000, |n| format!("int row{n} = {n};\n"));
    let numbers = repeated(200_000, |n| format!("{}@,", n * n % 251));
    let modules = repeated(15_000, |n| format!("function(e,t){{t.v=e*{n}}},"));
    let open = "f(".repeat(50_000);
    let close = ")".repeat(50_000);
    let half = "count += 1\n".repeat(5000);
    // Each text is written with `1` and then with `2` for its `@`.
    let cases = [
        ("a generated file", "c", format!("{rows}int last = @;\n")),
        ("a table of numbers, all changed", "c", format!("int table[] = {{{numbers}}};")),
        ("calls nested 50,000 deep", "js", format!("x = {open}@{close};")),
        ("a sum of 50,000 terms", "java", format!("int x = @{};", " + a".repeat(50_000))),
        ("a minified bundle", "js", format!("!function(m){{run(m)}}([{modules}@,{modules}]);")),
        ("10,000 equal statements, one changed", "py", format!("{half}count += @\n{half}")),
        ("10,000 equal statements, all changed", "py", "count += @\n".repeat(10_000)),
    ];
    let dir = tempfile::tempdir()?;
    for (name, extension, text) in cases {
        let [old, new] = ["old", "new"].map(|side| dir.path().join(side).with_extension(extension));
        fs::write(&old, text.replace('@', "1"))?;
        fs::write(&new, text.replace('@', "2"))?;
        let arguments =
            ["diff".as_ref(), "--format=json".as_ref(), old.as_os_str(), new.as_os_str()];
        let (out, Cost { cpu, megabytes, .. }) = measured(etio, &arguments)?;
        let document: Value = serde_json::from_str(&out)?;
        let edits = document["files"][0]["edits"].as_array().map_or(0, Vec::len);
        println!(
            "{name}, {} bytes: {cpu:.2} s of CPU, {megabytes:.0} MiB, {edits} edits, warnings {}",
            text.len(),
            document["warnings"]
        );
    }
    Ok(())
}

pub(crate) fn diffs(DiffArguments { pairs, peer }: &DiffArguments, etio: &Path) -> Result<()> {
    let before = pairs.join("before");
    let after = pairs.join("after");
    let dirs = [before.as_os_str(), after.as_os_str()];
    let (out, _) =
        measured(etio, &[&["diff", "--format=json"].map(OsStr::new)[..], &dirs].concat())?;
    let document: Value = serde_json::from_str(&out)?;
    let files = document["files"].as_array().context("the diff has no files")?;
    let sizes = files.iter().map(|file| file["edits"].as_array().map_or(0, Vec::len) as f64);
    let (_, own) = measured(etio, &args(&["changes", "-j1", "--frequencies", "--pairs"], pairs))?;
    let (out, peers) = measured(peer, &dirs)?;
    let peer_sizes = out.lines().flat_map(|line| line.split(' ').next()?.parse().ok()).collect();

    for (name, sizes, cost) in [("etio", Vec::from_iter(sizes), &own), ("peer", peer_sizes, &peers)]
    {
        let count = sizes.len() as f64;
        let mean = sizes.iter().sum::<f64>() / count;
        let each = 1000.0 * cost.cpu / count;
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
    let mine = |jobs| measured(etio, &args(&["changes", "--format=jsonl", jobs, "-C"], repository));
    let (alone, one) = mine("-j1")?;
    let (shared, two) = mine("-j2")?;
    show("etio, one thread", &one);
    show("etio, two threads", &two);
    let instances = alone.lines().count();
    let is_same = alone == shared;
    println!(
        "{instances} instances; the same bytes: {is_same}; {:.2} times faster on two",
        one.wall / two.wall
    );
    if let Some(python) = python {
        let (pairs, peer) = measured(python, &args(&["-c", PYDRILLER], repository))?;
        show(&format!("PyDriller, reading {pairs} pairs"), &peer);
    }
    Ok(())
}
