//! The first tier: the tree appears at the project's own path, in namespaces of the command's own.
//!
//! The machine is read-only there. Directories that the user may write to get an overlay, whose upper
//! layer takes the writes. The project's overlay has these layers, from the top:
//!
//! 1. what commands wrote,
//! 2. the tree under trial,
//! 3. the unversioned files that the user's command changed, as they were before,
//! 4. a mask, which hides all of the real project but its unversioned files,
//! 5. the real project.

mod layout;
mod mask;
mod mounts;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use etio_process::ScratchDir;
use rustix::fs::XattrFlags;

use self::layout::Layout;
pub(crate) use self::mounts::Mounts;
use self::mounts::{Mount, Source};
use crate::carry_over::{Changes, Installed};
use crate::files::{self, rebased};
use crate::launch::{self, Confinement, Launch, Plan};
use crate::supervisor::{self, FileRules, Rules};
use crate::view::Stack;
use crate::{Access, Network, Project, Sandbox, View, machine};

pub(crate) struct Overlays {
    project: Project,
    /// The project's own is the last.
    overlays: Vec<Overlay>,
    /// Each temporary directory, with the private one that stands in for it.
    temporary: Vec<(PathBuf, PathBuf)>,
    read_only: BTreeSet<PathBuf>,
    view: View,
    installed: Installed,
    dir: ScratchDir,
}

struct Overlay {
    path: PathBuf,
    /// Holds `upper`, `work`, and a link to each lower layer. Its name is a number.
    dir: PathBuf,
    lower_layers: usize,
}

impl Overlay {
    fn create(path: &Path, lower: &[&Path], dir: PathBuf) -> io::Result<Self> {
        fs::create_dir(&dir)?;
        fs::create_dir(dir.join("work"))?;
        fs::create_dir(dir.join("upper"))?;
        for (number, layer) in lower.iter().enumerate() {
            symlink(layer, dir.join(number.to_string()))?;
        }
        Ok(Self { path: path.to_owned(), dir, lower_layers: lower.len() })
    }

    fn upper(&self) -> PathBuf {
        self.dir.join("upper")
    }

    fn mount(&self, is_required: bool) -> io::Result<Mount> {
        // A volatile overlay leaves a mark there, which keeps it from being mounted again.
        files::remove(&self.dir.join("work/work"))?;
        let name = self.dir.file_name().unwrap_or_default().display();
        let source = Source::Overlay {
            upper: format!("{name}/upper"),
            work: format!("{name}/work"),
            lower: (0..self.lower_layers).map(|number| format!("{name}/{number}")).collect(),
            is_required,
        };
        Ok(Mount { path: self.path.clone(), source })
    }
}

impl Drop for Overlay {
    /// The kernel locks this directory, which would slow the removal of the scratch directory.
    fn drop(&mut self) {
        let _: io::Result<()> = files::remove(&self.dir.join("work/work"));
    }
}

