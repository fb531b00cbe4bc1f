//! Tells a build tool's files from those that tests wrote among them.
//!
//! A name can show that a file is the tool's, but never that it is not: a build may generate any
//! file. Time shows that, since a tool writes its objects or its records last. A file that came
//! after all of those is no part of the build.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::files::{entries, rebased};
use crate::{BuildLayout, Classifier, Role, View};

pub(crate) struct BuildDir<'a> {
    /// Where its files are stored, and where `view` has them.
    pub(crate) stored: &'a Path,
    pub(crate) shown: &'a Path,
    pub(crate) layout: &'a BuildLayout,
    pub(crate) classify: Classifier,
    pub(crate) view: &'a View,
}

/// All paths are the stored ones.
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
                Role::Bytecode { .. } => contents.disposable.push(stored),
                _ if self.layout.is_disposable(name) => contents.disposable.push(stored),
                Role::BuildOutput { .. } | Role::Packages { .. } => contents.output.push(stored),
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
    /// When the build tool last wrote there. It looks at every file of the build.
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

/// Where the file system does not tell, a file counts as old, and so as a possible part of the build.
pub(crate) fn created(metadata: &Metadata) -> SystemTime {
    metadata.created().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The last change to the inode, which no program can set back.
pub(crate) fn changed(metadata: &Metadata) -> SystemTime {
    let seconds = u64::try_from(metadata.ctime()).unwrap_or_default();
    SystemTime::UNIX_EPOCH + Duration::new(seconds, metadata.ctime_nsec() as u32)
}
