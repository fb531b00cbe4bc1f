//! Folders and files that go when etio does.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::janitor::Janitor;

/// The second try outlasts a dying child that still writes, and folders that a test locked.
const REMOVE: &str = r#"rm -rf "$1" || { sleep 1; chmod -R u+rwX "$1"; rm -rf "$1"; }"#;

/// A new folder among the system's temporary files, removed on drop or when etio dies.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    _janitor: Janitor,
}

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("etio-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let path = folder.path().canonicalize()?;
        let _janitor = Janitor::hire(REMOVE, &path)?;
        let _ = folder.keep();
        Ok(Self { path, _janitor })
    }

    /// Absolute, and free of symbolic links.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_goes_with_its_content() {
        let scratch = ScratchDir::new().unwrap();
        let path = scratch.path().to_owned();
        std::fs::write(path.join("file"), "text").unwrap();
        drop(scratch);
        assert!(!path.exists());
    }
}
