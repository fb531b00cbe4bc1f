//! What CTest reports of its tests, and how it is told which to run.
//!
//! Its JUnit report has the outcomes. Only the logs that it always writes have each attempt, its
//! command and its whole output, and only they are there when CTest runs behind `make`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use etio_runs::Outcome;

use super::build::Build;
use super::entry::{Entry, fresh_log};
use crate::Rerun;
use crate::import::junit;
use crate::probe::Setting;
use crate::words::{option, program_name, remove_option};

const OWN_REPORT: &str = "ctest.xml";
/// With these it does something else than to run the tests of a build, or takes no further option.
const OTHER_MODES: [&str; 6] = ["--", "--build-and-test", "--script", "-N", "-S", "-SP"];
/// They would add tests to the chosen ones, or keep some from running.
const CHOOSING_FLAGS: [&str; 4] = ["--rerun-failed", "--stop-on-failure", "--union", "-U"];
const CHOOSING_OPTIONS: [&str; 5] =
    ["--tests-from-file", "--tests-information", "--tests-regex", "-I", "-R"];

/// The words that have CTest write a report for etio, unless that would take the place of one that the
/// user asked for. A preset may ask for one too. CTest before 3.21 ignores them.
pub(super) fn report_option(setting: &Setting) -> Option<[OsString; 2]> {
    let words = &setting.command.words;
    let may_have_own = option(words, "--output-junit").is_some()
        || option(words, "--preset").is_some() && setting.rerun.is_none();
    (runs_tests(words) && !may_have_own)
        .then(|| ["--output-junit".into(), setting.dir.join(OWN_REPORT).into()])
}

/// Without a probe in its tests, only CTest can end one that hangs. It cannot see the tests within a
/// program, so the user's own run gets a limit only if they gave one.
pub(super) fn timeout_option(setting: &Setting) -> Option<[OsString; 2]> {
    let command = setting.command;
    if !runs_tests(&command.words) || option(&command.words, "--timeout").is_some() {
        return None;
    }
    let is_needed = match setting.rerun {
        Some(Rerun { earlier, .. }) => {
            !earlier.was_probed && !earlier.circumstances.has_probe_build
        }
        None => {
            command.is_timeout_given && Build::of_command(command).is_some_and(|it| !it.has_probe())
        }
    };
    is_needed.then(|| ["--timeout".into(), setting.timeout().as_secs_f64().to_string().into()])
}

fn runs_tests(words: &[OsString]) -> bool {
    program_name(words) == "ctest"
        && !words.iter().any(|word| OTHER_MODES.iter().any(|mode| word == mode))
}

/// Those that this launch logged in the build directory.
pub(super) fn entries(dir: &Path, setting: &Setting, printed: &str) -> Vec<Entry> {
    let Some(logs) = setting.roots.locate(dir.join("Testing/Temporary")) else {
        return Vec::new();
    };
    // In dashboard mode the name has a tag, as in `LastTest_20240101-0000.log`.
    let log = |stem: &str| {
        let is_wanted =
            |name: &str| name.strip_prefix(stem).is_some_and(|it| it.starts_with(['.', '_']));
        fresh_log(&logs, is_wanted, setting.began).unwrap_or_default()
    };
    let reports =
        Reports { failed: &log("LastTestsFailed"), junit: &report(dir, setting), printed };
    read(&log("LastTest"), &reports)
}

fn report(dir: &Path, setting: &Setting) -> String {
    let path = match option(&setting.command.words, "--output-junit") {
        Some(path) => setting.roots.locate(dir.join(path)),
        None => Some(setting.dir.join(OWN_REPORT)),
    };
    let is_fresh = |path: &PathBuf| {
        path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time >= setting.began)
    };
    path.filter(is_fresh).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default()
}

/// Each may be empty.
struct Reports<'a> {
    /// A line of the form `NUMBER:NAME` for each test that failed in the end.
    failed: &'a str,
    junit: &'a str,
    /// Nothing else tells a time-out from another failure.
    printed: &'a str,
}

