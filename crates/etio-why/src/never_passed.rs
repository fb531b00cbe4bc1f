//! What it means when no revision passes under today's tests.

use std::collections::HashMap;

use etio_core::counted;
use etio_git::{Id, Lineage};
use etio_runs::{Outcome, TestRun};
use etio_sandbox::Tier;

use crate::error::Result;
use crate::history::Timeline;
use crate::inquiry::{Finding, Inquiry};
use crate::lab::Overlay;
use crate::repeater::Haste;
use crate::symptom::{Sighting, Symptom};
use crate::{CommitSummary, Verdict};

const SHALLOW: &str = "this clone is shallow. `git fetch --unshallow` brings the older ones.";

impl<'a> Inquiry<'_, 'a> {
    pub(crate) fn no_revision_passes(
        &mut self,
        timeline: &Timeline,
        good: Option<Id>,
        symptom: &Symptom,
    ) -> Result<Finding<'a>> {
        if let Some(finding) = self.search_test_code(good, symptom)? {
            return Ok(finding);
        }
        if let Some(mend) = self.import_mend() {
            return Ok(self.unimportable(mend, timeline, symptom));
        }
        if self.chance.is_some() {
            let tried = counted(self.tried.len(), "other revision");
            let note =
                format!("It passed steadily at none of {tried} tried, so no commit is to blame.");
            return Ok(Finding::new(self.group, Verdict::Flaky, Some(note)));
        }
        if let Some(finding) = good.map_or(Ok(None), |it| self.blame_environment(it, timeline))? {
            return Ok(finding);
        }
        if let Some(doubt) = self.doubt(timeline, good)? {
            return Ok(Finding::new(self.group, Verdict::Unconfirmed, Some(doubt)));
        }
        let mut note = match (self.tried.len(), timeline.floor_number(), good) {
            (_, _, Some(good)) => format!(
                "As it is written today, it does not pass at {} either, the revision given as good. \
                 Without --good, older ones are searched.",
                good.short()
            ),
            (_, 0, _) => "The code under test has not changed since the first commit.".to_owned(),
            (tried, all, _) if tried >= all => "It passes at no earlier revision.".to_owned(),
            (tried, all, _) => format!(
                "It passes at none of {} tried, out of {all}. If you know one where it \
                 did, give it with --good.",
                counted(tried, "revision")
            ),
        };
        let unrunnable =
            self.tried.iter().filter_map(|&state| match self.lab.recall(state, self.group[0])? {
                Sighting::NotRun(reason) => Some((self.lab.commit(state.head).ok()?, reason)),
                _ => None,
            });
        let unrunnable: Vec<_> = unrunnable.collect();
        if let Some((newest, reason)) =
            unrunnable.iter().rev().max_by_key(|(commit, _)| commit.time)
        {
            let (count, newest) = (unrunnable.len(), newest.id.short());
            note += &format!(
                "\n{count} of them cannot run it, and may hide a pass. At {newest}: {reason}"
            );
        }
        let mut finding = self.never_passed(note)?;
        finding.notes.extend(self.unheeded_lock(timeline));
        Ok(finding)
    }

    pub(crate) fn import_mend(&self) -> Option<String> {
        self.lab.repeater.command.likely_import_mend(self.group[0])
    }

    /// One finding for all tests that lack the same module.
    fn unimportable(&self, mend: String, timeline: &Timeline, symptom: &Symptom) -> Finding<'a> {
        let is_alike =
            |test: &&TestRun| self.lab.repeater.symptom_today(test).has_message_of(symptom);
        let others = self.others.iter().copied().filter(is_alike);
        let tests = Vec::from_iter(self.group.iter().copied().chain(others));
        let mut finding = Finding::new(&tests, Verdict::Environment, Some(mend));
        if timeline.floor.is_boundary {
            finding.notes.push(format!("They may pass at some revision, but {SHALLOW}"));
        } else if self.tried.len() < timeline.floor_number() {
            let tried = counted(self.tried.len(), "other revision");
            let note = format!("Nor do they pass at {tried}. If they once did, give --good.");
            finding.notes.push(note);
        }
        finding
    }

    /// Today's tests laid over each revision hide a break in a fixture, a helper or test data. If
    /// the test did not fail as it was last written, the search is made again with each revision's own.
    fn search_test_code(
        &mut self,
        good: Option<Id>,
        symptom: &Symptom,
    ) -> Result<Option<Finding<'a>>> {
        let today = self.lab.testbed.scratch.today().id;
        let written = self.last_change(self.group[0], Lineage::FirstParents)?;
        let Some(written) = written.filter(|&written| written != today) else { return Ok(None) };
        let (overlay, watched) = (Overlay::Untracked, self.heat.watched());
        let bounds = Vec::from_iter(good.into_iter().chain([written]));
        let timeline = Timeline::read(self.lab, today, &bounds, overlay, watched)?;
        let floor = self.lab.state(timeline.floor.id, overlay)?;
        self.count(floor);
        if self.observe(floor)?.symptom().is_some() {
            return Ok(None);
        }
        let mut finding = self.pursue(&timeline, Some(timeline.floor.id), symptom)?;
        if let Some(finding) = &mut finding {
            let note = "No revision passes with today's test code, so each ran with its own.";
            finding.notes.push(note.to_owned());
        }
        Ok(finding)
    }

    /// Why the want of a pass proves nothing.
    fn doubt(&self, timeline: &Timeline, good: Option<Id>) -> Result<Option<String>> {
        let (lab, lead) = (&*self.lab, self.group[0]);
        let spoilt = self.tried.iter().find_map(|&state| match lab.recall(state, lead)? {
            Sighting::Spoilt(reason) => Some((state.head.short(), reason)),
            _ => None,
        });
        let runs = &lab.repeater.recording.runs;
        let (files, limit) = (&runs.files, lab.repeater.limit(&[lead], Haste::Careful));
        let at_good = good.map(|good| lab.state(good, timeline.overlay)).transpose()?;
        let at_good = at_good.and_then(|state| Some((state.head, lab.recall(state, lead)?)));
        let doubt = if let Some((revision, reason)) = spoilt {
            format!("some could not be tried. At {revision}, {reason}")
        } else if let Some(refused) = lab.refused_today() {
            refused
        } else if timeline.floor.is_boundary {
            SHALLOW.to_owned()
        } else if let Some((good, Sighting::Passed)) = at_good {
            let (good, fork) = (good.short(), timeline.floor.id.short());
            return Ok(Some(format!(
                "It passes at {good}, but not at {fork}, where that branch left this one. Without \
                 --good, older revisions are searched."
            )));
        } else if files.iter().all(|file| lab.repeater.test_code.contains(&file.path))
            && !lab.repeater.recording.may_be_compiled()
            && lead.definition.is_some()
        {
            "the tests ran none of this repository's code. If they use an installed copy of it, \
             install it in editable mode or put it on PYTHONPATH."
                .to_owned()
        } else if let Some(leftover) = lab.any_leftover() {
            format!("each {leftover}")
        } else if lab.repeater.command.is_in_container() {
            "the container may hold today's code. Mount the working folder into it, or build its \
             image with --setup."
                .to_owned()
        } else if self.options.sandbox.allows_network
            && lab.repeater.recording.has_no_runner()
            && lab.testbed.tier() == Some(Tier::Namespaces)
        {
            "a daemon that the command uses, such as Docker's, sees your own tree and not the \
             revision. With ETIO_SANDBOX=landlock, each revision has a path of its own."
                .to_owned()
        } else if lead.outcome == Outcome::TimedOut && limit < lab.repeater.command.timeout {
            format!("each had only {} s. With --timeout, each gets that long.", limit.as_secs())
        } else {
            return Ok(None);
        };
        Ok(Some(format!("No revision was seen to pass, but {doubt}")))
    }

    /// For the tests that one commit wrote. Those of another get a finding of their own.
    fn never_passed(&mut self, note: String) -> Result<Finding<'a>> {
        let mut tests = self.unmended();
        let written = self.last_change(tests[0], Lineage::All)?;
        let mut by_definition = HashMap::new();
        tests.retain(|test| {
            *by_definition.entry((test.definition, test.file)).or_insert_with(|| {
                self.last_change(test, Lineage::All).is_ok_and(|other| other == written)
            })
        });
        let commit = written.map(|id| self.lab.commit(id)).transpose()?;
        let test_changed_by =
            commit.map(|c| CommitSummary::of(&c, self.lab.testbed.scratch.today()));
        Ok(Finding { test_changed_by, ..Finding::new(&tests, Verdict::NeverPassed, Some(note)) })
    }

    /// The first test, and those that ran beside it and never passed either.
    pub(crate) fn unmended(&self) -> Vec<&'a TestRun> {
        let states = || self.tried.iter().copied().chain([self.lab.today()]);
        let never_passes = |test: &&&TestRun| {
            states().all(|state| self.lab.recall(state, test).is_some_and(|seen| !seen.is_pass()))
        };
        self.group[..1].iter().chain(self.group[1..].iter().filter(never_passes)).copied().collect()
    }

    fn last_change(&self, test: &TestRun, lineage: Lineage) -> Result<Option<Id>> {
        let runs = &self.lab.repeater.recording.runs;
        let Some(file) = test.definition.map(|span| span.file).or(test.file) else {
            return Ok(None);
        };
        let lines = test.definition.map(|span| span.first..=span.last);
        let (scratch, path) = (&self.lab.testbed.scratch, runs.file(file).path.as_ref());
        // Git refuses a file that it does not track, such as a generated one.
        let found = scratch.repository().last_to_change(scratch.today().id, path, lines, lineage);
        self.lab.repeater.watcher.check()?;
        Ok(found.unwrap_or_default())
    }
}
