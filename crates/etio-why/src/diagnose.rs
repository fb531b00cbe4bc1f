//! Takes the groups of failing tests one by one. A diagnosis may take in tests of other groups, and
//! leave some of its own for a further one.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::{Runs, TestRun};

use crate::dependencies::{LONG_SECONDS, LastPass, Packages, Passes};
use crate::divergence::is_cheap_to_step;
use crate::error::Result;
use crate::executor::{Backporter, Executor, TestbedTemplate};
use crate::explain::{self, Outcome};
use crate::history::{self, GitHistory, Heat, Revisions, Timeline};
use crate::investigation::{
    Context, Evidence, Finding, Limits, Reproducer, Reruns, RunLog, Trials, investigate, verdict,
};
use crate::pipeline::Subject;
use crate::{Answer, Cause, Events, Note, Stop, Update, Verdict, setting};

/// How many revisions back a leading test should exist, in order of preference.
const TEST_AGES: [usize; 4] = [64, 16, 4, 1];
/// The search for a pass gives up after so many, unless the user says otherwise.
const MAX_REVISIONS: usize = 32;
/// A commit can hide the project from its tests, but far more often it was never installed.
const MAX_REVISIONS_IF_UNIMPORTABLE: usize = 4;
/// So many tests that cannot run on old code are each followed by another of their group.
const MAX_UNRUNNABLE_LEADS: usize = 3;
const MIN_DAYS_WITH_COMMITS: usize = 5;
const DAY_SECONDS: i64 = 86_400;

pub(crate) struct Project<'p, 'a> {
    pub(crate) subject: Subject<'p, 'a>,
    pub(crate) revisions: &'p Revisions<'a>,
    pub(crate) timeline: &'p Timeline,
    pub(crate) good: Option<Id>,
    /// Why no experiment can be made.
    pub(crate) no_sandbox: Option<String>,
    /// Results are kept for the next call.
    pub(crate) has_cache: bool,
    /// For trials with other versions of packages.
    pub(crate) testbed: TestbedTemplate,
}

impl Project<'_, '_> {
    /// The run that the user has saved, or else the last in which an earlier call saw the test pass.
    fn last_pass(&self, test: &TestRun) -> Option<LastPass> {
        let Subject { suite, options, .. } = self.subject;
        if let Some(runs) = &options.good_runs {
            return Some(LastPass { versions: runs.versions.clone(), commit: None, command: None });
        }
        let pass =
            Passes::of_project(suite.command.root(), options.passes.as_ref()?).last_of(test)?;
        let commit = pass.commit.filter(|&commit| self.revisions.commit(commit).is_ok());
        Some(LastPass { commit, ..pass })
    }

    /// As [`Context::weeks_ago`]. A pause is no work, so the weeks must have commits on several days.
    fn weeks_ago(&self) -> Result<Option<Id>> {
        let head = self.revisions.commit(self.revisions.today.parents[0])?;
        let mut days = HashSet::new();
        // A shallow clone lacks the rest.
        let commits =
            self.revisions.objects.repository().first_parents(head.id).map_while(|it| it.ok());
        for commit in commits.take_while(|it| Some(it.id) != self.good) {
            if days.len() >= MIN_DAYS_WITH_COMMITS && head.time - commit.time > LONG_SECONDS {
                return Ok(Some(commit.id));
            }
            days.insert(commit.time / DAY_SECONDS);
        }
        Ok(None)
    }
}

/// What the experiments showed of some tests.
pub(crate) struct Diagnosis<'a> {
    /// The search followed the first.
    pub(crate) tests: Vec<&'a TestRun>,
    /// Without its notes, and what the other engines add.
    pub(crate) cause: Cause,
    pub(crate) notes: Vec<Note>,
    /// The culprit, and then the merges that brought it in.
    pub(crate) culprit_and_merges: Vec<Id>,
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn new(
        tests: Vec<&'a TestRun>,
        verdict: Verdict,
        notes: Vec<Note>,
        runs: &Runs,
    ) -> Self {
        Self {
            cause: Cause::new(tests[0], verdict, runs),
            tests,
            notes,
            culprit_and_merges: Vec::new(),
        }
    }

    /// For a group that gets no experiments.
    pub(crate) fn untried(
        tests: Vec<&'a TestRun>,
        is_flaky: bool,
        reason: Note,
        runs: &Runs,
    ) -> Self {
        if is_flaky {
            Self::new(tests, Verdict::Flaky, vec![Note::PassedOnRerun, reason], runs)
        } else {
            Self::new(tests, Verdict::Unconfirmed, vec![reason], runs)
        }
    }

    /// The culprit of another test may yet explain one that old revisions cannot run.
    fn is_open(&self) -> bool {
        self.cause.runs_since.is_some() && self.cause.changed_by.is_none()
    }
}

