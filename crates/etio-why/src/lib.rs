//! Failing tests in; the function, the commit and the hunk out, confirmed by experiment.
//!
//! [`why`] does the whole job and gives an [`Answer`], which has a [`Cause`] for each group of
//! failing tests. [`locate`] only ranks functions, and runs nothing.
//!
//! ```
//! use etio_runs::{Outcome, Runs, TestRun};
//!
//! let runs = Runs { tests: vec![TestRun::new("test_sum", Outcome::Failed)], ..Runs::default() };
//! let located = etio_why::locate(&runs, &Default::default(), &etio_core::Unwatched)?;
//! assert_eq!(located.tests, ["test_sum"]);
//! # Ok::<(), etio_why::WhyError>(())
//! ```

mod answer;
mod case;
mod confirmation;
mod environment;
mod error;
mod exhibits;
mod fitting;
mod flaky;
mod focus;
mod history;
mod hunks;
mod inquiry;
mod kinds;
mod lab;
mod memory;
mod mending;
mod milestones;
mod never_passed;
mod options;
mod order;
mod repeater;
mod reproduction;
mod rewind;
mod search;
mod stale;
mod symptom;
mod tampering;

pub use answer::{
    Answer, Cause, CommitSummary, Culprit, Difference, FailureSummary, Hunk, Located, Place,
    RankedCommit, Totals, Verdict,
};
pub use case::why;
pub use error::WhyError;
pub use exhibits::{Exhibits, ListedLine, Listing};
pub use focus::{Focus, locate};
pub use kinds::ChangeKind;
pub use mending::Mend;
pub use milestones::{Milestone, Trial};
pub use options::Options;
pub use rewind::why_before;
pub use tampering::Tampering;
