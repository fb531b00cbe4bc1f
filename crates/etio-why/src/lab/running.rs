//! One run at one state: checking out, building and running, unless the result is remembered.

use std::collections::BTreeMap;
use std::ffi::OsString;

use etio_git::{GitError, Id, Keep};
use etio_process::Child;
use etio_record::Checkout;
use etio_runs::TestRun;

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
            let (scratch, runs) = (&self.scratch, &recording.runs);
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
        Ok(entry.sightings)
    }

    fn experiment(&mut self, haste: Haste, state: State, tests: &[&TestRun]) -> Result<Entry> {
        let gap = match self.prepare(state)? {
            Prepared::Ready(gap) => gap,
            Prepared::Unfit(sighting) => {
                let sightings = vec![sighting; tests.len()];
                return Ok(Entry { sightings, was_lenient: false, leftovers: Vec::new() });
            }
        };
        let mut sightings = self.repeater.run(tests, self.checkout.as_ref(), haste)?;
        if let Some(stale) = self.unrebuilt(state)? {
            sightings.fill(Sighting::Spoilt(stale));
        } else if let Some(gap) = gap {
            let doubtful = sightings.iter_mut().filter(|sighting| !sighting.is_pass());
            doubtful.for_each(|sighting| *sighting = Sighting::Spoilt(gap.clone()));
        }
        let leftovers = self.find_leftovers(tests[0], &self.repeater.last_compiled);
        Ok(Entry { sightings, was_lenient: self.repeater.was_lenient, leftovers })
    }

    /// Checks the state out and sets it up.
    pub(crate) fn prepare(&mut self, state: State) -> Result<Prepared> {
        let Repeater { command, recording, watcher, .. } = self.repeater;
        watcher.check()?;
        let is_compiled = self.is_compiled();
        let is_built = self.setup.is_some() || is_compiled;
        let keep =
            if is_built { Keep::Ignored } else { Keep::Caches(etio_record::source_of_cache) };
        let gap = match self.scratch.check_out(state.head, state.tree, keep) {
            Err(error @ GitError::Objects(_)) => {
                return Ok(Prepared::Unfit(Sighting::Spoilt(error.to_string())));
            }
            other => other?,
        };
        let checkout = match self.checkout.take() {
            Some(checkout) => checkout,
            None => {
                Checkout::furnish(self.scratch.root(), command, recording, self.setup.is_some())
                    .map_err(GitError::from)?
            }
        };
        let checkout = self.checkout.insert(checkout);
        let (name, steps) = match self.setup {
            Some(setup) => {
                let words = ["/bin/sh", "-c", setup].map(OsString::from);
                ("--setup", vec![command.in_checkout(&words, checkout)])
            }
            None => ("the build", command.build_steps(recording, checkout)),
        };
        for step in steps {
            let ended = Child::spawn(step).map_err(GitError::from)?.wait(watcher)?;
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
