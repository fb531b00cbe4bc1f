//! Checks whether a file that git ignores causes the failure.
//!
//! Every run gets the user's ignored files. If one of them is at fault, bisection finds the commit
//! that began to read it.

use std::path::PathBuf;

use super::context::Context;
use super::evidence::Finding;
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::history::is_version_file;

/// The limit on runs for finding out which of several files is at fault.
const MAX_RUNS: usize = 8;

/// Runs the working tree without the ignored files that the test read, and corrects the finding.
pub(super) fn check_ignored_files<'a>(
    mut finding: Finding,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Finding> {
    let working_tree = context.history.working_tree();
    let run = experiments.first_run(working_tree, reproducer, Stage::CheckIgnoredFiles)?;
    let mut files = Vec::from_iter(run.report.ignored_files.iter().cloned());
    files.retain(|path| !is_version_file(path));
    let mut outcome_without = |files: &[PathBuf]| {
        let without = Reproducer { hidden_files: files.to_vec(), ..reproducer.clone() };
        experiments.outcome(working_tree, &without, Stage::CheckIgnoredFiles)
    };
    let outcome = if files.is_empty() { BisectOutcome::Fails } else { outcome_without(&files)? };
    if outcome == BisectOutcome::Passes {
        let passes = |some: &[PathBuf]| outcome_without(some).map(|it| it == BisectOutcome::Passes);
        let files = etio_core::minimize(files, MAX_RUNS, passes)?.items;
        let since = match finding {
            Finding::Culprit(culprit) if culprit.sides_agree(context.limits) => {
                Some(culprit.boundary)
            }
            _ => None,
        };
        return Ok(Finding::IgnoredFiles { files, since: since.map(|it| it.commit()) });
    }
    // If the test fails in the same way without the files, they are not part of the cause.
    let is_needed = outcome != BisectOutcome::Fails;
    match &mut finding {
        Finding::Culprit(culprit) => {
            culprit.ignored_only_after.retain(|path| is_needed && files.contains(path));
        }
        Finding::NoPass(no_pass) if is_needed => no_pass.needed_ignored_files = files,
        _ => {}
    }
    Ok(finding)
}
