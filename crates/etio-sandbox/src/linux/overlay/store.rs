//! The store of a workspace whose writes go to overlays.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, io};

use etio_process::ScratchDir;

use super::layers::{Overlay, dir_for_upper_layers};
use super::layout::Layout;
use super::mask;
use crate::backend::{Store, TemporaryDir};
use crate::carry_over::{Changes, Installed};
use crate::files::{self, rebased};
use crate::linux::launch::{self, Mount, Source};
use crate::linux::machine;
use crate::policy::LaunchOptions;
use crate::view::Stack;
use crate::{Launch, Policy, Project, View, WorkingCopy};

pub(super) struct OverlayStore {
    project: Project,
    /// The last overlay is the project's.
    overlays: Vec<Overlay>,
    /// Each temporary directory, with the private one that stands in for it.
    temporary: Vec<(PathBuf, PathBuf)>,
    read_only: BTreeSet<PathBuf>,
    view: View,
    installed: Installed,
    dir: ScratchDir,
}

impl OverlayStore {
    pub(super) fn new(project: Project, policy: &Policy) -> io::Result<Self> {
        let root = &project.state.visible.root;
        let mount_points = machine::mount_points()?;
        if machine::has_mounts_inside(root, &mount_points) {
            return Err(io::Error::other("a file system is mounted inside the project"));
        }
        if !machine::can_copy_up(&root.metadata()?) {
            return Err(io::Error::other("the project belongs to another user or group"));
        }
        let layout = Layout::of(&project, policy, &mount_points);
        let dir = dir_for_upper_layers()?;
        let mask = dir.path().join("mask");
        fs::create_dir(&mask)?;

        let mut overlays = Vec::new();
        let mut stacks = Vec::new();
        let project_layers = [&*project.tree, project.state.restored(), &mask];
        for path in layout.overlaid.iter().chain([root]) {
            let above = if path == root { &project_layers[..] } else { &[] };
            let own_dir = dir.path().join(overlays.len().to_string());
            let overlay = Overlay::create(path, &[above, &[path]].concat(), own_dir)?;
            let layers = [overlay.upper()].into_iter().chain(above.iter().map(PathBuf::from));
            stacks.push(Stack {
                path: path.clone(),
                layers: layers.collect(),
                shows_original: true,
            });
            overlays.push(overlay);
        }
        let mut temporary = Vec::new();
        for path in layout.temporary {
            let private = dir.path().join(format!("tmp{}", temporary.len()));
            fs::create_dir(&private)?;
            stacks.push(Stack {
                path: path.clone(),
                layers: vec![private.clone()],
                shows_original: false,
            });
            temporary.push((path, private));
        }
        let real = layout.read_only.difference(&layout.overlaid).chain(&policy.writable);
        stacks.extend(real.map(|it| Stack {
            path: it.clone(),
            layers: vec![],
            shows_original: true,
        }));

        let view = View::new(stacks, project.state.visible.clone());
        let read_only = layout.read_only;
        Ok(Self {
            project,
            overlays,
            temporary,
            read_only,
            view,
            installed: Installed::default(),
            dir,
        })
    }

    fn with_changes<T>(&self, overlay: &Overlay, action: impl FnOnce(&Changes) -> T) -> T {
        let upper = overlay.upper();
        let state = &self.project.state;
        let is_placed_by_sandbox = |stored: &Path, metadata: &fs::Metadata| {
            files::is_whiteout(metadata)
                && state.visible.hidden.contains(&rebased(stored, &upper, &overlay.path))
        };
        action(&Changes {
            stored: &upper,
            shown: &overlay.path,
            view: &self.view,
            root: &state.visible.root,
            tree: &self.project.tree,
            classify: state.classify,
            is_placed_by_sandbox: &is_placed_by_sandbox,
        })
    }

    fn discard_changes(&self, overlay: &Overlay) -> io::Result<()> {
        let reverted = self.with_changes(overlay, |changes| changes.discard(&self.installed))?;
        // A build may have used the changed file, so the original must look newer than that.
        for file in reverted.iter().filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file()))
        {
            fs::File::open(file)?.set_modified(SystemTime::now())?;
        }
        Ok(())
    }

    /// Hides the files that the user's own run created.
    fn hide_new_files(&self) -> io::Result<()> {
        for path in &self.project.state.visible.hidden {
            let overlays = self.overlays.iter().filter(|overlay| path.starts_with(&overlay.path));
            let Some(overlay) = overlays.max_by_key(|overlay| &overlay.path) else { continue };
            let is_in_project = overlay.path == self.project.state.visible.root;
            let layer = if is_in_project { self.dir.path().join("mask") } else { overlay.upper() };
            mask::hide(path, &overlay.path, &layer)?;
        }
        Ok(())
    }
}

impl Store for OverlayStore {
    fn working_copy(&mut self) -> Option<&mut WorkingCopy> {
        None
    }

    fn path_of(&self, original: &Path) -> PathBuf {
        original.to_owned()
    }

    fn view(&self) -> View {
        self.view.clone()
    }

    fn end_trial(&mut self) -> io::Result<()> {
        self.overlays.last().map_or(Ok(()), |overlay| self.discard_changes(overlay))
    }

    fn reset(&mut self) -> io::Result<()> {
        for overlay in &self.overlays {
            self.discard_changes(overlay)?;
            copy_mode(&overlay.path, &overlay.upper())?;
        }
        for (path, private) in &self.temporary {
            files::remove(private)?;
            fs::create_dir(private)?;
            copy_mode(path, private)?;
        }
        self.hide_new_files()?;
        mask::hide_versioned_files(&self.project, &self.dir.path().join("mask"))
    }

    fn keep_changes(&mut self) {
        let mut installed = Installed::default();
        for overlay in &self.overlays {
            self.with_changes(overlay, |changes| changes.install(&mut installed));
        }
        self.installed = installed;
    }

    fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        let mut leftovers = Vec::new();
        for overlay in &self.overlays {
            leftovers.extend(self.with_changes(overlay, |it| it.leftovers(&self.installed))?);
        }
        for (path, private) in &self.temporary {
            leftovers.extend(files::all_below(private).iter().map(|it| rebased(it, private, path)));
        }
        Ok(leftovers)
    }

    fn temporary_dirs(&self) -> Vec<TemporaryDir> {
        let dirs = self.temporary.iter().cloned();
        dirs.map(|(real, stored)| TemporaryDir { shown: real.clone(), real, stored }).collect()
    }

    fn command(&self, program: &OsStr, args: &[&OsStr], dir: &Path) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(dir).env("PWD", dir);
        command
    }

    fn confine(&self, command: &mut Command, options: LaunchOptions) -> io::Result<Launch> {
        let mut mounts = Vec::new();
        for overlay in &self.overlays {
            mounts.push(overlay.mount(overlay.path == self.project.state.visible.root)?);
        }
        for (path, private) in self.temporary.iter().cloned() {
            mounts.push(Mount { path, source: Source::Writable(private) });
        }
        for path in self.read_only.iter().cloned() {
            mounts.push(Mount { path, source: Source::ReadOnly });
        }
        launch::in_namespaces(command, self.dir.path(), mounts, options)
    }
}

/// Gives `dir` the mode of a host directory. If that directory has been removed, nothing happens,
/// and its optional mount later fails harmlessly.
fn copy_mode(real: &Path, dir: &Path) -> io::Result<()> {
    real.metadata().map_or(Ok(()), |metadata| fs::set_permissions(dir, metadata.permissions()))
}
