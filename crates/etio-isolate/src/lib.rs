//! Finds the instruction that causes a crash, a hang or wrong output in an unmodified binary.
//!
//! [`isolate`] takes a [`Request`] with passing runs and a failing one, and returns an
//! [`Isolation`] with the ranked [`SuspectLine`]s. It learns invariants from the passing runs,
//! detects the anomalies of the failing run, keeps those that reach the failure, and validates them
//! by mutating one instruction at a time: it skips the instruction, or inverts a branch. The
//! Valgrind tool that makes the runs is under `tool/`.
//!
//! ```no_run
//! use etio_isolate::{Request, case, isolate};
//!
//! let mut request = Request::new(std::env::current_dir()?);
//! request.passing.push(case(vec!["./parse".into(), "short.txt".into()]));
//! request.failing = Some(case(vec!["./parse".into(), "long.txt".into()]));
//! let found = isolate(&request, &etio_core::Unwatched)?;
//! assert_eq!(found.suspects[0].suspect.function, "read_name");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

extern crate alloc;

mod answer;
mod candidates;
mod coverage;
mod error;
mod executor;
mod explanation;
mod failure_point;
mod fork_server;
mod invariants;
mod investigation;
mod lines;
#[path = "../tool/src/messages.rs"]
#[allow(dead_code, reason = "some of it only the tool uses")]
mod messages;
mod passing;
mod pool;
mod program;
mod ranking;
mod reproduction;
mod request;
mod signature;
mod tracing;
mod valgrind;
mod validation;
#[path = "../tool/src/wire.rs"]
mod wire;
mod work;
mod work_copy;

pub use answer::{
    Counts, Detector, Failure, Isolation, Outcome, Place, QuotedPlace, StageCounts, SuspectLine,
};
pub use error::IsolateError;
pub use investigation::isolate;
pub use request::{MAX_LABELS, Request, case};
pub use valgrind::check_valgrind;
