//! What it takes to make the failure show in a checkout: nothing, other tests, or luck.

use std::ops::ControlFlow::{self, Break, Continue};

use etio_core::counted;
use etio_runs::TestRun;

use crate::Verdict;
use crate::error::Result;
use crate::flaky::Tally;
use crate::inquiry::{Finding, Inquiry, trial};
use crate::symptom::{Sighting, Symptom};

/// A test that passes alone so often is tried with those that ran before it.
const RUNS_ALONE: usize = 6;

/// The failure to search for, or the reason why there can be no search.
pub(crate) type Reproduction<'a> = ControlFlow<Finding<'a>, Symptom>;

impl<'a> Inquiry<'_, 'a> {
    pub(crate) fn reproduce(&mut self) -> Result<Reproduction<'a>> {
        self.lab.repeater.watcher.stage("Reproducing the failure in a scratch checkout");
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
            } else if !self.is_unsteady {
                return Ok(Break(self.not_reproduced(&first)));
            }
        }
        self.by_chance(tally)
    }

    pub(crate) fn by_chance(&mut self, tally: Tally) -> Result<Reproduction<'a>> {
        self.measure_rate(tally)?;
        let searchable = self.chance.as_ref().filter(|tally| tally.is_searchable());
        Ok(match searchable.and_then(|tally| tally.symptom.clone()) {
            Some(symptom) => Continue(symptom),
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
            "The failure does not show in a scratch checkout of your tree, so no revision was \
             tried. There the test {}",
            sighting.describe()
        );
        if self.lab.setup.is_none() {
            note += &format!("\nIf that is for want of a build: {}", self.lab.advice());
        }
        let left: Vec<_> =
            self.lab.scratch.left_behind().iter().map(|p| p.to_string_lossy()).collect();
        if !left.is_empty() {
            note += &format!(" These ignored paths were too large to copy: {}.", left.join(", "));
        }
        let is_reproduced = |test: &&TestRun| {
            let symptom = self.lab.recall(self.lab.today(), test).and_then(Sighting::symptom);
            symptom.is_some_and(|symptom| self.lab.repeater.symptom_today(test).is_like(symptom))
        };
        let tests: Vec<_> =
            self.group.iter().copied().filter(|test| !is_reproduced(test)).collect();
        Finding::new(&tests, Verdict::Unconfirmed, Some(note))
    }
}
