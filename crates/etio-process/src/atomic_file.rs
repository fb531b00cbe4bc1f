//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::cleanup::CleanupGuard;

/// The next content of a file. Unless it is [finished](Self::finish), the file stays as it was and
/// nothing is left beside it, even if etio is killed.
pub struct AtomicFile {
    file: File,
    /// `None` for a device or a pipe, which cannot be replaced and is written in place.
    replacement: Option<Replacement>,
}

struct Replacement {
    temporary: TempPath,
    target: PathBuf,
    _guard: CleanupGuard,
}

impl AtomicFile {
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::limited_to(path, u32::MAX)
    }

    /// For a file that only the user may read, even if others could read the old one.
    pub fn private(path: &Path) -> io::Result<Self> {
        Self::limited_to(path, 0o600)
    }

    fn limited_to(path: &Path, permissions: u32) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { file: File::create(path)?, replacement: None });
        }
        let mode = old.map_or(0o666, |old| old.permissions().mode()) & permissions;
        let create = |temporary: &Path| {
            let guard = CleanupGuard::spawn(r#"rm -f "$1""#, std::path::absolute(temporary)?)?;
            Ok((File::options().write(true).create_new(true).mode(mode).open(temporary)?, guard))
        };
        let target = target(path);
        let mut namer = tempfile::Builder::new();
        let made = namer.prefix(".etio-").rand_bytes(12).make_in(dir_of(&target), create)?;
        let ((file, _guard), temporary) = made.into_parts();
        Ok(Self { file, replacement: Some(Replacement { temporary, target, _guard }) })
    }

    pub fn finish(self) -> io::Result<()> {
        let Some(replacement) = self.replacement else { return Ok(()) };
        self.file.sync_all()?;
        Ok(replacement.temporary.persist(replacement.target)?)
    }

    /// Fails as writing would, and touches nothing.
    pub fn check(path: &Path) -> io::Result<()> {
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other("its directory does not exist; create it first")
            }
            kind => kind.into(),
        };
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => Ok(()),
            _ => tempfile::tempfile_in(dir_of(&target(path))).map(drop).map_err(explain),
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A symbolic link stays, and the file behind it is replaced.
fn target(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path))
}

fn dir_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_file_replaces_the_one_behind_a_link() {
        let dir = tempfile::tempdir().unwrap();
        let (file, link) = (dir.path().join("file"), dir.path().join("link"));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        AtomicFile::of(&link).unwrap().write_all(b"half").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "old");
        let mut new_file = AtomicFile::of(&link).unwrap();
        new_file.write_all(b"new").unwrap();
        new_file.finish().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 2);
    }
}
