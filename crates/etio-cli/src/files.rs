//! The files that the user names. They are written whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use etio_process::AtomicFile;

use crate::signals;

pub(crate) fn read_text(path: &Path) -> Result<String> {
    etio_text::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Fails now, rather than after a long analysis, if the file could not be written.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    AtomicFile::check(path).with_context(|| format!("cannot write {}", path.display()))
}

/// After an interruption the file stays as it was.
pub(crate) fn write_whole<T>(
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

/// For what is whole although the work was stopped.
pub(crate) fn write_even_if_interrupted<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> Result<T>,
) -> Result<T> {
    let cannot = || format!("cannot write {}", path.display());
    let draft = AtomicFile::of(path).with_context(cannot)?;
    let mut out = BufWriter::new(Named::new(draft, path.display().to_string()));
    let written = write(&mut out)?;
    let draft = out.into_inner().map_err(io::Error::from)?.out;
    draft.finish().with_context(cannot)?;
    Ok(written)
}

/// For a file in etio's cache, which only the user may read.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut draft = AtomicFile::private(path)?;
        draft.write_all(bytes)?;
        draft.finish()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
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
