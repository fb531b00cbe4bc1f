//! What the user's own run tells an investigation, before any experiment.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use etio_record::Recording;
use etio_runs::{Outcome, TestRun};

use crate::dependencies::LastPass;
use crate::diagnose::{Project, Task};
use crate::executor::Suite;
use crate::investigation::{BYSTANDER_MILLISECONDS, Group, Setting};
use crate::{BuildHint, Doubt, Note, Options, VersionCheck};

const MAX_NAMESAKES: usize = 200;

pub(crate) fn group<'a>(task: &Task<'_, 'a>, project: &Project<'_, 'a>) -> Group<'a> {
    let suite = project.subject.suite;
    let first = task.group[0];
    let passing = Vec::from_iter(suite.recording.runs.passing());
    let is_quick = passing.iter().map(|it| it.milliseconds).sum::<u64>() <= BYSTANDER_MILLISECONDS;
    let is_among = |tests: &[&TestRun], test: &TestRun| tests.iter().any(|it| it.id == test.id);
    let mut bystanders = Vec::new();
    if task.may_share_runs && !task.passed_on_rerun {
        let latest_first = suite.recording.in_order().into_iter().rev();
        let later = latest_first.take_while(|test| !is_among(task.group, test));
        bystanders.extend(later.filter(|test| is_among(&task.others, test)));
    }
    Group {
        tests: task.group.to_vec(),
        signature: suite.signature(first),
        is_whole_command: suite.recording.has_no_runner(),
        passed_on_rerun: task.passed_on_rerun,
        earlier_tests: earlier_tests(first, suite.recording),
        bystanders,
        namesakes: namesakes(first, &passing),
        passing_tests: if is_quick { passing.into() } else { Rc::from([]) },
    }
}

/// The nearest in number, as many as are quick together.
fn namesakes<'a>(test: &TestRun, passing: &[&'a TestRun]) -> Vec<&'a TestRun> {
    let name = |test: &TestRun| {
        let name = test.id.replace(|it: char| it.is_ascii_digit(), "");
        // The first of a name has no number.
        name.trim_end_matches([' ', '#']).to_owned()
    };
    let own = name(test);
    let is_namesake =
        |it: &&TestRun| (it.file, it.definition) == (test.file, test.definition) && name(it) == own;
    let mut namesakes = Vec::from_iter(passing.iter().copied().filter(is_namesake));
    namesakes.sort_by_key(|it| number_in(&it.id).abs_diff(number_in(&test.id)));
    let mut milliseconds = 0;
    let quick = namesakes.into_iter().take(MAX_NAMESAKES).take_while(|it| {
        let is_in_time = milliseconds <= BYSTANDER_MILLISECONDS;
        milliseconds += it.milliseconds;
        is_in_time
    });
    quick.collect()
}

/// The last one, or else 0.
fn number_in(id: &str) -> u64 {
    id.rsplit(|it: char| !it.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap_or(0)
}

/// The tests before it, the likeliest first. Then one of each later file, since a runner loads all
/// files before the first test.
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

pub(crate) fn of(test: &TestRun, last_pass: Option<&LastPass>, project: &Project) -> Setting {
    let (suite, options) = (project.subject.suite, project.subject.options);
    let Suite { command, recording, setup, .. } = suite;
    // A commit that only changes a lock file makes no difference while today's packages stay.
    let unheeded_lock_file =
        project.timeline.paths().filter(|_| setup.is_none()).find_map(|path| {
            Some(Note::UnheededLockFile {
                path: path.to_owned(),
                install: command.likely_install(path)?,
            })
        });
    Setting {
        working_tree: Some(project.revisions.today.id),
        confidence: options.confidence,
        installed_copy: recording.metadata.stale_copy.clone(),
        import_hint: command.import_hint(test),
        reruns_without_probe: recording.fails_after_its_tests(),
        blind_spot: blind_spot(test, suite, options),
        build_hint: BuildHint { has_setup: setup.is_some(), command: command.likely_build() },
        unheeded_lock_file,
        has_good: project.good.is_some(),
        versions: match last_pass {
            None => VersionCheck::NoRecord,
            Some(pass) if pass.versions == recording.runs.versions => VersionCheck::Same,
            Some(_) => VersionCheck::Differ,
        },
    }
}

fn blind_spot(test: &TestRun, suite: &Suite, options: &Options) -> Option<Doubt> {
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

pub(crate) fn failed_when_good(test: &TestRun, options: &Options) -> bool {
    let saved = options.good_runs.as_ref();
    let then =
        saved.and_then(|runs| runs.test(&test.id).or(runs.test(&options.secrets.mask(&test.id))));
    then.is_some_and(|it| it.outcome.is_failure())
}
