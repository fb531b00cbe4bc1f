//! Finds the function, the commit and the hunk that make a test fail, and confirms them by running
//! the test at other revisions. It works like `git bisect run`, but it is guided by coverage, needs
//! no good commit, and continues down to the line.
//!
//! [`why`] does the whole job. It takes [`Options`], reports its progress as [`Event`]s, and
//! returns an [`Answer`], which has a [`Cause`] with a [`Verdict`] for each group of failing tests.
//! [`why_slower`] does the same for a slowdown, and [`why_before`] for a bug that has been fixed.
//! [`locate`] only ranks functions, and runs nothing. [`leads`] proposes commits to `etio origin`.
//!
//! # Where things are
//!
//! - `pipeline` records the test command, and `diagnose` takes the groups of failures one by one.
//! - `investigation` reproduces a failure, bisects, confirms the culprit and decides the verdict.
//! - `history` reads the repository, and `executor` runs tests in the sandbox.
//! - `change` splits a commit into edits, and searches for the fewest that must be reverted.
//! - `dependencies` looks for the package that broke a test when no commit did.
//! - `divergence` finds the point at which the failing run begins to differ from a passing one.
//! - `explain` adds the hunks, the revert patch and the suspect functions to a verdict.
//! - `answer` has the types of the result. `etio-report` turns them into text.
//!
//! # Adding a verdict
//!
//! 1. Add a variant to [`Verdict`] in `answer/verdict.rs`. Its name and comment become part of the
//!    JSON schema. If it needs an explanation, add a [`Note`] in `answer/notes.rs`.
//! 2. Make a stage in `investigation` record the facts that it rests on in `evidence.rs`.
//! 3. Return it from `investigation/verdict.rs`, the pure function that maps evidence to a verdict.
//!    `explain/diagnosis.rs` sets the verdict if no experiment ran, and `slowdown/investigation.rs`
//!    sets that of a slowdown.
//! 4. Add fields for its details to [`Cause`], and fill them in `explain/mod.rs`.
//! 5. Fix the matches that no longer compile: the methods of [`Verdict`], `Note::commits`, and the
//!    sentences in `etio-report`. The compiler does not catch tests for one particular verdict, so
//!    also search both crates for `== Verdict::`, and check `why/progress.rs` in `etio-report`.
//! 6. Add it to the list of verdicts in `why/tests.rs` of `etio-report`. Add a scenario to
//!    `xtask/histories`, and score it in `investigation/simulation`.
//!
//! # Terms
//!
//! - The *working tree* is the user's checkout with its uncommitted changes. A scratch repository
//!   holds it as a commit on top of HEAD.
//! - The *current tests* are the test code in the working tree. The *current failure* is the way
//!   in which a test fails there. Older revisions usually run with the current tests copied in.
//! - The *mainline* is the chain of first parents of the working tree.
//! - An *invocation* is one call of [`why`]. A *launch* is one start of the user's command.
//!
//! # Example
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
mod before_fix;
mod call_graph_index;
mod change;
mod dependencies;
mod diagnose;
mod divergence;
mod error;
mod events;
mod executor;
mod explain;
mod first_run;
mod focus;
mod history;
mod investigation;
mod investigation_inputs;
mod leads;
mod line_map;
mod monitor;
mod mutants;
mod options;
mod outside_inputs;
mod pipeline;
mod probe_build;
mod project;
mod side;
mod signature;
mod slowdown;
mod state;
mod tokens;

pub use answer::{
    Action, Answer, Backport, Behavior, BuildHint, CallGrowth, Cause, ChangeKind, CommitSummary,
    Culprit, Difference, Divergence, Doubt, ExposingEdit, FailureSummary, Hunk, Instruction,
    LineGrowth, ListedLine, Listing, Located, NoPackageReason, Note, Notes, PathStep, Place,
    RankedCommit, Reason, ResultSummary, RevertPatch, RevisionResult, Slowdown, SlowdownNote,
    SlowdownStep, SourceSnippets, StaleArtifact, Stop, SubmoduleCommit, TestedRevision, Timing,
    TimingVerdict, Totals, UntestedCaller, Upgrade, Verdict, VersionCheck,
};
pub use before_fix::why_before;
pub use error::WhyError;
pub use events::{Event, Events, FailingTest, KnownCulprit, Launch, LaunchResult, Stage, Update};
pub use focus::{Focus, locate};
pub use leads::{Clue, leads};
pub use options::{Isolating, Options};
pub use pipeline::{record, why};
pub use slowdown::why_slower;
