//! What the probe is told of a launch.

use std::borrow::Cow;

use serde::Serialize;

use super::injection::Remembered;
use super::linters::LINTERS;
use crate::Rerun;
use crate::probe::Setting;
use crate::selection::Chosen;
use crate::steps::MAX_STEPS;

/// What `settings.cjs` reads.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Settings<'a> {
    root: Cow<'a, str>,
    /// The user's own tree. In a rerun, `root` is that of a checkout.
    origin: Cow<'a, str>,
    is_rerun: bool,
    is_lenient: bool,
    forbids_new_snapshots: bool,
    records_lines: bool,
    is_timed: bool,
    counts_lines: bool,
    /// The command's own coverage runs as it would without etio, since its thresholds may fail it.
    keeps_coverage: bool,
    finds_all_tests: bool,
    /// In milliseconds.
    timeout: u128,
    max_contexts: usize,
    stepped: Option<&'a str>,
    max_steps: usize,
    chosen: Vec<Test<'a>>,
    skipped: Vec<&'a str>,
    independent_files: Vec<&'a String>,
    linters: &'static [&'static str],
}

#[derive(Serialize)]
struct Test<'a> {
    id: &'a str,
    file: &'a str,
    /// Its class and its name in JUnit XML.
    reported: Option<(&'a str, &'a str)>,
}

impl<'a> Settings<'a> {
    pub(super) fn new(setting: &'a Setting) -> Self {
        let rerun = setting.rerun;
        let remembered = rerun.and_then(|rerun| rerun.earlier.memory.get::<Remembered>());
        let test = |chosen: &'a Chosen| Test {
            id: &chosen.id,
            file: &chosen.file,
            reported: chosen.reported.as_ref().map(|it| (&*it.class, &*it.name)),
        };
        Self {
            root: setting.roots.root.to_string_lossy(),
            origin: setting.command.root().to_string_lossy(),
            is_rerun: rerun.is_some(),
            is_lenient: rerun.is_some_and(|rerun| rerun.is_lenient),
            forbids_new_snapshots: rerun.is_some_and(may_be_about_snapshots),
            is_timed: setting.is_timed(),
            counts_lines: setting.counts_lines(),
            records_lines: rerun.is_none_or(|rerun| !rerun.wants_only_outcomes),
            keeps_coverage: setting.reruns_as_whole().unwrap_or(setting.chosen.is_empty()),
            finds_all_tests: rerun.is_none_or(|rerun| rerun.finds_all_tests),
            timeout: setting.timeout().as_millis(),
            max_contexts: setting.command.detail.most_contexts,
            stepped: setting.stepped(),
            max_steps: MAX_STEPS,
            chosen: setting.chosen.iter().map(test).collect(),
            skipped: setting.skipped.iter().map(|test| &*test.id).collect(),
            independent_files: remembered.iter().flat_map(|it| &it.independent_files).collect(),
            linters: LINTERS,
        }
    }
}

/// Such a test would pass at a revision that lacks its snapshot, by writing it. Any other test may
/// need to write one that is new today.
fn may_be_about_snapshots(rerun: Rerun) -> bool {
    let mut failures = rerun.tests.iter().filter_map(|test| test.failure.as_ref());
    rerun.earlier.has_no_runner()
        || failures.any(|failure| failure.message.to_lowercase().contains("snapshot"))
}
