//! Private folders for experiments, and the cache.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::janitor::Janitor;

/// The second try outlasts a dying child that still writes, and folders that a test locked.
const REMOVE: &str = r#"rm -rf "$1" || { sleep 1; chmod -R u+rwX "$1"; rm -rf "$1"; }"#;

/// A new folder among the system's temporary files, removed on drop or when etio dies.
pub struct ScratchDir {
    path: PathBuf,
    _janitor: Janitor,
}

impl ScratchDir {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("etio-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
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

/// Removes a file on drop or when etio dies, if it is there then.
pub fn removed_in_the_end(file: &Path) -> io::Result<impl Drop + use<>> {
    Janitor::hire(r#"rm -f "$1""#, std::path::absolute(file)?)
}

/// Where etio keeps what it can make again. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let places = given.into_iter().chain(env::home_dir().map(|home| home.join(".cache")));
    places.filter(|place| place.is_absolute()).map(|place| place.join("etio")).next()
}

/// A named pipe that only the user may open.
pub fn make_pipe(path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into())?);
    #[cfg(not(target_os = "linux"))]
    std::process::Command::new("mkfifo").args(["-m", "600"]).arg(path).status().map(drop)
}

/// Whether the folder holds installed packages. A scratch copy of a project leaves those behind.
pub fn is_environment(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || ["pyvenv.cfg", "conda-meta"].iter().any(|marker| folder.join(marker).exists())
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
