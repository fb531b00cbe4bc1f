//! A request to run some tests of an earlier recording again.

use std::time::Duration;

use etio_runs::TestRun;

use crate::checkout::Checkout;
use crate::mutation::MutantRequest;
use crate::recording::Recording;

#[derive(Clone, Copy)]
pub struct Rerun<'a> {
    pub earlier: &'a Recording,
    /// The tests run in their recorded order, as far as the runner allows.
    pub tests: &'a [&'a TestRun],
    pub checkout: &'a Checkout,
    /// Whether to stub missing imports, so that a test file loads on older code.
    pub stubs_missing_imports: bool,
    /// Whether the probe may skip coverage, which lets the tests run at full speed.
    pub wants_only_outcomes: bool,
    /// Whether to build and run the tests with no probe at all, and judge them by the exit status.
    pub is_without_probe: bool,
    /// Whether a runner that discovers its tests must load all test files, as in the user's own
    /// run.
    pub finds_all_tests: bool,
    /// Whether the result depends on the first test, which should then run in the same way
    /// whichever tests come with it.
    pub first_test_decides: bool,
    /// Whether to run the whole command even if the user gave a template for one test.
    pub runs_whole_command: bool,
    /// Whether to run the tests that `earlier` lacks, and return a recording that includes
    /// `earlier`.
    pub resumes: bool,
    /// Whether to measure the [net time](crate::RunMetadata::net_time), instead of the files read.
    pub is_timed: bool,
    /// Whether a probe that can should [count how often lines run](crate::RunMetadata::line_counts).
    pub counts_lines: bool,
    pub timeout: Duration,
    /// The most informative requests come first, since a probe has limited time for each test's
    /// mutants.
    pub mutants: &'a [MutantRequest<'a>],
    /// The id of a test whose [`Steps`](crate::Steps) are also recorded.
    pub stepped: Option<&'a str>,
}

impl<'a> Rerun<'a> {
    /// An ordinary rerun, with coverage and without mutants.
    pub fn new(
        earlier: &'a Recording,
        tests: &'a [&'a TestRun],
        checkout: &'a Checkout,
        timeout: Duration,
    ) -> Self {
        Self {
            earlier,
            tests,
            checkout,
            stubs_missing_imports: false,
            wants_only_outcomes: false,
            is_without_probe: false,
            finds_all_tests: false,
            first_test_decides: true,
            runs_whole_command: false,
            resumes: false,
            is_timed: false,
            counts_lines: false,
            timeout,
            mutants: &[],
            stepped: None,
        }
    }
}
