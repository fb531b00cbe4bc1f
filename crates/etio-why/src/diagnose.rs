//! Diagnoses the groups of failing tests one by one. A diagnosis may take over tests from other
//! groups, and may leave some of its own tests for a later diagnosis.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::TestRun;

use crate::answer::{Answer, Note, RankedCommit, Stop};
use crate::dependencies::{LastPass, Packages};
use crate::divergence::is_cheap_to_step;
use crate::error::Result;
use crate::events::{Events, Update};
use crate::executor::Executor;
use crate::explain::{Diagnosis, InvestigationResult, build_diagnosis, describe_packages};
use crate::history::{GitHistory, Suspiciousness, rank_by_suspiciousness};
use crate::investigation::{
    Context, Evidence, Experiments, Finding, Limits, Reproducer, Reruns, RunLog, investigate,
    verdict,
};
use crate::investigation_inputs::{self, command_facts, failure_group};
use crate::outside_inputs::is_self_contained;
use crate::project::{Inputs, Project, Task};

/// How many revisions back the first test of a group should already exist, in order of preference.
const TEST_AGES: [usize; 4] = [64, 16, 4, 1];
/// By default, the search for a passing revision gives up after this many revisions.
const MAX_REVISIONS: usize = 32;
/// The limit if the tests cannot import the project. A commit can cause that, but far more often
/// the project was never installed.
const MAX_REVISIONS_IF_UNIMPORTABLE: usize = 4;
/// If the first test of a group cannot run on old code, the next test gets a search of its own.
/// This limits how often that happens.
const MAX_UNRUNNABLE_FIRST_TESTS: usize = 3;

/// Diagnoses every group of failures. An error in one group becomes a warning.
pub(crate) fn diagnose_all<'a>(
    Reruns { steady, flaky, may_share_runs }: Reruns<'a>,
    project: &Project<'_, 'a>,
    executor: &mut dyn Executor<'a>,
    log: &mut RunLog<'a>,
    answer: &mut Answer,
) -> Vec<Diagnosis<'a>> {
    let Inputs { suite, locator, options } = project.inputs;
    let monitor = suite.monitor;
    let runs = &suite.recording.runs;
    let mut groups = VecDeque::from([locator.groups(&steady), locator.groups(&flaky)].concat());
    let is_flaky = |test: &TestRun| flaky.iter().any(|it| it.id == test.id);
    let mut diagnoses: Vec<Diagnosis> = Vec::new();
    answer.warnings.extend(
        project.no_sandbox.clone().filter(|it| options.confirms && !answer.warnings.contains(it)),
    );
    while let Some(mut group) = groups.pop_front() {
        // The order of tests is only an optimization, so an error must not discard earlier
        // diagnoses.
        let _: Result<()> = put_old_test_first(&mut group, project);
        let suspiciousness = Suspiciousness::of(&group, runs, locator);
        let untried = |reason| Diagnosis::untried(group.clone(), is_flaky(group[0]), reason, runs);
        let mut diagnosis = if !options.confirms {
            untried(Note::OnlyRanked)
        } else if let Some(reason) = &project.no_sandbox {
            untried(Note::NoSandbox(reason.clone()))
        } else if diagnoses.len() >= options.max_causes {
            untried(Note::TooManyCauses(options.max_causes))
        } else if monitor.check().is_err() {
            untried(Note::STOPPED_AT_ONCE)
        } else {
            let open = Vec::from_iter(diagnoses.iter().filter(|it| it.is_open()));
            let others = groups.iter().flatten().chain(open.iter().flat_map(|it| &it.tests));
            let task = Task {
                group: &group,
                others: others.copied().filter(|test| !is_flaky(test)).collect(),
                passed_on_rerun: is_flaky(group[0]),
                separates_unrunnable: open.len() < MAX_UNRUNNABLE_FIRST_TESTS,
                may_share_runs,
                suspiciousness: &suspiciousness,
            };
            match diagnose(&task, project, &mut Experiments::new(executor, log, monitor)) {
                Ok(diagnosis) => diagnosis,
                // Ctrl-C also reaches git, so an error after an interruption is not worth
                // reporting.
                Err(_) if monitor.check().is_err() => untried(Note::STOPPED_AT_ONCE),
                Err(error) => {
                    answer.has_failed_items = true;
                    answer.warnings.push(format!("{}: {error}", group[0].id));
                    untried(Note::BrokeOff(error.to_string()))
                }
            }
        };
        let tests = diagnosis.tests.iter().map(|test| test.id.clone()).collect();
        monitor.emit(Update::Verdict { tests, verdict: diagnosis.cause.verdict }.into());
        match rank_commits(&diagnosis.notes, &suspiciousness, project) {
            Ok(commits) => diagnosis.cause.commits = commits,
            Err(_) if monitor.check().is_err() => {}
            Err(error) => answer.warnings.push(format!("the commits cannot be ranked: {error}")),
        }

        let explained: HashSet<_> = diagnosis.tests.iter().map(|test| &test.id).collect();
        groups.push_front(group);
        let superseded = diagnoses.extract_if(.., |it| explained.contains(&it.tests[0].id));
        groups.extend(superseded.map(|it| it.tests));
        let remaining = groups.iter_mut().chain(diagnoses.iter_mut().map(|it| &mut it.tests));
        remaining.for_each(|tests| tests.retain(|test| !explained.contains(&test.id)));
        groups.retain(|group| !group.is_empty());
        diagnoses.push(diagnosis);
    }
    diagnoses
}

