//! One run at one state: checking out, building and running, unless the result is remembered.

use std::collections::BTreeMap;
use std::ffi::OsString;

use etio_git::{GitError, Id};
use etio_record::{Rebuilds, RecordError};
use etio_runs::TestRun;
use etio_sandbox::{Network, Observed, Refusal};

use super::{Lab, Manner, State};
use crate::error::Result;
use crate::fitting::{Fit, Fitter};
use crate::memory::Entry;
use crate::repeater::{Haste, Repeater};
use crate::symptom::Sighting;

pub(crate) enum Prepared {
    /// Perhaps with words on something that the user has and this state must do without.
    Ready(Option<String>),
    /// What is wrong with this state alone.
    Unfit(Sighting),
}

impl Lab<'_> {
    /// With less and less of today's test code, until the first test can run. Parts of a commit
    /// take what suited the commit.
    pub(super) fn run_fitted(
        &mut self,
        manner: Manner,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        let known = self.fits.get(&state.head).copied().filter(|_| manner.haste == Haste::Hasty);
        let (mut tried, mut failures) = (Vec::new(), BTreeMap::new());
        for fit in self
            .likeliest_fits(state.head)?
            .into_iter()
            .filter(|&fit| known.is_none_or(|known| known == fit))
        {
            let Repeater { recording, test_code, prelude, .. } = &self.repeater;
            let (needed, companions) = (&[&tests[..1], prelude].concat(), &tests[1..]);
            let (scratch, runs) = (&self.testbed.scratch, &recording.runs);
            let fitter = Fitter { scratch, runs, test_code, needed, companions };
            let Some(tree) = fitter.tree(state, fit)?.filter(|tree| !tried.contains(tree)) else {
                continue;
            };
            tried.push(tree);
            let sightings = self.run_as_it_is(manner, State { tree, ..state }, tests)?;
            if sightings[0].has_verdict() {
                self.fits.insert(state.head, fit);
                return Ok(sightings);
            }
            failures.insert(fit, sightings);
        }
        // With the least of today's code, the error is likeliest to be the test's own.
        match failures.pop_last() {
            Some((_, sightings)) => Ok(sightings),
            None => self.run_as_it_is(manner, state, tests),
        }
    }

    /// What did not compile at a newer revision hardly will at an older one, so that is tried last.
    fn likeliest_fits(&self, head: Id) -> Result<[Fit; Fit::ALL.len()]> {
        let time = self.commit(head)?.time;
        let is_newer =
            |other: Id| other == head || self.commit(other).is_ok_and(|it| it.time > time);
        let first = self.fits.iter().filter(|it| is_newer(*it.0)).map(|it| *it.1).max();
        let mut fits = Fit::ALL;
        fits.sort_by_key(|&fit| Some(fit) < first);
        Ok(fits)
    }

    pub(super) fn run_as_it_is(
        &mut self,
        Manner { haste, is_fresh }: Manner,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        let ids = |tests: &[&TestRun]| Vec::from_iter(tests.iter().map(|test| test.id.clone()));
        let description = format!("{:?}", (state.tree, ids(tests), ids(&self.repeater.prelude)));
        let experiment = Id::of_content(description.as_bytes());
        let remembered = experiment.and_then(|it| self.memory().play(it, is_fresh));
        let entry = match remembered.filter(|entry| entry.sightings.len() == tests.len()) {
            Some(entry) => entry,
            None => {
                self.memory().admit()?;
                let entry = self.experiment(haste, state, tests)?;
                experiment.into_iter().for_each(|it| self.memory().keep(it, &entry));
                entry
            }
        };
        self.repeater.was_lenient = entry.was_lenient;
        if entry.sightings[0].has_verdict() {
            self.leftovers = entry.leftovers;
        }
        self.last_refusals = entry.refusals;
        Ok(entry.sightings)
    }

    /// If the test could not run without the network, the build tool may fetch what it needs.
    fn experiment(&mut self, haste: Haste, state: State, tests: &[&TestRun]) -> Result<Entry> {
        let Repeater { command, recording, .. } = self.repeater;
        let mut entry = self.attempt(haste, state, tests)?;
        while self.testbed.correct_initial_state(&std::mem::take(&mut self.observed)) {
            entry = self.attempt(haste, state, tests)?;
        }
        let may_lack_packages = |entry: &Entry| {
            let first = &entry.sightings[0];
            !first.has_verdict() || recording.has_no_runner() && !first.is_pass()
        };
        if may_lack_packages(&entry)
            && entry.refusals.iter().any(|refusal| matches!(refusal, Refusal::Network(_)))
            && command.download_step(recording).is_some()
            && self.needs_downloads.insert(state.tree)
        {
            entry = self.attempt(haste, state, tests)?;
        }
        // A failure may be the sandbox's doing if it refused something that today's code does not try.
        let is_today = state.tree == self.today().tree;
        let refused = Refusal::explain(entry.refusals.difference(&self.refusals_at(self.today())));
        if let Some(refused) = refused.filter(|_| !is_today) {
            let doubtful = entry.sightings.iter_mut().filter(|sighting| !sighting.is_pass());
            doubtful.for_each(|sighting| *sighting = Sighting::Spoilt(refused.clone()));
        }
        Ok(entry)
    }

    fn attempt(&mut self, haste: Haste, state: State, tests: &[&TestRun]) -> Result<Entry> {
        let gap = match self.prepare(state)? {
            Prepared::Ready(gap) => gap,
            Prepared::Unfit(sighting) => {
                let sightings = vec![sighting; tests.len()];
                let refusals = self.observed.refusals.clone();
                return Ok(Entry {
                    sightings,
                    was_lenient: false,
                    leftovers: Vec::new(),
                    refusals,
                });
            }
        };
        let is_today = state.tree == self.today().tree;
        let mut sightings = self.repeater.run(tests, self.testbed.checkout()?, is_today, haste)?;
        for sighting in &mut sightings {
            if let Sighting::Spoilt(ran_other_code) = sighting {
                *ran_other_code += &format!(". {}", self.advice());
            }
        }
        if let Some(stale) = self.unrebuilt(state)? {
            sightings.fill(Sighting::Spoilt(stale));
        } else if let Some(gap) = gap {
            let doubtful = sightings.iter_mut().filter(|sighting| !sighting.is_pass());
            doubtful.for_each(|sighting| *sighting = Sighting::Spoilt(gap.clone()));
        }
        let leftovers = self.find_leftovers(tests[0])?;
        self.observed.add(self.repeater.last_observed.clone());
        let refusals = self.observed.refusals.clone();
        Ok(Entry { sightings, was_lenient: self.repeater.was_lenient, leftovers, refusals })
    }

    /// Checks the state out and sets it up.
    pub(crate) fn prepare(&mut self, state: State) -> Result<Prepared> {
        let Repeater { command, recording, watcher, .. } = self.repeater;
        watcher.check()?;
        self.testbed.sandbox()?;
        self.observed = Observed::default();
        let is_compiled = self.is_compiled();
        let rebuilds = Rebuilds::of(command, recording, self.setup.is_some());
        let gap = match self.testbed.check_out(state, rebuilds) {
            Err(error @ GitError::Objects(_)) => {
                return Ok(Prepared::Unfit(Sighting::Spoilt(error.to_string())));
            }
            other => other?,
        };
        let is_today = state.tree == self.today().tree;
        let checkout = self.testbed.begin_trial(&self.repeater, self.setup, is_today)?;
        if let Some(step) =
            command.download_step(recording).filter(|_| self.needs_downloads.contains(&state.tree))
        {
            // If it fails, the tests tell what is missing.
            match checkout.prepare(&step, Network::Downloads, watcher) {
                Ok(_) | Err(RecordError::Start { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (name, steps, network) = match self.setup {
            Some(setup) => {
                let words = ["/bin/sh", "-c", setup].map(OsString::from);
                ("--setup", vec![words.to_vec()], Network::Downloads)
            }
            None => ("the build", command.build_steps(recording, checkout), Network::Closed),
        };
        for step in steps {
            let (ended, observed) = checkout.prepare(&step, network, watcher)?;
            self.observed.add(observed);
            if !ended.status.success() {
                let reason = format!("{name} failed ({}){}", ended.status, ended.last_words());
                // An old revision that does not compile is no fault of the experiment.
                let sighting = if is_compiled { Sighting::NotRun } else { Sighting::Spoilt };
                return Ok(Prepared::Unfit(sighting(gap.unwrap_or(reason))));
            }
        }
        Ok(Prepared::Ready(gap))
    }
}
