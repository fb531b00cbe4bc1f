//! `etio origin --runs` and `--callgraph`: extra evidence from coverage or from a call graph.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use etio_callgraph::CallGraph;
use etio_core::Watcher;
use etio_git::Repository;
use etio_origin::{Algorithm, Fix};
use etio_report::Document;
use etio_why::Clue;

use crate::context::Context;
use crate::runs_file;
use crate::status::bail_usage;

#[derive(Args)]
#[group(multiple = false, conflicts_with_all = ["all", "resume"])]
#[command(next_help_heading = "Extra evidence")]
pub(super) struct EvidenceFlags {
    /// Use the coverage in this runs file, recorded either before the fix, with the bug's tests
    /// failing, or at the fix
    #[arg(long, value_name = "RUNS")]
    runs: Option<PathBuf>,
    /// Use this JSON result of `etio callgraph`, for the code before the fix
    #[arg(long, value_name = "FILE")]
    callgraph: Option<PathBuf>,
}

impl EvidenceFlags {
    pub(super) fn add_to(
        &self,
        fixes: &mut [Fix],
        algorithm: Algorithm,
        repository: &Repository,
        context: &Context,
    ) -> Result<()> {
        let Some(path) = self.runs.as_ref().or(self.callgraph.as_ref()) else { return Ok(()) };
        let ([fix], Algorithm::Default) = (fixes, algorithm) else {
            bail_usage!("--runs and --callgraph take one fix, and need the default algorithm");
        };
        let clue = match self.runs {
            Some(_) => Clue::Runs(runs_file::read_as_evidence(path, context.console)?.into()),
            None => Clue::Graph(
                read_graph(path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
        };
        let leads = etio_why::leads(fix, &clue, repository, context.console);
        context.console.check()?;
        fix.leads = leads
            .with_context(|| format!("cannot use {} as evidence for this fix", path.display()))?;
        if fix.leads.is_empty() {
            let hint = if self.runs.is_some() { "; try runs from before the fix" } else { "" };
            context.console.warn(&[format!("{} points to no commit{hint}", path.display())]);
        }
        Ok(())
    }
}

fn read_graph(path: &Path) -> Result<CallGraph> {
    Ok(Document::read(&etio_text::read(path)?)?.result("callgraph")?)
}
