//! What it takes to make the failure show in the sandbox: nothing, other tests, or luck.

use std::ops::ControlFlow::{self, Break, Continue};

use etio_core::counted;
use etio_runs::{Outcome, TestRun};
use etio_sandbox::Tier;

use crate::Verdict;
use crate::error::Result;
use crate::flaky::Tally;
use crate::inquiry::{Finding, Inquiry, trial};
use crate::symptom::{Sighting, Symptom, without_addresses};

/// A test that passes alone so often is tried with those that ran before it.
const RUNS_ALONE: usize = 6;

/// The failure to search for, or the reason why there can be no search.
pub(crate) type Reproduction<'a> = ControlFlow<Finding<'a>, Symptom>;

impl<'a> Inquiry<'_, 'a> {
    pub(crate) fn reproduce(&mut self) -> Result<Reproduction<'a>> {
        self.lab.repeater.watcher.stage("Reproducing the failure in the sandbox");
        let (today, symptom) = (self.lab.today(), self.lab.repeater.symptom_today(self.group[0]));
        let mut first = self.lab.run_afresh(today, &trial(self.group))?;
        // Under a budget the reruns are made here, where they are remembered.
        for _ in 0..self.options.budget.map_or(0, |_| self.options.reruns) {
            if first.symptom().is_some() {
                first = self.lab.run_afresh(today, &trial(self.group))?;
                self.is_unsteady |= first.is_pass();
            }
        }
        match &first {
            Sighting::Failed(again) if again.summary.kind == symptom.summary.kind => {
                if self.is_another_failure(&symptom, again)? {
                    return Ok(Break(self.not_reproduced(&first)));
                }
                if !self.is_unsteady {
                    return Ok(Continue(symptom.shared_with(again)));
                }
            }
            Sighting::Passed => {}
            _ => return Ok(Break(self.not_reproduced(&first))),
        }
        let mut tally = Tally::default();
        tally.add(&first);
        while tally.failures == 0 && tally.runs < RUNS_ALONE {
            tally.add(&self.lab.run_afresh(today, &self.group[..1])?);
        }
        if tally.failures == 0 {
            if let Some(symptom) = self.find_needed_tests()? {
                return Ok(Continue(symptom));
            }
            let ran_a_copy = self.lab.repeater.recording.circumstances.stale_copy.is_some();
            if !self.is_unsteady || ran_a_copy || self.lab.refused_today().is_some() {
                return Ok(Break(self.not_reproduced(&first)));
            }
        }
        self.by_chance(tally)
    }

    /// A failure of the same kind may still be another, which the sandbox caused. That is likely
    /// where it refused something, and where the kind is only an exit status. Then the message must
    /// be one that the user's own run printed, unless it differs from run to run.
    fn is_another_failure(&mut self, users: &Symptom, again: &Symptom) -> Result<bool> {
        let recording = self.lab.repeater.recording;
        let is_refused = self.lab.refused_today().is_some();
        let is_comparable =
            users.summary.outcome == Outcome::Failed && (is_refused || recording.has_no_runner());
        let is_same = |one: &str, other: &str| without_numbers(one) == without_numbers(other);
        let message = &again.summary.message;
        let was_printed = recording.has_no_runner()
            && !message.is_empty()
            && without_numbers(&recording.ended.output).contains(&without_numbers(message));
        if !is_comparable
            || was_printed
            || is_same(&users.summary.headline(), &again.summary.headline())
        {
            return Ok(false);
        }
        if is_refused {
            return Ok(true);
        }
        let next = self.lab.run_afresh(self.lab.today(), &self.group[..1])?;
        Ok(next.symptom().is_some_and(|next| is_same(&next.summary.message, message)))
    }

    pub(crate) fn by_chance(&mut self, tally: Tally) -> Result<Reproduction<'a>> {
        self.measure_rate(tally)?;
        let searchable = self.chance.as_ref().filter(|tally| tally.is_searchable());
        Ok(match searchable.and_then(|tally| tally.symptom.clone()) {
            Some(symptom) => Continue(symptom),
            None if self.chance.as_ref().is_some_and(|tally| tally.failures == 0) => {
                let runs = counted(self.chance.take().unwrap_or_default().runs, "run");
                let note = format!(
                    "It failed in your own run, and in none of {runs} in the sandbox. So it fails \
                     seldom, or only with something that the sandbox keeps from it, such as a port \
                     that is taken or an old temporary file."
                );
                // In a copy, it may as well depend on the project's path.
                let is_in_place = self.lab.testbed.tier() == Some(Tier::Namespaces);
                let verdict = if is_in_place { Verdict::Flaky } else { Verdict::Unconfirmed };
                Break(Finding {
                    failure_rate: Some(0.0),
                    ..Finding::new(self.group, verdict, Some(note))
                })
            }
            None => {
                let note = "That is too seldom to search the history for.".to_owned();
                Break(Finding::new(self.group, Verdict::Flaky, Some(note)))
            }
        })
    }

    /// Adds what it took to make the failure show.
    pub(crate) fn with_circumstances(&self, mut finding: Finding<'a>) -> Finding<'a> {
        finding.needs_tests = self.lab.repeater.prelude.iter().map(|it| it.id.clone()).collect();
        for (option, seed) in &self.lab.repeater.recording.circumstances.seeds {
            let (option, seed) = (option.replace('_', "-"), seed.trim_start_matches("default:"));
            finding.notes.push(format!("All runs had the seed of the first: --{option}={seed}."));
        }
        if let Some(tally) = &self.chance {
            let runs = counted(tally.runs, "run");
            let note = format!("It fails by chance: today in {} of {runs}.", tally.failures);
            finding.notes.insert(0, note);
            finding.failure_rate = Some(tally.rate());
            let confidence = 1.0 - 0.5_f64.powi(self.telling_failures());
            finding.confidence = finding.culprit.is_some().then_some(confidence);
        }
        finding
    }

    fn not_reproduced(&self, sighting: &Sighting) -> Finding<'a> {
        let stale_copy = &self.lab.repeater.recording.circumstances.stale_copy;
        if let Some(path) = stale_copy.as_ref().filter(|_| sighting.has_verdict()) {
            let note = format!(
                "The tests ran an installed copy of {path} that differs from your tree, so no \
                 commit can be blamed. Install the project again, best with `pip install -e .`."
            );
            let finding = Finding::new(self.group, Verdict::Unconfirmed, Some(note));
            return Finding { is_of_a_copy: true, ..finding };
        }
        let mut note = format!(
            "The failure does not show in the sandbox, so no revision was tried. There the test {}",
            sighting.describe()
        );
        if let Some(refused) = self.lab.refused_today() {
            note += &format!("\nAs it ran, {refused}");
        } else if self.lab.setup.is_none() {
            note += &format!("\nIf the project must be built first: {}", self.lab.advice());
        }
        let is_reproduced = |test: &&TestRun| {
            let symptom = self.lab.recall(self.lab.today(), test).and_then(Sighting::symptom);
            symptom.is_some_and(|symptom| self.lab.repeater.symptom_today(test).is_like(symptom))
        };
        let others = self.group[1..].iter().filter(|test| !is_reproduced(test));
        let tests = Vec::from_iter(self.group[..1].iter().chain(others).copied());
        Finding::new(&tests, Verdict::Unconfirmed, Some(note))
    }
}

/// Times, counts and process ids differ from run to run.
fn without_numbers(text: &str) -> String {
    without_addresses(text)
        .replace(|it: char| it.is_ascii_digit() || it.is_whitespace() || it == '.', "")
}
