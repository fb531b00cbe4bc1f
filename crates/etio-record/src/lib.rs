//! Runs a test command with a probe in its processes, and records each test's outcome and coverage.
//!
//! A [`TestCommand`] is the user's own command. Recording it gives a [`Recording`]. A [`Rerun`]
//! runs some of the recorded tests again in a [`Checkout`], which is one revision of the project in
//! a sandbox. [`Import`] reads what other tools have recorded instead.
//!
//! ```
//! use etio_record::TestCommand;
//!
//! let project = etio_process::ScratchDir::new()?;
//! let test = "import unittest\nclass T(unittest.TestCase):\n def test_sum(self): assert 1 > 2";
//! std::fs::write(project.path().join("test_sum.py"), test)?;
//!
//! let argv = ["python3", "-m", "unittest"].map(Into::into).to_vec();
//! let command = TestCommand::new(argv, project.path().into(), project.path().into());
//! let recording = command.record(&etio_core::Unwatched)?;
//! assert_eq!(recording.runs.failing().next().unwrap().id, "test_sum.T.test_sum");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # How a recording is made
//!
//! A *runtime* is a language with its test runners and build tools. A *probe* is etio's code inside
//! a test process, and a *launch* is one execution of the test command. For each launch, a
//! `Session` asks every `Runtime` for a `Probe`, which injects itself into the command. The
//! processes append `Event`s to files, and an `Aggregator` turns these into the recording.
//!
//! A *token* is the id of one execution of a test. A *fixture* is code that runs on behalf of
//! several tests; events and stored runs call it a `setup`. A *step* is one entry in the detailed
//! trace of a single test.
//!
//! # Where to add a test runner
//!
//! - For another runner of a supported language, add an adapter to `runtimes/LANGUAGE/probe/`, and
//!   load it from the probe's entry point. For Node, require it in `preload.cjs`; the header of
//!   `session.cjs` has the adapter's contract. In `runtimes/LANGUAGE/info.rs`, add the runner's
//!   program to `program_kind`, and its name to `runners`, which is only used in messages. For
//!   Node, also add a `Runner` to the end-to-end tests in
//!   `crates/etio/tests/etio/runtimes/node.rs`.
//! - For a new language, add a directory to `runtimes/` that implements the trait in `runtime.rs`,
//!   and list it in `RUNTIMES` in `runtimes/mod.rs`, where earlier entries take precedence.
//!   `events.rs` has the protocol that its probe must speak.
//! - A runner that writes TAP or JUnit XML already works without coverage, through
//!   `runtimes/reports/`.
//!
//! `docs/adding-a-runtime.md` has the steps. No code outside `runtimes/` may name a runtime.

// The modules come in four layers. Each layer imports only from itself and from those before it.

// 1. The values that describe a command and its recording, and their helpers.
mod adjustments;
mod argv;
mod backport_request;
mod call_tree;
mod cases;
mod checkout;
mod command;
mod detail;
mod error;
mod exit_status;
mod failure_output;
mod generated;
mod import_error;
mod junit;
mod lock;
mod mutation;
mod outline;
mod paths;
mod process_coverage;
mod recording;
mod registry;
mod report;
mod reporting;
mod rerun;
mod runtime_info;
mod runtime_state;
mod selection;
mod sources;
mod steps;
mod symbol_names;
mod template;
mod toolchain;
mod versions;

// 2. The traits that a runtime implements, and what it uses to implement them.
mod aggregator;
mod events;
mod journal;
mod launch;
pub mod packages;
mod probe;
mod reader;
mod request_server;
mod runtime;
mod watchdog;

// 3. The runtimes.
mod runtimes;

// 4. The operations that use all runtimes.
mod backport;
mod case_runner;
mod doctor;
mod files_used;
mod fingerprint;
mod import;
mod no_coverage;
mod open_checkout;
mod output_capture;
mod queries;
mod rebuilds;
mod record;
mod report_ids;
mod rerecord;
mod roles;
mod session;
mod setup_failure;

pub use backport::{FileBackport, script_backport};
pub use backport_request::{DirBackport, FileTexts, Registration};
pub use cases::Cases;
pub use checkout::Checkout;
pub use command::TestCommand;
pub use detail::Detail;
pub use doctor::{check_runtimes, version_of};
pub use error::RecordError;
pub use files_used::{FilesUsed, FilesWritten};
pub use generated::Generated;
pub use import::Import;
pub use import_error::ImportError;
pub use mutation::{FailureSignature, MutantReport, MutantRequest};
pub use rebuilds::Rebuilds;
pub use recording::{ExpectedError, LineCount, Recording, RunMetadata, Unrecorded};
pub use report::Report;
pub use reporting::Reporting;
pub use rerun::Rerun;
pub use roles::{is_build_file, is_native_source, role_of};
pub use runtimes::c_flags;
pub use setup_failure::is_setup_failure;
pub use steps::{Form, Step, SteppedFunction, Stepping, Steps, Value};
pub use template::Template;
pub use toolchain::ToolchainError;
