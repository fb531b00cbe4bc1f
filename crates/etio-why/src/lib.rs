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
mod change;
mod dependencies;
mod diagnose;
mod divergence;
mod error;
mod events;
mod executor;
mod exhibits;
mod explain;
mod first_run;
mod focus;
mod history;
mod investigation;
mod leads;
mod monitor;
mod mutants;
mod notes;
mod options;
mod pipeline;
mod probe_build;
mod rewind;
mod setting;
mod signature;
mod slowdown;

pub use answer::{
    Answer, Cause, CommitSummary, Culprit, ExposingEdit, FailureSummary, Hunk, Located, Place,
    RankedCommit, Stop, Totals, Verdict,
};
pub use dependencies::{Difference, Miss, Reason, Upgrade};
pub use divergence::{Action, Conduct, Divergence, PathStep};
pub use error::WhyError;
pub use events::{
    Event, Events, FailingTest, KnownCulprit, Launch, LaunchResult, ResultSummary, Stage, Update,
};
pub use executor::{Backport, OldBuild};
pub use exhibits::{Exhibits, ListedLine, Listing};
pub use explain::{
    ChangeKind, Instruction, RevertPatch, RevisionResult, SubmoduleCommit, TestedRevision,
    UntestedCaller,
};
pub use focus::{Focus, locate};

pub use leads::{Clue, leads};
pub use notes::{BuildHint, Doubt, Note, Notes, VersionCheck};
pub use options::{Isolating, Options};
pub use pipeline::{record, why};
pub use rewind::why_before;
pub use slowdown::{
    CallGrowth, LineGrowth, Slowdown, SlowdownNote, SlowdownStep, Timing, TimingVerdict, why_slower,
};
