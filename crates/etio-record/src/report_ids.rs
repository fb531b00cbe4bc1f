//! Translates the test names in JUnit XML to the ids that each runner uses.

use crate::command::TestCommand;
use crate::junit::JunitCase;
use crate::recording::Recording;
use crate::report::Report;
use crate::runtime::JunitNameResolver;
use crate::runtimes::runtimes;
use crate::selection::{JunitName, SelectedTest};

pub(crate) struct TestIdResolver(Vec<JunitNameResolver>);

impl TestIdResolver {
    pub(crate) fn new(command: &TestCommand) -> Self {
        Self(runtimes().filter_map(|runtime| runtime.junit_name_resolver(command)).collect())
    }

    pub(crate) fn resolve(&self, case: &JunitCase) -> SelectedTest {
        let reported = JunitName { class: case.class.clone(), name: case.name.clone() };
        let resolved = self.0.iter().find_map(|find| find(&reported));
        let id = case.run.id.clone();
        resolved.unwrap_or(SelectedTest { id, file: String::new(), reported: Some(reported) })
    }

    /// Adds a warning if tests that failed in the report have passed in the recording.
    pub(crate) fn warn_of_unreproduced_failures(&self, report: &Report, recording: &mut Recording) {
        let ids = report.failing().map(|case| self.resolve(case).id);

        let passes =
            |id: &String| recording.runs.test(id).is_some_and(|it| !it.outcome.is_failure());
        if let [first, others @ ..] = &ids.filter(passes).collect::<Vec<_>>()[..] {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            let hint = match recording.runs.failing().next() {
                Some(_) => "select only that test with --test, and etio will retry it",
                None => {
                    "the cause is probably a difference between this machine and the one that \
                     wrote the report"
                }
            };
            recording
                .runs
                .warnings
                .push(format!("{first}{more} failed in the report, but not here; {hint}"));
        }
    }
}
