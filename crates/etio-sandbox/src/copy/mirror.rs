//! A directory that stands for the machine's root, with a copy of the project at its place.
//!
//! All else in it is a link to the real thing, so that `../data` and `$HOME/.config` can be read.
//! On Linux, when a command is about to write through such a link, or to notice that it is one, the
//! supervisor has it replaced: a file by a copy, and a directory by a directory of links.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::placement::{Method, Placement};
use crate::View;
use crate::carry_over::{Changes, Installed};
use crate::files::{self, KERNEL_DIRS, Stamp, leads_to_any, rebased};
use crate::view::Stack;

/// Of the files that are copied only because a command looks at them.
const MAX_INSPECTED_FILE_BYTES: u64 = 256 << 20;
const MAX_INSPECTED_PACKAGE_BYTES: u64 = 4 << 20;
const MAX_INSPECTED_BYTES: u64 = 2 << 30;

#[derive(Clone)]
pub(crate) struct SharedMirror(Arc<Mutex<Mirror>>);

impl SharedMirror {
    pub(super) fn new(mirror: Mirror) -> Self {
        Self(Arc::new(Mutex::new(mirror)))
    }

    /// A panic while it was held ends etio anyway.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Mirror> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Unless they are called stored, paths here are those of the real machine.
pub(crate) struct Mirror {
    dir: PathBuf,
    pub(crate) placement: Placement,
    /// The files that the mirror is to show.
    source: View,
    /// Files that get another content than the real one.
    replacements: HashMap<PathBuf, Vec<u8>>,
    /// Each directory on the way to one of these must be a directory of the mirror's own.
    differing: BTreeSet<PathBuf>,
    placed: HashMap<PathBuf, Placed>,
    installed: Installed,
    /// What set-ups have deleted.
    uninstalled: HashSet<PathBuf>,
    inspected_bytes: u64,
    /// The files for which a command has seen a link.
    pub(crate) exposed_links: Vec<PathBuf>,
}

/// What the mirror itself put at a path.
#[derive(PartialEq, Eq)]
enum Placed {
    Link(Stamp),
    Copy { stamp: Stamp, source: Stamp, is_versioned: bool },
    Dir { inode: u64 },
}

impl Mirror {
    /// Each of the `unlinked` directories becomes a directory of links, where files can be created.
    pub(super) fn new(
        dir: PathBuf,
        placement: Placement,
        unlinked: Vec<PathBuf>,
    ) -> io::Result<Self> {
        let project = &placement.project;
        fs::create_dir(&dir)?;
        let state = project.state.clone();
        let layers = vec![project.tree.clone(), state.restored().to_owned()];
        let stack = Stack { path: state.visible.root.clone(), layers, shows_original: true };
        Ok(Self {
            dir,
            differing: state
                .visible
                .hidden
                .iter()
                .chain([&state.visible.root])
                .cloned()
                .chain(unlinked)
                .collect(),
            source: View::new(vec![stack], state.visible.clone()),
            placement,
            replacements: HashMap::new(),
            placed: HashMap::new(),
            installed: Installed::default(),
            uninstalled: HashSet::new(),
            inspected_bytes: 0,
            exposed_links: Vec::new(),
        })
    }

    fn stored(&self, path: &Path) -> PathBuf {
        rebased(path, Path::new("/"), &self.dir)
    }

    pub(super) fn replace(&mut self, path: &Path, content: Vec<u8>) {
        self.differing.insert(path.to_owned());
        self.replacements.insert(path.to_owned(), content);
    }

    fn is_pristine(&self, stored: &Path, metadata: &Metadata) -> bool {
        let path = rebased(stored, &self.dir, Path::new("/"));
        match self.placed.get(&path) {
            Some(Placed::Link(stamp)) => {
                *stamp == Stamp::of(metadata)
                    && !self.placement.is_versioned(&path)
                    && !leads_to_any(&path, &self.differing)
            }
            Some(Placed::Copy { stamp, source, .. }) => {
                *stamp == Stamp::of(metadata)
                    && Some(*source) == self.source.entry(&path).and_then(|it| Stamp::at(&it))
            }
            Some(Placed::Dir { inode }) => metadata.is_dir() && *inode == metadata.ino(),
            None => false,
        }
    }

