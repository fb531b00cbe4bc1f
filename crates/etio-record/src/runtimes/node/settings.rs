//! The settings of the Node probe for one launch.

use std::borrow::Cow;

use serde::Serialize;

use super::linters::LINTERS;
use super::state::NodeState;
use crate::launch::LaunchContext;
use crate::rerun::Rerun;
use crate::selection::SelectedTest;
use crate::steps::MAX_STEPS;

/// The content of `settings.json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeSettings<'a> {
    root: Cow<'a, str>,
    /// The user's working tree. In a rerun, `root` is the root of a checkout instead.
    origin: Cow<'a, str>,
    is_rerun: bool,
    stubs_missing_imports: bool,
    forbids_new_snapshots: bool,
    records_lines: bool,
    is_timed: bool,
    counts_lines: bool,
    /// Whether the command's own coverage tool runs as usual, since its thresholds may be what
    /// fails the command.
    keeps_coverage: bool,
    finds_all_tests: bool,
    /// The time limit of a test, in milliseconds.
    timeout: u128,
    max_contexts: usize,
    stepped: Option<&'a str>,
    max_steps: usize,
    selected: Vec<SelectedTestJson<'a>>,
    skipped: Vec<&'a str>,
    independent_files: Vec<&'a String>,
    linters: &'static [&'static str],
}

#[derive(Serialize)]
struct SelectedTestJson<'a> {
    id: &'a str,
    file: &'a str,
    /// The test's class and name in JUnit XML.
    reported: Option<(&'a str, &'a str)>,
}

impl<'a> NodeSettings<'a> {
    pub(super) fn new(context: &'a LaunchContext) -> Self {
        let rerun = context.rerun;
        let state = rerun.and_then(|rerun| rerun.earlier.runtime_state.get::<NodeState>());
        let test = |selected: &'a SelectedTest| SelectedTestJson {
            id: &selected.id,
            file: &selected.file,
            reported: selected.reported.as_ref().map(|it| (&*it.class, &*it.name)),
        };
        Self {
            root: context.roots.root.to_string_lossy(),
            origin: context.command.root().to_string_lossy(),
            is_rerun: rerun.is_some(),
            stubs_missing_imports: rerun.is_some_and(|rerun| rerun.stubs_missing_imports),
            forbids_new_snapshots: rerun.is_some_and(may_be_about_snapshots),
            is_timed: context.is_timed(),
            counts_lines: context.counts_lines(),
            records_lines: rerun.is_none_or(|rerun| !rerun.wants_only_outcomes),
            keeps_coverage: context.reruns_as_whole().unwrap_or(context.selected.is_empty()),
            finds_all_tests: rerun.is_none_or(|rerun| rerun.finds_all_tests),
            timeout: context.timeout().as_millis(),
            max_contexts: context.command.detail.max_contexts,
            stepped: context.stepped(),
            max_steps: MAX_STEPS,
            selected: context.selected.iter().map(test).collect(),
            skipped: context.skipped.iter().map(|test| &*test.id).collect(),
            independent_files: state.iter().flat_map(|it| &it.independent_files).collect(),
            linters: LINTERS,
        }
    }
}

/// A test that fails on a snapshot would pass at a revision that lacks the snapshot, by writing it.
/// Any other test may need to write a snapshot that only the working tree has.
fn may_be_about_snapshots(rerun: Rerun) -> bool {
    let mut failures = rerun.tests.iter().filter_map(|test| test.failure.as_ref());
    rerun.earlier.has_no_runner()
        || failures.any(|failure| failure.message.to_lowercase().contains("snapshot"))
}
