//! The experiments for one group of failing tests.

use std::ops::ControlFlow::{Break as Done, Continue};

use etio_core::counted;
use etio_git::{Commit, Id};
use etio_runs::{Outcome, TestRun};

use crate::error::{Result, WhyError};
use crate::flaky::Tally;
use crate::history::{Heat, Timeline};
use crate::lab::{Lab, Overlay, State};
use crate::search::{Next, Search, Seen};
use crate::symptom::{Sighting, Symptom};
use crate::{CommitSummary, Culprit, Difference, Options, Verdict};

/// Tests join the first one in each trial until they add up to this.
const TRIAL_MILLISECONDS: u64 = 5000;
/// Revisions after the culprit that are tried, in case the test passed again in between.
const CROSS_CHECKS: usize = 2;
/// The search for a pass gives up after so many, unless the user says otherwise.
const REVISIONS: usize = 32;
/// A commit can hide the project from its tests, but far more often it was never installed.
const REVISIONS_IF_UNIMPORTABLE: usize = 4;
const SHOWN_CHOICES: usize = 8;
/// The search begins again when the runs that should confirm its answer speak against it.
const MOST_ATTEMPTS: usize = 6;

pub(crate) struct Inquiry<'l, 'a> {
    pub(crate) lab: &'l mut Lab<'a>,
    pub(crate) options: &'l Options,
    /// The search follows the first.
    pub(crate) group: &'l [&'a TestRun],
    /// Failing tests of other groups, which may turn out to have the same culprit.
    pub(crate) others: &'l [&'a TestRun],
    pub(crate) heat: &'l Heat,
    /// The revisions tried on the way to the first-parent commit.
    pub(crate) tried: Vec<State>,
    /// Those before and at that commit, once it is confirmed.
    pub(crate) sides: Vec<State>,
    /// The first test passed in some run in the user's own tree.
    pub(crate) is_unsteady: bool,
    /// Set once the first test is known to fail by chance.
    pub(crate) chance: Option<Tally>,
    /// Of the search, from 1.
    pub(crate) attempt: usize,
    /// The first-parent commits that are still in question, once some revision has passed.
    pub(crate) open: Option<Vec<Id>>,
}

/// What the experiments showed of some tests.
pub(crate) struct Finding<'a> {
    pub(crate) tests: Vec<&'a TestRun>,
    pub(crate) verdict: Verdict,
    pub(crate) culprit: Option<Culprit>,
    pub(crate) test_changed_by: Option<CommitSummary>,
    pub(crate) notes: Vec<String>,
    pub(crate) needs_tests: Vec<String>,
    pub(crate) failure_rate: Option<f64>,
    pub(crate) confidence: Option<f64>,
    pub(crate) differences: Vec<Difference>,
    /// A run spoke against what the search had seen.
    pub(crate) is_refuted: bool,
    /// The failure is that of an installed copy, whose runs hold none of the tree's lines.
    pub(crate) is_of_a_copy: bool,
}

/// A commit, with the test passing before it and failing at it.
pub(crate) struct Break {
    pub(crate) commit: Commit,
    pub(crate) before: State,
    pub(crate) after: State,
}

impl<'a> Finding<'a> {
    pub(crate) fn new(tests: &[&'a TestRun], verdict: Verdict, note: Option<String>) -> Self {
        let (tests, notes) = (tests.to_vec(), Vec::from_iter(note));
        Self {
            tests,
            verdict,
            culprit: None,
            test_changed_by: None,
            notes,
            needs_tests: Vec::new(),
            failure_rate: None,
            confidence: None,
            differences: Vec::new(),
            is_refuted: false,
            is_of_a_copy: false,
        }
    }

    pub(crate) fn refuted(tests: &[&'a TestRun], verdict: Verdict, note: &str) -> Self {
        Self { is_refuted: true, ..Self::new(tests, verdict, Some(note.to_owned())) }
    }
}

impl<'a> Inquiry<'_, 'a> {
    /// The finding holds the group's first test, but perhaps not all of the others.
    pub(crate) fn conduct(&mut self, timeline: &Timeline, good: Option<Id>) -> Result<Finding<'a>> {
        self.lab.set_prelude(&[]);
        self.lab.set_streak(1);
        let finding = match self.search_until_sure(timeline, good) {
            Err(WhyError::OutOfTime) => self.out_of_time(),
            finding => finding?,
        };
        Ok(self.with_circumstances(finding))
    }