pub(crate) fn diagnose_all<'a>(
    Reruns { steady, flaky, may_share_runs }: Reruns<'a>,
    project: &Project<'_, 'a>,
    executor: &mut dyn Executor<'a>,
    log: &mut RunLog<'a>,
    answer: &mut Answer,
) -> Vec<Diagnosis<'a>> {
    let Subject { suite, locator, options } = project.subject;
    let monitor = suite.monitor;
    let runs = &suite.recording.runs;
    let mut groups = VecDeque::from([locator.groups(&steady), locator.groups(&flaky)].concat());
    let is_flaky = |test: &TestRun| flaky.iter().any(|it| it.id == test.id);
    let mut diagnoses: Vec<Diagnosis> = Vec::new();
    answer.warnings.extend(
        project.no_sandbox.clone().filter(|it| options.confirms && !answer.warnings.contains(it)),
    );
    while let Some(mut group) = groups.pop_front() {
        // Neither this order nor the ranking of commits is worth the diagnoses made so far.
        let _: Result<()> = lead_with_an_old_test(&mut group, project);
        let heat = Heat::of(&group, runs, locator);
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
                follows_unrunnable: open.len() < MAX_UNRUNNABLE_LEADS,
                may_share_runs,
                heat: &heat,
            };
            match diagnose(&task, project, &mut Trials::new(executor, log, monitor)) {
                Ok(diagnosis) => diagnosis,
                // Ctrl-C also reaches git, whose failure is then no news.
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
        match rank_commits(&diagnosis.notes, &heat, project) {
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

/// One group's turn.
pub(crate) struct Task<'t, 'a> {
    pub(crate) group: &'t [&'a TestRun],
    /// Failing tests of other groups, which may turn out to have the same cause.
    pub(crate) others: Vec<&'a TestRun>,
    pub(crate) passed_on_rerun: bool,
    /// If the first test cannot run on old code, the next gets a search of its own.
    pub(crate) follows_unrunnable: bool,
    /// Those others may be bystanders in its trials.
    pub(crate) may_share_runs: bool,
    pub(crate) heat: &'t Heat,
}

fn diagnose<'a>(
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Diagnosis<'a>> {
    let Subject { suite, options, .. } = project.subject;
    let first = task.group[0];
    let history = GitHistory::new(project.revisions, project.timeline, task.heat, first);
    let last_pass = project.last_pass(first);
    let last_pass = last_pass.as_ref();
    let setting = setting::of(first, last_pass, project);
    let usual =
        if setting.import_hint.is_some() { MAX_REVISIONS_IF_UNIMPORTABLE } else { MAX_REVISIONS };
    let limits = Limits {
        confidence: options.confidence,
        max_revisions: options.max_revisions.unwrap_or(usual),
        may_end_early: options.max_revisions.is_none(),
        max_hunk_trials: options.max_hunk_trials,
        may_give_up_minimizing: options.may_give_up_minimizing,
    };
    // With the first-parent commit that brought it in.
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
    let points_to_package =
        || Ok(Packages::of(first, last_pass, None, false, project, &history)?.point_to_one(first));
    let is_comparable = |pass: &&LastPass| pass.differs_only_in_packages(suite);
    let context = Context {
        history: &history,
        limits: &limits,
        good: project.good,
        base: options.base,
        failed_when_good: setting::failed_when_good(first, options),
        passed_at: last_pass.filter(is_comparable).and_then(|it| it.commit),
        points_to_package: &once(points_to_package),
        weeks_ago: &once(|| project.weeks_ago()),
        hints: &[],
        watcher: suite.monitor,
        on_suspect: &on_suspect,
        is_provisional: false,
        unrecorded: suite.recording.way_to_run_unrecorded(first),
        is_cheap_to_step: is_cheap_to_step(first, suite.recording),
    };

    let group = setting::group(task, project);
    let packages_after =
        |it: &Evidence| Packages::after(&it.finding, first, last_pass, project, &history);
    let try_packages = |packages: &Option<Packages<'_, 'a>>,
                        evidence: &Evidence,
                        reproducer: &Option<Reproducer<'a>>| {
        let is_open = setting.import_hint.is_none() && !evidence.finding.has_undoubted_culprit();
        match packages.as_ref().zip(reproducer.as_ref()).filter(|_| is_open) {
            Some((packages, reproducer)) => packages.search(evidence, reproducer, task, project),
            None => Ok(None),
        }
    };
    let (mut evidence, mut reproducer) = investigate(&group, context, trials)?;
    let mut packages = packages_after(&evidence)?;
    let mut tried = try_packages(&packages, &evidence, &reproducer)?;
    // The packages came first, and have not borne out the reason for that.
    if matches!(&evidence.finding, Finding::NoPass(no_pass) if no_pass.is_cut_short)
        && tried.as_ref().is_some_and(|it| it.leaves_todays_code_failing())
    {
        let whole = Context { limits: &Limits { may_end_early: false, ..limits }, ..context };
        (evidence, reproducer) = investigate(&group, whole, trials)?;
        packages = packages_after(&evidence)?;
        if !matches!(evidence.finding, Finding::NoPass(_) | Finding::Stopped { open: None }) {
            tried = try_packages(&packages, &evidence, &reproducer)?;
        }
    }
    evidence.packages = tried;
    let mut conclusion = verdict(&evidence, &setting);
    if let Some((commit, landed)) = suspect.get() {
        name_suspect(&mut conclusion.notes, commit, landed);
    }
    let outcome = Outcome { evidence, conclusion, reproducer };
    let mut diagnosis = explain::diagnosis(&outcome, task, project, &history, context, trials)?;
    if let Some(packages) = packages {
        packages.describe(&outcome, task, project, &history, &mut diagnosis)?;
    }
    let is_out_of_time = suite.monitor.stop() == Some(Stop::Budget);
    if is_out_of_time && project.has_cache && trials.has_advanced() {
        diagnosis.notes.push(Note::CanResume);
    }
    Ok(diagnosis)
}

