//! The files that the user names. They are written whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub(crate) fn read_text(path: &Path) -> Result<String> {
    etio_text::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Fails now, rather than after a long analysis, if the file could not be written.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    try_writing(path).with_context(|| format!("cannot write {}", path.display()))
}

fn try_writing(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(()),
        _ => draft(&target(path)).map(drop).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other("its folder does not exist; create it first")
            }
            kind => kind.into(),
        }),
    }
}

pub(crate) fn write_whole<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> Result<T>,
) -> Result<T> {
    let cannot = || format!("cannot write {}", path.display());
    let write_to = |file: File| -> Result<T> {
        let mut file = BufWriter::new(file);
        let written = write(&mut file)?;
        file.flush().with_context(cannot)?;
        Ok(written)
    };
    // A device or a pipe cannot be replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return write_to(File::create(path).with_context(cannot)?);
    }
    let target = target(path);
    let draft = draft(&target).with_context(cannot)?;
    let written = write_to(draft.as_file().try_clone()?)?;
    draft.as_file().sync_all().with_context(cannot)?;
    draft.persist(target).with_context(cannot)?;
    Ok(written)
}

/// A symbolic link stays, and the file behind it is replaced.
fn target(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path))
}

fn draft(target: &Path) -> io::Result<NamedTempFile> {
    let permissions =
        fs::metadata(target).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let folder = target.parent().unwrap_or(target);
    tempfile::Builder::new().prefix(".etio-").permissions(permissions).tempfile_in(folder)
}