/// Investigates one group, tries other versions of packages if needed, and explains the verdict.
fn diagnose<'a>(
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Diagnosis<'a>> {
    let Inputs { suite, options, .. } = project.inputs;
    let first = task.group[0];
    let history = GitHistory::new(project.revisions, project.timeline, task.suspiciousness, first);
    let last_pass = project.last_pass(first);
    let last_pass = last_pass.as_ref();
    let mut facts = command_facts(first, last_pass, project);
    let usual =
        if facts.import_hint.is_some() { MAX_REVISIONS_IF_UNIMPORTABLE } else { MAX_REVISIONS };
    let limits = Limits {
        confidence: options.confidence,
        max_revisions: options.max_revisions.unwrap_or(usual),
        may_end_early: options.max_revisions.is_none(),
        max_hunk_trials: options.max_hunk_trials,
        may_give_up_minimizing: options.may_give_up_minimizing,
    };
    // The commit that was last reported as the suspect, and the mainline commit that merged it.
    let suspect = Cell::new(None);
    let on_suspect = |commit: Id| {
        if suspect.get().is_none_or(|(shown, _)| shown != commit) {
            let landed = history.with_merges(commit)?.last().copied().unwrap_or(commit);
            suspect.set(Some((commit, landed)));
            let summary = project.revisions.summary(commit)?;
            let landed_as = project.revisions.summary(landed)?.commit;
            suite
                .monitor
                .emit(Update::Culprit { test: first.id.clone(), summary, landed_as }.into());
        }
        Ok(())
    };
    let points_to_package = || {
        Ok(Packages::of(first, last_pass, None, false, project, &history)?
            .point_to_a_package(first))
    };
    let is_comparable = |pass: &&LastPass| pass.differs_only_in_packages(suite);
    let context = Context {
        history: &history,
        limits: &limits,
        good: project.good,
        base: options.base,
        failed_when_good: investigation_inputs::failed_when_good(first, options),
        passed_at: last_pass.filter(is_comparable).and_then(|it| it.commit),
        points_to_package: &memoize(points_to_package),
        weeks_ago: &memoize(|| project.weeks_ago()),
        hints: &[],
        watcher: suite.monitor,
        on_suspect: &on_suspect,
        is_provisional: false,
        unrecorded: suite.recording.way_to_run_unrecorded(first),
        is_cheap_to_step: is_cheap_to_step(first, suite.recording),
    };

    let group = failure_group(task, project);
    let packages_after = |evidence: &Evidence| {
        Packages::after(&evidence.finding, first, last_pass, project, &history)
    };
    let try_packages = |packages: &Option<Packages<'_, 'a>>,
                        evidence: &Evidence,
                        reproducer: &Option<Reproducer<'a>>| {
        let is_open = facts.import_hint.is_none() && !evidence.finding.has_undoubted_culprit();
        match packages.as_ref().zip(reproducer.as_ref()).filter(|_| is_open) {
            Some((packages, reproducer)) => packages.search(evidence, reproducer, task, project),
            None => Ok(None),
        }
    };
    let (mut evidence, mut reproducer) = investigate(&group, context, experiments)?;
    let mut packages = packages_after(&evidence)?;
    let mut tried = try_packages(&packages, &evidence, &reproducer)?;
    // The search ended early because the failure pointed to a package. Other versions did not fix
    // the test, so the whole history must be searched after all.
    if matches!(&evidence.finding, Finding::NoPass(no_pass) if no_pass.is_cut_short)
        && tried.as_ref().is_some_and(|it| it.leaves_working_tree_failing())
    {
        let whole = Context { limits: &Limits { may_end_early: false, ..limits }, ..context };
        (evidence, reproducer) = investigate(&group, whole, experiments)?;
        packages = packages_after(&evidence)?;
        if !matches!(evidence.finding, Finding::NoPass(_) | Finding::Stopped { open: None }) {
            tried = try_packages(&packages, &evidence, &reproducer)?;
        }
    }
    evidence.packages = tried;
    if matches!(evidence.finding, Finding::NoPass(_)) {
        facts.is_self_contained = is_self_contained(first, suite)?;
    }
    let mut conclusion = verdict(&evidence, &facts);
    if let Some((commit, landed)) = suspect.get() {
        add_suspect_to_notes(&mut conclusion.notes, commit, landed);
    }
    let outcome = InvestigationResult { evidence, conclusion, reproducer };
    let mut diagnosis = build_diagnosis(&outcome, task, project, &history, context, experiments)?;
    if let Some(packages) = packages {
        describe_packages(&packages, &outcome, task, project, &history, &mut diagnosis)?;
    }
    let is_out_of_time = suite.monitor.stop() == Some(Stop::Budget);
    if is_out_of_time && project.has_cache && experiments.has_advanced() {
        diagnosis.notes.push(Note::CanResume);
    }
    Ok(diagnosis)
}

