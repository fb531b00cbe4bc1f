//! What runtimes need in order to work in a copy of the project at another path.
//!
//! Only the sandbox's second tier has such a copy. In namespaces only a build with the probe has any.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_sandbox::WorkingCopy;

use crate::memory::Memory;
use crate::paths::{prepend, variable};
use crate::runtimes::runtimes;
use crate::{Recording, TestCommand};

/// Removes what a trial left in a directory.
pub(crate) type Reset = fn(&Path) -> io::Result<()>;

/// Changes to the environment of every command.
#[derive(Default)]
pub(crate) struct Adjustments {
    /// These come first on PATH.
    pub(crate) programs: Vec<PathBuf>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Variables that list options. The user's own come later, and so outweigh these.
    pub(crate) options: Vec<(&'static str, String)>,
    /// Directories within the copy's private one, which the sandbox leaves alone between trials.
    pub(crate) resets: Vec<(PathBuf, Reset)>,
    /// For the runtimes' probes.
    pub(crate) memory: Memory,
}

/// The making of the adjustments for one copy.
pub(crate) struct Relocation<'a> {
    pub(crate) copy: &'a mut WorkingCopy,
    pub(crate) command: &'a TestCommand,
    pub(crate) recording: &'a Recording,
    /// A set-up, or etio itself, may install packages.
    pub(crate) may_install: bool,
    pub(crate) adjustments: Adjustments,
}

impl Adjustments {
    pub(crate) fn make(
        copy: &mut WorkingCopy,
        command: &TestCommand,
        recording: &Recording,
        may_install: bool,
    ) -> io::Result<Self> {
        let adjustments = Self::default();
        let mut relocation = Relocation { copy, command, recording, may_install, adjustments };
        runtimes().try_for_each(|runtime| runtime.relocate(&mut relocation))?;
        Ok(relocation.adjustments)
    }

    /// Before each trial.
    pub(crate) fn reset(&self) -> io::Result<()> {
        self.resets.iter().try_for_each(|(dir, reset)| reset(dir))
    }

    pub(crate) fn apply(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
        for dir in &self.programs {
            prepend(command, "PATH", dir);
        }
        for (name, own) in &self.options {
            let mut options = OsString::from(own);
            options.extend(variable(command, name).iter().flat_map(|it| [" ".as_ref(), &**it]));
            command.env(name, options);
        }
    }
}
