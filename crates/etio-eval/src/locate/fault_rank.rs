//! The position of the fault in a ranking, with ties.

/// The position of the highest-ranked faulty function.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaultRank {
    /// The number of functions with a higher score.
    above: usize,
    /// The number of functions with the same score, and how many of those are faulty.
    tied: usize,
    faulty: usize,
}

impl FaultRank {
    /// Takes each function's score, tie-breaker and whether it is faulty. Returns `None` if no
    /// faulty function has a score.
    pub(super) fn of(functions: impl IntoIterator<Item = ((f64, u32), bool)>) -> Option<Self> {
        // The scores are rounded as in a real ranking, so that floating-point error cannot split a
        // tie.
        let rounded = |((score, tie_breaker), is_faulty): ((f64, u32), bool)| {
            (((score * 1e9).round() as i128, tie_breaker), is_faulty)
        };
        let functions: Vec<_> = functions.into_iter().map(rounded).collect();
        let best = functions.iter().filter(|(_, is_faulty)| *is_faulty).map(|it| it.0).max()?;
        let tie = || functions.iter().filter(|(score, _)| *score == best);
        Some(Self {
            above: functions.iter().filter(|(score, _)| *score > best).count(),
            tied: tie().count(),
            faulty: tie().filter(|(_, is_faulty)| *is_faulty).count(),
        })
    }

    /// The rank if every other function of the tie comes before the faulty ones.
    pub(super) fn worst_rank(self) -> usize {
        self.above + self.tied - self.faulty + 1
    }

    /// The probability that the rank is at most `top`, if the tie is shuffled.
    pub(super) fn probability_within(self, top: usize) -> f64 {
        let draws = 0..top.saturating_sub(self.above).min(self.tied);
        let not_faulty = |drawn| (self.tied - self.faulty).saturating_sub(drawn) as f64;
        1.0 - draws.map(|drawn| not_faulty(drawn) / (self.tied - drawn) as f64).product::<f64>()
    }

    pub(super) fn expected_rank(self) -> f64 {
        self.above as f64 + (self.tied + 1) as f64 / (self.faulty + 1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_counts_at_its_worst_or_by_chance() {
        let scores = [(0.9, false), (0.3, false), (0.1 + 0.2, true), (0.3, false), (0.1, true)];
        let rank = FaultRank::of(scores.map(|(score, is_faulty)| ((score, 0), is_faulty))).unwrap();
        assert_eq!((rank.worst_rank(), rank.expected_rank()), (4, 3.0));
        let probabilities = [1, 2, 3, 9].map(|top| (rank.probability_within(top) * 3.0).round());
        assert_eq!(probabilities, [0.0, 1.0, 2.0, 3.0]);
    }
}
