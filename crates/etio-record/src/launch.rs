//! What probes are told about one launch of the test command.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, SystemTime};

use crate::command::TestCommand;
use crate::rerun::Rerun;
use crate::runtime_info::RuntimeInfo;
use crate::selection::SelectedTest;
use crate::sources::Roots;

/// The command, the tests and the directories of one launch.
pub(crate) struct LaunchContext<'a> {
    pub(crate) command: &'a TestCommand,
    pub(crate) rerun: Option<Rerun<'a>>,
    /// The tests to run. If this is empty, all tests run.
    pub(crate) selected: &'a [SelectedTest],
    /// The tests that ended in an earlier launch before it crashed. This launch runs the others.
    pub(crate) skipped: Vec<SelectedTest>,
    pub(crate) roots: Roots,
    /// A scratch directory that the command may write to. `ETIO_PROBE` holds its path.
    pub(crate) dir: PathBuf,
    /// When the launch began, by the clock of the file system.
    pub(crate) began: SystemTime,
}

impl LaunchContext<'_> {
    pub(crate) fn selected_ids(&self) -> Vec<&str> {
        self.selected.iter().map(|test| &*test.id).collect()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.rerun.map_or(self.command.timeout, |rerun| rerun.timeout)
    }

    /// The id of the test whose steps are wanted, as in [`Rerun::stepped`].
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

    /// In a rerun, whether the whole command counts as one test, with one time limit. `None` in the
    /// first run.
    pub(crate) fn reruns_as_whole(&self) -> Option<bool> {
        self.rerun.map(|rerun| rerun.is_without_probe || rerun.earlier.lacks_per_test_data())
    }

    /// Whether the launch needs this runtime's probe, judging by the program and the project's
    /// files. A rerun of another runtime's tests does not. Neither does a rerun of a command that
    /// fails after its tests, since the probe itself may be what upsets a coverage check.
    pub(crate) fn may_run(&self, runtime: &RuntimeInfo, sources: &[&str]) -> bool {
        let is_left_out = self.rerun.is_some_and(|rerun| {
            rerun.is_without_probe
                || rerun.earlier.fails_after_its_tests()
                || rerun.earlier.has_probed_runner() && !rerun.earlier.has_runner_of(runtime)
        });
        !is_left_out
            && (self.command.belongs_to(runtime)
                || self.command.may_run_anything() && self.roots.files(sources).next().is_some())
    }
}

/// How the command ended.
#[derive(Clone, Copy)]
pub(crate) struct CommandExit<'a> {
    /// Standard output and standard error, without colors.
    pub(crate) printed: &'a str,
    pub(crate) status: ExitStatus,
}
