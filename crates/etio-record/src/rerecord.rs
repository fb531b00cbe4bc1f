//! Records a command a second time, in the sandbox, when the user's own run gave no coverage.
//!
//! This happens if the project was built without the probe, or if the command measures coverage
//! itself. The second recording replaces the first only if their outcomes agree.

use std::collections::HashMap;

use etio_core::Watcher;
use etio_runs::Outcome;
use etio_text::Purpose;

use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::error::RecordError;
use crate::recording::Recording;
use crate::rerun::Rerun;
use crate::runtimes::runtimes;

/// A command without a runner has a single time limit, which must now also cover a full build.
const WHOLE_BUILD_FACTOR: u32 = 10;

impl TestCommand {
    /// Whether some runtime might know how to build the project with its probe.
    pub fn may_build_with_probe(&self) -> bool {
        runtimes().any(|runtime| runtime.can_build_with_probe(self))
    }

    /// Whether an instrumented build is worth trying, given the recording of the user's own build.
    pub fn needs_probe_build(&self, recording: &Recording) -> bool {
        // A test may be a script that another probe has recorded, which is no coverage of the
        // product.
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

    /// Records the tests of `earlier` again, in a checkout of the working tree that is [built with
    /// the probe](crate::RunMetadata::has_probe_build).
    pub fn record_probe_build(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let tests = Vec::from_iter(&earlier.runs.tests);
        let factor = if earlier.has_no_runner() { WHOLE_BUILD_FACTOR } else { 1 };
        let rerun = Rerun::new(earlier, &tests, checkout, self.timeout * factor);
        let mut second = match &self.report {
            Some(report) => self.record_from_report(report, Some(rerun), 0, watcher)?,
            None => self.run(Some(rerun), &[], watcher)?,
        };
        // The output of a full build may have lines that look like a failure, so the first message
        // is kept.
        if earlier.has_no_runner()
            && let ([first, ..], [test, ..]) = (&earlier.runs.tests[..], &mut second.runs.tests[..])
            && let Some((first, failure)) = first.failure.as_ref().zip(test.failure.as_mut())
        {
            failure.message.clone_from(&first.message);
        }
        self.finish_recording(second)
    }

    /// Why the recording of the instrumented build cannot replace the user's own, or `None` if it
    /// can.
    pub fn probe_build_problem(&self, first: &Recording, second: &Recording) -> Option<String> {
        if let Some(difference) = first_difference(first, second) {
            Some(difference)
        } else if first.ended.status.success() != second.ended.status.success() {
            Some(format!("the command ends with {} in that build", second.ended.status))
        } else if let Some(code) = second.external_code.first() {
            Some(format!("it ran {code}"))
        } else if !second.was_probed || second.runs.functions.len() <= first.runs.functions.len() {
            let found = second.runs.warnings.iter().find(|it| it.contains("recorded"));
            Some(found.map_or("the tests ran no instrumented code", |it| it).to_owned())
        } else {
            None
        }
    }

    /// Whether the command may measure coverage itself, and so need a second recording.
    pub fn may_have_own_coverage(&self) -> bool {
        runtimes().any(|runtime| runtime.may_have_own_coverage(self))
    }

    /// Runs all tests in a checkout of the working tree, with the command's own coverage switched
    /// off.
    pub fn record_without_coverage(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let rerun = Rerun::new(earlier, &[], checkout, self.timeout);
        let mut second = self.run(Some(rerun), &[], watcher)?;
        // A coverage threshold that cannot be switched off fails this run for no reason.
        second.ended.status = earlier.ended.status;
        self.finish_recording(second)
    }
}

impl Recording {
    /// Whether the tests have outcomes but no coverage, because the command measures coverage
    /// itself.
    pub fn needs_run_without_coverage(&self) -> bool {
        self.metadata.has_own_coverage && self.has_probed_runner()
    }

    /// Replaces this recording with one made without the command's own coverage, if their outcomes
    /// agree.
    pub fn take_run_without_coverage(&mut self, mut second: Self) {
        if !second.external_code.is_empty() || first_difference(self, &second).is_some() {
            return;
        }
        let warnings = &mut second.runs.warnings;
        warnings.retain(|warning| !self.runs.warnings.contains(warning));
        warnings.append(&mut self.runs.warnings);
        *self = second;
    }

    /// Stores the source of the covered files as it is in the checkout.
    pub fn embed_sources(&mut self, checkout: &Checkout) {
        crate::sources::embed_sources(&mut self.runs, &checkout.roots);
    }
}

/// Describes the first test whose outcome differs. The probe may have found several tests inside
/// what was one test without it.
fn first_difference(first: &Recording, second: &Recording) -> Option<String> {
    let mut fails = HashMap::<&str, bool>::new();
    for test in &second.runs.tests {
        let outer = runtimes().find_map(|runtime| runtime.enclosing_test(second, &test.id));
        for id in outer.into_iter().chain([&*test.id]) {
            *fails.entry(id).or_default() |= test.outcome.is_failure();
        }
    }
    first.runs.tests.iter().find_map(|test| {
        let how = match (test.outcome.is_failure(), fails.get(&*test.id)) {
            (_, None) if test.outcome != Outcome::Skipped => "does not run",
            (true, Some(false)) => "does not fail",
            (false, Some(true)) => "fails only",
            _ => return None,
        };
        Some(format!("{} {how} in that build", test.id))
    })
}