    fn with_changes<T>(&self, action: impl FnOnce(&Changes) -> T) -> T {
        action(&Changes {
            stored: &self.dir,
            shown: &self.dir,
            view: &View::default(),
            root: &self.stored(self.placement.root()),
            tree: &self.placement.project.tree,
            classify: self.placement.project.state.classify,
            is_pristine: &|stored, metadata| self.is_pristine(stored, metadata),
        })
    }

    pub(super) fn keep_changes(&mut self) {
        let mut installed = Installed::default();
        self.with_changes(|changes| changes.install(&mut installed));
        self.installed = installed;
        let is_gone = |path: &&PathBuf| {
            !files::exists(&self.stored(path)) && self.placement.can_be_installed(path)
        };
        let gone = Vec::from_iter(self.placed.keys().filter(is_gone).cloned());
        self.uninstalled.extend(gone);
    }

    pub(super) fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        self.with_changes(|changes| changes.leftovers(&self.installed))
    }

    pub(super) fn reset(&mut self) -> io::Result<()> {
        // A source of the last tree must not pass for one that a build has generated.
        for (path, placed) in &self.placed {
            if matches!(placed, Placed::Copy { is_versioned: true, .. })
                && !self.placement.is_versioned(path)
            {
                files::remove_below(&self.stored(path), &self.dir)?;
            }
        }
        self.with_changes(|changes| changes.discard(&self.installed))?;
        let dir = self.dir.clone();
        self.placed.retain(|path, _| files::exists(&rebased(path, Path::new("/"), &dir)));
        self.fill(Path::new("/"), &dir, Method::Link)
    }

    /// Adds what a directory lacks. It never writes through a link, since it enters only real directories.
    fn fill(&mut self, dir: &Path, stored_dir: &Path, inherited: Method) -> io::Result<()> {
        for path in self.source.entries(dir) {
            let stored = rebased(&path, dir, stored_dir);
            let present = stored.symlink_metadata().ok();
            if present.as_ref().is_some_and(|it| !it.is_dir() || self.is_installed(&path, it)) {
                continue;
            }
            let Some(source) = self.source.entry(&path) else { continue };
            let Ok(metadata) = source.symlink_metadata() else { continue };
            if present.is_none()
                && self.uninstalled.contains(&path)
                && !self.placement.is_versioned(&path)
            {
                continue;
            }
            let method = self.placement.method(&path, inherited);
            let must_open =
                leads_to_any(&path, &self.differing) || self.placement.is_versioned(&path);
            match method {
                _ if present.is_some() && !metadata.is_dir() => {}
                Method::Omit => {}
                Method::Link if present.is_none() && !must_open && !metadata.is_symlink() => {
                    symlink(&source, &stored)?;
                    self.placed.insert(path, Placed::Link(Stamp::of(&stored.symlink_metadata()?)));
                }
                _ => self.place(&path, &source, &stored, method)?,
            }
        }
        Ok(())
    }

    /// A directory that a set-up put in place of another is whole as it is.
    fn is_installed(&self, path: &Path, metadata: &Metadata) -> bool {
        let is_placed = self.placed.get(path) == Some(&Placed::Dir { inode: metadata.ino() });
        !is_placed
            && self.installed.holds(&self.stored(path), metadata)
            && !self.placement.is_versioned(path)
    }

