//! Runs a command on a given tree so that nothing outside changes. It knows no runtime.
//!
//! [`Sandbox::detect`] finds the best [`Tier`] that the machine allows. A [`Baseline`] notes the
//! user's files before their own command runs, and becomes the [`InitialState`] of every trial. A
//! [`Workspace`] shows a tree over that state, and confines the commands that run on it. Each
//! [`Launch`] tells what was refused.
//!
//! A trial is all that runs on one tree between two resets of a workspace: a build, and the tests.
//! Each tier is a `Backend`. What depends on the operating system is in `linux/` and `macos.rs`.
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
mod baseline;
mod build_dir;
mod build_layout;
mod carry_over;
mod clock;
mod copy;
mod copy_store;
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
mod role;
mod sandbox;
mod seatbelt;
mod state_dirs;
mod tier;
mod view;
mod visible_files;
mod workspace;

pub use baseline::Baseline;
pub use build_layout::BuildLayout;
pub use clock::next_file_time;
pub use copy::WorkingCopy;
pub use initial_state::InitialState;
pub use launch::{Launch, NetClock};
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "macos")]
use macos as platform;
pub use observed::{Observed, Refusal};
pub use policy::{Access, Network, Policy};
pub use project::Project;
pub use role::{Classifier, Role};
pub use sandbox::{Sandbox, Unavailable};
pub use tier::Tier;
pub use view::View;
pub use workspace::Workspace;
