//! The first tier: the tree appears at the project's own path, in namespaces of the command's own.
//!
//! The machine is read-only there. Directories that the user may write to get an overlay, whose upper
//! layer takes the writes. The project's overlay has these layers, from the top:
//!
//! 1. what commands wrote,
//! 2. the tree under test,
//! 3. the unversioned files that the user's command changed, as they were before,
//! 4. a mask, which hides all of the host project but its unversioned files,
//! 5. the host project.

mod layers;
mod layout;
mod mask;
mod store;

use std::process::Command;
use std::{fs, io};

use etio_process::ScratchDir;

use self::layers::{Overlay, dir_for_upper_layers};
use self::store::OverlayStore;
use super::launch;
use crate::backend::{Backend, Store};
use crate::launch::run_empty_shell;
use crate::policy::LaunchOptions;
use crate::{Access, Launch, Policy, Project, WorkingCopy};

#[derive(Debug)]
pub(super) struct Namespaces;

impl Namespaces {
    /// Mounts one overlay, which shows whether the machine allows all that this tier needs.
    pub(super) fn start(policy: &Policy) -> io::Result<Self> {
        let dir = dir_for_upper_layers()?;
        let lower = dir.path().join("lower");
        fs::create_dir(&lower)?;
        let overlay = Overlay::create(&lower, &[&lower], dir.path().join("0"))?;
        let mounts = vec![overlay.mount(true)?];
        let options = policy.launch_options(Access::default());
        run_empty_shell(|shell| launch::in_namespaces(shell, dir.path(), mounts, options))?;
        Ok(Self)
    }
}

impl Backend for Namespaces {
    fn confine(
        &self,
        command: &mut Command,
        _: Option<&WorkingCopy>,
        options: LaunchOptions,
    ) -> io::Result<Launch> {
        let dir = ScratchDir::new()?;
        Ok(launch::in_namespaces(command, dir.path(), Vec::new(), options)?.holding(dir))
    }

    fn store_in_place(
        &self,
        project: &Project,
        policy: &Policy,
    ) -> io::Result<Option<Box<dyn Store>>> {
        let mut store = OverlayStore::new(project.clone(), policy)?;
        store.reset()?;
        run_empty_shell(|shell| store.confine(shell, policy.launch_options(Access::default())))?;
        Ok(Some(Box::new(store)))
    }
}