    /// Makes a copy of `source` at `stored`. The entries of a directory get there by `method`.
    fn place(
        &mut self,
        path: &Path,
        source: &Path,
        stored: &Path,
        method: Method,
    ) -> io::Result<()> {
        let metadata = source.symlink_metadata()?;
        if metadata.is_dir() {
            if !files::is_dir(stored) {
                fs::create_dir(stored)?;
            }
            fs::set_permissions(stored, metadata.permissions())?;
            files::unlock(stored, &metadata)?;
            self.placed.insert(path.to_owned(), Placed::Dir { inode: stored.metadata()?.ino() });
            return self.fill(path, stored, method);
        }
        let copied = if metadata.is_symlink() {
            symlink(self.link_target(source)?, stored)
        } else if let Some(content) = self.replacements.get(path) {
            fs::write(stored, content)
                .and_then(|()| fs::set_permissions(stored, metadata.permissions()))
        } else if self.placement.is_versioned(path) {
            // It must look newer than a build that was made of another version.
            files::copy_as_new(source, stored)
        } else {
            files::copy(source, stored)
        };
        match copied {
            Ok(()) => {
                let stamp = Stamp::of(&stored.symlink_metadata()?);
                self.placed.insert(
                    path.to_owned(),
                    Placed::Copy {
                        stamp,
                        source: Stamp::of(&metadata),
                        is_versioned: self.placement.is_versioned(path),
                    },
                );
                Ok(())
            }
            // A socket has no copy, and neither has a file that the user cannot read.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied
                ) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// An absolute link to a directory, or into the project, must stay within the mirror.
    fn link_target(&self, link: &Path) -> io::Result<PathBuf> {
        let target = fs::read_link(link)?;
        let moves =
            target.is_absolute() && (target.starts_with(self.placement.root()) || target.is_dir());
        Ok(if moves { self.stored(&target) } else { target })
    }

    /// For a command that is about to list a directory.
    pub(crate) fn replace_links_in(&mut self, stored: &Path) {
        if stored.starts_with(&self.dir) {
            let entries = fs::read_dir(stored).into_iter().flatten().flatten();
            let links = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
            Vec::from_iter(links).iter().for_each(|link| self.replace_link(&link.path()));
        }
    }

    /// For a command that is about to look at this path without following it.
    pub(crate) fn replace_link(&mut self, stored: &Path) {
        if !stored.starts_with(&self.dir) || !stored.is_symlink() {
            return;
        }
        let Some(stored) = files::resolve(stored, false, |link| fs::read_link(link).ok()) else {
            return;
        };
        let Some(path) = self.replaceable(&stored) else { return };
        let size = path.metadata().ok().filter(Metadata::is_file).map_or(0, |file| file.len());
        if size > MAX_INSPECTED_PACKAGE_BYTES && self.placement.is_in_packages(&path) {
            // Compilers look their own libraries up in this way, and work through links.
        } else if size > MAX_INSPECTED_FILE_BYTES
            || self.inspected_bytes + size > MAX_INSPECTED_BYTES
        {
            self.exposed_links.push(path);
        } else {
            self.inspected_bytes += size;
            self.copy_up(&stored);
        }
    }

    /// The real path, if `stored` is one of the mirror's links and can give way to a copy.
    fn replaceable(&self, stored: &Path) -> Option<PathBuf> {
        let path = Path::new("/").join(stored.strip_prefix(&self.dir).ok()?);
        let Placed::Link(stamp) = self.placed.get(&path)? else { return None };
        let is_special =
            KERNEL_DIRS.iter().any(|it| path.starts_with(it)) || !(path.is_dir() || path.is_file());
        (Stamp::at(stored) == Some(*stamp)
            && !is_special
            && !self.placement.is_really_writable(&path))
        .then_some(path)
    }

    /// Does nothing unless `stored` is one of the mirror's links. If it fails, the write is refused.
    pub(crate) fn copy_up(&mut self, stored: &Path) {
        let Some(path) = self.replaceable(stored) else { return };
        // Other processes may be using the path, so it is replaced in one step.
        let replacement = stored.with_file_name(".etio-copying");
        let _: io::Result<()> =
            self.place(&path, &path, &replacement, Method::Link).and_then(|()| {
                renameat_with(CWD, &replacement, CWD, stored, RenameFlags::EXCHANGE)?;
                files::remove(&replacement)
            });
        // Renaming has changed the copy's time.
        if let (Some(Placed::Copy { stamp, .. }), Some(renamed)) =
            (self.placed.get_mut(&path), Stamp::at(stored))
        {
            *stamp = renamed;
        }
    }
}
