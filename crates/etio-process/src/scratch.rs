//! Folders and files that go when etio does.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::janitor::Janitor;

/// The second try outlasts a dying child that still writes, and folders that a test locked. If etio was
/// killed, such a child may even make the folder anew.
const REMOVE: &str =
    r#"rm -rf "$1" && [ -n "$told" ] || { sleep 1; chmod -R u+rwX "$1"; rm -rf "$1"; }"#;

const POLLING_INTERVAL: Duration = Duration::from_millis(2);

/// The removals that are under way. They go on after etio has ended.
static REMOVALS: Mutex<Vec<Janitor>> = Mutex::new(Vec::new());

fn unfinished_removals() -> MutexGuard<'static, Vec<Janitor>> {
    let mut removals = REMOVALS.lock().unwrap_or_else(PoisonError::into_inner);
    removals.retain_mut(|removal| !removal.is_done());
    removals
}

/// Waits until the folders that were dropped are gone, but no longer than this.
pub fn wait_for_removals(limit: Duration) {
    let began = Instant::now();
    while !unfinished_removals().is_empty() && began.elapsed() < limit {
        thread::sleep(POLLING_INTERVAL);
    }
}

/// A new folder among the system's temporary files. Its removal begins on drop or when etio dies,
/// and goes on in the background.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    janitor: Option<Janitor>,
}

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        // The janitor comes first, so that no kill can fall between the two. The name is long enough
        // not to be another folder's.
        let create = |path: &Path| {
            let janitor = Janitor::hire(REMOVE, path)?;
            DirBuilder::new().mode(0o700).create(path).map(|()| janitor)
        };
        let mut namer = tempfile::Builder::new();
        namer.prefix("etio-").rand_bytes(10).disable_cleanup(true);
        let (janitor, path) = namer.make_in(parent.canonicalize()?, create)?.into_parts();
        Ok(Self { path: path.to_path_buf(), janitor: Some(janitor) })
    }

    /// Absolute, and free of symbolic links.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        if let Some(janitor) = &mut self.janitor {
            janitor.tell("dropped");
            janitor.begin_chore();
        }
        unfinished_removals().extend(self.janitor.take());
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
        wait_for_removals(Duration::from_secs(60));
        assert!(!path.exists());
    }
}
