//! Distinguishes a build tool's files from those that tests wrote into its directory.
//!
//! A file's name can prove that it belongs to the tool. It cannot prove the opposite, because a
//! build may generate any file. Timestamps can: a tool writes its objects or records last, so a
//! file that is newer than all of them is not part of the build.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files::{entries, rebased};
use crate::{BuildLayout, Classifier, FileRole, View};

pub(crate) struct BuildDir<'a> {
    /// Where the directory is stored. `shown` is its path in `view`.
    pub(crate) stored: &'a Path,
    pub(crate) shown: &'a Path,
    pub(crate) layout: &'a BuildLayout,
    pub(crate) classify: Classifier,
    pub(crate) view: &'a View,
}

/// The classified files of a build directory, by their stored paths.
#[derive(Default)]
pub(crate) struct Contents {
    output: Vec<PathBuf>,
    pub(crate) disposable: Vec<PathBuf>,
    /// Other files, and the directories that hold no output. A directory comes after what is in it.
    pub(crate) unknown: Vec<(PathBuf, Metadata)>,
}

impl BuildDir<'_> {
    pub(crate) fn contents(&self) -> Contents {
        let mut contents = Contents::default();
        self.classify_entries(self.stored, &mut contents);
        contents
    }

    fn classify_entries(&self, dir: &Path, contents: &mut Contents) {
        for stored in entries(dir) {
            let name = stored.file_name().unwrap_or_default();
            if self.layout.is_output(name) {
                contents.output.push(stored);
                continue;
            }
            let Ok(metadata) = stored.symlink_metadata() else { continue };
            match (self.classify)(&rebased(&stored, self.stored, self.shown), self.view) {
                FileRole::Bytecode { .. } => contents.disposable.push(stored),
                _ if self.layout.is_disposable(name) => contents.disposable.push(stored),
                FileRole::BuildOutput { .. } | FileRole::Packages { .. } => {
                    contents.output.push(stored)
                }
                _ => {
                    let outputs_before = contents.output.len();
                    if metadata.is_dir() {
                        self.classify_entries(&stored, contents);
                    }
                    if contents.output.len() == outputs_before {
                        contents.unknown.push((stored, metadata));
                    }
                }
            }
        }
    }
}

impl Contents {
    /// The time of the build tool's last write. This reads the metadata of every output file.
    pub(crate) fn end_of_build(&self) -> SystemTime {
        let mut pending = self.output.clone();
        let mut end = SystemTime::UNIX_EPOCH;
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            end = end.max(changed(&metadata));
            if metadata.is_dir() {
                pending.extend(entries(&path));
            }
        }
        end
    }
}

/// A file's creation time. If the file system has none, the file counts as old, and therefore as
/// possibly part of the build.
pub(crate) fn created(metadata: &Metadata) -> SystemTime {
    metadata.created().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The last change to the inode, which no program can set back.
pub(crate) fn changed(metadata: &Metadata) -> SystemTime {
    let seconds = u64::try_from(metadata.ctime()).unwrap_or_default();
    SystemTime::UNIX_EPOCH + Duration::new(seconds, metadata.ctime_nsec() as u32)
}
