//! Some of a command's tests, as each probe is asked for them.

use std::collections::HashSet;

use etio_runs::TestRun;

use crate::recording::{Recording, Rerun};

#[derive(Clone, Debug)]
pub(crate) struct Chosen {
    pub(crate) id: String,
    /// From the root. Empty if it is not known.
    pub(crate) file: String,
    /// For a test that is known only from a report, and for which no runtime found its own id.
    pub(crate) reported: Option<Reported>,
}

/// The two names that JUnit XML has for a test.
#[derive(Clone, Debug)]
pub(crate) struct Reported {
    pub(crate) class: String,
    pub(crate) name: String,
}

impl Chosen {
    /// In the order in which they were recorded. With no runner, nothing can be chosen.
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