/// Caches the first successful result of `question`.
fn memoize<T: Copy>(question: impl Fn() -> Result<T>) -> impl Fn() -> Result<T> {
    let known = Cell::new(None);
    move || {
        let answer = known.get().map_or_else(&question, Ok)?;
        known.set(Some(answer));
        Ok(answer)
    }
}

/// If a search was stopped after it had found a suspect, names that commit in the note, unless
/// later runs have ruled it out.
fn add_suspect_to_notes(notes: &mut [Note], commit: Id, landed: Id) {
    for note in notes {
        if let Note::SearchStopped { open, suspect, .. } = note
            && open.as_ref().is_none_or(|open| open.contains(&landed))
        {
            *open = Some(vec![landed]);
            *suspect = Some(commit);
        }
    }
}

/// Ranks the commits by suspiciousness. If the search ended early, only those that it has not ruled
/// out are ranked.
fn rank_commits(
    notes: &[Note],
    suspiciousness: &Suspiciousness,
    project: &Project,
) -> Result<Vec<RankedCommit>> {
    let mut open = None;
    let mut suspect = None;
    // If every revision ran the test and failed, none of them broke it.
    let has = |is_wanted: fn(&Note) -> bool| notes.iter().any(is_wanted);
    if has(|it| matches!(it, Note::RedOrEnvironment { .. }))
        && has(|it| matches!(it, Note::NoPassAnywhere { .. }))
        && !has(|it| matches!(it, Note::CannotRunAt { .. } | Note::FailsEarlierAt { .. }))
    {
        return Ok(Vec::new());
    }
    for note in notes {
        match note {
            // The tests ran an installed copy, so their coverage says nothing about the repository.
            Note::InstalledCopy(_) => return Ok(Vec::new()),
            // The ranking would favour the very commit that these notes cast doubt on.
            Note::SiblingCaseFailedBefore { .. }
            | Note::StaleSince { .. }
            | Note::UpgradedSince { .. } => return Ok(Vec::new()),
            Note::SearchStopped { open: commits, suspect: commit, .. } => {
                open = commits.as_deref();
                suspect = *commit;
            }
            Note::OneOf { commits, .. } => open = Some(&**commits),
            _ => {}
        }
    }
    let mut ranked =
        rank_by_suspiciousness(project.revisions, project.timeline, suspiciousness, open)?;
    if let Some((first, suspect)) = ranked.first_mut().zip(suspect) {
        first.summary = project.revisions.summary(suspect)?;
    }
    Ok(ranked)
}

/// For compiled code, moves a test that existed long ago to the front, so that old revisions can
/// run it.
fn put_old_test_first(group: &mut [&TestRun], project: &Project) -> Result<()> {
    let suite = project.inputs.suite;
    let timeline = project.timeline;
    if !suite.recording.may_be_compiled() || group.len() == 1 {
        return Ok(());
    }
    for age in TEST_AGES {
        let commit = timeline.revision(age.min(timeline.candidate_count()));
        if project.revisions.put_existing_test_first(group, commit)? {
            break;
        }
    }
    Ok(())
}
