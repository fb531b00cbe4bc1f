//! Derives the inputs of an investigation from the user's own run, before any experiment.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use etio_record::Recording;
use etio_runs::{Outcome, TestRun};

use crate::answer::{BuildHint, Doubt, Note, VersionCheck};
use crate::dependencies::LastPass;
use crate::executor::Suite;
use crate::investigation::{CommandFacts, EXTRA_TESTS_MILLISECONDS, FailureGroup};
use crate::options::Options;
use crate::project::{Project, Task};

const MAX_SIBLING_CASES: usize = 200;

pub(crate) fn failure_group<'a>(
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
) -> FailureGroup<'a> {
    let suite = project.inputs.suite;
    let first = task.group[0];
    let passing = Vec::from_iter(suite.recording.runs.passing());
    let is_quick =
        passing.iter().map(|it| it.milliseconds).sum::<u64>() <= EXTRA_TESTS_MILLISECONDS;
    let is_among = |tests: &[&TestRun], test: &TestRun| tests.iter().any(|it| it.id == test.id);
    let mut extra_tests = Vec::new();
    if task.may_share_runs && !task.passed_on_rerun {
        let latest_first = suite.recording.in_order().into_iter().rev();
        let later = latest_first.take_while(|test| !is_among(task.group, test));
        extra_tests.extend(later.filter(|test| is_among(&task.others, test)));
    }
    FailureGroup {
        tests: task.group.to_vec(),
        signature: suite.signature(first),
        is_whole_command: suite.recording.has_no_runner(),
        passed_on_rerun: task.passed_on_rerun,
        earlier_tests: earlier_tests(first, suite.recording),
        extra_tests,
        sibling_cases: sibling_cases(first, &passing),
        passing_tests: if is_quick { passing.into() } else { Rc::from([]) },
    }
}

/// The other cases of the same parameterized test, whose ids differ only in numbers. It takes those
/// with the nearest numbers, as long as they are quick to run together.
fn sibling_cases<'a>(test: &TestRun, passing: &[&'a TestRun]) -> Vec<&'a TestRun> {
    let name = |test: &TestRun| {
        let name = test.id.replace(|it: char| it.is_ascii_digit(), "");
        // The first test with a given name has no number after it.
        name.trim_end_matches([' ', '#', '(', ')']).to_owned()
    };
    let own = name(test);
    let is_sibling =
        |it: &&TestRun| (it.file, it.definition) == (test.file, test.definition) && name(it) == own;
    let mut sibling_cases = Vec::from_iter(passing.iter().copied().filter(is_sibling));
    sibling_cases.sort_by_key(|it| last_number_in(&it.id).abs_diff(last_number_in(&test.id)));
    let mut milliseconds = 0;
    let quick = sibling_cases.into_iter().take(MAX_SIBLING_CASES).take_while(|it| {
        let is_in_time = milliseconds <= EXTRA_TESTS_MILLISECONDS;
        milliseconds += it.milliseconds;
        is_in_time
    });
    quick.collect()
}

/// The last number in the id, or 0 if there is none.
fn last_number_in(id: &str) -> u64 {
    id.rsplit(|it: char| !it.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap_or(0)
}

/// The candidate polluters: the tests that ran before this one, the likeliest first. One test of
/// each later file follows, because a runner loads all files before it runs the first test.
fn earlier_tests<'a>(test: &TestRun, recording: &'a Recording) -> Vec<&'a TestRun> {
    let functions = |test: &TestRun| -> HashSet<u32> {
        test.trace.lines.iter().map(|line| line.function).collect()
    };
    let own = functions(test);
    let mut tests = recording.before(&test.id);
    tests.reverse();
    tests.sort_by_cached_key(|other| {
        Reverse((other.file == test.file, functions(other).intersection(&own).count()))
    });
    let mut files: HashSet<_> = tests.iter().map(|other| other.file).chain([test.file]).collect();
    if !recording.may_be_compiled() {
        tests.extend(recording.runs.tests.iter().filter(|other| files.insert(other.file)));
    }
    tests.retain(|other| !matches!(other.outcome, Outcome::TimedOut | Outcome::Crashed));
    tests
}

pub(crate) fn command_facts(
    test: &TestRun,
    last_pass: Option<&LastPass>,
    project: &Project,
) -> CommandFacts {
    let suite = project.inputs.suite;
    let options = project.inputs.options;
    let Suite { command, recording, setup, .. } = suite;
    // Every revision runs with the installed packages, so a commit that only changes a lock file
    // has no effect unless a set-up command installs it.
    let unapplied_lock_file =
        project.timeline.paths().filter(|_| setup.is_none()).find_map(|path| {
            Some(Note::UnheededLockFile {
                path: path.to_owned(),
                install: command.likely_install(path)?,
            })
        });
    CommandFacts {
        working_tree: Some(project.revisions.working_tree.id),
        confidence: options.confidence,
        installed_copy: recording.metadata.stale_copy.clone(),
        import_hint: command.import_hint(test),
        reruns_without_probe: recording.fails_after_its_tests(),
        stale_code_doubt: stale_code_doubt(test, suite, options),
        may_be_script: command.may_run_anything() && !recording.has_no_runner(),
        build_hint: BuildHint { has_setup: setup.is_some(), command: command.likely_build() },
        unapplied_lock_file,
        has_good: project.good.is_some(),
        versions: match last_pass {
            None => VersionCheck::NoRecord,
            Some(pass) if pass.versions == recording.runs.versions => VersionCheck::Same,
            Some(_) => VersionCheck::Differ,
        },
        is_self_contained: false,
    }
}

/// A reason to think that a run in the sandbox may not use the code of the checked-out revision.
fn stale_code_doubt(test: &TestRun, suite: &Suite, options: &Options) -> Option<Doubt> {
    let recording = suite.recording;
    let ran_only_tests = recording.runs.files.iter().all(|it| suite.test_code.contains(&it.path));
    if ran_only_tests && !recording.may_be_compiled() && test.definition.is_some() {
        Some(Doubt::NoProjectCode)
    } else if suite.command.is_in_container() {
        Some(Doubt::Container)
    } else {
        (options.sandbox.allows_network && recording.lacks_per_test_data()).then_some(Doubt::Daemon)
    }
}

/// Whether the saved runs of the good revision show that the test already failed there.
pub(crate) fn failed_when_good(test: &TestRun, options: &Options) -> bool {
    let saved = options.good_runs.as_ref();
    let saved_test =
        saved.and_then(|runs| runs.test(&test.id).or(runs.test(&options.secrets.mask(&test.id))));
    saved_test.is_some_and(|it| it.outcome.is_failure())
}
