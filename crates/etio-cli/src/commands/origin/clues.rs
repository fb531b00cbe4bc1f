//! `etio origin --runs` and `--callgraph`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use etio_callgraph::CallGraph;
use etio_core::Watcher;
use etio_git::Repository;
use etio_origin::{Algorithm, Fix};
use etio_report::Document;
use etio_why::Clue;

use crate::commands::locate;
use crate::context::Context;
use crate::status::Usage;

#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["all", "resume"])]
#[command(next_help_heading = "Further evidence")]
pub(super) struct Clues {
    /// A file from `etio record`, in which the bug's tests fail or the fix's own pass
    #[arg(long, value_name = "RUNS")]
    runs: Option<PathBuf>,
    /// The JSON of `etio callgraph`, for the code before the fix
    #[arg(long, value_name = "FILE")]
    callgraph: Option<PathBuf>,
}

impl Clues {
    pub(super) fn add_to(
        &self,
        fixes: &mut [Fix],
        algorithm: Algorithm,
        repository: &Repository,
        context: &Context,
    ) -> Result<()> {
        let Some(path) = self.runs.as_ref().or(self.callgraph.as_ref()) else { return Ok(()) };
        let ([fix], Algorithm::Default) = (fixes, algorithm) else {
            let mend = "--runs and --callgraph take one fix, and the default algorithm";
            return Err(Usage(mend.to_owned()).into());
        };
        let clue = match self.runs {
            Some(_) => Clue::Runs(locate::read_evidence(path, context)?.into()),
            None => Clue::Graph(
                read_graph(path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
        };
        let leads = etio_why::leads(fix, &clue, repository, context.console);
        context.console.check()?;
        fix.leads =
            leads.with_context(|| format!("{} is no evidence on this fix", path.display()))?;
        if fix.leads.is_empty() {
            let mend =
                if self.runs.is_some() { "; runs from before the fix tell most" } else { "" };
            context.console.warn(&[format!("{} points to no commit{mend}", path.display())]);
        }
        Ok(())
    }
}

fn read_graph(path: &Path) -> Result<CallGraph> {
    Ok(Document::read(&etio_text::read(path)?)?.result("callgraph")?)
}
