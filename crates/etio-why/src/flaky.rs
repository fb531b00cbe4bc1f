//! Sets apart the failures that do not happen every time.

use etio_runs::TestRun;

use crate::error::Result;
use crate::repeater::{Haste, Repeater};

/// The tests that failed in every further run, and those that passed in one.
pub(crate) fn set_apart<'t>(
    mut steady: Vec<&'t TestRun>,
    reruns: usize,
    repeater: &mut Repeater,
) -> Result<(Vec<&'t TestRun>, Vec<&'t TestRun>)> {
    let mut flaky = Vec::new();
    repeater.watcher.stage("Running the failing tests again");
    for round in 0..reruns {
        repeater.watcher.progress(round as u64, Some(reruns as u64));
        let mut sightings = repeater.run(&steady, None, Haste::Careful)?.into_iter();
        flaky.extend(steady.extract_if(.., |_| sightings.next().is_some_and(|s| s.is_pass())));
    }
    Ok((steady, flaky))
}
