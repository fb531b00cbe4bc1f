//! Takes pairs of times until a question is answered.

use super::statistics::{Judgement, Pair, Question, lead, typical};
use crate::error::Result;

/// A comparison that is open after so many pairs ends as unsure.
pub(super) const MAX_PAIRS: usize = 60;
/// A side that fails so often is not timed.
const MAX_FAILED_PAIRS: usize = 3;
/// Not a half, where two equal slowdowns would leave all revisions between them in doubt.
const DIVIDING_SHARE: f64 = 0.4;
/// From this gap on, noise hardly ever turns a pair around.
const OBVIOUS_GAP: f64 = 1.0;

/// Times both sides once. It gives `None` if either does not pass.
pub(super) trait Sampler: FnMut() -> Result<Option<Pair>> {}

impl<T: FnMut() -> Result<Option<Pair>>> Sampler for T {}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Slower(Slower),
    Same,
    Unsure,
    DoesNotPass,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slower {
    /// The typical ones.
    pub(super) times: Pair,
    /// By how many pairs an answer must lead for a good guess at this slowdown, given the noise.
    votes: i32,
}

impl Slower {
    pub(super) fn of(pairs: &[Pair]) -> Self {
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

    /// For a guess that nothing will confirm.
    pub(super) fn with_more_care(self) -> Self {
        Self { votes: self.votes + 1, ..self }
    }

    /// A guess from a few pairs: whether the second side has a good part of this slowdown. `None` if
    /// a side does not pass.
    pub(super) fn shows_in(self, sampler: impl Sampler) -> Result<Option<bool>> {
        let lead = |pairs: &[Pair]| lead(pairs, self.gap() * DIVIDING_SHARE);
        let is_enough =
            |pairs: &[Pair]| lead(pairs).abs() >= self.votes || pairs.len() as i32 > 4 * self.votes;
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

pub(super) fn compare(question: Question, sampler: impl Sampler) -> Result<Comparison> {
    let is_enough =
        |pairs: &[Pair]| pairs.len() == MAX_PAIRS || question.judge(pairs) != Judgement::Unsure;
    let Some(pairs) = sample(sampler, is_enough)? else { return Ok(Comparison::DoesNotPass) };
    Ok(match question.judge(&pairs) {
        Judgement::Slower => Comparison::Slower(Slower::of(&pairs)),
        Judgement::Same => Comparison::Same,
        Judgement::Unsure => Comparison::Unsure,
    })
}

fn sample(
    mut sampler: impl Sampler,
    is_enough: impl Fn(&[Pair]) -> bool,
) -> Result<Option<Vec<Pair>>> {
    let (mut pairs, mut failures) = (Vec::new(), 0);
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
