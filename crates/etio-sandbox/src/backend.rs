//! What each tier of the sandbox must provide.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::policy::LaunchOptions;
use crate::{Launch, Policy, Project, View, WorkingCopy};

/// The mechanism of one tier.
pub(crate) trait Backend: Debug + Send + Sync {
    /// Confines a command that sees the host's files. It may write to `copy`, and to the paths that
    /// the options allow. The command may be replaced by a wrapper, so the caller must set its
    /// standard streams afterwards.
    fn confine(
        &self,
        command: &mut Command,
        copy: Option<&WorkingCopy>,
        options: LaunchOptions,
    ) -> io::Result<Launch>;

    /// Creates a store that shows the tree at the project's own path. Returns `None` if this tier
    /// cannot do that, and therefore needs a copy.
    fn store_in_place(&self, _: &Project, _: &Policy) -> io::Result<Option<Box<dyn Store>>> {
        Ok(None)
    }
}

/// Holds the files of a workspace. [`crate::Workspace`] describes the methods.
pub(crate) trait Store: Send + Sync {
    fn working_copy(&mut self) -> Option<&mut WorkingCopy>;
    fn path_of(&self, original: &Path) -> PathBuf;
    fn view(&self) -> View;
    fn end_trial(&mut self) -> io::Result<()>;
    fn reset(&mut self) -> io::Result<()>;
    fn keep_changes(&mut self);
    fn leftovers(&self) -> io::Result<Vec<PathBuf>>;
    fn temporary_dirs(&self) -> Vec<TemporaryDir>;
    fn command(&self, program: &OsStr, args: &[&OsStr], dir: &Path) -> Command;
    fn confine(&self, command: &mut Command, options: LaunchOptions) -> io::Result<Launch>;
}

/// A temporary directory of the host, and the private directory that replaces it for commands.
pub(crate) struct TemporaryDir {
    pub(crate) real: PathBuf,
    /// Where commands see the private one.
    pub(crate) shown: PathBuf,
    /// Where etio finds the private one.
    pub(crate) stored: PathBuf,
}
