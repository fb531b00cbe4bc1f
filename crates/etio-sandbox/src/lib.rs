//! Runs a command on a given tree so that nothing outside changes. It knows no runtime.
//!
//! [`Sandbox::detect`] finds the best [`Tier`] that the machine allows. A [`Baseline`] notes the
//! user's files before their own command runs, and becomes the [`InitialState`] of every trial. A
//! [`Workspace`] shows a tree over that state, and confines the commands that run on it. Each
//! [`Launch`] tells what was refused.
//!
//! The sandbox guards against accidents, such as an old revision that empties a database. It is not
//! built to hold a program that was written to escape.
//!
//! ```
//! use std::process::Command;
//!
//! let directory = etio_process::ScratchDir::new()?;
//! let mut touch = Command::new("touch");
//! touch.arg(directory.path().join("file"));
//! let sandbox = etio_sandbox::Sandbox::detect(Default::default())?;
//! let launch = sandbox.confine(&mut touch, &[])?;
//! launch.spawn(touch)?.wait(&etio_core::Unwatched)?;
//! assert!(!directory.path().join("file").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod baseline;
mod build_dir;
mod carry_over;
mod clock;
mod copy;
mod files;
mod initial_state;
mod launch;
mod machine;
mod observed;
mod overlay;
mod role;
mod sandbox;
mod supervisor;
mod view;
mod workspace;

pub use baseline::Baseline;
pub use build_dir::BuildLayout;
pub use clock::next_file_time;
pub use copy::WorkingCopy;
pub use initial_state::InitialState;
pub use launch::{Launch, NetClock};
pub use observed::{Observed, Refusal};
pub use role::{Classifier, Role};
pub use sandbox::{Network, Policy, Sandbox, Tier, Unavailable};
pub use view::View;
pub use workspace::{Access, Project, Workspace};
