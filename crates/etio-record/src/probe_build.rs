//! For a project that was built without the probe: a second recording, of a build in the sandbox.

use std::collections::HashMap;

use etio_core::Watcher;
use etio_runs::Outcome;
use etio_text::Purpose;

use crate::runtimes::runtimes;
use crate::{Checkout, RecordError, Recording, Rerun, TestCommand};

/// A command with no runner has one time limit, which must now cover a whole build.
const WHOLE_BUILD_FACTOR: u32 = 10;

impl TestCommand {
    /// Whether some runtime might know how to build the project with its probe.
    pub fn may_build_with_probe(&self) -> bool {
        runtimes().any(|runtime| runtime.can_build_with_probe(self))
    }

    /// Whether such a build is worth trying, after this recording of the user's own.
    pub fn needs_probe_build(&self, recording: &Recording) -> bool {
        // A test may be a script, which another probe has recorded.
        let runs = &recording.runs;
        let mut files = runs.functions.iter().map(|function| runs.file(function.span.file));
        let saw_only_tests =
            files.all(|file| file.holds_tests || Purpose::of(&file.path) == Purpose::Test);
        (saw_only_tests || runtimes().any(|runtime| runtime.has_exact_build(recording)))
            && recording.may_be_compiled()
            && !recording.was_probed
            && !recording.is_from_reports()
            && self.may_build_with_probe()
    }

    /// Records all that `earlier` did again, in a checkout of the user's tree that is
    /// [built with the probe](crate::Circumstances::has_probe_build).
    pub fn record_probe_build(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let tests = Vec::from_iter(&earlier.runs.tests);
        let factor = if earlier.has_no_runner() { WHOLE_BUILD_FACTOR } else { 1 };
        let rerun = Rerun::new(earlier, &tests, checkout, self.timeout * factor);
        let mut again = match &self.report {
            Some(report) => report.record(self, Some(rerun), 0, watcher)?,
            None => self.run(Some(rerun), &[], watcher)?,
        };
        // The output of a whole build may have lines that read like a failure.
        if earlier.has_no_runner()
            && let ([own, ..], [test, ..]) = (&earlier.runs.tests[..], &mut again.runs.tests[..])
            && let Some((own, failure)) = own.failure.as_ref().zip(test.failure.as_mut())
        {
            failure.message.clone_from(&own.message);
        }
        self.complete(again)
    }

    /// Why the recording of such a build cannot stand for that of the user's own, if it cannot.
    pub fn flaw_of_probe_build(&self, own: &Recording, again: &Recording) -> Option<String> {
        if let Some(difference) = first_difference(own, again) {
            Some(difference)
        } else if own.ended.status.success() != again.ended.status.success() {
            Some(format!("the command ends with {} there", again.ended.status))
        } else if let Some(stray) = again.strays.first() {
            Some(format!("it ran {stray}"))
        } else if !again.was_probed || again.runs.functions.len() <= own.runs.functions.len() {
            let found = again.runs.warnings.iter().find(|it| it.contains("recorded"));
            Some(found.map_or("the tests ran no code with the probe in it", |it| it).to_owned())
        } else {
            None
        }
    }
}

/// The probe may find several tests within what was one.
pub(crate) fn first_difference(own: &Recording, again: &Recording) -> Option<String> {
    let mut fails = HashMap::<&str, bool>::new();
    for test in &again.runs.tests {
        let outer = runtimes().find_map(|runtime| runtime.enclosing_test(again, &test.id));
        for id in outer.into_iter().chain([&*test.id]) {
            *fails.entry(id).or_default() |= test.outcome.is_failure();
        }
    }
    own.runs.tests.iter().find_map(|test| {
        let how = match (test.outcome.is_failure(), fails.get(&*test.id)) {
            (_, None) if test.outcome != Outcome::Skipped => "does not run",
            (true, Some(false)) => "does not fail",
            (false, Some(true)) => "fails only",
            _ => return None,
        };
        Some(format!("{} {how} there", test.id))
    })
}
