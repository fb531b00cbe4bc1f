//! The driver's process. It heads a group with the local workers, so none of them outlives etio.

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

/// With `-m`, a `dask.py` in the working directory would be imported.
const START: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    from etio._fleet import main; main(sys.argv[1])";

#[derive(Deserialize)]
pub(super) struct Totals {
    pub(super) done: usize,
    pub(super) failed: usize,
    pub(super) rows: usize,
}

/// A line of the driver's output. Any other is Dask's log.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum News {
    Stage(String),
    Progress(u64, u64),
    Warning(String),
    Detail(String),
    Error(String),
    Totals(Totals),
}

struct Listener<'a> {
    console: &'a Console,
    end: OnceLock<Result<Totals, String>>,
}

pub(super) fn follow(plan: &Value, python: &Path, console: &Console) -> Result<Totals> {
    // Only its owner can enter it, and the plan may hold credentials.
    let scratch = ScratchDir::new().context("cannot make a scratch directory")?;
    fs::write(scratch.path().join("plan.json"), plan.to_string())
        .context("cannot write the plan")?;
    let mut command = Command::new(python);
    command.args(["-c", START]).arg(scratch.path());
    let listener = Listener { console, end: OnceLock::new() };
    let child =
        Child::spawn(command).with_context(|| format!("cannot run {}", python.display()))?;
    let ended = child.wait(&listener)?;
    let died = || {
        format!("the driver stopped ({}); --resume goes on{}", ended.status, ended.quote_output())
    };
    listener.end.into_inner().unwrap_or_else(|| Err(died())).map_err(|message| anyhow!(message))
}

impl Watcher for Listener<'_> {
    fn detail(&self, line: &str) {
        match serde_json::from_str(line).unwrap_or_else(|_| News::Detail(line.to_owned())) {
            News::Stage(title) => self.console.stage(&title),
            News::Progress(done, total) => self.console.progress(done, Some(total)),
            News::Warning(warning) => self.console.warn(&[warning]),
            News::Detail(text) => self.console.detail(&text),
            News::Error(message) => drop(self.end.set(Err(message))),
            News::Totals(totals) => drop(self.end.set(Ok(totals))),
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        self.console.check()
    }
}
