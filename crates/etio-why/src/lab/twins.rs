//! Tries several states at once, each in a checkout of its own.

use std::thread;

use etio_runs::TestRun;

use super::{Lab, State};
use crate::error::Result;

impl Lab<'_> {
    /// Afterwards [`Self::observe`] knows each of the states.
    pub(crate) fn observe_all(&mut self, states: &[State], tests: &[&TestRun]) -> Result<()> {
        let unseen =
            Vec::from_iter(states.iter().filter(|&&it| self.recall(it, tests[0]).is_none()));
        let Some((&&own, others)) = unseen.split_first() else { return Ok(()) };
        let mut twins = std::mem::take(&mut self.twins);
        while twins.len() < others.len() {
            let twin = Self::new(self.testbed.twin()?, self.repeater.clone(), self.setup);
            twins.push(Self { memory: self.memory.clone(), ..twin });
        }
        let results = thread::scope(|scope| {
            let threads = Vec::from_iter(twins.iter_mut().zip(others).map(|(twin, &&state)| {
                (twin.repeater, twin.streak) = (self.repeater.clone(), self.streak);
                twin.fits.clone_from(&self.fits);
                twin.refusals.clone_from(&self.refusals);
                scope.spawn(move || twin.observe(state, tests))
            }));
            let mut results = vec![self.observe(own, tests)];
            let joined = threads.into_iter().map(|thread| thread.join());
            results.extend(joined.map(|it| it.unwrap_or_else(|it| std::panic::resume_unwind(it))));
            results
        });
        for (twin, state) in twins.iter_mut().zip(others) {
            self.known.extend(twin.known.drain());
            self.fits.extend(twin.fits.remove_entry(&state.head));
            self.refusals.extend(twin.refusals.remove_entry(&state.tree));
            self.functions.extend(twin.functions.drain());
            self.lenient.extend(twin.lenient.drain());
        }
        self.twins = twins;
        results.into_iter().try_for_each(|result| result.map(drop))
    }
}
