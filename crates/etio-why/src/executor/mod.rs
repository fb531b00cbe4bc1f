//! Runs tests on any state of the project: a [`Request`] goes in, and a [`Report`] comes out.
//!
//! A `Worker` runs the tests in its sandbox. A [`WorkerPool`] has several workers run at once, and
//! a [`CachedExecutor`] wraps the pool.

mod accidental_pass;
mod backport;
mod backport_dirs;
mod backport_scripts;
mod cache;
mod diagnostics;
mod installation;
mod installer;
mod pool;
mod report;
mod request;
mod stale;
mod suite;
mod worker;
mod workspace;

pub(crate) use self::backport::Backporter;
pub(crate) use self::cache::{CachedExecutor, ResultCache};
pub(crate) use self::diagnostics::Diagnostic;
pub(crate) use self::installer::Installer;
pub(crate) use self::pool::WorkerPool;
pub(crate) use self::report::{Measurements, RecordedSteps, Report, TestResult};
pub(crate) use self::request::{Request, TimeLimit, are_same_tests};
pub(crate) use self::suite::Suite;
pub(crate) use self::worker::Worker;
pub(crate) use self::workspace::{TestWorkspace, WorkspaceTemplate};
use crate::error::Result;

/// Everything that an investigation needs in order to run tests.
pub(crate) trait Executor<'a> {
    fn execute(&mut self, request: &Request<'a>) -> Result<Report>;

    /// Announces the requests that will probably come next, the likeliest first, and replaces any
    /// earlier list. The executor may start them early. That never changes a report, only how soon
    /// it is ready.
    fn prefetch(&mut self, _requests: Vec<Request<'a>>) {}
}
