//! Changes to the environment that runtimes need in order to work in a checkout.
//!
//! Most of them serve the sandbox's second tier, which runs a copy of the project at another path.
//! In namespaces, only a build with the probe needs any.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_sandbox::WorkingCopy;

use crate::command::TestCommand;
use crate::paths::{prepend, variable};
use crate::recording::Recording;
use crate::runtime_state::RuntimeState;

/// Removes what a test run left in a directory.
pub(crate) type Reset = fn(&Path) -> io::Result<()>;

/// Changes to the environment of every command that runs in a checkout.
#[derive(Default)]
pub(crate) struct Adjustments {
    /// Directories to put first on PATH.
    pub(crate) programs: Vec<PathBuf>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Variables that hold lists of options. The user's own options are appended, so they take
    /// precedence.
    pub(crate) options: Vec<(&'static str, String)>,
    /// Directories that must be cleaned before each run. They lie in the copy's private directory,
    /// which the sandbox does not reset.
    pub(crate) resets: Vec<(PathBuf, Reset)>,
    /// Values that the runtimes keep for their probes in this checkout.
    pub(crate) runtime_state: RuntimeState,
}

/// What a runtime is given to adapt its tools to a copy of the project at another path.
pub(crate) struct Relocation<'a> {
    pub(crate) copy: &'a mut WorkingCopy,
    pub(crate) command: &'a TestCommand,
    pub(crate) recording: &'a Recording,
    /// Whether a setup command, or etio itself, may install packages.
    pub(crate) may_install: bool,
    pub(crate) adjustments: Adjustments,
}

impl Adjustments {
    /// Cleans the runtimes' directories before a test run.
    pub(crate) fn reset(&self) -> io::Result<()> {
        self.resets.iter().try_for_each(|(dir, reset)| reset(dir))
    }

    pub(crate) fn apply(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
        for dir in &self.programs {
            prepend(command, "PATH", dir);
        }
        for (name, added) in &self.options {
            let mut options = OsString::from(added);
            options.extend(variable(command, name).iter().flat_map(|it| [" ".as_ref(), &**it]));
            command.env(name, options);
        }
    }
}
