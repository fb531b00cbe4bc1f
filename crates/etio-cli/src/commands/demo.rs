//! `etio demo`: creates a small project whose tests fail, and runs `etio why` on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::{Args, FromArgMatches};
use etio_process::{Child, ScratchDir};
use etio_record::version_of;
use include_dir::{Dir, include_dir};

use super::why;
use crate::context::Context;
use crate::status::{Status, bail_usage};

const CREATE_SCRIPT: &str = include_str!("../../../../examples/create");
static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../examples/headers");
const WHY: [&str; 5] = ["why", "--", "python3", "-m", "unittest"];

#[derive(Args)]
#[command(after_help = "Example:\n  etio demo    # needs git and python3")]
pub(crate) struct Arguments {
    /// The new directory for the project
    #[arg(default_value = "etio-demo")]
    directory: PathBuf,
}

pub(crate) fn run(Arguments { directory }: &Arguments, context: &Context) -> Result<Status> {
    let project = context.dir.join(directory);
    if project.symlink_metadata().is_ok() {
        bail_usage!(
            "{} already exists; remove it, or name a new directory, as in `etio demo demo-2`",
            directory.display()
        );
    }
    context.format(&why::FORMATS)?;
    for program in ["git", "python3"] {
        version_of(&[program, "--version"])
            .map_err(|problem| anyhow!("{problem}; the demo needs git and python3"))?;
    }
    create_project(&project, context)
        .with_context(|| format!("cannot create the project in {}", directory.display()))?;
    context.console.show_finding(&format!(
        "Created a project with a bug in {}. Running `etio {}` there.",
        directory.display(),
        WHY.join(" ")
    ));

    let matches =
        why::Arguments::augment_args(clap::Command::new("why")).try_get_matches_from(WHY)?;
    let in_project =
        Context::new(project.canonicalize()?, context.global.clone(), context.console)?;
    why::run(why::Arguments::from_arg_matches(&matches)?, &in_project)
}

/// The project is made elsewhere and then moved, so that a failure leaves nothing behind.
fn create_project(project: &Path, context: &Context) -> Result<()> {
    let parent = project.parent().unwrap_or(project);
    fs::create_dir_all(parent)?;
    let examples = ScratchDir::within(parent)?;
    let unfinished = examples.path().join("project");
    let script = examples.path().join("create");
    fs::write(&script, CREATE_SCRIPT)?;
    let history = examples.path().join("headers");
    fs::create_dir(&history)?;
    EXAMPLE.extract(history)?;
    let mut command = Command::new("/bin/sh");
    command.arg(script).arg("headers").arg(&unfinished);
    let ended = Child::spawn(command)?.wait(context.console)?;
    ensure!(ended.status.success(), "its script failed{}", ended.quote_output());
    Ok(fs::rename(unfinished, project)?)
}
