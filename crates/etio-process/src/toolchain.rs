//! Compiles a probe on first use, with the user's own compiler, into their cache.

use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use rustc_hash::FxBuildHasher;

use crate::{ScratchDir, cache_dir, create_private_dir};

#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error("cannot run `{program}` ({cause}); install {needed}")]
    Missing { program: String, needed: &'static str, cause: io::Error },
    #[error("`{program}` cannot compile the probe: {output}")]
    Failed { program: String, output: String },
    #[error(
        "cannot keep the probe in the cache ({0}); set XDG_CACHE_HOME to use another directory"
    )]
    Cache(#[from] io::Error),
    #[error("{} cannot be passed to a compiler as one word; set XDG_CACHE_HOME to use another directory", .0.display())]
    Unquotable(PathBuf),
    #[error("coverage of C, C++ and Rust can only be recorded on Linux")]
    Platform,
}

pub fn digest(sources: &[(&str, impl Hash)]) -> String {
    let machine = (env!("CARGO_PKG_VERSION"), env::consts::ARCH);
    format!("{:016x}", FxBuildHasher.hash_one((machine, sources)))
}

/// Writes the sources to a directory in the user's cache, runs `build` there, and returns the
/// directory. If the cache already has a directory for the same sources, nothing is built. The
/// directory is renamed into place only after a successful build, so no process sees a partial one.
pub fn build_cached(
    name: &str,
    sources: &[(&str, impl AsRef<[u8]> + Hash)],
    build: impl FnOnce(&Path) -> Result<(), ToolchainError>,
) -> Result<PathBuf, ToolchainError> {
    let cache = cache_dir().ok_or_else(|| io::Error::other("HOME is not set"))?;
    let dir = cache.join(format!("{name}-{}", digest(sources)));
    if !dir.exists() {
        create_private_dir(&cache)?;
        let build_dir = ScratchDir::within(&cache)?;
        sources.iter().try_for_each(|(name, text)| fs::write(build_dir.path().join(name), text))?;
        build(build_dir.path())?;
        // Another etio process may have finished the same build first.
        fs::rename(build_dir.path(), &dir)
            .or_else(|it| if dir.exists() { Ok(()) } else { Err(it) })?;
    }
    Ok(dir)
}

pub fn run(command: &mut Command, needed: &'static str) -> Result<(), ToolchainError> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let output = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            Err(ToolchainError::Failed { program, output })
        }
        Err(cause) => Err(ToolchainError::Missing { program, needed, cause }),
    }
}
