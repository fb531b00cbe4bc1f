//! The events of `etio why`, in words.

use etio_core::Watcher;
use etio_why::{Event, Events, Stage};

use super::notes;

/// Tells a watcher of each event.
pub struct Progress<'a>(pub &'a dyn Watcher);

impl Events for Progress<'_> {
    fn emit(&self, event: Event) {
        match event {
            Event::Stage(stage) => self.0.stage(title(stage)),
            Event::Progress { done, total } => self.0.progress(done as u64, Some(total as u64)),
            Event::Run { stage, commit, test, result } => {
                let (title, commit, result) =
                    (title(stage), commit.short(), notes::result(&result));
                self.0.detail(&format!("{title}: at {commit}, {test} {result}"));
            }
            Event::Culprit { commit } => {
                self.0.detail(&format!("the search leads to {}", commit.short()))
            }
        }
    }
}

fn title(stage: Stage) -> &'static str {
    match stage {
        Stage::Mutants => "Trying mutants of the top suspects",
        Stage::CheckMutants => "Trying the mutants that fix it on passing tests",
        Stage::Rerun => "Running the failing tests again",
        Stage::ReadHistory => "Reading the history",
        Stage::Reproduce => "Reproducing the failure in the sandbox",
        Stage::FindPrerequisites => "Running it after the tests that came before it",
        Stage::MeasureRate => "Measuring how often it fails",
        Stage::Bisect => "Bisecting the history",
        Stage::BisectBranch => "Bisecting the merged branch",
        Stage::CheckLaterRevisions => "Checking that no later revision passes",
        Stage::CheckOwnTests => "Running revisions with their own tests",
        Stage::Confirm => "Confirming by further runs",
        Stage::Minimize => "Narrowing the culprit to its hunks",
        Stage::CheckRevert => "Trying the revert",
        Stage::CheckIgnoredFiles => "Running it without the ignored files",
        Stage::CheckOtherTests => "Running the other failing tests",
        Stage::CheckPatch => "Running the passing tests with the hunks reverted",
        Stage::RecordFix => "Running the tests at the fix",
        Stage::RecordParent => "Running them at its parent",
    }
}
