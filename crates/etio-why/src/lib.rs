//! Failing tests in; the function, the commit and the hunk out, confirmed by experiment.
//!
//! [`why`] does the whole job and gives an [`Answer`], which has a [`Cause`] for each group of
//! failing tests. [`locate`] only ranks functions, and runs nothing. [`leads`] gives SZZ the
//! commits that runs or a call graph point to.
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
mod atlas;
mod callers;
mod case;
mod closing;
mod confirmation;
mod environment;
mod error;
mod exhibits;
mod first_run;
mod fitting;
mod flaky;
mod focus;
mod history;
mod hunks;
mod inquiry;
mod instructions;
mod kinds;
mod lab;
mod leads;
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
mod testbed;

pub use answer::{
    Answer, Cause, CommitSummary, Culprit, Difference, FailureSummary, Hunk, Located, Place,
    RankedCommit, Totals, Verdict,
};
pub use callers::UntestedCaller;
pub use case::{record, why};
pub use error::WhyError;
pub use exhibits::{Exhibits, ListedLine, Listing};
pub use focus::{Focus, locate};
pub use instructions::Instruction;
pub use kinds::ChangeKind;
pub use leads::{Clue, leads};
pub use mending::Mend;
pub use milestones::{Milestone, Trial};
pub use options::{Isolating, Options};
pub use rewind::why_before;
