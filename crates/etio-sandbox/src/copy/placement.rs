//! Whether the copy gets a real file as a copy, as a link, or not at all. Paths are the real ones.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::files::{self, entries};
use crate::{Project, Refusal, Role, View};

/// An unversioned directory beyond either limit is linked, unless it holds packages.
const MAX_COPIED_BYTES: u64 = 256 << 20;
const MAX_COPIED_FILES: usize = 10_000;

pub(crate) struct Placement {
    pub(crate) project: Project,
    /// What commands may really change, and so must stay a link.
    writable: BTreeSet<PathBuf>,
    /// Whether nothing can be written through a link, because no supervisor replaces it by a copy.
    has_fixed_links: bool,
    is_too_large: HashMap<PathBuf, bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Link,
    Copy,
    /// A copy of all that is in it, whatever its role.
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

    /// Whether what a set-up does to this path holds for later trials.
    pub(super) fn can_be_installed(&self, path: &Path) -> bool {
        !self.is_versioned(path) && (!path.starts_with(self.root()) || self.is_in_packages(path))
    }

    pub(super) fn is_in_packages(&self, path: &Path) -> bool {
        let top = if path.starts_with(self.root()) { self.root() } else { Path::new("/") };
        let role = Role::inherited(path, top, self.project.state.classify, &View::default());
        matches!(role, Role::Packages { .. })
    }

    pub(crate) fn role(&self, path: &Path) -> Role {
        (self.project.state.classify)(path, &View::default())
    }

    fn is_borrowed(&self, path: &Path) -> bool {
        self.project.borrowed.iter().any(|dir| path.starts_with(dir))
    }

    /// Whether a program works just as well if this write is refused. Interpreters do without their
    /// bytecode, and git does without renewing the time of a borrowed object.
    pub(crate) fn is_optional_write(&self, path: &Path, changes_only_metadata: bool) -> bool {
        matches!(self.role(path), Role::Bytecode { .. })
            || changes_only_metadata && self.is_borrowed(path)
    }

    /// The real project has the sources and the build of the working tree, so a command must not
    /// read those. Nor may it read a real file that the initial state hides.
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
        let role = Role::inherited(path, self.root(), state.classify, &View::default());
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
        let is_cache = |role: Role| role.is_build() || matches!(role, Role::Bytecode { .. });
        if self.has_fixed_links && inherited == Method::Link && is_cache(self.role(path)) {
            return Method::Omit;
        }
        // A build directory next to the project is taken for a build of the project.
        let is_near = path.starts_with(self.root()) || path.parent() == self.root().parent();
        match is_near.then(|| self.role(path)) {
            Some(Role::BuildOutput { is_relocatable: false } | Role::BuildDir(_)) => Method::Omit,
            _ if inherited == Method::Link => Method::Link,
            Some(Role::Packages { is_relocatable: true }) => Method::CopyWhole,
            Some(Role::Packages { is_relocatable: false }) => Method::Link,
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
                } else if self.role(&path) == Role::State {
                    pending.extend(entries(&path));
                }
            }
            self.is_too_large
                .insert(top.to_owned(), count > MAX_COPIED_FILES || bytes > MAX_COPIED_BYTES);
        }
        self.is_too_large[top]
    }
}