    fn search_until_sure(&mut self, timeline: &Timeline, good: Option<Id>) -> Result<Finding<'a>> {
        let mut symptom = match self.reproduce()? {
            Continue(symptom) => symptom,
            Done(finding) => return Ok(finding),
        };
        loop {
            self.attempt += 1;
            let finding = self.search(timeline, good, &symptom)?;
            if !finding.is_refuted || self.attempt == MOST_ATTEMPTS {
                return Ok(finding);
            }
            if finding.verdict != Verdict::Flaky || self.chance.is_some() {
                continue;
            }
            if self.lab.memory().distrust() {
                self.lab.forget(|_| true);
            } else {
                match self.by_chance(Tally::default())? {
                    Continue(shared) => symptom = shared,
                    Done(finding) => return Ok(finding),
                }
            }
        }
    }

    fn search(
        &mut self,
        timeline: &Timeline,
        good: Option<Id>,
        symptom: &Symptom,
    ) -> Result<Finding<'a>> {
        if let Some(found) = self.try_without_untracked_files(timeline)? {
            return self.confirm(vec![found], symptom);
        }
        if let Some(good) = good {
            let state = self.lab.state(good, timeline.overlay)?;
            self.count(state);
            if self.observe(state)?.against(symptom) == Seen::Fails
                && self.chance.is_none()
                && let Some(finding) = self.blame_environment(good, timeline)?
            {
                return Ok(finding);
            }
        }
        match self.pursue(timeline, good, symptom)? {
            Some(finding) => Ok(finding),
            None => self.no_revision_passes(timeline, good, symptom),
        }
    }

    /// Follows a timeline to its culprit. `None` if no revision passes.
    pub(crate) fn pursue(
        &mut self,
        timeline: &Timeline,
        good: Option<Id>,
        symptom: &Symptom,
    ) -> Result<Option<Finding<'a>>> {
        self.lab.repeater.watcher.stage("Searching the history");
        let weights = timeline.weights(self.heat, self.lab.testbed.scratch.repository());
        let mut search = Search::new(weights, self.most_revisions());
        if good == Some(timeline.floor.id) && timeline.floor_number() > 0 {
            let state = self.lab.state(timeline.floor.id, timeline.overlay)?;
            search.note(timeline.floor_number(), self.observe(state)?.against(symptom));
        }
        let end = loop {
            let end = self.drive(&mut search, timeline, symptom);
            self.open = search.open().map(|open| open.map(|it| timeline.revision(it)).collect());
            for revision in search.tried() {
                self.count(self.lab.state(timeline.revision(revision), timeline.overlay)?);
            }
            match end? {
                Next::Settled(culprit)
                    if self.passed_since(culprit, &mut search, timeline, symptom)? => {}
                end => break end,
            }
        };
        match end {
            Next::Settled(culprit) => {
                let landed = self.break_at(timeline.revision(culprit), timeline.overlay)?;
                let breaks = self.descend(landed, timeline.overlay)?;
                self.confirm(breaks, symptom).map(Some)
            }
            Next::Among(candidates) => self.one_of(candidates, timeline).map(Some),
            Next::Try(_) | Next::NoPass => Ok(None),
        }
    }

    fn most_revisions(&self) -> usize {
        let usual =
            if self.import_mend().is_some() { REVISIONS_IF_UNIMPORTABLE } else { REVISIONS };
        self.options.most_revisions.unwrap_or(usual)
    }

    pub(crate) fn observe(&mut self, state: State) -> Result<Sighting> {
        self.lab.observe(state, &trial(self.group))
    }

    pub(crate) fn count(&mut self, state: State) {
        let mut known = self.tried.iter().copied().chain([self.lab.today()]);
        if !known.any(|other| other.tree == state.tree) {
            self.tried.push(state);
        }
    }

    fn drive(
        &mut self,
        search: &mut Search,
        timeline: &Timeline,
        symptom: &Symptom,
    ) -> Result<Next> {
        loop {
            let done = search.tried().count() as u64;
            self.lab.repeater.watcher.progress(done, Some(done + search.tries_left() as u64));
            match search.next() {
                Next::Try(_) => {
                    let revisions = search.next_few(self.options.parallel);
                    let state = |&it| self.lab.state(timeline.revision(it), timeline.overlay);
                    let states = revisions.iter().map(state).collect::<Result<Vec<_>>>()?;
                    self.lab.observe_all(&states, &trial(self.group))?;
                    for (revision, state) in revisions.into_iter().zip(states) {
                        search.note(revision, self.observe(state)?.against(symptom));
                    }
                }
                end => return Ok(end),
            }
        }
    }

    fn passed_since(
        &mut self,
        culprit: usize,
        search: &mut Search,
        timeline: &Timeline,
        symptom: &Symptom,
    ) -> Result<bool> {
        for _ in 0..CROSS_CHECKS {
            let Some(revision) = search.cross_check(culprit) else { break };
            let state = self.lab.state(timeline.revision(revision), timeline.overlay)?;
            let seen = self.observe(state)?.against(symptom);
            search.note(revision, seen);
            if seen == Seen::Passes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Untracked files go into every revision, which would hide one that is itself the cause.
    fn try_without_untracked_files(&mut self, timeline: &Timeline) -> Result<Option<Break>> {
        let (commit, after) = (self.lab.testbed.scratch.today().clone(), self.lab.today());
        let before = self.lab.state(after.head, Overlay::Tests)?;
        if before.tree == self.lab.state(after.head, timeline.overlay)?.tree {
            return Ok(None);
        }
        let passes = self.observe(before)?.is_pass();
        // With no tracked change and no pass, that was today's revision again, and no other.
        if passes || timeline.revision(0) == commit.id {
            self.count(before);
        }
        Ok(passes.then_some(Break { commit, before, after }))
    }

    fn break_at(&self, commit: Id, overlay: Overlay) -> Result<Break> {
        let commit = self.lab.commit(commit)?;
        let (before, after) =
            (self.lab.state(commit.parents[0], overlay)?, self.lab.state(commit.id, overlay)?);
        Ok(Break { commit, before, after })
    }

    /// The break, then the one inside the branch that it merged, and so on inwards.
    fn descend(&mut self, landed: Break, overlay: Overlay) -> Result<Vec<Break>> {
        let mut breaks = vec![landed];
        while let Some(inner) = self.search_branches(&breaks, overlay)? {
            breaks.push(inner);
        }
        Ok(breaks)
    }

    fn search_branches(&mut self, outer: &[Break], overlay: Overlay) -> Result<Option<Break>> {
        let merge = &outer[outer.len() - 1];
        let Sighting::Failed(symptom) = self.observe(merge.after)? else { return Ok(None) };
        // What a passing revision already holds cannot be the culprit.
        let bounds: Vec<_> = outer.iter().map(|found| found.before.head).collect();
        for &tip in &merge.commit.parents[1..] {
            self.lab.repeater.watcher.stage("Searching the merged branch");
            if self.observe(self.lab.state(tip, overlay)?)?.symptom().is_none() {
                continue;
            }
            let heat = self.heat.at(self.lab, tip)?;
            let branch = Timeline::read(self.lab, tip, &bounds, overlay, heat.watched())?;
            let weights = branch.weights(&heat, self.lab.testbed.scratch.repository());
            let mut search = Search::new(weights, self.most_revisions());
            if let Next::Settled(culprit) = self.drive(&mut search, &branch, &symptom)? {
                return self.break_at(branch.revision(culprit), overlay).map(Some);
            }
        }
        Ok(None)
    }

    fn one_of(
        &mut self,
        candidates: std::ops::Range<usize>,
        timeline: &Timeline,
    ) -> Result<Finding<'a>> {
        let gap = self.lab.state(timeline.revision(candidates.end - 1), timeline.overlay)?;
        let mut note = format!(
            "The culprit is one of {}, between which the test {}",
            counted(candidates.len(), "commit"),
            self.observe(gap)?.describe()
        );
        for candidate in candidates.clone().take(SHOWN_CHOICES) {
            let commit = self.lab.commit(timeline.revision(candidate))?;
            let is_real = commit.id != self.lab.testbed.scratch.today().id;
            let name = if is_real { commit.id.short() } else { "-------".to_owned() };
            note += &format!("\n  {name} {}", commit.subject());
        }
        if candidates.len() > SHOWN_CHOICES {
            note += &format!("\n  and so on, back to {}", gap.head.short());
        }
        Ok(Finding::new(self.group, Verdict::Unconfirmed, Some(note)))
    }

    fn out_of_time(&self) -> Finding<'a> {
        let state = match self.open.as_deref() {
            None if self.tried.is_empty() => "before any other revision was tried".to_owned(),
            None => format!("with no pass at {} tried", counted(self.tried.len(), "revision")),
            Some([only]) => format!("before {} could be confirmed", only.short()),
            Some(open) => format!("with {} left in question", counted(open.len(), "commit")),
        };
        let note = format!("The budget ran out {state}.{}", self.how_to_go_on());
        Finding::new(self.group, Verdict::Unconfirmed, Some(note))
    }

    pub(crate) fn how_to_go_on(&self) -> &'static str {
        if self.lab.memory().is_kept() { " The same command goes on from there." } else { "" }
    }
}

/// The first test, and as many of the next as are quick.
pub(crate) fn trial<'a>(tests: &[&'a TestRun]) -> Vec<&'a TestRun> {
    let mut spent = 0;
    let is_quick = |test: &&&TestRun| {
        spent +=
            if test.outcome == Outcome::TimedOut { TRIAL_MILLISECONDS } else { test.milliseconds };
        spent < TRIAL_MILLISECONDS
    };
    tests[..1].iter().chain(tests[1..].iter().take_while(is_quick)).copied().collect()
}
