//! Takes the survey's candidates one by one, and finds the causes of those that really are slower.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::Outcome;

use super::culprits::{self, SearchFindings};
use super::doubts;
use super::experiments::TimingExperiments;
use super::sampling::{Comparison, MAX_PAIRS, Slower, compare};
use super::slow_commit::{SlowCommit, SlowdownContext};
use super::statistics::{Judgement, SignTest, TimePair, shares, shares_by_seconds, typical};
use super::stopwatch::{Stopwatch, tests_of};
use super::survey::{Candidate, Survey};
use super::workloads;
use crate::answer::{
    Cause, FailureSummary, Note, Slowdown, SlowdownNote, SlowdownStep, Timing, TimingVerdict,
    Totals, Verdict,
};
use crate::error::Result;
use crate::events::{Event, Events, FailingTest, Stage, Update};
use crate::executor::{Measurements, Suite};
use crate::explain::notes_with_commits;
use crate::history::{GitHistory, Revisions, Suspiciousness, Timeline};
use crate::options::Options;
use crate::state::{Overlay, TreeState};

/// A smaller share of a slowdown may seem to have no culprit just because times vary.
const MIN_UNEXPLAINED_SHARE: f64 = 0.3;
/// Wrongly concluding that the command became faster only makes the answer more cautious.
const RISK_FOR_A_QUICKER_COMMAND: f64 = 0.05;

pub(super) struct Investigation<'i, 'a> {
    suite: &'a Suite<'a>,
    revisions: &'i Revisions<'a>,
    options: &'i Options,
    /// The good revision and the working tree.
    ends: [TreeState; 2],
    /// Their instrumented runs, by tree.
    counted: HashMap<Id, Option<Arc<Measurements>>>,
    pub(super) stopwatch: Stopwatch<'a>,
    pub(super) timing: Timing,
    pub(super) causes: Vec<Cause>,
    /// Why equal times would not show that nothing is slower.
    pub(super) doubts: Vec<String>,
}

impl<'i, 'a> Investigation<'i, 'a> {
    pub(super) fn new(
        suite: &'a Suite<'a>,
        revisions: &'i Revisions<'a>,
        good: Id,
        options: &'i Options,
        stopwatch: Stopwatch<'a>,
    ) -> Result<Self> {
        let ends =
            [revisions.state(good, Overlay::TestsAndUntracked)?, revisions.working_tree_state()];
        let timing = Timing {
            verdict: TimingVerdict::Unsure,
            good: revisions.summary(good)?,
            timed: 0,
            left_out: Vec::new(),
            unsure: Vec::new(),
            noticeable_share: 0.0,
            noticeable_seconds: 0.0,
        };
        let (counted, causes) = Default::default();
        Ok(Self {
            suite,
            revisions,
            options,
            ends,
            counted,
            stopwatch,
            timing,
            causes,
            doubts: Vec::new(),
        })
    }

    /// After an error, `timing` and `causes` hold what was known by then.
    pub(super) fn run(&mut self) -> Result<()> {
        let Self { suite, revisions, options, ends, .. } = *self;
        suite.monitor.check()?;
        suite.monitor.emit(Event::Stage(Stage::Time));
        let chosen = workloads::choose(ends, suite, revisions, options, &mut self.stopwatch)?;
        let sign_test = SignTest::overall(chosen.resolution, 1.0 - options.confidence);
        self.counted = chosen.counted;
        self.doubts = chosen.doubts;
        self.timing.timed = chosen.timed;
        self.timing.left_out = chosen.left_out;
        self.timing.unsure = chosen.too_slow;
        self.timing.noticeable_share = rounded(sign_test.noticeable.gap.exp_m1());
        self.timing.noticeable_seconds = sign_test.noticeable.seconds;

        let mut survey = Survey::new(ends, sign_test, chosen.candidates);
        let outcome = self.follow(&mut survey, sign_test);
        if self.causes.is_empty() {
            self.doubts.extend(self.stopwatch.uneven_file.as_deref().map(doubts::uneven_cache));
        }
        let timing = &mut self.timing;
        timing.unsure.extend(survey.open.into_iter().map(|it| it.name));
        timing.unsure.extend(BTreeSet::from_iter(survey.failed_tests));
        if !self.causes.is_empty() {
            timing.verdict = TimingVerdict::Slower;
        } else if outcome.is_ok() && timing.unsure.is_empty() && self.doubts.is_empty() {
            timing.verdict = TimingVerdict::Same;
        }
        outcome
    }

