//! The options that tell CTest which tests to run, and where to write its report.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;

use super::build::Build;
use super::ctest_log::OWN_REPORT;
use crate::argv::{option, program_name, remove_option};
use crate::launch::LaunchContext;
use crate::rerun::Rerun;

/// With these arguments, CTest either does not run the tests of a build, or accepts no more
/// options.
const OTHER_MODES: [&str; 6] = ["--", "--build-and-test", "--script", "-N", "-S", "-SP"];
/// These arguments would add to the selected tests, or keep some of them from running.
const FILTER_FLAGS: [&str; 4] = ["--rerun-failed", "--stop-on-failure", "--union", "-U"];
const FILTER_OPTIONS: [&str; 5] =
    ["--tests-from-file", "--tests-information", "--tests-regex", "-I", "-R"];

/// The arguments that make CTest write a JUnit report for etio. There are none if the user, or
/// possibly a preset, asks for a report of their own. CTest before 3.21 ignores them.
pub(super) fn report_option(context: &LaunchContext) -> Option<[OsString; 2]> {
    let argv = &context.command.argv;
    let may_have_own = option(argv, "--output-junit").is_some()
        || option(argv, "--preset").is_some() && context.rerun.is_none();
    (runs_tests(argv) && !may_have_own)
        .then(|| ["--output-junit".into(), context.dir.join(OWN_REPORT).into()])
}

/// Without a probe in the tests, only CTest can end one that hangs. CTest's limit is for a whole
/// program and not for the tests inside it, so the user's own run gets one only if the user gave a
/// timeout.
pub(super) fn timeout_option(context: &LaunchContext) -> Option<[OsString; 2]> {
    let command = context.command;
    if !runs_tests(&command.argv) || option(&command.argv, "--timeout").is_some() {
        return None;
    }
    let is_needed = match context.rerun {
        Some(Rerun { earlier, .. }) => !earlier.was_probed && !earlier.metadata.has_probe_build,
        None => {
            command.is_timeout_given && Build::of_command(command).is_some_and(|it| !it.has_probe())
        }
    };
    is_needed.then(|| ["--timeout".into(), context.timeout().as_secs_f64().to_string().into()])
}

fn runs_tests(argv: &[OsString]) -> bool {
    program_name(argv) == "ctest"
        && !argv.iter().any(|arg| OTHER_MODES.iter().any(|mode| arg == mode))
}

/// Restricts CTest to these tests. CTest itself adds the fixtures that they need.
pub(super) fn select(argv: &mut Vec<OsString>, names: &BTreeSet<&str>) {
    argv.retain(|arg| !FILTER_FLAGS.iter().any(|flag| arg == flag));
    FILTER_OPTIONS.iter().for_each(|name| remove_option(argv, name));
    if option(argv, "--preset").is_some() {
        // This overrides any range of test numbers in the preset.
        argv.extend(["-I".into(), ",,1".into()]);
    }
    argv.extend(["-R".into(), pattern(names).into()]);
}

/// In a revision that does not have the command's preset yet, runs the tests of the same build
/// directory without the preset.
pub(super) fn replace_absent_preset(argv: &mut Vec<OsString>, context: &LaunchContext) {
    let Some((rerun, preset)) = context.rerun.zip(option(argv, "--preset")) else { return };
    let Some(dir) = rerun.earlier.runtime_state.get::<Build>().and_then(Build::dir) else { return };
    let may_define = |name: &&str| {
        let path = rerun.checkout.workspace.path_of(&context.command.dir.join(name));
        let text = context.roots.locate(path).and_then(|file| fs::read_to_string(file).ok());
        let text = text.unwrap_or_default();
        text.contains("\"include\"")
            || text.contains("\"testPresets\"")
                && text.contains(&format!("\"{}\"", preset.display()))
    };
    if !["CMakePresets.json", "CMakeUserPresets.json"].iter().any(may_define) {
        remove_option(argv, "--preset");
        argv.extend(["--test-dir".into(), dir.into()]);
    }
}

/// A regular expression for `-R` that matches exactly these names, in CMake's dialect.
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
    use crate::argv::split;

    #[test]
    fn the_selection_replaces_the_users_filter() {
        for (given, expected) in [
            ("ctest -I 2,,4 -U -j2 -R x --stop-on-failure -E y", r"ctest -j2 -E y -R ^(a\.b|c)$"),
            ("ctest --rerun-failed --tests-regex=x", r"ctest -R ^(a\.b|c)$"),
            ("ctest --preset p", r"ctest --preset p -I ,,1 -R ^(a\.b|c)$"),
        ] {
            let mut argv = split(given);
            select(&mut argv, &BTreeSet::from(["a.b", "c"]));
            assert_eq!(argv, split(expected));
        }
    }
}
