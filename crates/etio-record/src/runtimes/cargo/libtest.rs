//! Reads the output of Rust's test harness, libtest.

use etio_process::without_colors;
use etio_runs::Outcome;

use crate::runtimes::native::Invocation;
use crate::runtimes::native::harness_results::{
    HarnessResult, HarnessResults, MAX_MESSAGE_LINES, last_line, parse_location,
};

/// `errors` is standard error, which has the panics of tests whose output is not captured.
pub(crate) fn harness_results(out: &str, errors: &str) -> HarnessResults {
    let out = without_colors(out);
    let mut harness_results = HarnessResults::default();
    let mut is_in_list = false;
    for line in out.lines() {
        let reported_result = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... "));
        let listed = line.strip_prefix("    ").filter(|_| is_in_list);
        let (name, outcome) = match (reported_result, listed.or(line.strip_suffix(" --- FAILED"))) {
            (Some((name, "ok")), _) => (name, Outcome::Passed),
            (Some((name, rest)), _) if rest.starts_with("ignored") => (name, Outcome::Skipped),
            (Some((name, "FAILED")), _) | (_, Some(name)) => (name, Outcome::Failed),
            _ => {
                is_in_list = line == "failures:";
                harness_results.is_complete |= line.starts_with("test result: ");
                continue;
            }
        };
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes.into_iter().fold(name, |name, mode| name.trim_end_matches(mode));
        harness_results.tests.insert(name.to_owned(), HarnessResult::plain(outcome));
    }
    for (name, result) in harness_results.tests.iter_mut().filter(|it| it.1.outcome.is_failure()) {
        let section = out.split_once(&format!("---- {name} stdout ----\n")).map(|it| it.1);
        let section =
            section.and_then(|it| it.split("\n---- ").next()?.split("\nfailures:").next());
        let mut texts = section.into_iter().chain([errors]);
        match texts.find_map(|text| last_panic(text, name)) {
            Some(panic) => *result = panic,
            None => {
                result.message = last_line(section.unwrap_or(errors)).unwrap_or_default().to_owned()
            }
        }
    }
    harness_results
}

/// A doctest panics on a thread named `main`.
fn last_panic(text: &str, name: &str) -> Option<HarnessResult> {
    let thread = if name.contains(" - ") { "main" } else { name };
    let report = text.rsplit_once(&format!("thread '{thread}'"))?.1;
    let mut lines = report.split_once(" panicked at ")?.1.lines();
    let at = lines.next()?.trim_end_matches(':').rsplit_once(':')?.0;
    let ends = ["note: run with", "stack backtrace:"];
    let is_message =
        |line: &&str| !line.is_empty() && !ends.iter().any(|end| line.starts_with(end));
    let message = Vec::from_iter(lines.take_while(is_message).take(MAX_MESSAGE_LINES)).join("\n");
    Some(HarnessResult {
        outcome: Outcome::Failed,
        kind: "panic",
        message,
        location: parse_location(at),
    })
}

pub(crate) fn single_test(mut invocation: Invocation, test: &str) -> Invocation {
    invocation.argv.truncate(1);
    let argv = [test, "--exact", "--include-ignored", "--test-threads=1"];
    invocation.argv.extend(argv.map(str::to_owned));
    invocation
}
