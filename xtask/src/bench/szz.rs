//! SZZ beside pyszz: whether the classic variants agree, and what a fix costs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use crate::run::{Cost, measured};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Holds a clone of each repository, as OWNER/NAME
    subjects: PathBuf,
    /// JSON lines with repo and fix
    #[arg(long)]
    truth: PathBuf,
    /// A program that takes the arguments of pyszz's main.py
    #[arg(long)]
    peer: PathBuf,
    /// Take one fix in so many
    #[arg(long, default_value_t = 40)]
    every: usize,
    #[arg(long, value_delimiter = ',', default_value = "b,ag,ma,l,r")]
    variants: Vec<String>,
}

pub(crate) fn run(arguments: &Arguments, etio: &Path) -> Result<()> {
    let links = fs::read_to_string(&arguments.truth).context("cannot read --truth")?;
    let links = links
        .lines()
        .step_by(arguments.every)
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    let fixes: Vec<_> = links
        .iter()
        .map(|link| json!({"repo_name": link["repo"], "fix_commit_hash": link["fix"]}))
        .collect();
    let subjects = arguments.subjects.canonicalize()?;
    let peer = std::path::absolute(&arguments.peer)?;
    let own = |variant| {
        answers(Command::new(etio).args(["-j1", "compat", "pyszz"]), variant, &fixes, &subjects)
    };
    let each = |cost: Cost| 1000.0 * cost.cpu / fixes.len() as f64;
    for variant in &arguments.variants {
        let (ours, our_cost) = own(variant)?;
        let (theirs, their_cost) = answers(&mut Command::new(&peer), variant, &fixes, &subjects)?;
        let differing: Vec<_> =
            links.iter().zip(ours.iter().zip(&theirs)).filter(|(_, (a, b))| a != b).collect();
        for (link, (ours, theirs)) in &differing {
            println!(
                "  {} {}: only etio {:?}, only pyszz {:?}",
                link["repo"],
                link["fix"],
                *ours - *theirs,
                *theirs - *ours
            );
        }
        let same = fixes.len() - differing.len();
        let all = fixes.len();
        println!(
            "{variant}: the same on {same} of {all}; CPU a fix: etio {:.0} ms, pyszz {:.0} ms",
            each(our_cost),
            each(their_cost)
        );
    }
    println!("default: CPU a fix: etio {:.0} ms", each(own("default")?.1));
    Ok(())
}

fn answers(
    tool: &mut Command,
    variant: &str,
    fixes: &[Value],
    subjects: &Path,
) -> Result<(Vec<BTreeSet<String>>, Cost)> {
    let dir = tempfile::tempdir()?;
    let settings = format!(
        "szz_name: {variant}\nissue_date_filter: false\nmax_change_size: 20\ndetect_move_from_other_files: 1\n"
    );
    fs::write(dir.path().join("fixes.json"), serde_json::to_vec(fixes)?)?;
    fs::write(dir.path().join("settings.yml"), settings)?;
    let (_, cost) =
        measured(tool.current_dir(dir.path()).args(["fixes.json", "settings.yml"]).arg(subjects))?;
    let result = fs::read_dir(dir.path().join("out"))?.next().context("it wrote no result")??;
    let entries: Vec<Value> = serde_json::from_slice(&fs::read(result.path())?)?;
    let commits = |mut entry: Value| serde_json::from_value(entry["inducing_commit_hash"].take());
    Ok((entries.into_iter().map(commits).collect::<Result<_, _>>()?, cost))
}
