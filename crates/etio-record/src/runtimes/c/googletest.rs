//! What GoogleTest reports of its tests, and how it is told which to run.
//!
//! It writes its XML report at the very end, so only what it prints outlasts a crash.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::Command;
use std::{env, fs};

use etio_process::without_colors;
use etio_runs::Outcome;

use crate::import::junit;
use crate::paths::variable;
use crate::probe::Setting;
use crate::runtimes::native::Invocation;
use crate::runtimes::native::verdicts::{SHOWN_LINES, Verdict, Verdicts, place};
use crate::words::option;

const REPORTS: &str = "googletest";
const RUN: &str = "[ RUN      ] ";

/// From what a program printed.
pub(crate) fn verdicts(out: &str) -> Verdicts {
    let out = without_colors(out);
    let mut verdicts =
        Verdicts { is_complete: out.contains("[  PASSED  ] "), ..Verdicts::default() };
    for (name, verdict) in printed_runs(&out) {
        verdict.into_iter().for_each(|verdict| add(&mut verdicts.tests, name, verdict));
    }
    verdicts
}

/// Of all programs of a launch, where no probe followed their tests.
pub(crate) fn unprobed_verdicts(printed: &str, setting: &Setting) -> BTreeMap<String, Verdict> {
    let mut tests = BTreeMap::new();
    for file in fs::read_dir(setting.dir.join(REPORTS)).into_iter().flatten().flatten() {
        let text = fs::read(file.path()).unwrap_or_default();
        for (name, verdict) in reported(&String::from_utf8_lossy(&text)) {
            add(&mut tests, &name, verdict);
        }
    }
    // A report has only the last of several repeats.
    for (name, verdict) in printed_runs(&without_colors(printed)) {
        match verdict {
            Some(verdict) => add(&mut tests, name, verdict),
            None if tests.contains_key(name) => {}
            None => {
                let message = "the process ended during the test".to_owned();
                let crash = Verdict { kind: "Crash", message, ..Verdict::plain(Outcome::Crashed) };
                add(&mut tests, name, crash);
            }
        }
    }
    tests
}

/// Of a test that ran several times, the first failure stands.
fn add(tests: &mut BTreeMap<String, Verdict>, name: &str, verdict: Verdict) {
    if tests.get(name).is_none_or(|earlier| !earlier.outcome.is_failure()) {
        tests.insert(name.to_owned(), verdict);
    }
}

fn reported(xml: &str) -> impl Iterator<Item = (String, Verdict)> {
    let cases = junit::cases(xml).unwrap_or_default().into_iter();
    // One with no name is a failure outside any test.
    cases.filter(|case| !case.name.is_empty()).map(|case| {
        let mut verdict = Verdict::plain(case.run.outcome);
        if let Some(failure) = &case.run.failure {
            let (first, rest) = failure.message.split_once('\n').unwrap_or(("", &failure.message));
            verdict.place = place(first);
            verdict.message = one_line(rest);
        }
        (format!("{}.{}", case.class, case.name), verdict)
    })
}

/// Each test that began, with its verdict if it ended.
fn printed_runs(out: &str) -> impl Iterator<Item = (&str, Option<Verdict>)> {
    out.split(RUN).skip(1).map(|run| {
        let (name, rest) = run.split_once('\n').unwrap_or((run, ""));
        (name, printed_verdict(name, rest))
    })
}

fn printed_verdict(name: &str, output: &str) -> Option<Verdict> {
    let marks = [
        ("[  FAILED  ] ", Outcome::Failed),
        ("[  SKIPPED ] ", Outcome::Skipped),
        ("[       OK ] ", Outcome::Passed),
    ];
    let ends = marks.map(|(mark, outcome)| Some((output.find(&format!("{mark}{name}"))?, outcome)));
    let (end, outcome) = ends.into_iter().flatten().min_by_key(|it| it.0)?;
    let mut verdict = Verdict::plain(outcome);
    if let Some((before, after)) = output[..end].split_once(": Failure\n") {
        verdict.place = before.lines().last().and_then(place);
        verdict.message = one_line(after);
    }
    Some(verdict)
}

/// The first failure of the text. Its message runs over several lines, and the first says least.
fn one_line(text: &str) -> String {
    let own = text.lines().take_while(|line| !line.ends_with(": Failure"));
    Vec::from_iter(own.take(SHOWN_LINES).flat_map(str::split_whitespace)).join(" ")
}

/// Each program gets a report of its own, unless the user has asked for one. An option in its words
/// outweighs the variable.
pub(super) fn ask_for_reports(command: &mut Command, setting: &Setting) {
    if ["GTEST_OUTPUT", "XML_OUTPUT_FILE"].iter().all(|name| variable(command, name).is_none()) {
        let mut output = OsString::from("xml:");
        output.push(setting.dir.join(REPORTS).join(""));
        command.env("GTEST_OUTPUT", output);
    }
}

/// Takes the user's filter out of the words, and gives the one for `GTEST_FILTER`.
pub(super) fn select(words: &mut Vec<OsString>, names: &BTreeSet<&str>) -> String {
    let is_choosing = |word: &OsString| {
        let options = ["--gtest_filter=", "--gtest_fail_fast"];
        options.iter().any(|it| word.as_encoded_bytes().starts_with(it.as_bytes()))
    };
    words.retain(|word| !is_choosing(word));
    Vec::from_iter(names.iter().copied()).join(":")
}

/// As [`select`], for all tests that the user's filter leaves but these. There is none for a shard,
/// which would get other tests than its own.
pub(super) fn skip(words: &mut Vec<OsString>, names: &BTreeSet<&str>) -> Option<String> {
    if env::var_os("GTEST_TOTAL_SHARDS").is_some() {
        return None;
    }
    let own = option(words, "--gtest_filter").or_else(|| env::var_os("GTEST_FILTER"));
    let own = own.unwrap_or("*".into()).to_string_lossy().into_owned();
    let separator = if own.contains('-') { ':' } else { '-' };
    Some(format!("{own}{separator}{}", select(words, names)))
}

/// The shards are counted among the tests that the filter leaves, so a chosen one would change its
/// shard. The probe removes the variables too, where a build file has set them.
pub(super) fn run_unsharded(command: &mut Command) {
    for name in ["GTEST_FAIL_FAST", "GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"] {
        command.env_remove(name);
    }
    command.env("ETIO_UNSHARDED", "1");
}

/// GoogleTest leaves other arguments to the program, which may need them.
pub(crate) fn alone(mut invocation: Invocation, test: &str) -> Invocation {
    invocation.words.retain(|word| !word.starts_with("--gtest_"));
    invocation.words.push(format!("--gtest_filter={test}"));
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
        let tests = verdicts(out).tests;
        assert_eq!(tests["Sum.Sum"].message, "Expected: 3 Actual: 4");
        assert_eq!(tests, reported(xml).collect());
    }
}
