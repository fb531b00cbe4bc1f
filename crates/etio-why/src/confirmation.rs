//! From a commit that the search settled on, to a verdict.

use etio_core::counted;
use etio_git::Id;
use etio_runs::{Outcome, TestRun};
use etio_sandbox::Refusal;

use crate::error::{Result, WhyError};
use crate::inquiry::{Break, Finding, Inquiry, trial};
use crate::lab::State;
use crate::repeater::Haste;
use crate::search::Seen;
use crate::symptom::{Sighting, Symptom};
use crate::{CommitSummary, Culprit, Verdict, hunks};

/// Each side of a culprit is run this many more times.
const CONFIRMATIONS: usize = 2;

impl<'a> Inquiry<'_, 'a> {
    /// Where the whole history cannot be read, the messages at hand still tell it.
    fn pull_request(&self, breaks: &[Break]) -> Option<u64> {
        let by_set =
            |found: &Break| self.lab.testbed.scratch.sets()?.of(found.commit.id)?.pull_request();
        breaks.iter().rev().find_map(|found| by_set(found).or_else(|| found.commit.pull_request()))
    }

    /// `breaks` run from the first-parent commit inwards to the culprit.
    pub(crate) fn confirm(&mut self, breaks: Vec<Break>, today: &Symptom) -> Result<Finding<'a>> {
        self.lab.repeater.watcher.stage("Running both sides of the culprit again");
        if let Some(finding) = self.cast_doubt(&breaks)? {
            return Ok(finding);
        }
        let (landed, found) = (&breaks[0], &breaks[breaks.len() - 1]);
        let mut tests = self.broken_by(landed, found)?;
        if tests.first().is_none_or(|test| test.id != self.group[0].id) {
            let note = "It did not do the same when it ran with the other failing tests.";
            return Ok(Finding::refuted(&self.group[..1], Verdict::Flaky, note));
        }
        let narrowed = hunks::narrow(self.lab, found, &trial(&tests), self.heat, self.options)?;
        let there = self.observe(found.after)?;
        self.sides = vec![landed.before, landed.after];
        let mended = narrowed.mended.filter(|_| narrowed.mends_today == Some(true));
        let newer = match mended.map_or(Ok(Vec::new()), |it| self.newer_victims(&breaks, it)) {
            Err(WhyError::OutOfTime) => Vec::new(),
            newer => newer?,
        };
        let mend = match mended {
            None => Err(None),
            Some(mended) => match self.check_mend(mended) {
                Err(WhyError::OutOfTime) => {
                    Err(Some("The budget ran out before a patch was checked.".to_owned()))
                }
                checked => checked?,
            },
        };
        let summary =
            |found: &Break| CommitSummary::of(&found.commit, self.lab.testbed.scratch.today());
        let culprit = Culprit {
            summary: summary(found),
            landed_as: summary(landed).commit,
            pull_request: self.pull_request(&breaks),
            other_failure: (there.symptom())
                .filter(|_| there.against(today) == Seen::FailsOtherwise)
                .map(|symptom| symptom.summary.clone()),
            hunks: narrowed.hunks,
            all_hunks: narrowed.all_hunks,
            is_minimal: narrowed.is_minimal,
            mends_today: narrowed.mends_today,
            changes: narrowed.changes,
            patch: mend.clone().ok(),
            untested_callers: Vec::new(),
        };
        let verdict =
            if culprit.landed_as.is_some() { Verdict::Confirmed } else { Verdict::Uncommitted };
        let mut notes = Vec::from_iter(mend.err().flatten());
        notes.extend(self.caveats(found, narrowed.was_cut_short));
        notes.extend(newer.first().map(|first| {
            let others = match newer.len() - 1 {
                0 => String::new(),
                more => format!(" and {}", counted(more, "other test")),
            };
            format!(
                "{}{others} could not run back then, but the same undoing is a mend today.",
                first.id
            )
        }));
        tests.extend(newer);
        Ok(Finding { culprit: Some(culprit), notes, ..Finding::new(&tests, verdict, None) })
    }

    /// What to answer in place of a culprit, if the breaks do not bear a second look.
    fn cast_doubt(&mut self, breaks: &[Break]) -> Result<Option<Finding<'a>>> {
        if self.was_only_slow(&breaks[0])? {
            let note =
                "It is slow at many revisions, and no limit tells them apart; see --timeout.";
            return Ok(Some(Finding::refuted(self.group, Verdict::Unconfirmed, note)));
        }
        let mut doubt = self.repeat(&breaks[0])?;
        if let ([_, .., inner], None) = (breaks, &doubt) {
            doubt = self.repeat(inner)?;
        }
        if let Some(doubt) = doubt {
            return Ok(Some(Finding::refuted(&self.group[..1], Verdict::Flaky, &doubt)));
        }
        for found in breaks {
            if let Some(refused) = self.refused_only_after(found) {
                let commit = found.commit.id.short();
                let note = format!("The search leads to {commit}, but from there on {refused}");
                return Ok(Some(Finding::new(self.group, Verdict::Unconfirmed, Some(note))));
            }
            if let Some(stale) = self.lab.stale_at(found.before)? {
                let commit = found.commit.id.short();
                let note = format!("The search leads to {commit}, but each revision {stale}");
                return Ok(Some(Finding::new(self.group, Verdict::Unconfirmed, Some(note))));
            }
        }
        Ok(None)
    }

    /// A commit that begins to use a server fails in the sandbox, whether or not it has a bug.
    fn refused_only_after(&self, found: &Break) -> Option<String> {
        let before = self.lab.refusals_at(found.before);
        Refusal::explain(self.lab.refusals_at(found.after).difference(&before))
    }

    fn caveats(&self, found: &Break, was_cut_short: bool) -> Vec<String> {
        let mut notes = Vec::new();
        if found.commit.parents.len() > 1 {
            let note = "No single commit of the merged branch could be shown to break it, so the \
                        merge as a whole is the answer.";
            notes.push(note.to_owned());
        }
        if was_cut_short {
            let next = self.how_to_go_on();
            notes.push(format!("The budget ran out as the hunks were narrowed.{next}"));
        }
        if self.lab.lenient.contains(&found.before.tree) {
            let note = "Today's test file imports names that did not exist then. They were left \
                        out, since this test does not use them.";
            notes.push(note.to_owned());
        }
        let fit = self.lab.fits.get(&found.before.head);
        notes.extend(fit.and_then(|fit| fit.note()).map(str::to_owned));
        notes
    }

    /// The search ends a test early, so it may have taken a slow one for one that hangs.
    fn was_only_slow(&mut self, found: &Break) -> Result<bool> {
        let (lead, repeater) = (&self.group[..1], &self.lab.repeater);
        let was_hurried = repeater.limit(lead, Haste::Careful) < repeater.command.timeout;
        if !was_hurried || !self.lab.recall(found.after, lead[0]).is_some_and(Sighting::is_time_out)
        {
            return Ok(false);
        }
        let is_slow = self.lab.run_patiently(found.after, lead)?.is_pass();
        if is_slow {
            self.lab.forget(Sighting::is_time_out);
        }
        Ok(is_slow)
    }

    /// Runs both sides afresh, and tells of any run that disagrees.
    fn repeat(&mut self, found: &Break) -> Result<Option<String>> {
        if let Some(tally) = self.chance.clone() {
            return self.take_turns(found, &tally);
        }
        let tests = trial(self.group);
        for round in 0..CONFIRMATIONS {
            self.lab.repeater.watcher.progress(round as u64, Some(CONFIRMATIONS as u64));
            for (state, should_pass) in [(found.before, true), (found.after, false)] {
                let sighting = self.lab.run_afresh(state, &tests)?;
                let holds =
                    if should_pass { sighting.is_pass() } else { sighting.symptom().is_some() };
                if !holds {
                    let earlier = if should_pass { "passed" } else { "failed" };
                    return Ok(Some(format!(
                        "It {earlier} at {} during the search, but in another run there it {}.",
                        state.head.short(),
                        sighting.describe()
                    )));
                }
            }
        }
        Ok(None)
    }

    /// The tests that pass before both commits and fail at both.
    fn broken_by(&mut self, landed: &Break, found: &Break) -> Result<Vec<&'a TestRun>> {
        let others = self.others.iter().filter(|test| test.outcome != Outcome::TimedOut);
        let mut tests: Vec<_> = self.group.iter().chain(others).copied().collect();
        for found in [landed, found] {
            self.lab.run_unseen(found.before, &tests)?;
            tests.retain(|test| self.lab.recall(found.before, test).is_some_and(Sighting::is_pass));
            self.lab.run_unseen(found.after, &tests)?;
            tests.retain(|test| self.fails_for_this_cause(test, found.after));
        }
        Ok(tests)
    }

    /// The tests that cannot run before the culprit, and pass in `mended` though not today. A search
    /// of their own would find no pass.
    fn newer_victims(&mut self, breaks: &[Break], mended: Id) -> Result<Vec<&'a TestRun>> {
        // Where tests fail by chance, one pass says nothing.
        if self.chance.is_some() {
            return Ok(Vec::new());
        }
        let cannot_run = |test: &&TestRun| {
            let mut sightings = breaks.iter().filter_map(|it| self.lab.recall(it.before, test));
            sightings.any(|sighting| matches!(sighting, Sighting::NotRun(_)))
        };
        let failing = self.group.iter().chain(self.others).copied();
        let mut tests = Vec::from_iter(failing.filter(cannot_run));
        let today = self.lab.today();
        for (state, should_pass) in [(today, false), (State { tree: mended, ..today }, true)] {
            self.lab.run_unseen(state, &tests)?;
            let passes = |test| self.lab.recall(state, test).is_some_and(Sighting::is_pass);
            tests.retain(|&test| passes(test) == should_pass);
        }
        Ok(tests)
    }

    /// A test of another group must fail as it does today, or it may have been mended and broken since.
    fn fails_for_this_cause(&self, test: &TestRun, state: State) -> bool {
        self.lab.recall(state, test).and_then(Sighting::symptom).is_some_and(|symptom| {
            self.group.iter().any(|member| member.id == test.id)
                || self.lab.repeater.symptom_today(test).is_like(symptom)
        })
    }
}
