//! A runtime's part in one launch of the test command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, SystemTime};

use etio_process::Child;
use etio_runs::{Line, Trace};

use crate::assembly::{Assembly, Tables};
use crate::desk::Answerer;
use crate::runtime::Runtime;
use crate::selection::Chosen;
use crate::sources::Roots;
use crate::{Rerun, TestCommand};

/// What a probe is told of a launch.
pub(crate) struct Setting<'a> {
    pub(crate) command: &'a TestCommand,
    pub(crate) rerun: Option<Rerun<'a>>,
    /// The tests to run. With none, all run.
    pub(crate) chosen: &'a [Chosen],
    /// Tests that ended in an earlier launch, which a crash cut short. This one is for the others.
    pub(crate) skipped: Vec<Chosen>,
    pub(crate) roots: Roots,
    /// A scratch directory that the command may write to, and that `ETIO_PROBE` names for it.
    pub(crate) dir: PathBuf,
    /// As the clock of files has it.
    pub(crate) began: SystemTime,
}

impl Setting<'_> {
    pub(crate) fn chosen_ids(&self) -> Vec<&str> {
        self.chosen.iter().map(|test| &*test.id).collect()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.rerun.map_or(self.command.timeout, |rerun| rerun.timeout)
    }

    /// As in [`Rerun::stepped`].
    pub(crate) fn stepped(&self) -> Option<&str> {
        self.rerun?.stepped
    }

    pub(crate) fn is_without_probe(&self) -> bool {
        self.rerun.is_some_and(|rerun| rerun.is_without_probe)
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.rerun.is_some_and(|rerun| rerun.is_timed)
    }

    pub(crate) fn counts_lines(&self) -> bool {
        self.rerun.is_some_and(|rerun| rerun.counts_lines)
    }

    /// Whether the command is one test in a rerun, whose time limit is then for all of it.
    pub(crate) fn reruns_as_whole(&self) -> Option<bool> {
        self.rerun.map(|rerun| rerun.is_without_probe || rerun.earlier.is_unfollowed())
    }

    /// Whether the command may run the runtime's code, going by its program and the project's files.
    /// A rerun of another runtime's tests does without, and so does one of a command that fails after
    /// its tests, since the probe may be what upsets a check of their coverage.
    pub(crate) fn may_run(&self, runtime: &'static dyn Runtime, sources: &[&str]) -> bool {
        let is_left_out = self.rerun.is_some_and(|rerun| {
            rerun.is_without_probe
                || rerun.earlier.fails_after_its_tests()
                || rerun.earlier.has_probed_runner() && !rerun.earlier.runtimes.contains(&runtime)
        });
        !is_left_out
            && (self.command.is_of(runtime)
                || self.command.may_run_anything() && self.roots.files(sources).next().is_some())
    }
}

/// What is known once the command has ended.
#[derive(Clone, Copy)]
pub(crate) struct Exit<'a> {
    /// Its output and its errors, without colors.
    pub(crate) printed: &'a str,
    pub(crate) status: ExitStatus,
}

/// The code that ran in a process with no runner in it.
#[derive(Default)]
pub(crate) struct Ran {
    pub(crate) trace: Trace,
    /// Where it last panicked, got a fatal signal, or else stood.
    pub(crate) stack: Vec<Line>,
    pub(crate) signal: Option<u32>,
    pub(crate) has_exited: bool,
    pub(crate) has_panicked: bool,
}

/// A probe that reports only the common [`Event`](crate::events::Event)s needs no more than `equip`.
pub(crate) trait Probe {
    /// Narrows the words of the user's command to the chosen tests.
    fn select(&mut self, _words: &mut Vec<OsString>, _: &Setting) {}

    /// Gets the probe into the command.
    fn equip(&mut self, _: &mut Command, _: &Setting) {}

    /// It is asked once, before the launch.
    fn answerer(&self, _: &Setting) -> Option<Answerer> {
        None
    }

    /// An event of the form `{"NAME": json}`, where `NAME` is the runtime's.
    fn take(&mut self, _process: &str, _json: &[u8], _: &mut Assembly) -> serde_json::Result<()> {
        Ok(())
    }

    /// Ends those of its tests that hang, if the assembly does not know that they are running.
    fn patrol(&mut self, _: &Child, _timeout: Duration) {}

    /// How many tests have begun that the assembly does not know of yet.
    fn tests_held_back(&self) -> u64 {
        0
    }

    /// Hands over what ran for the test with this token, if the probe has kept that to itself.
    fn take_ran(&mut self, _token: &str, _: &mut Tables) -> Option<Ran> {
        None
    }

    /// Gives the assembly all that is left.
    fn finish(self: Box<Self>, _: Exit, _: &Setting, _: &mut Assembly) {}
}