    fn follow(&mut self, survey: &mut Survey<'a>, sign_test: SignTest) -> Result<()> {
        let has_choice = survey.open.len() > 1;
        let mut searches = 0;
        let mut refuted = 0.0;
        loop {
            self.suite.monitor.emit(Event::Stage(Stage::Time));
            self.stopwatch.set_swapped(false);
            let Some(mut candidate) = survey.nominate(&mut self.stopwatch)? else { return Ok(()) };
            // These parts of the risk add up to at most the whole, however many candidates are
            // refuted.
            let after = |refuted: f64| {
                let parts = if has_choice { (refuted + 1.0) * (refuted + 2.0) } else { 1.0 };
                sign_test.with_risk(sign_test.risk_of_false_alarm / parts)
            };
            let mut gains = Vec::new();
            let time = || {
                let [times, command] = self.stopwatch.time_with_command(
                    self.ends,
                    &candidate.workload,
                    Stage::Time,
                )?;
                gains.extend(command.map(TimePair::reversed));
                Ok(times)
            };
            let mut comparison = compare(after(refuted), time);
            if matches!(comparison, Ok(Comparison::Same))
                && survey.runs_with_fewer_tests(&candidate)
            {
                refuted += 1.0;
                comparison = survey.compare_among_all_tests(
                    &mut candidate,
                    after(refuted),
                    &mut self.stopwatch,
                );
            }
            if !matches!(comparison, Ok(Comparison::Slower(_) | Comparison::Same)) {
                self.timing.unsure.push(candidate.name.clone());
            }
            let Some(whole) = comparison?.slowdown() else {
                refuted += 1.0;
                continue;
            };
            if sign_test.with_risk(RISK_FOR_A_QUICKER_COMMAND).judge(&gains) == Judgement::Slower {
                self.doubts.push(doubts::moved_cost(&candidate.name));
                continue;
            }
            searches += 1;
            self.explain(
                &candidate,
                whole,
                searches <= self.options.max_causes,
                sign_test,
                survey,
            )?;
        }
    }

