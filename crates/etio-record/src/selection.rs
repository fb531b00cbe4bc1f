//! The tests that a launch is asked to run.

use std::collections::HashSet;

use etio_runs::TestRun;

use crate::recording::Recording;
use crate::rerun::Rerun;

#[derive(Clone, Debug)]
pub(crate) struct SelectedTest {
    pub(crate) id: String,
    /// The test's file, relative to the root. It is empty if the file is unknown.
    pub(crate) file: String,
    /// The names of a test that is known only from a report, if the probe must match them itself.
    pub(crate) reported: Option<JunitName>,
}

/// The two names that JUnit XML has for a test.
#[derive(Clone, Debug)]
pub(crate) struct JunitName {
    pub(crate) class: String,
    pub(crate) name: String,
}

impl SelectedTest {
    /// The tests of a rerun, in their recorded order. Without a runner, no tests can be selected.
    pub(crate) fn again(Rerun { earlier, tests, .. }: Rerun) -> Vec<Self> {
        if !earlier.has_probed_runner() {
            return Vec::new();
        }
        let wanted: HashSet<_> = tests.iter().map(|test| &test.id).collect();
        let in_order = earlier.in_order().into_iter().filter(|test| wanted.contains(&test.id));
        in_order.map(|test| Self::of(test, earlier)).collect()
    }

    pub(crate) fn of(test: &TestRun, recording: &Recording) -> Self {
        let file = test.file.map(|file| recording.runs.file(file).path.clone());
        Self { id: test.id.clone(), file: file.unwrap_or_default(), reported: None }
    }
}
