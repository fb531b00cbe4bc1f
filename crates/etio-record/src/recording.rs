//! What one run of the command showed, and a request to run some of it again.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use etio_process::Ended;
use etio_runs::{Runs, TestRun, Trace};

use crate::native::{Selector, cmake};
use crate::{Trial, Tried};

#[derive(Debug)]
pub struct Recording {
    pub runs: Runs,
    /// False if a runner died or was killed, so that later tests may not have run.
    pub is_whole: bool,
    /// The project's code that ran from outside its root, each as words to follow "it ran".
    pub strays: Vec<String>,
    /// For a test whose id does not say what it checks, a text that is equal if that is.
    pub cases: BTreeMap<String, String>,
    pub ended: Ended,
    pub tried: Vec<Tried>,
    pub(crate) runtime: Runtime,
    /// Some native program had the probe in it.
    pub(crate) was_probed: bool,
    /// The project's top-level modules, each with the folder that it was imported from.
    pub(crate) modules: BTreeMap<String, String>,
    pub(crate) selectors: BTreeMap<String, Selector>,
    pub(crate) build: Option<cmake::Build>,
    /// What ran for no test.
    pub(crate) outside: Trace,
}

/// Whose tests ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runtime {
    Python,
    Jvm,
    Native,
    Cases,
    /// No runner was seen, so the whole command is the one test.
    None,
}

/// Some tests of an earlier recording, to be run again.
#[derive(Clone, Copy)]
pub struct Rerun<'a> {
    pub earlier: &'a Recording,
    pub tests: &'a [&'a TestRun],
    /// A copy of the project's root to run in, with the same layout. Builds may be kept beside it.
    pub checkout: Option<&'a Path>,
    /// In a checkout, whether a file of tests may load although some names that it imports are absent.
    pub is_lenient: bool,
    pub timeout: Duration,
    /// Only for a checkout. The most telling first, since a probe gives a test only so long for them.
    pub trials: &'a [Trial<'a>],
}

impl Recording {
    /// Whether a build may stand between the source and the tests. It is worth keeping from one
    /// revision to the next, and one test that does not compile stops all.
    pub fn may_be_compiled(&self) -> bool {
        self.runtime != Runtime::Python
    }

    /// Whether its probe can change the running code.
    pub fn allows_trials(&self) -> bool {
        matches!(self.runtime, Runtime::Python | Runtime::Jvm)
    }

    /// Whether the whole command counts as one test, judged by its exit status.
    pub fn has_no_runner(&self) -> bool {
        self.runtime == Runtime::None
    }

    /// Whether some tests did not load, in a way that a lenient run may get past.
    pub fn lacks_imports(&self) -> bool {
        let mut failures = self.runs.failing().filter_map(|test| test.failure.as_ref());
        failures.any(|failure| matches!(&*failure.kind, "ImportError" | "ModuleNotFoundError"))
    }

    /// Whether the test failed because it used a name that a lenient run let pass.
    pub fn used_absent_name(test: &TestRun) -> bool {
        let failure = test.failure.as_ref();
        failure.is_some_and(|it| {
            it.kind == "AbsentAtThisRevision" || it.message.contains("AbsentName")
        })
    }
}