/// Asks only until there is an answer.
fn once<T: Copy>(question: impl Fn() -> Result<T>) -> impl Fn() -> Result<T> {
    let known = Cell::new(None);
    move || {
        let answer = known.get().map_or_else(&question, Ok)?;
        known.set(Some(answer));
        Ok(answer)
    }
}

/// For a search that was stopped after it had settled, unless later runs have ruled that commit out.
fn name_suspect(notes: &mut [Note], commit: Id, landed: Id) {
    for note in notes {
        if let Note::SearchStopped { open, suspect, .. } = note
            && open.as_ref().is_none_or(|open| open.contains(&landed))
        {
            *open = Some(vec![landed]);
            *suspect = Some(commit);
        }
    }
}

/// If the search ended early, only the commits that are still in question share the suspicion.
fn rank_commits(
    notes: &[Note],
    heat: &Heat,
    project: &Project,
) -> Result<Vec<crate::RankedCommit>> {
    let (mut open, mut suspect) = (None, None);
    for note in notes {
        match note {
            // The runs of an installed copy hold none of the tree's lines.
            Note::InstalledCopy(_) => return Ok(Vec::new()),
            // The statistics know nothing of the doubt, and would favour the doubted commit.
            Note::NamesakeFailedBefore { .. }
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
    let mut ranked = history::rank(project.revisions, project.timeline, heat, open)?;
    if let Some((first, suspect)) = ranked.first_mut().zip(suspect) {
        first.summary = project.revisions.summary(suspect)?;
    }
    Ok(ranked)
}

/// A new test often calls new code, and then compiles at no revision that could tell anything.
fn lead_with_an_old_test(group: &mut [&TestRun], project: &Project) -> Result<()> {
    let (suite, timeline) = (project.subject.suite, project.timeline);
    if !suite.recording.may_be_compiled() || group.len() == 1 {
        return Ok(());
    }
    for age in TEST_AGES {
        let backporter = Backporter {
            objects: &project.revisions.objects,
            today: project.revisions.today.tree,
            untracked: &project.revisions.untracked,
            suite,
            needed: &[],
            companions: group,
        };
        let old = backporter.companions_at(timeline.revision(age.min(timeline.floor_number())))?;
        if let Some(at) = old.first().and_then(|old| group.iter().position(|it| it.id == old.id)) {
            group[..=at].rotate_right(1);
            break;
        }
    }
    Ok(())
}
