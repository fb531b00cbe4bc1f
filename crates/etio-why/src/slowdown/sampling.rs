//! Samples pairs of times until a sign test reaches a decision.

use super::statistics::{Judgement, SignTest, TimePair, lead, typical};
use crate::error::Result;

/// A comparison that is undecided after this many pairs ends as unsure.
pub(super) const MAX_PAIRS: usize = 60;
/// A side that fails this often is not timed.
const MAX_FAILED_PAIRS: usize = 3;
/// A revision counts as slow if it has this share of the slowdown. With one half, two equal
/// slowdowns would leave all revisions between them undecided.
const DIVIDING_SHARE: f64 = 0.4;
/// With a gap above this, noise hardly ever reverses a pair.
const OBVIOUS_GAP: f64 = 1.0;

/// Times both sides once. It gives `None` if either does not pass.
pub(super) trait Sampler: FnMut() -> Result<Option<TimePair>> {}

impl<T: FnMut() -> Result<Option<TimePair>>> Sampler for T {}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Slower(Slower),
    Same,
    Unsure,
    DoesNotPass,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slower {
    /// The typical times of both sides.
    pub(super) times: TimePair,
    /// By how many pairs one answer must lead in order to detect this slowdown, given the noise.
    votes: i32,
}

impl Slower {
    pub(super) fn of(pairs: &[TimePair]) -> Self {
        let times = typical(pairs);
        let agreement = f64::from(lead(pairs, times.gap() * DIVIDING_SHARE)) / pairs.len() as f64;
        let votes = match agreement {
            1.0.. if times.gap() > OBVIOUS_GAP => 1,
            0.75.. => 2,
            0.55.. => 3,
            _ => 4,
        };
        Self { times, votes }
    }

    pub(super) fn gap(self) -> f64 {
        self.times.gap()
    }

    /// Requires one more vote, for a guess that nothing will confirm later.
    pub(super) fn with_more_care(self) -> Self {
        Self { votes: self.votes + 1, ..self }
    }

    /// Guesses from a few pairs whether the second side has a large part of this slowdown. `None`
    /// if a side does not pass.
    pub(super) fn shows_in(self, sampler: impl Sampler) -> Result<Option<bool>> {
        let lead = |pairs: &[TimePair]| lead(pairs, self.gap() * DIVIDING_SHARE);
        let is_enough = |pairs: &[TimePair]| {
            lead(pairs).abs() >= self.votes || pairs.len() as i32 > 4 * self.votes
        };
        Ok(sample(sampler, is_enough)?.map(|pairs| lead(&pairs) > 0))
    }
}

impl Comparison {
    pub(super) fn slowdown(self) -> Option<Slower> {
        match self {
            Self::Slower(slower) => Some(slower),
            _ => None,
        }
    }
}

pub(super) fn compare(sign_test: SignTest, sampler: impl Sampler) -> Result<Comparison> {
    let is_enough = |pairs: &[TimePair]| {
        pairs.len() == MAX_PAIRS || sign_test.judge(pairs) != Judgement::Unsure
    };
    let Some(pairs) = sample(sampler, is_enough)? else { return Ok(Comparison::DoesNotPass) };
    Ok(match sign_test.judge(&pairs) {
        Judgement::Slower => Comparison::Slower(Slower::of(&pairs)),
        Judgement::Same => Comparison::Same,
        Judgement::Unsure => Comparison::Unsure,
    })
}

fn sample(
    mut sampler: impl Sampler,
    is_enough: impl Fn(&[TimePair]) -> bool,
) -> Result<Option<Vec<TimePair>>> {
    let mut pairs = Vec::new();
    let mut failures = 0;
    while !is_enough(&pairs) {
        match sampler()? {
            Some(pair) => pairs.push(pair),
            None => failures += 1,
        }
        if failures >= MAX_FAILED_PAIRS.max(pairs.len()) {
            return Ok(None);
        }
    }
    Ok(Some(pairs))
}
