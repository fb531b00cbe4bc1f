//! Reads and writes the files that the user names. Every write is atomic.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use etio_process::AtomicFile;

use crate::signals;

pub(crate) fn read_text(path: &Path) -> Result<String> {
    etio_text::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Lets a command fail before a long analysis, not after it, if the file cannot be written.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    AtomicFile::check(path).with_context(|| format!("cannot write {}", path.display()))
}

/// If the command is interrupted, the file keeps its previous content.
pub(crate) fn write_atomically<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> Result<T>,
) -> Result<T> {
    write_even_if_interrupted(path, |out| {
        let written = write(out)?;
        out.flush()?;
        signals::check()?;
        Ok(written)
    })
}

/// Writes atomically too, for content that is still valid after an interruption.
pub(crate) fn write_even_if_interrupted<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> Result<T>,
) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let file = AtomicFile::of(path).with_context(cannot_write)?;
    let mut out = BufWriter::new(NamedWriter::new(file, path.display().to_string()));
    let written = write(&mut out)?;
    let file = out.into_inner().map_err(io::Error::from)?.out;
    file.finish().with_context(cannot_write)?;
    Ok(written)
}

/// Writes a file that only the user can read, as the files in etio's cache must be.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = AtomicFile::private(path)?;
        file.write_all(bytes)?;
        file.finish()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A writer that adds the name of its destination to every error.
pub(crate) struct NamedWriter<W> {
    out: W,
    name: String,
}

impl<W> NamedWriter<W> {
    pub(crate) fn new(out: W, name: String) -> Self {
        Self { out, name }
    }

    fn with_name(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl<W: Write> Write for NamedWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).map_err(|error| self.with_name(&error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.with_name(&error))
    }
}