    /// Adds the causes of one slowdown, and removes the other candidates that they explain from the
    /// survey.
    fn explain(
        &mut self,
        candidate: &Candidate<'a>,
        whole: Slower,
        may_search: bool,
        sign_test: SignTest,
        survey: &mut Survey<'a>,
    ) -> Result<()> {
        let monitor = self.suite.monitor;
        let runs = &self.suite.recording.runs;
        let mut cause = unconfirmed_cause(candidate, whole.times, self.suite);
        let failure = FailingTest { test: candidate.name.clone(), failure: cause.failure.clone() };
        monitor.emit(Update::Failures { totals: Totals::of(runs), failures: vec![failure] }.into());

        let mut findings = SearchFindings::default();
        let mut outcome = Ok(());
        if may_search {
            outcome = self.search(candidate, whole, sign_test, &mut cause, &mut findings);
        } else {
            findings.notes.push(Note::TooManyCauses(self.options.max_causes));
        }
        if outcome.is_ok() && findings.culprits.is_empty() {
            // With no confirmed commit, the difference may be one between the two checkouts. Swap
            // them to check.
            self.stopwatch.set_swapped(true);
            let time = || self.stopwatch.time(self.ends, &candidate.workload, Stage::Time);
            match compare(sign_test, time) {
                Ok(Comparison::Slower(_)) => {}
                Ok(_) => {
                    self.timing.unsure.push(candidate.name.clone());
                    let update = Update::Verdict { tests: cause.tests, verdict: cause.verdict };
                    monitor.emit(update.into());
                    return Ok(());
                }
                Err(error) => outcome = Err(error),
            }
        }
        findings.culprits.sort_by_key(|it| (it.landed, it.culprit.summary.time));
        let steps = Vec::from_iter(findings.culprits.iter().map(|it| it.slower.times));
        let shares = if findings.has_cancelled_step {
            shares_by_seconds(&steps, whole.times)
        } else {
            shares(&Vec::from_iter(steps.iter().map(|it| it.gap())), whole.gap())
        };
        let mut slow_commit = Vec::from_iter(findings.culprits.into_iter().zip(shares));
        slow_commit.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = 1.0 - slow_commit.iter().map(|it| it.1).sum::<f64>();
        if rest <= MIN_UNEXPLAINED_SHARE {
            use SlowdownNote::{NoLongerTheCause, WonBack};
            findings.notes.retain(|it| {
                !matches!(it, Note::Slowdown(NoLongerTheCause { .. } | WonBack { .. }))
            });
        }
        // Any other note gets a cause of its own, which stands for the unexplained share.
        if let Some((greatest, _)) = slow_commit.first_mut()
            && rest > MIN_UNEXPLAINED_SHARE
            && findings.notes.is_empty()
        {
            greatest.notes.push(Note::Slowdown(SlowdownNote::Unexplained { share: rest }));
        }

        let mut explained_seconds = whole.times.extra_seconds();
        let mut causes = Vec::new();
        for (slow_commit, share) in slow_commit {
            let mut others = Vec::new();
            if outcome.is_ok() {
                outcome = self.also_slowed(&slow_commit, sign_test, survey).map(|it| others = it);
            }
            survey.open.retain(|open| others.iter().all(|it| it.name != open.name));
            others.retain(|it| !it.is_sum);
            explained_seconds += others.iter().map(Candidate::extra_seconds).sum::<f64>();
            let mut cause = self.with_culprit(cause.clone(), slow_commit, share)?;
            cause.tests.extend(others.into_iter().map(|it| it.name));
            causes.push(cause);
        }
        if !findings.notes.is_empty() {
            cause.typed_notes = notes_with_commits(findings.notes, Some(self.stopwatch.scratch()))?;
            causes.push(cause);
        }
        survey.open.retain(|it| !it.is_sum || it.extra_seconds() > 2.0 * explained_seconds);
        for cause in causes {
            let update = Update::Verdict { tests: cause.tests.clone(), verdict: cause.verdict };
            monitor.emit(update.into());
            self.add(cause);
        }
        outcome
    }

    fn search(
        &mut self,
        candidate: &Candidate<'a>,
        whole: Slower,
        sign_test: SignTest,
        cause: &mut Cause,
        findings: &mut SearchFindings,
    ) -> Result<()> {
        let Self { suite, revisions, options, ends: [good, working_tree], .. } = *self;
        suite.monitor.emit(Event::Stage(Stage::ReadHistory));
        // All tests pass, so no line is more suspicious than another.
        let suspiciousness = Suspiciousness::from_ranges([]);
        let timeline = Timeline::read(
            revisions,
            working_tree.commit,
            &[good.commit],
            working_tree.overlay,
            suspiciousness.watched(),
        )?;
        // Earlier counts only apply to the same set of tests, since a test may make other calls
        // when alone.
        let has_all_tests = candidate.workload.tests.len() >= self.timing.timed;
        let mut experiments = TimingExperiments {
            name: &candidate.name,
            workload: &candidate.workload,
            history: &GitHistory::new(
                revisions,
                &timeline,
                &suspiciousness,
                candidate.workload.tests[0],
            ),
            stopwatch: &mut self.stopwatch,
            monitor: suite.monitor,
            counted: if has_all_tests { self.counted.clone() } else { HashMap::new() },
            tried: BTreeSet::new(),
            obstacle: None,
            suspect: None,
            stage: None,
        };
        let sign_test = sign_test.part_of(whole.gap());
        let context = SlowdownContext { suite, options, good: good.commit, whole, sign_test };
        let outcome = culprits::find(context, &mut experiments, findings);
        cause.search_runs = experiments.tried.len();
        match &outcome {
            Ok(()) => {}
            Err(error) if suite.monitor.check().is_ok() => {
                findings.notes.push(Note::BrokeOff(error.to_string()));
            }
            Err(_) if findings.culprits.is_empty() => {
                let open = (0..timeline.candidate_count()).map(|number| timeline.revision(number));
                let tried = experiments.tried.len();
                let suspect = experiments.suspect;
                findings.notes.push(Note::SearchStopped {
                    tried,
                    open: Some(open.collect()),
                    suspect,
                });
            }
            Err(_) => {
                let unnarrowed =
                    findings.culprits.iter_mut().filter(|it| it.culprit.hunks.is_empty());
                unnarrowed.for_each(|it| it.notes.push(Note::StoppedBeforeHunks));
            }
        }
        outcome
    }

