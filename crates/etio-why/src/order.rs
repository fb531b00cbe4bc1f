//! Finds the tests that must run for another to fail.

use std::collections::HashSet;

use etio_core::minimize;
use etio_runs::{Outcome, TestRun};

use crate::error::Result;
use crate::inquiry::Inquiry;
use crate::symptom::Symptom;

/// So many of the likeliest are tried before the whole suite is.
const FIRST_GUESS: usize = 16;

impl<'a> Inquiry<'_, 'a> {
    /// For a test that passes alone. If it gives a symptom, the lab now runs the tests that it needs.
    pub(crate) fn find_needed_tests(&mut self) -> Result<Option<Symptom>> {
        let watcher = self.lab.repeater.watcher;
        watcher.stage("Running it after the tests that came before it");
        let mut suspects = self.companions();
        if suspects.len() > FIRST_GUESS && self.fails_with(&suspects[..FIRST_GUESS])?.is_some() {
            suspects.truncate(FIRST_GUESS);
        } else if suspects.is_empty() || self.fails_with(&suspects)?.is_none() {
            self.lab.set_prelude(&[]);
            return Ok(None);
        }
        watcher.stage("Narrowing the tests that it needs");
        let at = |places: &[usize]| Vec::from_iter(places.iter().map(|&place| suspects[place]));
        let (places, most) = (Vec::from_iter(0..suspects.len()), self.options.most_hunk_trials);
        let fewest =
            minimize(places, most, |some| self.fails_with(&at(some)).map(|it| it.is_some()))?;
        let needed: HashSet<_> = at(&fewest.items).into_iter().map(|test| &test.id).collect();
        let mut needed_in_order = self.lab.repeater.recording.in_order();
        needed_in_order.retain(|test| needed.contains(&test.id));

        // A test that fails by chance gets this far now and then.
        let mut symptom = Some(self.lab.repeater.symptom_today(self.group[0]));
        for _ in 0..self.options.reruns.max(1) {
            let Some(known) = symptom else { break };
            symptom = self.fails_with(&needed_in_order)?.map(|again| known.shared_with(&again));
        }
        if symptom.is_none() {
            self.lab.set_prelude(&[]);
        }
        Ok(symptom)
    }

    /// The tests before it, the likeliest first. Then one of each later file, since a runner loads
    /// all files before the first test.
    fn companions(&self) -> Vec<&'a TestRun> {
        let (recording, lead) = (self.lab.repeater.recording, self.group[0]);
        let functions = |test: &TestRun| -> HashSet<u32> {
            test.trace.lines.iter().map(|line| line.function).collect()
        };
        let (own, mut tests) = (functions(lead), recording.before(&lead.id));
        tests.reverse();
        tests.sort_by_cached_key(|test| {
            std::cmp::Reverse((test.file == lead.file, functions(test).intersection(&own).count()))
        });
        let mut files: HashSet<_> = tests.iter().map(|test| test.file).chain([lead.file]).collect();
        if !recording.may_be_compiled() {
            tests.extend(recording.runs.tests.iter().filter(|test| files.insert(test.file)));
        }
        tests.retain(|test| !matches!(test.outcome, Outcome::TimedOut | Outcome::Crashed));
        tests
    }

    fn fails_with(&mut self, tests: &[&'a TestRun]) -> Result<Option<Symptom>> {
        self.lab.set_prelude(tests);
        let today = self.lab.repeater.symptom_today(self.group[0]);
        let sighting = self.lab.run_afresh(self.lab.today(), &self.group[..1])?;
        Ok(sighting.symptom().filter(|it| it.summary.kind == today.summary.kind).cloned())
    }
}
