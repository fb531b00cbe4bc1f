//! The files that the user names. They are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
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
        _ => tempfile::tempfile_in(folder_of(&target(path))).map(drop).map_err(|error| match error
            .kind()
        {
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
        let mut file = BufWriter::new(Named::new(file, path.display().to_string()));
        let written = write(&mut file)?;
        file.flush()?;
        Ok(written)
    };
    // A device or a pipe cannot be replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return write_to(File::create(path).with_context(cannot)?);
    }
    let target = target(path);
    let draft = draft(&target).with_context(cannot)?;
    let written = write_to(draft.as_file().0.try_clone()?)?;
    draft.as_file().0.sync_all().with_context(cannot)?;
    draft.persist(target).map_err(io::Error::from).with_context(cannot)?;
    Ok(written)
}

/// A symbolic link stays, and the file behind it is replaced.
fn target(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path))
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// With what removes it if etio is killed.
fn draft(target: &Path) -> io::Result<NamedTempFile<(File, impl Drop + use<>)>> {
    let mode = fs::metadata(target).map_or(0o666, |old| old.permissions().mode());
    tempfile::Builder::new().prefix(".etio-").rand_bytes(12).make_in(folder_of(target), |path| {
        let janitor = etio_process::removed_in_the_end(path)?;
        Ok((File::options().write(true).create_new(true).mode(mode).open(path)?, janitor))
    })
}

/// A writer whose errors say what could not be written, wherever they come to light.
pub(crate) struct Named<W> {
    out: W,
    name: String,
}

impl<W> Named<W> {
    pub(crate) fn new(out: W, name: String) -> Self {
        Self { out, name }
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl<W: Write> Write for Named<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).map_err(|error| self.explain(&error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.explain(&error))
    }
}
