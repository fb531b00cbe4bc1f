//! Finds what became slower since a good revision, and which commits and hunks made it so.
//!
//! ```text
//! record -> choose workloads -> survey -> confirm alone -> bisect -> confirm -> minimize -> revert
//! ```

mod counts;
mod culprits;
mod doubts;
mod experiments;
mod hunks;
mod investigation;
mod later_commits;
mod sampling;
mod search;
mod slow_commit;
mod statistics;
mod stopwatch;
mod survey;
mod workloads;

use etio_core::Watcher;
use etio_git::{GitError, WorkTree};
use etio_record::TestCommand;

use self::investigation::Investigation;
use self::stopwatch::Stopwatch;
use crate::answer::{Answer, Totals};
use crate::error::{Result, WhyError};
use crate::events::Events;
use crate::executor::Suite;
use crate::first_run::FirstRun;
use crate::history::Revisions;
use crate::monitor::Monitor;
use crate::options::Options;
use crate::pipeline::record_first;

/// Finds what the command does more slowly than at the revision `good`. Each
/// [`Cause`](crate::Cause) of the answer is one commit's part in a slowdown. If the watcher
/// interrupts it or the budget is spent, the answer contains what is known so far.
pub fn why_slower(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    good: &str,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let monitor = Monitor::new(watcher, events, options.budget);
    let mut command = command.clone();
    let tree = tree?;
    let good = tree.resolve(good)?;
    let FirstRun { mut recording, workspace, read_ahead } =
        record_first(&mut command, Ok(tree), options, &monitor)?;
    let mut warnings = std::mem::take(&mut recording.runs.warnings);
    if !recording.can_time_tests() {
        // These warnings say that no function can be ranked, which is irrelevant here.
        warnings.clear();
    }
    let workspace = workspace?;
    workspace.sandbox()?;
    let suite = Suite::new(&command, &recording, options, &monitor);
    let revisions = Revisions::new(&workspace.scratch, read_ahead, &suite)?;
    let stopwatch = Stopwatch::new(&suite, workspace);
    let mut investigation = Investigation::new(&suite, &revisions, good, options, stopwatch)?;
    let mut has_failed_items = !recording.is_complete;
    match investigation.run() {
        Ok(()) => {}
        // Ctrl-C also reaches git, so an error after an interruption is not worth reporting.
        Err(_) if monitor.check().is_err() => {}
        Err(error @ WhyError::Git(_)) if !investigation.causes.is_empty() => {
            has_failed_items = true;
            warnings.push(error.to_string());
        }
        Err(error) => return Err(error),
    }
    warnings.extend(investigation.doubts);
    Ok(Answer {
        totals: Totals::of(&recording.runs),
        warnings,
        is_complete: !has_failed_items && monitor.stop().is_none(),
        has_failed_items,
        stopped_by: monitor.stop(),
        launches: monitor.launches(),
        sandbox: investigation.stopwatch.workspace().tier(),
        timing: Some(investigation.timing),
        failures: investigation.causes,
    })
}
