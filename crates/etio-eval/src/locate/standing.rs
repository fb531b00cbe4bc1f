//! Where a ranking puts the fault.

/// The first faulty function, and those that tie with it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Standing {
    above: usize,
    tied: usize,
    faulty: usize,
}

impl Standing {
    /// From each function's score and whether it is faulty. `None` if no faulty one has a score.
    pub(super) fn of(functions: impl IntoIterator<Item = ((f64, u32), bool)>) -> Option<Self> {
        // As in a real ranking, the order of a sum must not split a tie.
        let rounded = |((score, second), is_faulty): ((f64, u32), bool)| {
            (((score * 1e9).round() as i128, second), is_faulty)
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

    /// With every innocent function of the tie in front.
    pub(super) fn worst_rank(self) -> usize {
        self.above + self.tied - self.faulty + 1
    }

    /// The chance of a rank up to `top`, if the tie is shuffled.
    pub(super) fn chance_within(self, top: usize) -> f64 {
        let draws = 0..top.saturating_sub(self.above).min(self.tied);
        let innocent = |drawn| (self.tied - self.faulty).saturating_sub(drawn) as f64;
        1.0 - draws.map(|drawn| innocent(drawn) / (self.tied - drawn) as f64).product::<f64>()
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
        let standing =
            Standing::of(scores.map(|(score, is_faulty)| ((score, 0), is_faulty))).unwrap();
        assert_eq!((standing.worst_rank(), standing.expected_rank()), (4, 3.0));
        let chances = [1, 2, 3, 9].map(|top| (standing.chance_within(top) * 3.0).round());
        assert_eq!(chances, [0.0, 1.0, 2.0, 3.0]);
    }
}
