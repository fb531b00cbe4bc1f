//! Decides from pairs of times whether one side is slower. It runs nothing.
//!
//! The two runs of a pair follow each other in random order. So if the sides are alike, each is
//! equally likely to take longer, whatever else the machine does. The sign test assumes nothing
//! more. Its evidence is a likelihood ratio, which by Ville's inequality ever reaches `1 / risk`
//! with a probability of at most `risk`. It may therefore be checked after every pair.

/// The alternatives to a fair coin: how likely a pair is to show the effect, and the weight of
/// each.
const ALTERNATIVES: [(f64, f64); 4] = [(0.99, 0.4), (0.9, 0.3), (0.78, 0.2), (0.65, 0.1)];
/// A clock may read zero.
const SHORTEST_SECONDS: f64 = 1e-6;

/// The times of two consecutive runs, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TimePair {
    pub(super) before: f64,
    pub(super) after: f64,
}

impl TimePair {
    /// The logarithm of the ratio. The gaps of successive commits add up.
    pub(super) fn gap(self) -> f64 {
        (self.after.max(SHORTEST_SECONDS) / self.before.max(SHORTEST_SECONDS)).ln()
    }

    pub(super) fn reversed(self) -> Self {
        Self { before: self.after, after: self.before }
    }

    pub(super) fn extra_seconds(self) -> f64 {
        self.after - self.before
    }

    fn exceeds(self, margin: Margin) -> bool {
        self.gap() > margin.gap && self.extra_seconds() > margin.seconds
    }
}

/// A threshold that a slowdown must exceed both relatively and absolutely.
#[derive(Clone, Copy, Debug)]
pub(super) struct Margin {
    pub(super) gap: f64,
    pub(super) seconds: f64,
}

/// The margins and risks of a sign test. Between the two margins, either answer is acceptable.
#[derive(Clone, Copy, Debug)]
pub(super) struct SignTest {
    /// "Slower" means by more than this.
    pub(super) harmless: Margin,
    /// "Same" means by less than this.
    pub(super) noticeable: Margin,
    pub(super) risk_of_false_alarm: f64,
    pub(super) risk_of_miss: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Judgement {
    Slower,
    Same,
    Unsure,
}

impl SignTest {
    /// Whether there is a slowdown at all. Differences below `resolution` seconds do not count.
    pub(super) fn overall(resolution: f64, risk: f64) -> Self {
        Self {
            harmless: Margin { gap: 1.05_f64.ln(), seconds: resolution },
            noticeable: Margin { gap: 1.15_f64.ln(), seconds: 2.0 * resolution },
            risk_of_false_alarm: risk,
            risk_of_miss: risk,
        }
    }

    /// The test for whether some commits contain a part of a known slowdown. A miss is tolerated
    /// more, because it only makes the answer less complete.
    pub(super) fn part_of(self, gap: f64) -> Self {
        let part = |least: f64, share: f64, whole: Margin| Margin {
            gap: least.max(gap.min(1.0) * share),
            seconds: whole.seconds / 2.0,
        };
        Self {
            harmless: part(0.03, 0.1, self.harmless),
            noticeable: part(0.07, 0.25, self.noticeable),
            risk_of_miss: 0.1,
            ..self
        }
    }

    /// The test for whether reverting a step saves time at a revision that takes `seconds`. However
    /// much other time was added since, "same" means that less than half of the step's seconds are
    /// saved.
    pub(super) fn for_revert_of(self, step: TimePair, seconds: f64) -> Self {
        let at_most = |margin: Margin, share: f64| {
            let gain = step.extra_seconds() * share;
            let gap = TimePair { before: seconds - gain, after: seconds }.gap();
            Margin { gap: margin.gap.min(gap), seconds: margin.seconds.min(gain) }
        };
        let harmless = at_most(self.harmless, 0.2);
        let noticeable = at_most(self.noticeable, 0.5);
        Self { harmless, noticeable, ..self }
    }

    /// The test for whether the sides differ by about half of the step's seconds or more.
    pub(super) fn for_half_of(self, step: TimePair) -> Self {
        let margin = |share: f64| Margin { gap: 0.0, seconds: step.extra_seconds() * share };
        Self { harmless: margin(0.4), noticeable: margin(0.6), ..self }
    }

    pub(super) fn with_risk(self, risk_of_false_alarm: f64) -> Self {
        Self { risk_of_false_alarm, ..self }
    }

    pub(super) fn judge(self, pairs: &[TimePair]) -> Judgement {
        let below_noticeable = pairs.iter().map(|pair| !pair.exceeds(self.noticeable));
        if self.evidence_of_slowdown(pairs) * self.risk_of_false_alarm >= 1.0 {
            Judgement::Slower
        } else if evidence(below_noticeable) * self.risk_of_miss >= 1.0 && !self.seems_slower(pairs)
        {
            Judgement::Same
        } else {
            Judgement::Unsure
        }
    }

    pub(super) fn evidence_of_slowdown(self, pairs: &[TimePair]) -> f64 {
        evidence(pairs.iter().map(|pair| pair.exceeds(self.harmless)))
    }