fn read(log: &str, reports: &Reports) -> Vec<Entry> {
    let failed = reports.failed.lines().filter_map(|line| Some(line.split_once(':')?.0));
    let failed = HashSet::<_>::from_iter(failed);
    let cases = junit::cases(reports.junit).unwrap_or_default();
    let not_run = cases.iter().filter(|case| case.run.outcome == Outcome::Skipped);
    let not_run = HashSet::<_>::from_iter(not_run.map(|case| &*case.name));

    let mut entries: Vec<Entry> = Vec::new();
    let mut attempts = HashMap::new();
    let mut rest = log;
    while let Some((number, mut entry, after)) = next_entry(rest) {
        let is_said = |what: &str| reports.printed.contains(&format!(" - {} ({what})", entry.name));
        let has_not_run = entry.command.is_empty()
            || not_run.contains(&*entry.name)
            || cases.is_empty() && ["Skipped", "Disabled", "Not Run"].into_iter().any(is_said);
        entry.outcome = if has_not_run {
            Outcome::Skipped
        } else if !failed.contains(number) {
            Outcome::Passed
        } else if is_said("Timeout") {
            Outcome::TimedOut
        } else {
            Outcome::Failed
        };
        if let Some(earlier) = attempts.insert(number, entries.len()) {
            entries[earlier].is_superseded = true;
        }
        entries.push(entry);
        rest = after;
    }
    entries
}

/// With the number of its test, and the rest of the log.
fn next_entry(log: &str) -> Option<(&str, Entry, &str)> {
    let (before, rest) = log.split_once("\nCommand: ")?;
    let (count, name) = before.lines().next_back()?.split_once(" Test: ")?;
    let (command, rest) = rest.split_once("\nDirectory: ")?;
    let dir = rest.lines().next()?.into();
    let output = rest.split_once("\nOutput:\n")?.1.split_once('\n')?.1;
    let (output, rest) = output.split_once("<end of output>\nTest time =")?;
    let seconds: f64 = rest.split_whitespace().next()?.parse().unwrap_or(0.0);
    let entry = Entry {
        name: name.to_owned(),
        outcome: Outcome::Passed,
        is_superseded: false,
        output: output.to_owned(),
        milliseconds: (seconds * 1000.0) as u64,
        dir,
        command: command.trim().trim_start_matches("\"\"").to_owned(),
    };
    Some((count.split('/').next()?, entry, rest))
}

/// CTest adds the fixtures that these tests need.
pub(super) fn select(words: &mut Vec<OsString>, names: &BTreeSet<&str>) {
    words.retain(|word| !CHOOSING_FLAGS.iter().any(|flag| word == flag));
    CHOOSING_OPTIONS.iter().for_each(|name| remove_option(words, name));
    if option(words, "--preset").is_some() {
        // It outweighs a preset's range of numbers.
        words.extend(["-I".into(), ",,1".into()]);
    }
    words.extend(["-R".into(), pattern(names).into()]);
}

/// A revision from before the command's preset runs the tests of the same build directory without it.
pub(super) fn replace_absent_preset(words: &mut Vec<OsString>, setting: &Setting) {
    let Some((rerun, preset)) = setting.rerun.zip(option(words, "--preset")) else { return };
    let Some(dir) = rerun.earlier.memory.get::<Build>().and_then(Build::dir) else { return };
    let may_define = |name: &&str| {
        let path = rerun.checkout.workspace.path_of(&setting.command.dir.join(name));
        let text = setting.roots.locate(path).and_then(|file| fs::read_to_string(file).ok());
        let text = text.unwrap_or_default();
        text.contains("\"include\"")
            || text.contains("\"testPresets\"")
                && text.contains(&format!("\"{}\"", preset.display()))
    };
    if !["CMakePresets.json", "CMakeUserPresets.json"].iter().any(may_define) {
        remove_option(words, "--preset");
        words.extend(["--test-dir".into(), dir.into()]);
    }
}

/// For `-R`, in CMake's own dialect.
fn pattern(names: &BTreeSet<&str>) -> String {
    let escaped = |name: &&str| {
        let escape = |c: char| "\\^$.|?*+()[]".contains(c).then_some('\\').into_iter().chain([c]);
        name.chars().flat_map(escape).collect::<String>()
    };
    format!("^({})$", Vec::from_iter(names.iter().map(escaped)).join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn the_users_choice_of_tests_gives_way() {
        for (given, expected) in [
            ("ctest -I 2,,4 -U -j2 -R x --stop-on-failure -E y", r"ctest -j2 -E y -R ^(a\.b|c)$"),
            ("ctest --rerun-failed --tests-regex=x", r"ctest -R ^(a\.b|c)$"),
            ("ctest --preset p", r"ctest --preset p -I ,,1 -R ^(a\.b|c)$"),
        ] {
            let mut words = split(given);
            select(&mut words, &BTreeSet::from(["a.b", "c"]));
            assert_eq!(words, split(expected));
        }
    }
}
