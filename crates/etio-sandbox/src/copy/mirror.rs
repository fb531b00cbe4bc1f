//! A directory that mirrors the host's root, with a copy of the project at the project's path.
//!
//! Everything else in the mirror is a symbolic link to the host's file, so that `../data` and
//! `$HOME/.config` can be read. On Linux, the supervisor replaces such a link just before a command
//! writes through it or could notice it. A file becomes a copy, and a directory becomes a directory
//! of links.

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
use crate::files::{self, FileStamp, KERNEL_DIRS, is_ancestor_of_any, rebased};
use crate::view::Stack;

/// These three limits apply to files that are copied only because a command reads their metadata.
const MAX_INSPECTED_FILE_BYTES: u64 = 256 << 20;
const MAX_INSPECTED_PACKAGE_BYTES: u64 = 4 << 20;
const MAX_INSPECTED_BYTES: u64 = 2 << 30;

#[derive(Clone)]
pub(crate) struct SharedMirror(Arc<Mutex<Mirror>>);

impl SharedMirror {
    pub(super) fn new(mirror: Mirror) -> Self {
        Self(Arc::new(Mutex::new(mirror)))
    }

    /// Ignores poisoning, because a panic while the lock was held ends etio anyway.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Mirror> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// All paths are host paths, unless their name says `stored`.
pub(crate) struct Mirror {
    dir: PathBuf,
    pub(crate) placement: Placement,
    /// The files that the mirror is to show.
    source: View,
    /// Files whose content in the mirror differs from the host's.
    replacements: HashMap<PathBuf, Vec<u8>>,
    /// Paths at which the mirror differs from the host. Their ancestors must be directories in the
    /// mirror, and not links.
    differing: BTreeSet<PathBuf>,
    placed: HashMap<PathBuf, Placed>,
    installed: Installed,
    /// What setup commands have deleted.
    uninstalled: HashSet<PathBuf>,
    inspected_bytes: u64,
    /// The files for which a command has seen a link.
    pub(crate) exposed_links: Vec<PathBuf>,
}

/// What the mirror itself put at a path.
#[derive(PartialEq, Eq)]
enum Placed {
    Link(FileStamp),
    Copy { stamp: FileStamp, source: FileStamp, is_versioned: bool },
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

    fn is_placed_by_sandbox(&self, stored: &Path, metadata: &Metadata) -> bool {
        let path = rebased(stored, &self.dir, Path::new("/"));
        match self.placed.get(&path) {
            Some(Placed::Link(stamp)) => {
                *stamp == FileStamp::of(metadata)
                    && !self.placement.is_versioned(&path)
                    && !is_ancestor_of_any(&path, &self.differing)
            }
            Some(Placed::Copy { stamp, source, .. }) => {
                *stamp == FileStamp::of(metadata)
                    && Some(*source) == self.source.entry(&path).and_then(|it| FileStamp::at(&it))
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
            is_placed_by_sandbox: &|stored, metadata| self.is_placed_by_sandbox(stored, metadata),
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
        // A source file of the previous tree must not be mistaken for a generated file.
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

    /// Adds the missing entries to a directory of the mirror. It never writes through a link,
    /// because it does not descend into links.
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
                is_ancestor_of_any(&path, &self.differing) || self.placement.is_versioned(&path);
            match method {
                _ if present.is_some() && !metadata.is_dir() => {}
                Method::Omit => {}
                Method::Link if present.is_none() && !must_open && !metadata.is_symlink() => {
                    symlink(&source, &stored)?;
                    self.placed
                        .insert(path, Placed::Link(FileStamp::of(&stored.symlink_metadata()?)));
                }
                _ => self.place(&path, &source, &stored, method)?,
            }
        }
        Ok(())
    }

    /// Whether a setup command replaced this directory, in which case nothing must be added to it.
    fn is_installed(&self, path: &Path, metadata: &Metadata) -> bool {
        let is_placed = self.placed.get(path) == Some(&Placed::Dir { inode: metadata.ino() });
        !is_placed
            && self.installed.holds(&self.stored(path), metadata)
            && !self.placement.is_versioned(path)
    }

    /// Copies `source` to `stored`. `method` says how the entries of a directory are placed.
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
            // The file must look newer than any output that was built from another version of it.
            files::copy_as_new(source, stored)
        } else {
            files::copy(source, stored)
        };
        match copied {
            Ok(()) => {
                let stamp = FileStamp::of(&stored.symlink_metadata()?);
                self.placed.insert(
                    path.to_owned(),
                    Placed::Copy {
                        stamp,
                        source: FileStamp::of(&metadata),
                        is_versioned: self.placement.is_versioned(path),
                    },
                );
                Ok(())
            }
            // A socket cannot be copied, and neither can a file that the user cannot read.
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

    /// Replaces the mirror's links in a directory that a command is about to list.
    pub(crate) fn replace_links_in(&mut self, stored: &Path) {
        if stored.starts_with(&self.dir) {
            let entries = fs::read_dir(stored).into_iter().flatten().flatten();
            let links = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
            Vec::from_iter(links).iter().for_each(|link| self.replace_link(&link.path()));
        }
    }

    /// Replaces the mirror's link at this path, because a command is about to examine it without
    /// following links.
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
            // Compilers examine their own large libraries like this, and work with links, so the
            // link stays.
        } else if size > MAX_INSPECTED_FILE_BYTES
            || self.inspected_bytes + size > MAX_INSPECTED_BYTES
        {
            self.exposed_links.push(path);
        } else {
            self.inspected_bytes += size;
            self.copy_up(&stored);
        }
    }

    /// The host path, if `stored` is one of the mirror's links and can be replaced by a copy.
    fn replaceable(&self, stored: &Path) -> Option<PathBuf> {
        let path = Path::new("/").join(stored.strip_prefix(&self.dir).ok()?);
        let Placed::Link(stamp) = self.placed.get(&path)? else { return None };
        let is_special =
            KERNEL_DIRS.iter().any(|it| path.starts_with(it)) || !(path.is_dir() || path.is_file());
        (FileStamp::at(stored) == Some(*stamp)
            && !is_special
            && !self.placement.is_really_writable(&path))
        .then_some(path)
    }

    /// Replaces one of the mirror's links with a copy, and does nothing for any other path. If
    /// copying fails, the link stays and the command's write is refused.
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
            (self.placed.get_mut(&path), FileStamp::at(stored))
        {
            *stamp = renamed;
        }
    }
}
