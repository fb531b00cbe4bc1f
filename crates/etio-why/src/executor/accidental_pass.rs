//! Recognises a test that passes only because a missing function or parameter raises the error that
//! the test expects.

use etio_git::Scratch;
use etio_record::{ExpectedError, is_setup_failure};
use etio_runs::{Failure, Runs, TestRun};

use crate::state::{Overlay, TreeState};

/// Says why the test's pass at this state does not count, if it does not. `test` and `runs` are from
/// the user's own run, and `errors` from the run that passed.
pub(super) fn accidental_pass(
    test: &TestRun,
    runs: &Runs,
    errors: &[ExpectedError],
    state: TreeState,
    scratch: &Scratch,
) -> Option<String> {
    // Elsewhere in a test, such an error is usually what the test means to check.
    let is_at_the_failure = |error: &&ExpectedError| {
        test.stack().iter().any(|frame| {
            runs.file_of(frame.function).path == error.file && error.lines.contains(&frame.line)
        })
    };
    let is_missing_name = |ExpectedError { kind, message, .. }: &&ExpectedError| {
        let failure = Failure { kind: kind.clone(), message: message.clone(), stack: Vec::new() };
        is_setup_failure(&failure, true)
    };
    // If the revision had the same test file, its authors meant that error.
    let is_backported = |error: &&ExpectedError| {
        let text_at = |commit| scratch.repository().file_at(commit, &error.file);
        state.overlay != Overlay::OwnTests
            && text_at(state.commit) != text_at(scratch.working_tree().id)
    };
    let ExpectedError { kind, message, .. } =
        errors.iter().filter(is_at_the_failure).filter(is_missing_name).find(is_backported)?;
    Some(format!(
        "it gets the error that it expects only because what it calls does not exist yet \
         ({kind}: {message})"
    ))
}
