//! A sequence of commits to bisect.

use etio_git::Id;

use crate::state::Overlay;

/// A chain of commits, the newest first. It may omit commits whose changes the overlay replaces.
pub(crate) struct CommitChain {
    pub(crate) overlay: Overlay,
    pub(crate) steps: Vec<ChainStep>,
    /// The parent of the oldest step.
    pub(crate) oldest: Id,
    /// The clone is shallow, and lacks the commits before `oldest`.
    pub(crate) is_shallow: bool,
}

pub(crate) struct ChainStep {
    pub(crate) commit: Id,
    pub(crate) parent: Id,
    /// The prior probability that this commit is the culprit. It is above zero.
    pub(crate) weight: f64,
}

impl CommitChain {
    /// Gives the newest `count` steps at least half of the total weight. They are the user's own
    /// recent work, which has probably not been tested yet.
    pub(super) fn favour_newest(&mut self, count: usize) {
        let (newest, older) = self.steps.split_at_mut(count);
        let weight = |steps: &[ChainStep]| steps.iter().map(|step| step.weight).sum::<f64>();
        let factor = 1.0 + weight(older) / weight(newest);
        newest.iter_mut().for_each(|step| step.weight *= factor);
    }

    /// The commit of the step with this number, or `oldest` for the number after the last step.
    pub(crate) fn revision(&self, number: usize) -> Id {
        self.steps.get(number).map_or(self.oldest, |step| step.commit)
    }
}
