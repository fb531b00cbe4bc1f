//! Decides whether a host file is copied into the mirror, linked or omitted. All paths are host
//! paths.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::files::{self, entries};
use crate::{FileRole, Project, Refusal, View};

/// An unversioned directory beyond either limit is linked, unless it holds packages.
const MAX_COPIED_BYTES: u64 = 256 << 20;
const MAX_COPIED_FILES: usize = 10_000;

pub(crate) struct Placement {
    pub(crate) project: Project,
    /// The host paths that commands may change, which must therefore stay links.
    writable: BTreeSet<PathBuf>,
    /// Whether nothing can be written through a link, because no supervisor replaces it by a copy.
    has_fixed_links: bool,
    is_too_large: HashMap<PathBuf, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Link,
    Copy,
    /// Copy everything inside, whatever its role.
    CopyWhole,
    Omit,
}

impl Placement {
    pub(super) fn new(project: Project, writable: &[PathBuf], has_fixed_links: bool) -> Self {
        let writable = writable.iter().cloned().collect();
        Self { project, writable, has_fixed_links, is_too_large: HashMap::new() }
    }

    pub(super) fn root(&self) -> &Path {
        &self.project.state.visible.root
    }

    /// Whether a setup command's changes to this path carry over to later trials.
    pub(super) fn can_be_installed(&self, path: &Path) -> bool {
        !self.is_versioned(path) && (!path.starts_with(self.root()) || self.is_in_packages(path))
    }

    pub(super) fn is_in_packages(&self, path: &Path) -> bool {
        let top = if path.starts_with(self.root()) { self.root() } else { Path::new("/") };
        let role = FileRole::inherited(path, top, self.project.state.classify, &View::default());
        matches!(role, FileRole::Packages { .. })
    }

    pub(crate) fn role(&self, path: &Path) -> FileRole {
        (self.project.state.classify)(path, &View::default())
    }

    fn is_borrowed(&self, path: &Path) -> bool {
        self.project.borrowed.iter().any(|dir| path.starts_with(dir))
    }

    /// Whether a program still works if this write is refused. Interpreters do not need to cache
    /// bytecode, and git does not need to update the timestamp of a borrowed object.
    pub(crate) fn is_optional_write(&self, path: &Path, changes_only_metadata: bool) -> bool {
        matches!(self.role(path), FileRole::Bytecode { .. })
            || changes_only_metadata && self.is_borrowed(path)
    }

    /// The refusal for a read of this host file, if the read is forbidden. A command must not read
    /// the working tree's sources or build output, nor a file that the initial state hides.
    pub(crate) fn refusal_to_read(&self, path: &Path) -> Option<Refusal> {
        let state = &self.project.state;
        let is_in_project = path.starts_with(self.root());
        if !(is_in_project || state.visible.hides(path))
            || !files::exists(path)
            || self.is_really_writable(path)
        {
            return None;
        } else if !is_in_project {
            return Some(Refusal::EarlierState(path.to_owned()));
        }
        let role = FileRole::inherited(path, self.root(), state.classify, &View::default());
        let is_supplied = state.supplies(path) && !role.is_build();
        (!is_supplied && !self.is_borrowed(path)).then(|| Refusal::Read(path.to_owned()))
    }

    pub(super) fn is_really_writable(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.writable.contains(it))
            && !self.root().starts_with(path)
            && !self.is_versioned(path)
            && (!path.starts_with(self.root()) || self.project.state.supplies(path))
    }

    pub(super) fn is_versioned(&self, path: &Path) -> bool {
        path.strip_prefix(self.root())
            .is_ok_and(|inner| files::exists(&self.project.tree.join(inner)))
    }

    pub(super) fn method(&mut self, path: &Path, inherited: Method) -> Method {
        if self.is_really_writable(path) {
            return Method::Link;
        } else if self.is_versioned(path) {
            return Method::Copy;
        } else if inherited == Method::CopyWhole || self.root().starts_with(path) {
            return inherited;
        }
        // A cache is of no use if it cannot be written, so the copy starts one of its own.
        let is_cache =
            |role: FileRole| role.is_build() || matches!(role, FileRole::Bytecode { .. });
        if self.has_fixed_links
            && inherited == Method::Link
            && files::is_dir(path)
            && is_cache(self.role(path))
        {
            return Method::Omit;
        }
        // A build directory next to the project is assumed to hold a build of the project.
        let is_near = path.starts_with(self.root()) || path.parent() == self.root().parent();
        match is_near.then(|| self.role(path)) {
            Some(FileRole::BuildOutput { is_relocatable: false } | FileRole::BuildDir(_)) => {
                Method::Omit
            }
            _ if inherited == Method::Link => Method::Link,
            Some(FileRole::Packages { is_relocatable: true }) => Method::CopyWhole,
            Some(FileRole::Packages { is_relocatable: false }) => Method::Link,
            _ if self.project.state.visible.supplied.contains(path) && self.is_too_large(path) => {
                Method::Link
            }
            _ => Method::Copy,
        }
    }

    fn is_too_large(&mut self, top: &Path) -> bool {
        if !self.is_too_large.contains_key(top) {
            let mut pending = vec![top.to_owned()];
            let mut count = 0;
            let mut bytes = 0;
            while let Some(path) = pending.pop().filter(|_| count <= MAX_COPIED_FILES) {
                let Ok(metadata) = path.symlink_metadata() else { continue };
                if !metadata.is_dir() {
                    count += 1;
                    bytes += metadata.len();
                } else if self.role(&path) == FileRole::State {
                    pending.extend(entries(&path));
                }
            }
            self.is_too_large
                .insert(top.to_owned(), count > MAX_COPIED_FILES || bytes > MAX_COPIED_BYTES);
        }
        self.is_too_large[top]
    }
}
