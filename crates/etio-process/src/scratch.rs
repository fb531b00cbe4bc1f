//! Temporary directories that are removed however etio ends.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::cleanup::CleanupGuard;

/// A second attempt is made after a second. A dying child may still have been writing, or a test may
/// have made a directory read-only. If etio was killed, such a child may even recreate the directory.
const REMOVE: &str =
    r#"rm -rf "$1" && [ -n "$requested" ] || { sleep 1; chmod -R u+rwX "$1"; rm -rf "$1"; }"#;

const POLLING_INTERVAL: Duration = Duration::from_millis(2);

/// The removals that are under way. They continue after etio has ended.
static REMOVALS: Mutex<Vec<CleanupGuard>> = Mutex::new(Vec::new());

fn unfinished_removals() -> MutexGuard<'static, Vec<CleanupGuard>> {
    let mut removals = REMOVALS.lock().unwrap_or_else(PoisonError::into_inner);
    removals.retain_mut(|removal| !removal.is_done());
    removals
}

/// Waits until the directories that were dropped are gone, but no longer than this.
pub fn wait_for_removals(limit: Duration) {
    let began = Instant::now();
    while !unfinished_removals().is_empty() && began.elapsed() < limit {
        thread::sleep(POLLING_INTERVAL);
    }
}

/// A new directory among the system's temporary files. Its removal begins on drop or when etio dies,
/// and continues in the background.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    guard: Option<CleanupGuard>,
}

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        // The guard starts before the directory exists, so that the directory is removed whenever etio
        // is killed. The name is random and long, so it cannot be that of another directory.
        let create = |path: &Path| {
            let guard = CleanupGuard::spawn(REMOVE, path)?;
            DirBuilder::new().mode(0o700).create(path).map(|()| guard)
        };
        let mut namer = tempfile::Builder::new();
        namer.prefix("etio-").rand_bytes(10).disable_cleanup(true);
        let (guard, path) = namer.make_in(parent.canonicalize()?, create)?.into_parts();
        Ok(Self { path: path.to_path_buf(), guard: Some(guard) })
    }

    /// Absolute, and free of symbolic links.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        if let Some(guard) = &mut self.guard {
            guard.start_cleanup();
        }
        unfinished_removals().extend(self.guard.take());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directory_goes_with_its_content() {
        let scratch = ScratchDir::new().unwrap();
        let path = scratch.path().to_owned();
        std::fs::write(path.join("file"), "text").unwrap();
        drop(scratch);
        wait_for_removals(Duration::from_secs(60));
        assert!(!path.exists());
    }
}
