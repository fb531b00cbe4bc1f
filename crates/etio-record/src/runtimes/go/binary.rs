//! One run of a package's test binary, as far as its events have told of it.

use etio_runs::Outcome;

use super::catalog::{Catalog, Tally};
use super::events::{BinaryEvent, Exited};
use crate::assembly::Tables;
use crate::watchdog::Timer;

pub(super) struct Binary {
    /// Of the ids of its tests.
    pub(super) prefix: String,
    /// In the order in which they began.
    pub(super) tests: Vec<Test>,
    /// What `TestMain` ran before the tests.
    pub(super) setup: Tally,
    /// What ran later for no test.
    pub(super) outside: Tally,
    pub(super) has_started: bool,
    /// The test that ran past etio's limit, and its traceback.
    pub(super) timed_out: Option<(usize, String)>,
    /// The traceback of the call of `os.Exit`.
    pub(super) exiting: Option<String>,
    pub(super) exited: Option<Exited>,
    /// It runs from the last event.
    pub(super) silence: Timer,
    process: Option<i32>,
}

#[derive(Default)]
pub(super) struct Test {
    /// With those of its parents, as in `TestTotal/empty`.
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    pub(super) goroutine: u64,
    pub(super) tally: Tally,
    /// Of its own failures, and not those of its subtests.
    pub(super) messages: Vec<String>,
    /// The traceback of the first of them.
    pub(super) failed_at: String,
    pub(super) aborted_at: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) has_subtests: bool,
    pub(super) milliseconds: u64,
    is_paused: bool,
}

impl Binary {
    pub(super) fn new(prefix: String) -> Self {
        Self {
            prefix,
            tests: Vec::new(),
            setup: Tally::default(),
            outside: Tally::default(),
            has_started: false,
            timed_out: None,
            exiting: None,
            exited: None,
            silence: Timer::start(None),
            process: None,
        }
    }

    /// The tests under way, without those that wait for their turn or for a subtest.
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

    /// `None` if the event is about a test whose beginning was lost.
    pub(super) fn take(
        &mut self,
        event: BinaryEvent,
        catalog: &Catalog,
        tables: &mut Tables,
    ) -> Option<()> {
        match event {
            BinaryEvent::Attached { pid } => self.process = Some(pid),
            BinaryEvent::Started {} => self.has_started = true,
            BinaryEvent::TestBegan { name, parent, goroutine } => {
                if let Some(parent) = parent {
                    self.tests.get_mut(parent)?.has_subtests = true;
                }
                self.tests.push(Test { name, parent, goroutine, ..Test::default() });
            }
            BinaryEvent::Paused { test } => self.tests.get_mut(test)?.is_paused = true,
            BinaryEvent::Resumed { test } => self.tests.get_mut(test)?.is_paused = false,
            BinaryEvent::Ran { tests, files } => {
                self.credit(&tests, &catalog.tally(&files, tables))?;
            }
            BinaryEvent::Helped { files } => {
                self.credit(&self.running(), &catalog.tally(&files, tables))?;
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
            self.silence = Timer::start(self.process);
        }
        Some(())
    }

    fn credit(&mut self, tests: &[usize], tally: &Tally) -> Option<()> {
        match tests {
            [] if self.has_started => self.outside.add(tally),
            [] => self.setup.add(tally),
            _ => {}
        }
        tests.iter().try_for_each(|&test| self.tests.get_mut(test).map(|it| it.tally.add(tally)))
    }
}
