//! Groups the candidates by line, each with its best experiment.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::answer::{Outcome, Place};
use crate::candidates::Candidate;
use crate::messages::{Report, Role, Site};
use crate::program::Program;
use crate::ranking::LineFeatures;
use crate::validation::Experiment;

/// For ordering, an instruction that was not tried counts as one whose outcome is unknown.
const UNTRIED: Outcome = Outcome::Unknown;
const CORRUPTS: f64 = 0.99;
/// The branch that leads into new code ranks above that code.
const GOES_A_NEW_WAY: f64 = 0.9;
const OTHER: f64 = 0.6;
/// Skipping a load or a computation leaves an old value in its register, which may be right by
/// luck.
const STALE_REGISTER: f64 = 0.5;

/// A candidate, with its best experiment.
pub(crate) struct Instruction<'a> {
    pub(crate) candidate: &'a Candidate<'a>,
    pub(crate) experiment: Option<&'a Experiment>,
}

/// The candidates of each line, best first.
pub(crate) type Lines<'a> = BTreeMap<Place, Vec<Instruction<'a>>>;

pub(crate) fn group<'a>(
    candidates: &'a [Candidate],
    experiments: &'a [Experiment],
    program: &Program,
) -> Lines<'a> {
    let mut tried: BTreeMap<Site, Vec<_>> = BTreeMap::new();
    experiments.iter().for_each(|it| tried.entry(it.mutation.site).or_default().push(it));
    let mut lines = Lines::new();
    for candidate in candidates {
        let tried = tried.get(&candidate.stats.site).into_iter().flatten();
        let mutated = |it: &Instruction| it.experiment.map(|it| it.mutated);
        let best = tried
            .map(|&it| Instruction { candidate, experiment: Some(it) })
            .min_by(|a, b| a.best_first(b).then(mutated(a).cmp(&mutated(b))))
            .unwrap_or(Instruction { candidate, experiment: None });
        lines.entry(program.place(candidate.stats.site)).or_default().push(best);
    }
    lines.values_mut().for_each(|line| line.sort_by(Instruction::best_first));
    lines
}

impl Instruction<'_> {
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.experiment.map(|it| it.outcome)
    }

    pub(crate) fn features<'p>(
        &self,
        place: &'p Place,
        failing: &Report,
        passing_runs: u64,
    ) -> LineFeatures<'p> {
        let blocks = failing.blocks_at(self.candidate.stats.site);
        let last_step = blocks.map(|it| it.last_step).max().unwrap_or(0);
        LineFeatures {
            place,
            outcome: self.outcome(),
            makes_progress: self.outcome() == Some(Outcome::NoCrash)
                && self.experiment.is_some_and(Experiment::does_most_of_the_work),
            strength: self.strength(),
            rarity: self.candidate.rarity(passing_runs),
            lateness: last_step as f64 / failing.steps.max(1) as f64,
            corrupts: self.candidate.corrupts(),
        }
    }

    fn best_first(&self, other: &Self) -> Ordering {
        let outcome = |it: &Self| it.outcome().unwrap_or(UNTRIED);
        outcome(self).cmp(&outcome(other)).then(other.strength().total_cmp(&self.strength()))
    }

    /// Returns a score from 0 to 1, which orders the instructions that have the same outcome.
    fn strength(&self) -> f64 {
        let Self { candidate, experiment } = *self;
        let helps = experiment.filter(|it| it.outcome <= Outcome::NoCrash);
        let narrowness = helps.map_or(1.0, |it| (1.0 - it.lost).powi(4));
        let progress = match helps {
            Some(it) if it.outcome == Outcome::NoCrash && !it.does_most_of_the_work() => 0.5,
            _ => 1.0,
        };
        let weight = match candidate {
            it if it.corrupts() => CORRUPTS,
            it if it.goes_a_new_way() => GOES_A_NEW_WAY,
            _ => OTHER,
        };
        let is_luck = helps.is_some() && matches!(candidate.stats.role, Role::Load | Role::Compute);
        let trust = if is_luck { STALE_REGISTER } else { 1.0 };
        narrowness * progress * trust * weight * candidate.suspiciousness
    }
}
