//! Runs a command on a given source tree, and keeps it from changing anything else. The crate knows
//! nothing about languages or test runners.
//!
//! [`Sandbox::detect`] finds the best [`Tier`] that the machine allows. A [`FileSnapshot`] records
//! the user's files before their test command first runs, and then becomes the [`InitialState`] of
//! every trial. A [`Workspace`] shows a tree on top of that state, and confines the commands that
//! run on it. Each [`Launch`] reports what the sandbox refused. Each tier is a `Backend`, and the
//! code for one operating system is in `linux/` and `macos.rs`.
//!
//! # Terms
//!
//! - The *host* is the machine as it is outside the sandbox, and *host files* are its files.
//! - The *first run* is the user's own test command, which etio runs once without a sandbox.
//! - A *trial* is everything that runs on one tree between two resets of a workspace, usually a
//!   build and the tests.
//! - A *setup command* installs or builds something that later trials keep.
//! - The *view* is the file system as a confined command sees it. A file has a *shown* path in the
//!   view, and a *stored* path at which etio can read it.
//!
//! # Limits and example
//!
//! The sandbox guards against accidents, such as an old revision that empties a database. It is not
//! built to hold a program that was written to escape.
//!
//! ```
//! use std::process::Command;
//!
//! let dir = etio_process::ScratchDir::new()?;
//! let mut touch = Command::new("touch");
//! touch.arg(dir.path().join("file"));
//! let sandbox = etio_sandbox::Sandbox::detect(Default::default())?;
//! let launch = sandbox.confine(&mut touch, &[])?;
//! launch.spawn(touch)?.wait(&etio_core::Unwatched)?;
//! assert!(!dir.path().join("file").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(target_os = "macos", expect(dead_code, reason = "some shared code serves only Linux"))]

mod arguments;
mod backend;
mod build_dir;
mod build_layout;
mod carry_over;
mod clock;
mod copy;
mod copy_store;
mod file_role;
mod files;
mod initial_state;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod observed;
mod policy;
mod project;
mod sandbox;
mod seatbelt;
mod snapshot;
mod state_dirs;
mod tier;
mod view;
mod visible_files;
mod workspace;

pub use build_layout::BuildLayout;
pub use clock::next_file_time;
pub use copy::WorkingCopy;
pub use file_role::{Classifier, FileRole};
pub use initial_state::InitialState;
pub use launch::{Launch, NetClock};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "macos")]
use macos as platform;
pub use observed::{Observed, Refusal};
pub use policy::{Access, Network, Policy};
pub use project::Project;
pub use sandbox::{Sandbox, Unavailable};
pub use snapshot::FileSnapshot;
pub use state_dirs::StateDirs;
pub use tier::Tier;
pub use view::View;
pub use workspace::Workspace;
