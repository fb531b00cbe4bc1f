//! Reads GoogleTest's results, and tells it which tests to run.
//!
//! GoogleTest writes its XML report at the very end, so only its printed output survives a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use etio_process::without_colors;
use etio_runs::Outcome;

use crate::argv::option;
use crate::junit;
use crate::launch::LaunchContext;
use crate::paths::variable;
use crate::runtimes::native::Invocation;
use crate::runtimes::native::harness_results::{
    HarnessResult, HarnessResults, MAX_MESSAGE_LINES, parse_location,
};

const REPORTS: &str = "googletest";
const RUN: &str = "[ RUN      ] ";

/// Reads the results from the output of one program.
pub(crate) fn harness_results(out: &str) -> HarnessResults {
    let out = without_colors(out);
    let mut harness_results =
        HarnessResults { is_complete: out.contains("[  PASSED  ] "), ..HarnessResults::default() };
    for (name, result) in printed_runs(&out) {
        result.into_iter().for_each(|result| add(&mut harness_results.tests, name, result));
    }
    harness_results
}

/// Reads the results of all programs of a launch in which no probe saw the tests.
pub(crate) fn unprobed_results(
    printed: &str,
    context: &LaunchContext,
) -> BTreeMap<String, HarnessResult> {
    let mut tests = BTreeMap::new();
    for file in fs::read_dir(context.dir.join(REPORTS)).into_iter().flatten().flatten() {
        let text = fs::read(file.path()).unwrap_or_default();
        for (name, result) in reported(&String::from_utf8_lossy(&text)) {
            add(&mut tests, &name, result);
        }
    }
    // The output is read as well, because a report has only the last of several repetitions.
    for (name, result) in printed_runs(&without_colors(printed)) {
        match result {
            Some(result) => add(&mut tests, name, result),
            None if tests.contains_key(name) => {}
            None => {
                let message = "the process ended during the test".to_owned();
                let crash = HarnessResult {
                    kind: "Crash",
                    message,
                    ..HarnessResult::plain(Outcome::Crashed)
                };
                add(&mut tests, name, crash);
            }
        }
    }
    tests
}

/// If a test ran several times, its first failure wins.
fn add(tests: &mut BTreeMap<String, HarnessResult>, name: &str, result: HarnessResult) {
    if tests.get(name).is_none_or(|earlier| !earlier.outcome.is_failure()) {
        tests.insert(name.to_owned(), result);
    }
}

fn reported(xml: &str) -> impl Iterator<Item = (String, HarnessResult)> {
    let cases = junit::cases(xml).unwrap_or_default().into_iter();
    // A case without a name is a failure outside any test.
    cases.filter(|case| !case.name.is_empty()).map(|case| {
        let mut result = HarnessResult::plain(case.run.outcome);
        if let Some(failure) = &case.run.failure {
            let (first, rest) = failure.message.split_once('\n').unwrap_or(("", &failure.message));
            result.location = parse_location(first);
            result.message = one_line(rest);
        }
        (format!("{}.{}", case.class, case.name), result)
    })
}

/// Each test that began, with its result if it ended.
fn printed_runs(out: &str) -> impl Iterator<Item = (&str, Option<HarnessResult>)> {
    out.split(RUN).skip(1).map(|run| {
        let (name, rest) = run.split_once('\n').unwrap_or((run, ""));
        (name, printed_result(name, rest))
    })
}

fn printed_result(name: &str, output: &str) -> Option<HarnessResult> {
    let marks = [
        ("[  FAILED  ] ", Outcome::Failed),
        ("[  SKIPPED ] ", Outcome::Skipped),
        ("[       OK ] ", Outcome::Passed),
    ];
    let ends = marks.map(|(mark, outcome)| Some((output.find(&format!("{mark}{name}"))?, outcome)));
    let (end, outcome) = ends.into_iter().flatten().min_by_key(|it| it.0)?;
    let mut result = HarnessResult::plain(outcome);
    if let Some((before, after)) = output[..end].split_once(": Failure\n") {
        result.location = before.lines().last().and_then(parse_location);
        result.message = one_line(after);
    }
    Some(result)
}

/// Joins the message of the first failure into one line, since its first line alone says little.
fn one_line(text: &str) -> String {
    let message_lines = text.lines().take_while(|line| !line.ends_with(": Failure"));
    Vec::from_iter(message_lines.take(MAX_MESSAGE_LINES).flat_map(str::split_whitespace)).join(" ")
}

/// Makes each program write a report, unless the user has asked for one. A `--gtest_output`
/// argument takes precedence over the variable.
pub(super) fn ask_for_reports(command: &mut Command, context: &LaunchContext) {
    if ["GTEST_OUTPUT", "XML_OUTPUT_FILE"].iter().all(|name| variable(command, name).is_none()) {
        let mut output = OsString::from("xml:");
        output.push(context.dir.join(REPORTS).join(""));
        command.env("GTEST_OUTPUT", output);
    }
}

/// Removes the user's filter from the arguments, and returns the value for `GTEST_FILTER`.
pub(super) fn select(argv: &mut Vec<OsString>, names: &BTreeSet<&str>) -> String {
    let is_filter = |arg: &OsString| {
        let options = ["--gtest_filter=", "--gtest_fail_fast"];
        options.iter().any(|it| arg.as_encoded_bytes().starts_with(it.as_bytes()))
    };
    argv.retain(|arg| !is_filter(arg));
    Vec::from_iter(names.iter().copied()).join(":")
}

/// Like [`select`], but selects all tests of the user's filter except these. Returns `None` in a
/// sharded run, where a filter would move tests between shards.
pub(super) fn skip(argv: &mut Vec<OsString>, names: &BTreeSet<&str>) -> Option<String> {
    if env::var_os("GTEST_TOTAL_SHARDS").is_some() {
        return None;
    }
    let user_filter = option(argv, "--gtest_filter").or_else(|| env::var_os("GTEST_FILTER"));
    let user_filter = user_filter.unwrap_or("*".into()).to_string_lossy().into_owned();
    let separator = if user_filter.contains('-') { ':' } else { '-' };
    Some(format!("{user_filter}{separator}{}", select(argv, names)))
}

/// GoogleTest assigns shards after filtering, so a selected test could land in another shard. The
/// probe also removes these variables, in case a build file sets them.
pub(super) fn run_unsharded(command: &mut Command) {
    for name in ["GTEST_FAIL_FAST", "GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"] {
        command.env_remove(name);
    }
    command.env("ETIO_UNSHARDED", "1");
}

/// Changes an invocation to run only this test. Arguments that are not GoogleTest's stay, since the
/// program may need them.
pub(crate) fn single_test(mut invocation: Invocation, test: &str) -> Invocation {
    invocation.argv.retain(|arg| !arg.starts_with("--gtest_"));
    invocation.argv.push(format!("--gtest_filter={test}"));
    invocation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_and_the_output_give_the_same_failure() {
        let xml = r#"<testsuites><testsuite><testcase name="Sum" classname="Sum" status="run">
            <failure message="t.cc:4&#x0A;Expected: 3&#x0A;  Actual: 4" type=""/></testcase>
            </testsuite></testsuites>"#;
        let out = "[ RUN      ] Sum.Sum\nt.cc:4: Failure\nExpected: 3\n  Actual: 4\n\
                   [  FAILED  ] Sum.Sum (0 ms)\n[ RUN      ] Sum.Sum\n[       OK ] Sum.Sum (0 ms)\n";
        let tests = harness_results(out).tests;
        assert_eq!(tests["Sum.Sum"].message, "Expected: 3 Actual: 4");
        assert_eq!(tests, reported(xml).collect());
    }
}
