//! Child processes and scratch directories that never outlive etio, not even when it is killed.
//!
//! A [`Child`] is a running command with every process that it starts. [`run_with_input`] runs one to
//! its end, as for a [`Case`]. A [`ScratchDir`] is a private temporary directory. An [`AtomicFile`]
//! replaces a file whole or not at all.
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
mod capture;
mod cases;
mod child;
mod cleanup;
mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", test))]
#[cfg_attr(target_os = "linux", expect(dead_code, unreachable_pub, reason = "only its tests run"))]
mod macos;
mod output;
mod process_group;
mod scratch;
pub mod toolchain;
mod usage;

pub use atomic_file::AtomicFile;
pub use cache::{cache_dir, create_private_dir};
pub use capture::{Finished, run_with_input};
pub use cases::{Case, CasesError, Content, read_cases};
pub use child::{Child, Ended, quote_output};
pub use files::{copy_with_time, raise_open_file_limit};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "macos")]
use macos as platform;
pub use output::without_colors;
pub use platform::make_pipe;
pub use scratch::{ScratchDir, wait_for_removals};
pub use usage::Usage;
