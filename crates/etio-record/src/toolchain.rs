//! The sources of the probes, and the cache that they are compiled into.

pub use etio_process::toolchain::ToolchainError;
pub(crate) use etio_process::toolchain::{built, digest, run};

/// The names and texts of files in a directory beside the calling file.
macro_rules! sources {
    ($dir:literal: $($name:literal,)*) => {
        [$(($name, include_str!(concat!($dir, $name)))),*]
    };
}
pub(crate) use sources;
