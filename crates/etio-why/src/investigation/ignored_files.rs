//! Whether a file that no revision has causes the failure.
//!
//! Every trial gets the user's ignored files. If one of them is at fault, the search settles on the
//! commit that began to read it.

use std::path::PathBuf;

use super::evidence::Finding;
use super::{Context, Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::history::is_version_file;

/// For finding which of several files it is.
const MAX_TRIALS: usize = 8;

/// Runs today's tree without the ignored files that the test read, and amends the finding.
pub(super) fn check<'a>(
    mut finding: Finding,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Finding> {
    let today = context.history.today();
    let run = trials.first_run(today, reproducer, Stage::CheckIgnoredFiles)?;
    let mut files = Vec::from_iter(run.report.ignored_files.iter().cloned());
    files.retain(|path| !is_version_file(path));
    let mut outcome_without = |files: &[PathBuf]| {
        let without = Reproducer { hidden_files: files.to_vec(), ..reproducer.clone() };
        trials.outcome(today, &without, Stage::CheckIgnoredFiles)
    };
    let outcome = if files.is_empty() { Seen::Fails } else { outcome_without(&files)? };
    if outcome == Seen::Passes {
        let passes = |some: &[PathBuf]| outcome_without(some).map(|it| it == Seen::Passes);
        let files = etio_core::minimize(files, MAX_TRIALS, passes)?.items;
        let since = match finding {
            Finding::Culprit(culprit) if culprit.sides_hold(context.limits) => {
                Some(culprit.boundary)
            }
            _ => None,
        };
        return Ok(Finding::IgnoredFiles { files, since: since.map(|it| it.commit()) });
    }
    // If it fails in the same way without them, they are no part of the cause.
    let is_needed = outcome != Seen::Fails;
    match &mut finding {
        Finding::Culprit(culprit) => {
            culprit.ignored_only_after.retain(|path| is_needed && files.contains(path));
        }
        Finding::NoPass(no_pass) if is_needed => no_pass.needed_ignored_files = files,
        _ => {}
    }
    Ok(finding)
}
