//! The files that differ between two trees.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use gix::bstr::BString;
use gix::object::tree::diff::ChangeDetached;
use gix::object::tree::{EntryKind, EntryMode};

use crate::Id;

/// A file, a symbolic link or a submodule in some tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: PathBuf,
    pub content: Id,
    pub(crate) kind: EntryKind,
}

/// A file that was added, removed, edited or moved. At least one side is present.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Option<File>,
    pub new: Option<File>,
}

impl File {
    /// Whether the entry is neither a symbolic link nor a submodule.
    pub fn is_regular(&self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }

    pub fn is_submodule(&self) -> bool {
        self.kind == EntryKind::Commit
    }

    /// The same path and mode, with other content.
    pub fn with_content(&self, content: Id) -> Self {
        Self { content, ..self.clone() }
    }
}

impl Change {
    /// The new path, or for a removed file the old one.
    pub fn path(&self) -> &Path {
        self.new.as_ref().or(self.old.as_ref()).map_or(Path::new(""), |file| &file.path)
    }

    /// Returns `None` for a directory, because gix also lists each of its files.
    pub(crate) fn from_gix(change: ChangeDetached) -> Option<Self> {
        let file = |path: BString, mode: EntryMode, id| {
            let path = OsString::from_vec(path.into()).into();
            (!mode.is_tree()).then(|| File { path, content: Id(id), kind: mode.kind() })
        };
        let (old, new) = match change {
            ChangeDetached::Addition { location, entry_mode, id, .. } => {
                (None, file(location, entry_mode, id))
            }
            ChangeDetached::Deletion { location, entry_mode, id, .. } => {
                (file(location, entry_mode, id), None)
            }
            ChangeDetached::Modification {
                location,
                previous_entry_mode,
                previous_id,
                entry_mode,
                id,
            } => (
                file(location.clone(), previous_entry_mode, previous_id),
                file(location, entry_mode, id),
            ),
            ChangeDetached::Rewrite {
                source_location,
                source_entry_mode,
                source_id,
                location,
                entry_mode,
                id,
                ..
            } => (
                file(source_location, source_entry_mode, source_id),
                file(location, entry_mode, id),
            ),
        };
        (old.is_some() || new.is_some()).then_some(Self { old, new })
    }
}
