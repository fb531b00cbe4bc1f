//! What one run costs in the sandbox, from reverting the previous run's changes to the end of a
//! command that does next to nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use etio_core::Unwatched;
use etio_sandbox::{Access, FileSnapshot, Policy, Project, Sandbox, Tier, Workspace};

use crate::run::{median, printed};

const COMMAND: [&str; 3] = ["/bin/sh", "-c", "echo > written"];
const FILES_IN_A_PACKAGE: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A bubblewrap with overlays, 0.11 or later
    #[arg(long)]
    bubblewrap: Option<PathBuf>,
    /// How many files `node_modules` has
    #[arg(long, value_delimiter = ',', default_value = "0,10000,100000")]
    files: Vec<usize>,
    #[arg(long, default_value_t = 30)]
    runs: usize,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    for &files in &arguments.files {
        let dir = tempfile::tempdir()?;
        let root = dir.path().canonicalize()?.join("project");
        create_project(&root, files)?;
        println!("{files} ignored files, median of {} runs:", arguments.runs);
        let show = |name: &str, once: &mut dyn FnMut() -> Result<()>| {
            let times = (0..arguments.runs).map(|_| milliseconds(&mut *once));
            println!(
                "  {name:12} {:7.1} ms",
                median(times.collect::<Result<Vec<_>>>()?.into_iter())
            );
            anyhow::Ok(())
        };
        for tier in [Tier::Namespaces, Tier::Landlock] {
            let began = Instant::now();
            let mut workspace = open(&root, tier)?;
            let opening = began.elapsed().as_millis();
            show(&format!("{tier:?}"), &mut || run_in_sandbox(&mut workspace, &root))?;
            println!("  {:12} {opening:7} ms, once for a call", "");
        }
        if let Some(program) = &arguments.bubblewrap {
            show("bubblewrap", &mut || printed(&mut bubblewrap(program, &root)).map(drop))?;
        }
        let mut plain = Command::new(COMMAND[0]);
        plain.args(&COMMAND[1..]).current_dir(&root);
        show("unconfined", &mut || printed(&mut plain).map(drop))?;
    }
    Ok(())
}

fn milliseconds(once: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    once()?;
    Ok(began.elapsed().as_secs_f64() * 1000.0)
}

fn create_project(root: &Path, files: usize) -> Result<()> {
    fs::create_dir_all(root.join("node_modules"))?;
    fs::create_dir(root.with_file_name("tree"))?;
    for number in 0..files {
        let package = root.join(format!("node_modules/{}", number / FILES_IN_A_PACKAGE));
        fs::create_dir_all(&package)?;
        fs::write(package.join(format!("{number}.js")), "module.exports = {}\n")?;
    }
    Ok(())
}

fn open(root: &Path, tier: Tier) -> Result<Workspace> {
    let ignored = [PathBuf::from("node_modules")];
    let state =
        Arc::new(FileSnapshot::capture(root, &ignored, etio_record::role_of)?.settle(&ignored)?);
    let project =
        Project { state, tree: root.with_file_name("tree"), borrowed: vec![], arguments: vec![] };
    let mut workspace =
        Workspace::open(&Sandbox::detect(Policy { tier, ..Policy::default() })?, project)?;
    ensure!(workspace.tier() == tier, "this machine lacks the tier {tier:?}");
    workspace.reset()?;
    Ok(workspace)
}

fn run_in_sandbox(workspace: &mut Workspace, root: &Path) -> Result<()> {
    workspace.reset()?;
    let mut command = workspace.command(&COMMAND, root);
    let launch = workspace.confine(&mut command, Access::default())?;
    let ended = launch.spawn(command)?.wait(&Unwatched)?;
    ensure!(ended.status.success(), "{}", ended.output);
    Ok(())
}

/// It has one overlay, on the project, where etio has one on each directory that can be written to.
fn bubblewrap(program: &Path, root: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    command.args(["--tmpfs", "/tmp", "--overlay-src"]).arg(root).arg("--tmp-overlay").arg(root);
    command.arg("--chdir").arg(root).args(COMMAND);
    command
}
