//! The coverage of a process that has no test runner in it.

use etio_runs::{Line, Trace};

#[derive(Default)]
pub(crate) struct ProcessCoverage {
    pub(crate) trace: Trace,
    /// The stack at the last panic or fatal signal, or else the last known position.
    pub(crate) stack: Vec<Line>,
    pub(crate) signal: Option<u32>,
    pub(crate) has_exited: bool,
    pub(crate) has_panicked: bool,
}
