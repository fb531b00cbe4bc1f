//! Runs a test command under the right probe. Only the directories of `runtimes` know a runtime.
//!
//! A [`TestCommand`] is the user's own command. Recording it gives a [`Recording`], and a [`Rerun`]
//! runs some of its tests again, in the sandbox of a [`Checkout`].
//!
//! ```
//! use etio_record::TestCommand;
//!
//! let project = etio_process::ScratchDir::new()?;
//! let test = "import unittest\nclass T(unittest.TestCase):\n def test_sum(self): assert 1 + 1 == 3";
//! std::fs::write(project.path().join("test_sum.py"), test)?;
//!
//! let words = ["python3", "-m", "unittest"].map(Into::into).to_vec();
//! let command = TestCommand::new(words, project.path().into(), project.path().into());
//! let recording = command.record(&etio_core::Unwatched)?;
//! assert_eq!(recording.runs.failing().next().unwrap().id, "test_sum.T.test_sum");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adjustments;
mod advice;
mod assembly;
mod blindness;
mod checkout;
mod command;
mod contexts;
mod desk;
mod detail;
mod doctor;
mod error;
mod events;
mod exit_status;
mod files_used;
mod generated;
mod graft;
mod import;
mod journal;
mod listener;
mod memory;
mod obstacles;
mod outline;
mod own_coverage;
pub mod packages;
mod paths;
mod probe;
mod probe_build;
mod quotation;
mod reader;
mod rebuilds;
mod recording;
mod registration;
mod report;
mod roles;
mod runtime;
mod runtimes;
mod selection;
mod session;
mod sources;
mod steps;
mod surroundings;
mod toolchain;
mod trial;
mod watchdog;
mod words;

pub use checkout::Checkout;
pub use command::TestCommand;
pub use detail::Detail;
pub use doctor::{check_runtimes, version_of};
pub use error::RecordError;
pub use files_used::{FilesUsed, FilesWritten};
pub use generated::Generated;
pub use graft::{DirGraft, Graft, Texts};
pub use import::{Import, ImportError};
pub use obstacles::is_obstacle;
pub use rebuilds::Rebuilds;
pub use recording::{Circumstances, LineCount, Recording, Rerun, Unrecorded};
pub use registration::Registration;
pub use report::Report;
pub use roles::{is_build_file, is_native_source, role_of};
pub use runtimes::{Cases, Reporting, Template, c_flags};
pub use steps::{Form, Step, SteppedFunction, Stepping, Steps, Value};
pub use toolchain::ToolchainError;
pub use trial::{Sign, Trial, Tried};
