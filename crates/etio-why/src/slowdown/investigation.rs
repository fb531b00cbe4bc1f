//! Takes the survey's nominations one by one, and makes causes of those that hold.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::Outcome;

use super::answer::{Slowdown, SlowdownNote, SlowdownStep, Timing, TimingVerdict};
use super::culprits::{self, Context, Findings, Found};
use super::line::Trials;
use super::sampling::{Comparison, MAX_PAIRS, Slower, compare};
use super::statistics::{Judgement, Pair, Question, shares, shares_by_seconds, typical};
use super::stopwatch::{Stopwatch, tests_of};
use super::survey::{Candidate, Survey};
use super::{doubts, workloads};
use crate::error::Result;
use crate::executor::{Measured, Suite};
use crate::history::{GitHistory, Heat, Overlay, Revisions, State, Timeline};
use crate::{
    Cause, Event, Events, FailingTest, FailureSummary, Note, Options, Stage, Totals, Update,
    Verdict, explain,
};

/// Less of a slowdown may seem to have no culprit just because times vary.
const NOTABLE_REST: f64 = 0.3;
/// To take a command for quicker only makes the answer say less.
const RISK_FOR_A_QUICKER_COMMAND: f64 = 0.05;

pub(super) struct Investigation<'i, 'a> {
    suite: &'a Suite<'a>,
    revisions: &'i Revisions<'a>,
    options: &'i Options,
    /// The good revision and today.
    ends: [State; 2],
    /// By tree, their runs under the probe.
    counted: HashMap<Id, Option<Arc<Measured>>>,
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
        let ends = [revisions.state(good, Overlay::TestsAndUntracked)?, revisions.today_state()];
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

    /// After an error, `timing` and `causes` have what was known by then.
    pub(super) fn run(&mut self) -> Result<()> {
        let Self { suite, revisions, options, ends, .. } = *self;
        suite.monitor.check()?;
        suite.monitor.emit(Event::Stage(Stage::Time));
        let chosen = workloads::choose(ends, suite, revisions, options, &mut self.stopwatch)?;
        let question = Question::overall(chosen.resolution, 1.0 - options.confidence);
        (self.counted, self.doubts) = (chosen.counted, chosen.doubts);
        self.timing.timed = chosen.timed;
        self.timing.left_out = chosen.left_out;
        self.timing.unsure = chosen.too_slow;
        self.timing.noticeable_share = rounded(question.noticeable.gap.exp_m1());
        self.timing.noticeable_seconds = question.noticeable.seconds;

        let mut survey = Survey::new(ends, question, chosen.candidates);
        let outcome = self.follow(&mut survey, question);
        if self.causes.is_empty() {
            self.doubts.extend(self.stopwatch.uneven_file.as_deref().map(doubts::uneven_cache));
        }
        let timing = &mut self.timing;
        timing.unsure.extend(survey.open.into_iter().map(|it| it.name));
        timing.unsure.extend(BTreeSet::from_iter(survey.unsteady));
        if !self.causes.is_empty() {
            timing.verdict = TimingVerdict::Slower;
        } else if outcome.is_ok() && timing.unsure.is_empty() && self.doubts.is_empty() {
            timing.verdict = TimingVerdict::Same;
        }
        outcome
    }

