//! The store of the tiers that run commands in a copy of the project.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, io};

use crate::backend::{Backend, Store, TemporaryDir};
use crate::policy::LaunchOptions;
use crate::{Launch, View, WorkingCopy};

pub(crate) struct CopyStore {
    pub(crate) copy: WorkingCopy,
    pub(crate) backend: Arc<dyn Backend>,
}

impl Store for CopyStore {
    fn working_copy(&mut self) -> Option<&mut WorkingCopy> {
        Some(&mut self.copy)
    }

    fn path_of(&self, original: &Path) -> PathBuf {
        self.copy.path_of(original)
    }

    fn view(&self) -> View {
        View::default()
    }

    /// There is nothing to do, because the copy knows which of its files came from a tree.
    fn end_trial(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn reset(&mut self) -> io::Result<()> {
        self.copy.reset()
    }

    fn keep_changes(&mut self) {
        self.copy.keep_changes();
    }

    fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        self.copy.leftovers()
    }

    fn temporary_dirs(&self) -> Vec<TemporaryDir> {
        let Ok(real) = env::temp_dir().canonicalize() else { return Vec::new() };
        let private = self.copy.temporary_dir();
        vec![TemporaryDir { real, shown: private.clone(), stored: private }]
    }

    fn command(&self, program: &OsStr, args: &[&OsStr], dir: &Path) -> Command {
        self.copy.command(program, args, dir)
    }

    fn confine(&self, command: &mut Command, options: LaunchOptions) -> io::Result<Launch> {
        self.backend.confine(command, Some(&self.copy), options)
    }
}
