//! A target directory for a copy of the project, since Cargo's builds are tied to the project's
//! path.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use etio_sandbox::View;
use walkdir::WalkDir;

use super::dirs::layout_of;

/// Fills the directory with the libraries that are already built. Cargo compares modification
/// times, so the copied files keep theirs, and the sources in the project's copy are newer.
pub(super) fn seed(target: &Path, from: &Path) -> io::Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| entry.file_name() != "incremental";
    for entry in WalkDir::new(from).into_iter().filter_entry(is_wanted).flatten() {
        let copy = target.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        let is_program = entry.path().extension().is_none()
            && entry.path().parent().is_some_and(|it| it.ends_with("deps"));
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_file() && !is_program {
            etio_process::copy_with_time(entry.path(), &copy)?;
        }
    }
    Ok(())
}

/// Removes what tests wrote, such as to `CARGO_TARGET_TMPDIR`. Cargo rebuilds anything that it then
/// misses.
pub(super) fn remove_state(dir: &Path) -> io::Result<()> {
    let layout = layout_of(dir, &View::default());
    for entry in fs::read_dir(dir).into_iter().flatten() {
        let entry = entry?;
        let path = entry.path();
        let name = entry.file_name();
        if name == ".rustc_info.json" || layout.is_some_and(|it| it.is_output(&name)) {
            continue;
        }
        if !entry.file_type()?.is_dir() {
            fs::remove_file(path)?;
            continue;
        }
        // A test may have removed the directory's permissions.
        fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        remove_state(&path)?;
        if layout_of(&path, &View::default()).is_none() {
            // This fails, as it should, if the directory still contains a build.
            let _: io::Result<()> = fs::remove_dir(path);
        }
    }
    Ok(())
}