    /// The survey's open candidates that owe most of their extra time to this commit.
    fn also_slowed(
        &mut self,
        slow_commit: &SlowCommit,
        sign_test: SignTest,
        survey: &Survey<'a>,
    ) -> Result<Vec<Candidate<'a>>> {
        let mut open =
            Vec::from_iter(survey.seemingly_slower().into_iter().map(|it| (it, Vec::new())));
        // The Bonferroni correction. Candidates that miss this threshold stay in the survey.
        let risk = sign_test.risk_of_false_alarm / open.len().max(1) as f64;
        let sign_test = SignTest { risk_of_miss: 0.1, ..sign_test.with_risk(risk) };
        let states = [slow_commit.boundary.before, slow_commit.boundary.after];
        let stage = Stage::CheckOtherTests;
        let mut slowed = Vec::new();
        for _ in 0..MAX_PAIRS / 2 {
            // A sum is of no interest once the tests in it are decided.
            if open.iter().all(|(it, _)| it.is_sum) {
                break;
            }
            let tests = tests_of(open.iter().map(|(it, _)| &it.workload));
            let runs = self.stopwatch.run_both(states, &tests, stage)?;
            open.retain_mut(|(candidate, pairs)| {
                let Some(pair) = candidate.workload.times(&runs) else { return false };
                pairs.push(pair);
                let judgement = sign_test.judge(pairs);
                let is_most = 2.0 * typical(pairs).extra_seconds() > candidate.extra_seconds();
                if judgement == Judgement::Slower && is_most {
                    slowed.push(candidate.clone());
                }
                judgement == Judgement::Unsure
            });
        }
        slowed.sort_by(|a, b| b.extra_seconds().total_cmp(&a.extra_seconds()));
        Ok(slowed)
    }

    fn with_culprit(&self, mut cause: Cause, slow_commit: SlowCommit, share: f64) -> Result<Cause> {
        let SlowCommit { slower: Slower { times, .. }, culprit, calls, lines, notes, .. } =
            slow_commit;
        let was = rounded(times.before);
        let is = rounded(times.after);
        if let Some(slowdown) = &mut cause.slowdown {
            slowdown.step = Some(SlowdownStep { was, is, share: rounded(share), calls, lines });
        }
        let is_committed = culprit.summary.commit.is_some();
        Ok(Cause {
            verdict: if is_committed { Verdict::Confirmed } else { Verdict::Uncommitted },
            culprit: Some(culprit),
            confidence: Some(self.options.confidence),
            typed_notes: notes_with_commits(notes, Some(self.stopwatch.scratch()))?,
            ..cause
        })
    }

    /// Slowdowns that come from the same hunks have one cause.
    fn add(&mut self, cause: Cause) {
        let origin = |cause: &Cause| {
            let culprit = cause.culprit.as_ref()?;
            let hunks = Vec::from_iter(culprit.hunks.iter().map(|it| (it.file.clone(), it.line)));
            Some((culprit.summary.commit.clone(), hunks))
        };
        match self.causes.iter_mut().find(|it| it.culprit.is_some() && origin(it) == origin(&cause))
        {
            Some(known) => known.tests.extend(cause.tests),
            None => self.causes.push(cause),
        }
    }
}

/// The cause of a slowdown before a culprit is known.
fn unconfirmed_cause(candidate: &Candidate, times: TimePair, suite: &Suite) -> Cause {
    let was = rounded(times.before);
    let is = rounded(times.after);
    let slowdown = Slowdown { was, is, unit: "seconds".to_owned(), step: None };
    let kind = "Slower".to_owned();
    let message = slowdown.headline();
    Cause {
        tests: vec![candidate.name.clone()],
        failure: FailureSummary { outcome: Outcome::Passed, kind, message, place: None },
        slowdown: Some(slowdown),
        ..Cause::new(candidate.workload.tests[0], Verdict::Unconfirmed, &suite.recording.runs)
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
