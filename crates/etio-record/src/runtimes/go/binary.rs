//! The state of one run of a package's test binary, built up from its events.

use etio_runs::Outcome;

use super::catalog::{Coverage, SourceCatalog};
use super::events::{BinaryEvent, Exited};
use crate::aggregator::Tables;
use crate::watchdog::Timer;

pub(super) struct TestBinary {
    /// The prefix of the ids of the package's tests.
    pub(super) prefix: String,
    /// The tests in the order in which they began.
    pub(super) tests: Vec<GoTest>,
    /// The coverage of `TestMain` before the tests.
    pub(super) setup: Coverage,
    /// The later coverage that belongs to no test.
    pub(super) outside: Coverage,
    pub(super) has_started: bool,
    /// The test that ran past etio's limit, and its traceback.
    pub(super) timed_out: Option<(usize, String)>,
    /// The traceback of the call of `os.Exit`.
    pub(super) exiting: Option<String>,
    pub(super) exited: Option<Exited>,
    /// Measures the time since the last event.
    pub(super) idle_timer: Timer,
    process: Option<i32>,
}

#[derive(Default)]
pub(super) struct GoTest {
    /// The name, including those of the parent tests, as in `TestTotal/empty`.
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    pub(super) goroutine: u64,
    pub(super) coverage: Coverage,
    /// The messages of the test's own failures, without those of its subtests.
    pub(super) messages: Vec<String>,
    /// The traceback of the first failure.
    pub(super) failed_at: String,
    pub(super) aborted_at: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) has_subtests: bool,
    pub(super) milliseconds: u64,
    is_paused: bool,
}

impl TestBinary {
    pub(super) fn new(prefix: String) -> Self {
        Self {
            prefix,
            tests: Vec::new(),
            setup: Coverage::default(),
            outside: Coverage::default(),
            has_started: false,
            timed_out: None,
            exiting: None,
            exited: None,
            idle_timer: Timer::start(None),
            process: None,
        }
    }

    /// The running tests, without those that are paused or waiting for a subtest.
    pub(super) fn running(&self) -> Vec<usize> {
        let mut running = Vec::new();
        for (number, test) in self.tests.iter().enumerate() {
            if test.outcome.is_none() && !test.is_paused {
                running.retain(|&other| Some(other) != test.parent);
                running.push(number);
            }
        }
        running
    }

    /// The test's parents, the innermost first.
    pub(super) fn ancestors(&self, test: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.tests[test].parent, |&parent| self.tests[parent].parent)
    }

    /// Returns `None` if the event is about a test whose first event was lost.
    pub(super) fn handle_event(
        &mut self,
        event: BinaryEvent,
        catalog: &SourceCatalog,
        tables: &mut Tables,
    ) -> Option<()> {
        match event {
            BinaryEvent::Attached { pid } => self.process = Some(pid),
            BinaryEvent::Started {} => self.has_started = true,
            BinaryEvent::TestBegan { name, parent, goroutine } => {
                if let Some(parent) = parent {
                    self.tests.get_mut(parent)?.has_subtests = true;
                }
                self.tests.push(GoTest { name, parent, goroutine, ..GoTest::default() });
            }
            BinaryEvent::Paused { test } => self.tests.get_mut(test)?.is_paused = true,
            BinaryEvent::Resumed { test } => self.tests.get_mut(test)?.is_paused = false,
            BinaryEvent::Covered { tests, files } => {
                self.add_coverage(&tests, &catalog.coverage(&files, tables))?;
            }
            BinaryEvent::ChildCoverage { files } => {
                self.add_coverage(&self.running(), &catalog.coverage(&files, tables))?;
            }
            BinaryEvent::Failed { test, message, stack } => {
                let test = self.tests.get_mut(test)?;
                test.messages.push(message);
                test.failed_at += &stack;
            }
            BinaryEvent::Aborted { test, stack } => {
                self.tests.get_mut(test)?.aborted_at = Some(stack);
            }
            BinaryEvent::TestEnded { test, outcome, has_subtests, milliseconds } => {
                let test = self.tests.get_mut(test)?;
                test.outcome = Some(outcome);
                test.has_subtests |= has_subtests;
                test.milliseconds = milliseconds;
            }
            BinaryEvent::TimedOut { test, stack } => {
                self.tests.get(test)?;
                self.timed_out = Some((test, stack));
            }
            BinaryEvent::Exiting { stack } => self.exiting = Some(stack),
            BinaryEvent::Exited(exited) => self.exited = Some(exited),
        }
        if self.exited.is_none() {
            self.idle_timer = Timer::start(self.process);
        }
        Some(())
    }

    fn add_coverage(&mut self, tests: &[usize], coverage: &Coverage) -> Option<()> {
        match tests {
            [] if self.has_started => self.outside.add(coverage),
            [] => self.setup.add(coverage),
            _ => {}
        }
        tests
            .iter()
            .try_for_each(|&test| self.tests.get_mut(test).map(|it| it.coverage.add(coverage)))
    }
}