impl Overlays {
    pub(crate) fn new(sandbox: &Sandbox, project: Project) -> io::Result<Self> {
        let root = &project.state.root;
        let mount_points = machine::mount_points()?;
        if machine::has_mounts_inside(root, &mount_points) {
            return Err(io::Error::other("a file system is mounted inside the project"));
        }
        if !machine::can_copy_up(&root.metadata()?) {
            return Err(io::Error::other("the project belongs to another user or group"));
        }
        let layout = Layout::of(&project, &sandbox.policy, &mount_points);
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
        let real = layout.read_only.difference(&layout.overlaid).chain(&sandbox.policy.writable);
        stacks.extend(real.map(|it| Stack {
            path: it.clone(),
            layers: vec![],
            shows_original: true,
        }));

        let view = View::new(stacks, project.state.clone());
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

    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    fn with_changes<T>(&self, overlay: &Overlay, action: impl FnOnce(&Changes) -> T) -> T {
        let (upper, state) = (overlay.upper(), &self.project.state);
        let is_pristine = |stored: &Path, metadata: &fs::Metadata| {
            files::is_whiteout(metadata)
                && state.hidden.contains(&rebased(stored, &upper, &overlay.path))
        };
        action(&Changes {
            stored: &upper,
            shown: &overlay.path,
            view: &self.view,
            root: &state.root,
            tree: &self.project.tree,
            classify: state.classify,
            is_pristine: &is_pristine,
        })
    }

    pub(crate) fn keep_changes(&mut self) {
        let mut installed = Installed::default();
        for overlay in &self.overlays {
            self.with_changes(overlay, |changes| changes.install(&mut installed));
        }
        self.installed = installed;
    }

    pub(crate) fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        let mut leftovers = Vec::new();
        for overlay in &self.overlays {
            leftovers.extend(self.with_changes(overlay, |it| it.leftovers(&self.installed))?);
        }
        for (path, private) in &self.temporary {
            leftovers.extend(files::all_below(private).iter().map(|it| rebased(it, private, path)));
        }
        Ok(leftovers)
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

    pub(crate) fn discard_changes_to_project(&self) -> io::Result<()> {
        self.overlays.last().map_or(Ok(()), |overlay| self.discard_changes(overlay))
    }

    pub(crate) fn reset(&mut self) -> io::Result<()> {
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

    /// Those that the user's command created.
    fn hide_new_files(&self) -> io::Result<()> {
        for path in &self.project.state.hidden {
            let overlays = self.overlays.iter().filter(|overlay| path.starts_with(&overlay.path));
            let Some(overlay) = overlays.max_by_key(|overlay| &overlay.path) else { continue };
            let is_in_project = overlay.path == self.project.state.root;
            let layer = if is_in_project { self.dir.path().join("mask") } else { overlay.upper() };
            mask::hide(path, &overlay.path, &layer)?;
        }
        Ok(())
    }

    /// Each real temporary directory, with where the files are stored that stand in for its own.
    pub(crate) fn temporary_dirs(&self) -> &[(PathBuf, PathBuf)] {
        &self.temporary
    }

    pub(crate) fn plan(&self, sandbox: &Sandbox, access: Access) -> io::Result<Plan> {
        let mut mounts = Vec::new();
        for overlay in &self.overlays {
            mounts.push(overlay.mount(overlay.path == self.project.state.root)?);
        }
        for (path, private) in self.temporary.iter().cloned() {
            mounts.push(Mount { path, source: Source::Writable(private) });
        }
        for path in self.read_only.iter().cloned() {
            mounts.push(Mount { path, source: Source::ReadOnly });
        }
        plan(sandbox, self.dir.path(), mounts, access)
    }
}

/// The real directory may have been removed meanwhile. Its mount then fails, which is no loss.
fn copy_mode(real: &Path, dir: &Path) -> io::Result<()> {
    real.metadata().map_or(Ok(()), |metadata| fs::set_permissions(dir, metadata.permissions()))
}

/// `dir` is the launch's own, to which the layers of `mounts` are relative.
pub(crate) fn plan(
    sandbox: &Sandbox,
    dir: &Path,
    mut mounts: Vec<Mount>,
    access: Access,
) -> io::Result<Plan> {
    let (shared, network) = (access.shared_dirs(), sandbox.network(access.network));
    for path in shared.iter().chain(&sandbox.policy.writable).filter(|path| path.exists()) {
        mounts.push(Mount { path: path.clone(), source: Source::Writable(path.clone()) });
    }
    if network == Network::Open {
        // A socket cannot be reached through an overlay.
        let sockets = supervisor::host_sockets().into_iter();
        mounts.extend(sockets.map(|path| Mount { path, source: Source::ReadOnly }));
    }
    Ok(Plan {
        confinement: Confinement::Namespaces(Mounts::plan(dir, mounts)?),
        rules: Rules {
            files: FileRules::Mounts,
            network,
            shared,
            notes_reads: false,
            watched: Vec::new(),
        },
    })
}

/// Shows whether the machine allows all that this tier needs.
pub(crate) fn try_out(sandbox: &Sandbox) -> io::Result<()> {
    let dir = dir_for_upper_layers()?;
    let lower = dir.path().join("lower");
    fs::create_dir(&lower)?;
    let overlay = Overlay::create(&lower, &[&lower], dir.path().join("0"))?;
    launch::try_out(|shell| {
        let mounts = vec![overlay.mount(true)?];
        Launch::prepare(shell, plan(sandbox, dir.path(), mounts, Access::default())?)
    })
}

/// An upper layer needs extended attributes, and cannot lie on another overlay.
fn dir_for_upper_layers() -> io::Result<ScratchDir> {
    let is_fit = |dir: &ScratchDir| {
        rustix::fs::setxattr(dir.path(), "user.etio", b"", XattrFlags::empty()).is_ok()
            && rustix::fs::statfs(dir.path())
                .is_ok_and(|it| it.f_type != libc::OVERLAYFS_SUPER_MAGIC)
    };
    let places = [env::temp_dir(), "/var/tmp".into()];
    let mut dirs = places.iter().filter_map(|place| ScratchDir::within(place).ok());
    dirs.find(is_fit).ok_or_else(|| {
        io::Error::other(
            "the temporary directory's file system cannot hold the layer of an overlay",
        )
    })
}