    fn follow(&mut self, survey: &mut Survey<'a>, question: Question) -> Result<()> {
        let has_choice = survey.open.len() > 1;
        let (mut searches, mut refuted) = (0, 0.0);
        loop {
            self.suite.monitor.emit(Event::Stage(Stage::Time));
            self.stopwatch.set_swapped(false);
            let Some(mut candidate) = survey.nominate(&mut self.stopwatch)? else { return Ok(()) };
            // These parts of the risk add up to the whole, however many nominations are refuted.
            let after = |refuted: f64| {
                let parts = if has_choice { (refuted + 1.0) * (refuted + 2.0) } else { 1.0 };
                question.with_risk(question.risk_of_false_alarm / parts)
            };
            let mut gains = Vec::new();
            let time = || {
                let [times, command] = self.stopwatch.time_with_command(
                    self.ends,
                    &candidate.workload,
                    Stage::Time,
                )?;
                gains.extend(command.map(Pair::reversed));
                Ok(times)
            };
            let mut comparison = compare(after(refuted), time);
            if matches!(comparison, Ok(Comparison::Same)) && survey.lacks_company(&candidate) {
                refuted += 1.0;
                comparison =
                    survey.compare_in_company(&mut candidate, after(refuted), &mut self.stopwatch);
            }
            if !matches!(comparison, Ok(Comparison::Slower(_) | Comparison::Same)) {
                self.timing.unsure.push(candidate.name.clone());
            }
            let Some(whole) = comparison?.slowdown() else {
                refuted += 1.0;
                continue;
            };
            if question.with_risk(RISK_FOR_A_QUICKER_COMMAND).judge(&gains) == Judgement::Slower {
                self.doubts.push(doubts::moved_cost(&candidate.name));
                continue;
            }
            searches += 1;
            self.explain(&candidate, whole, searches <= self.options.max_causes, question, survey)?;
        }
    }

