//! What became slower since a good revision, and through which commits and hunks.
//!
//! ```text
//! record -> choose workloads -> survey -> confirm alone -> bisect -> confirm -> minimize -> revert
//! ```

mod answer;
mod counts;
mod culprits;
mod doubts;
mod hunks;
mod investigation;
mod later;
mod line;
mod sampling;
mod search;
mod statistics;
mod stopwatch;
mod survey;
mod workloads;

use etio_core::Watcher;
use etio_git::{GitError, WorkTree};
use etio_record::TestCommand;

pub use self::answer::{
    CallGrowth, LineGrowth, Slowdown, SlowdownNote, SlowdownStep, Timing, TimingVerdict,
};
use self::investigation::Investigation;
use self::stopwatch::Stopwatch;
use crate::error::{Result, WhyError};
use crate::executor::Suite;
use crate::first_run::FirstRun;
use crate::history::Revisions;
use crate::monitor::Monitor;
use crate::pipeline::record_first;
use crate::{Answer, Events, Options, Totals};

/// Finds what the command does more slowly than at the revision `good`. Each [`Cause`](crate::Cause)
/// of the answer is one commit's part in a slowdown. Once the watcher says stop, or the budget ends,
/// the answer has all that is known by then.
pub fn why_slower(
    command: &TestCommand,
    tree: std::result::Result<WorkTree, GitError>,
    good: &str,
    options: &Options,
    watcher: &dyn Watcher,
    events: &dyn Events,
) -> Result<Answer> {
    let monitor = Monitor::new(watcher, events, options.budget);
    let (mut command, tree) = (command.clone(), tree?);
    let good = tree.resolve(good)?;
    let FirstRun { mut recording, testbed, read_ahead } =
        record_first(&mut command, Ok(tree), options, &monitor)?;
    let mut warnings = std::mem::take(&mut recording.runs.warnings);
    if !recording.can_time_tests() {
        // They tell that no function can be ranked, which nobody has asked for.
        warnings.clear();
    }
    let testbed = testbed?;
    testbed.sandbox()?;
    let suite = Suite::new(&command, &recording, options, &monitor);
    let revisions = Revisions::new(&testbed.scratch, read_ahead, &suite)?;
    let stopwatch = Stopwatch::new(&suite, testbed);
    let mut investigation = Investigation::new(&suite, &revisions, good, options, stopwatch)?;
    let mut has_failed_items = !recording.is_complete;
    match investigation.run() {
        Ok(()) => {}
        // Ctrl-C also reaches git, whose failure is then no news.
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
        sandbox: investigation.stopwatch.testbed().tier(),
        timing: Some(investigation.timing),
        failures: investigation.causes,
    })
}