    /// Whether most pairs are slower, without regard to chance.
    pub(super) fn seems_slower(self, pairs: &[TimePair]) -> bool {
        2 * pairs.iter().filter(|pair| pair.exceeds(self.harmless)).count() > pairs.len()
    }
}

/// Each step's share of the added seconds. Unlike a ratio, it does not depend on what else was slow
/// at that commit.
pub(super) fn shares_by_seconds(steps: &[TimePair], whole: TimePair) -> Vec<f64> {
    let total = steps.iter().map(|it| it.extra_seconds()).sum::<f64>().max(whole.extra_seconds());
    steps.iter().map(|it| it.extra_seconds() / total).collect()
}

/// The likelihood ratio of these outcomes if most are true, against if half are true.
fn evidence(outcomes: impl Iterator<Item = bool> + Clone) -> f64 {
    let ratio = |chance: f64| {
        let factor = |is_true| 2.0 * if is_true { chance } else { 1.0 - chance };
        outcomes.clone().map(factor).product::<f64>()
    };
    ALTERNATIVES.iter().map(|&(chance, weight)| weight * ratio(chance)).sum()
}

/// How many more pairs are above this gap than below it. It guides a search, but proves nothing.
pub(super) fn lead(pairs: &[TimePair], gap: f64) -> i32 {
    pairs.iter().map(|pair| if pair.gap() > gap { 1 } else { -1 }).sum()
}

/// The median time before, and that time multiplied by the median ratio. `pairs` must not be empty.
pub(super) fn typical(pairs: &[TimePair]) -> TimePair {
    let before = median(pairs.iter().map(|pair| pair.before)).max(SHORTEST_SECONDS);
    TimePair { before, after: before * median(pairs.iter().map(|pair| pair.gap())).exp() }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The share of each step, given from old to new, in the time that the whole slowdown adds.
pub(super) fn shares(gaps: &[f64], whole_gap: f64) -> Vec<f64> {
    let mut level = 1.0;
    let added = Vec::from_iter(gaps.iter().map(|gap| {
        let added = level * gap.exp_m1();
        level += added;
        added
    }));
    let whole = whole_gap.exp_m1().max(level - 1.0);
    added.into_iter().map(|added| added / whole).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use fastrand::Rng;

    use super::*;

    /// A machine whose speed drifts, on which one run in seven takes up to twice as long.
    pub(in crate::slowdown) fn noisy_pair(before: f64, after: f64, random: &mut Rng) -> TimePair {
        let drift = 1.0 + random.f64() / 2.0;
        let mut run = |seconds: f64| {
            let jitter = 1.0 + 0.08 * (random.f64() - random.f64());
            let outlier = if random.u8(..7) == 0 { 1.0 + random.f64() } else { 1.0 };
            seconds * drift * jitter * outlier
        };
        TimePair { before: run(before), after: run(after) }
    }

    /// Of 2,000 comparisons, each of which is judged after every one of up to 60 pairs.
    fn count(sign_test: SignTest, before: f64, after: f64, wanted: Judgement) -> usize {
        let mut random = Rng::with_seed(1);
        let mut compare = || {
            let mut pairs = Vec::new();
            while pairs.len() < 60 && sign_test.judge(&pairs) == Judgement::Unsure {
                pairs.push(noisy_pair(before, after, &mut random));
            }
            sign_test.judge(&pairs)
        };
        (0..2000).filter(|_| compare() == wanted).count()
    }

    #[test]
    fn a_step_on_top_of_a_cancelled_slowdown_keeps_its_share() {
        let step = TimePair { before: 5.0, after: 9.0 };
        let whole = TimePair { before: 1.0, after: 5.0 };
        assert_eq!(shares_by_seconds(&[step], whole), [1.0]);
        assert_eq!(shares_by_seconds(&[step, step], whole), [0.5, 0.5]);
    }

    #[test]
    fn repeated_looks_keep_both_risks_at_the_very_margins() {
        let sign_test = SignTest::overall(0.001, 0.01);
        assert!(count(sign_test, 1.0, 1.05, Judgement::Slower) <= 20);
        assert!(count(sign_test, 1.0, 1.15, Judgement::Same) <= 20);
    }

    #[test]
    fn a_fifth_more_time_is_slower_and_equal_time_is_the_same() {
        let sign_test = SignTest::overall(0.001, 0.01);
        assert!(count(sign_test, 1.0, 1.2, Judgement::Slower) >= 1980);
        assert!(count(sign_test, 1.0, 1.0, Judgement::Same) >= 1980);
        assert!(count(sign_test, 1.0, 0.5, Judgement::Same) >= 1980);
    }

    #[test]
    fn what_the_clock_cannot_resolve_is_no_slowdown() {
        let sign_test = SignTest::overall(0.001, 0.01);
        assert_eq!(count(sign_test, 0.0, 0.0002, Judgement::Same), 2000);
    }

    #[test]
    fn a_few_pairs_prove_nothing_however_far_apart() {
        let pairs = [TimePair { before: 1.0, after: 100.0 }; 8];
        let sign_test = SignTest::overall(0.001, 0.01);
        assert_eq!(sign_test.judge(&pairs[..7]), Judgement::Unsure);
        assert_eq!(sign_test.judge(&pairs), Judgement::Slower);
    }

    #[test]
    fn a_small_step_is_judged_by_its_own_seconds_beside_a_large_one() {
        let step = TimePair { before: 0.1, after: 0.13 };
        let part = SignTest::overall(0.001, 0.01).part_of(4.0_f64.ln());
        for sign_test in [part.for_revert_of(step, 0.4), part.for_half_of(step)] {
            let judge = |before| sign_test.judge(&[TimePair { before, after: 0.4 }; 8]);
            assert_eq!((judge(0.37), judge(0.399)), (Judgement::Slower, Judgement::Same));
        }
    }

    #[test]
    fn steps_that_add_equal_time_have_equal_shares() {
        let shares = shares(&[6.0_f64.ln(), (11.0_f64 / 6.0).ln()], 21.0_f64.ln());
        assert!(shares.iter().all(|share| (share - 0.25).abs() < 1e-9), "{shares:?}");
    }
}
