//! Runs the Python driver, and shows its messages. The driver leads a process group that includes
//! the local workers, so none of them outlives etio.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow};
use etio_core::{Interrupted, Watcher};
use etio_process::{Child, ScratchDir};
use serde::Deserialize;
use serde_json::Value;

use crate::console::Console;

/// This script removes the working directory from `sys.path`. With `python -m`, a `dask.py` of the
/// user's would be imported in place of Dask.
const BOOTSTRAP: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    from etio._fleet import main; main(sys.argv[1])";

#[derive(Deserialize)]
pub(super) struct Totals {
    pub(super) done: usize,
    pub(super) failed: usize,
    pub(super) rows: usize,
}

/// A line of JSON from the driver. All other lines of its output come from Dask's log.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Message {
    Stage(String),
    Progress(u64, u64),
    Warning(String),
    Detail(String),
    Error(String),
    Totals(Totals),
}

struct Listener<'a> {
    console: &'a Console,
    result: OnceLock<Result<Totals, String>>,
}

pub(super) fn run(plan: &Value, python: &Path, console: &Console) -> Result<Totals> {
    // The plan may contain credentials, so it goes into a directory that only the user can read.
    let scratch = ScratchDir::new().context("cannot create a scratch directory")?;
    fs::write(scratch.path().join("plan.json"), plan.to_string())
        .context("cannot write the plan")?;
    let mut command = Command::new(python);
    command.args(["-c", BOOTSTRAP]).arg(scratch.path());
    let listener = Listener { console, result: OnceLock::new() };
    let child =
        Child::spawn(command).with_context(|| format!("cannot run {}", python.display()))?;
    let ended = child.wait(&listener)?;
    let died = || {
        let output = ended.quote_output();
        format!("the fleet's driver stopped ({}); continue with --resume{output}", ended.status)
    };
    listener.result.into_inner().unwrap_or_else(|| Err(died())).map_err(|message| anyhow!(message))
}

impl Watcher for Listener<'_> {
    fn detail(&self, line: &str) {
        match serde_json::from_str(line).unwrap_or_else(|_| Message::Detail(line.to_owned())) {
            Message::Stage(title) => self.console.stage(&title),
            Message::Progress(done, total) => self.console.progress(done, Some(total)),
            Message::Warning(warning) => self.console.warn(&[warning]),
            Message::Detail(text) => self.console.detail(&text),
            Message::Error(message) => drop(self.result.set(Err(message))),
            Message::Totals(totals) => drop(self.result.set(Ok(totals))),
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        self.console.check()
    }
}
