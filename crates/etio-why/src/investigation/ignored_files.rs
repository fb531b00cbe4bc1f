//! Checks whether an unversioned file causes the failure: one that git ignores, or a cache in the
//! user's home directory.
//!
//! Every run gets those files. If one of them is at fault, or holds a result of the broken code,
//! bisection finds the commit that began to read it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::context::Context;
use super::evidence::{CulpritEvidence, Finding};
use super::experiments::Experiments;
use super::reproducer::Reproducer;
use super::weighted_bisection::BisectOutcome;
use crate::error::Result;
use crate::events::Stage;
use crate::executor::Report;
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
            let ignored = read_only_after(culprit, reproducer, experiments, |it| &it.ignored_files);
            let needed = ignored.iter().filter(|path| is_needed && files.contains(path));
            culprit.ignored_only_after = needed.cloned().collect();
            let in_home = read_only_after(culprit, reproducer, experiments, |it| &it.home_files);
            // The working tree may fail for a later bug, while the commit only reads its cached result.
            let hidden_files = [ignored, in_home].concat();
            if culprit.ignored_only_after.is_empty() && !hidden_files.is_empty() {
                let without = Reproducer { hidden_files, ..reproducer.clone() };
                let after = culprit.boundary.after;
                if experiments.outcome(after, &without, Stage::CheckIgnoredFiles)?
                    == BisectOutcome::Passes
                {
                    culprit.passes_without = without.hidden_files;
                }
            }
        }
        Finding::NoPass(no_pass) if is_needed => no_pass.needed_ignored_files = files,
        _ => {}
    }
    Ok(finding)
}

/// The files of one kind that the test reads at the culprit, and not before it.
fn read_only_after<'a>(
    culprit: &CulpritEvidence,
    reproducer: &Reproducer<'a>,
    experiments: &Experiments<'_, 'a>,
    files_of: fn(&Report) -> &BTreeSet<PathBuf>,
) -> Vec<PathBuf> {
    let [before, after] = [culprit.boundary.before, culprit.boundary.after].map(|state| {
        let runs = experiments.runs_at(state, reproducer);
        let plain = runs.iter().filter(|run| !run.request.includes_passing_tests);
        BTreeSet::from_iter(plain.flat_map(|run| files_of(&run.report).clone()))
    });
    after.difference(&before).filter(|path| !is_version_file(path)).cloned().collect()
}