    /// Adds the causes of one slowdown, and takes what they also explain out of the survey.
    fn explain(
        &mut self,
        candidate: &Candidate<'a>,
        whole: Slower,
        may_search: bool,
        question: Question,
        survey: &mut Survey<'a>,
    ) -> Result<()> {
        let (monitor, runs) = (self.suite.monitor, &self.suite.recording.runs);
        let mut cause = slower(candidate, whole.times, self.suite);
        let failure = FailingTest { test: candidate.name.clone(), failure: cause.failure.clone() };
        monitor.emit(Update::Failures { totals: Totals::of(runs), failures: vec![failure] }.into());

        let mut findings = Findings::default();
        let mut outcome = Ok(());
        if may_search {
            outcome = self.search(candidate, whole, question, &mut cause, &mut findings);
        } else {
            findings.notes.push(Note::TooManyCauses(self.options.max_causes));
        }
        if outcome.is_ok() && findings.culprits.is_empty() {
            // No confirmed commit shows that the difference is not one between the two checkouts.
            self.stopwatch.set_swapped(true);
            let time = || self.stopwatch.time(self.ends, &candidate.workload, Stage::Time);
            match compare(question, time) {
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
        let shares = if findings.has_undone_step {
            shares_by_seconds(&steps, whole.times)
        } else {
            shares(&Vec::from_iter(steps.iter().map(|it| it.gap())), whole.gap())
        };
        let mut found = Vec::from_iter(findings.culprits.into_iter().zip(shares));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = 1.0 - found.iter().map(|it| it.1).sum::<f64>();
        if rest <= NOTABLE_REST {
            use SlowdownNote::{NoLongerTheCause, WonBack};
            findings.notes.retain(|it| {
                !matches!(it, Note::Slowdown(NoLongerTheCause { .. } | WonBack { .. }))
            });
        }
        // Any other note has a cause of its own, which stands for the rest.
        if let Some((greatest, _)) = found.first_mut()
            && rest > NOTABLE_REST
            && findings.notes.is_empty()
        {
            greatest.notes.push(Note::Slowdown(SlowdownNote::Unexplained { share: rest }));
        }

        let mut explained_seconds = whole.times.extra_seconds();
        let mut causes = Vec::new();
        for (found, share) in found {
            let mut others = Vec::new();
            if outcome.is_ok() {
                outcome = self.also_slowed(&found, question, survey).map(|it| others = it);
            }
            survey.open.retain(|open| others.iter().all(|it| it.name != open.name));
            others.retain(|it| !it.is_sum);
            explained_seconds += others.iter().map(Candidate::extra_seconds).sum::<f64>();
            let mut cause = self.with_culprit(cause.clone(), found, share)?;
            cause.tests.extend(others.into_iter().map(|it| it.name));
            causes.push(cause);
        }
        if !findings.notes.is_empty() {
            cause.typed_notes =
                explain::with_commits(findings.notes, Some(self.stopwatch.scratch()))?;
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
        question: Question,
        cause: &mut Cause,
        findings: &mut Findings,
    ) -> Result<()> {
        let Self { suite, revisions, options, ends: [good, today], .. } = *self;
        suite.monitor.emit(Event::Stage(Stage::ReadHistory));
        // No line is more suspect than another, since all tests pass.
        let heat = Heat::spread([]);
        let timeline =
            Timeline::read(revisions, today.commit, &[good.commit], today.overlay, heat.watched())?;
        // Among others a test may make other calls than alone.
        let has_all_tests = candidate.workload.tests.len() >= self.timing.timed;
        let mut trials = Trials {
            name: &candidate.name,
            workload: &candidate.workload,
            history: &GitHistory::new(revisions, &timeline, &heat, candidate.workload.tests[0]),
            stopwatch: &mut self.stopwatch,
            monitor: suite.monitor,
            counted: if has_all_tests { self.counted.clone() } else { HashMap::new() },
            tried: BTreeSet::new(),
            obstacle: None,
            suspect: None,
            stage: None,
        };
        let question = question.part_of(whole.gap());
        let context = Context { suite, options, good: good.commit, whole, question };
        let outcome = culprits::find(context, &mut trials, findings);
        cause.search_runs = trials.tried.len();
        match &outcome {
            Ok(()) => {}
            Err(error) if suite.monitor.check().is_ok() => {
                findings.notes.push(Note::BrokeOff(error.to_string()));
            }
            Err(_) if findings.culprits.is_empty() => {
                let open = (0..timeline.floor_number()).map(|number| timeline.revision(number));
                let (tried, suspect) = (trials.tried.len(), trials.suspect);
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
        found: &Found,
        question: Question,
        survey: &Survey<'a>,
    ) -> Result<Vec<Candidate<'a>>> {
        let mut open =
            Vec::from_iter(survey.seemingly_slower().into_iter().map(|it| (it, Vec::new())));
        // Bonferroni's correction. Those that fall short stay in the survey.
        let risk = question.risk_of_false_alarm / open.len().max(1) as f64;
        let question = Question { risk_of_miss: 0.1, ..question.with_risk(risk) };
        let (states, stage) =
            ([found.boundary.before, found.boundary.after], Stage::CheckOtherTests);
        let mut slowed = Vec::new();
        for _ in 0..MAX_PAIRS / 2 {
            // A sum is of no interest once the tests in it are settled.
            if open.iter().all(|(it, _)| it.is_sum) {
                break;
            }
            let tests = tests_of(open.iter().map(|(it, _)| &it.workload));
            let runs = self.stopwatch.run_both(states, &tests, stage)?;
            open.retain_mut(|(candidate, pairs)| {
                let Some(pair) = candidate.workload.times(&runs) else { return false };
                pairs.push(pair);
                let judgement = question.judge(pairs);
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

    fn with_culprit(&self, mut cause: Cause, found: Found, share: f64) -> Result<Cause> {
        let Found { slower: Slower { times, .. }, culprit, calls, lines, notes, .. } = found;
        let (was, is) = (rounded(times.before), rounded(times.after));
        if let Some(slowdown) = &mut cause.slowdown {
            slowdown.step = Some(SlowdownStep { was, is, share: rounded(share), calls, lines });
        }
        let is_committed = culprit.summary.commit.is_some();
        Ok(Cause {
            verdict: if is_committed { Verdict::Confirmed } else { Verdict::Uncommitted },
            culprit: Some(culprit),
            confidence: Some(self.options.confidence),
            typed_notes: explain::with_commits(notes, Some(self.stopwatch.scratch()))?,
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

/// With no culprit yet.
fn slower(candidate: &Candidate, times: Pair, suite: &Suite) -> Cause {
    let (was, is) = (rounded(times.before), rounded(times.after));
    let slowdown = Slowdown { was, is, unit: "seconds".to_owned(), step: None };
    let (kind, message) = ("Slower".to_owned(), slowdown.headline());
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
