//! The directories behind one overlay mount.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use etio_process::ScratchDir;
use rustix::fs::XattrFlags;

use crate::files;
use crate::linux::launch::{Mount, Source};

pub(super) struct Overlay {
    pub(super) path: PathBuf,
    /// Holds `upper`, `work`, and a link to each lower layer. Its name is a number.
    dir: PathBuf,
    lower_layers: usize,
}

impl Overlay {
    pub(super) fn create(path: &Path, lower: &[&Path], dir: PathBuf) -> io::Result<Self> {
        fs::create_dir(&dir)?;
        fs::create_dir(dir.join("work"))?;
        fs::create_dir(dir.join("upper"))?;
        for (number, layer) in lower.iter().enumerate() {
            symlink(layer, dir.join(number.to_string()))?;
        }
        Ok(Self { path: path.to_owned(), dir, lower_layers: lower.len() })
    }

    pub(super) fn upper(&self) -> PathBuf {
        self.dir.join("upper")
    }

    pub(super) fn mount(&self, is_required: bool) -> io::Result<Mount> {
        // A volatile overlay leaves a marker in its work directory, which would prevent the next
        // mount.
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
    /// The kernel removes all permissions from `work/work`, which would slow the removal of the
    /// scratch directory.
    fn drop(&mut self) {
        let _: io::Result<()> = files::remove(&self.dir.join("work/work"));
    }
}

/// Finds a place for upper layers. They need extended attributes, and cannot be on another overlay.
pub(super) fn dir_for_upper_layers() -> io::Result<ScratchDir> {
    let is_suitable = |dir: &ScratchDir| {
        rustix::fs::setxattr(dir.path(), "user.etio", b"", XattrFlags::empty()).is_ok()
            && rustix::fs::statfs(dir.path())
                .is_ok_and(|it| it.f_type != libc::OVERLAYFS_SUPER_MAGIC)
    };
    let places = [env::temp_dir(), "/var/tmp".into()];
    let mut dirs = places.iter().filter_map(|place| ScratchDir::within(place).ok());
    dirs.find(is_suitable).ok_or_else(|| {
        io::Error::other(
            "the temporary directory's file system cannot hold the layer of an overlay",
        )
    })
}
