//! Child processes and scratch directories that never outlive etio, not even when it is killed.
//!
//! A [`Child`] is a command with everything that it starts. A [`ScratchDir`] is a private directory.
//! A [`Runner`] makes many short runs, such as those of a file of [`Case`]s. A [`AtomicFile`] replaces a
//! file whole or not at all.
//!
//! ```
//! use std::process::Command;
//!
//! let mut echo = Command::new("echo");
//! echo.arg("hello");
//! let ended = etio_process::Child::spawn(echo)?.wait(&etio_core::Unwatched).unwrap();
//! assert_eq!(ended.output, "hello\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod atomic_file;
mod cache;
mod cases;
mod child;
mod cleanup;
mod files;
mod output;
mod runner;
mod scratch;
pub mod toolchain;
mod usage;

pub use atomic_file::AtomicFile;
pub use cache::{cache_dir, create_private_dir};
pub use cases::{Case, CasesError, Content, read_cases};
pub use child::{Child, Ended, quote_output};
pub use files::{copy_with_time, make_pipe};
pub use output::without_colors;
pub use runner::{Finished, Runner};
pub use scratch::{ScratchDir, wait_for_removals};
pub use usage::Usage;
