//! Balances the two classes of a training set, and splits examples for cross-validation.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::example::Example;

const SMOTE_NEIGHBOURS: usize = 5;

/// A training set and a test set.
pub(super) type Split = (Vec<Example>, Vec<Example>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Balance {
    ClassWeights,
    Oversampling,
    Undersampling,
    Smote,
}

#[derive(Clone, Copy, Debug)]
pub struct Validation {
    pub folds: usize,
    pub repeats: usize,
    /// Whether each test set is drawn at random. Otherwise this is k-fold, which tests each example
    /// once.
    pub shuffles: bool,
}

impl Balance {
    pub(super) const ALL: [Self; 4] =
        [Self::ClassWeights, Self::Oversampling, Self::Undersampling, Self::Smote];

    pub(super) fn name(self) -> &'static str {
        ["class weights", "oversampling", "undersampling", "SMOTE"][self as usize]
    }

    /// Makes both classes the same size. Class weights are imitated by repeating examples evenly,
    /// for the models that take no weights.
    pub(super) fn apply(self, examples: Vec<Example>, random: &mut Rng) -> Vec<Example> {
        let (good, bad): (Vec<_>, Vec<_>) =
            examples.into_iter().partition(|example| example.is_good);
        let (minority, mut majority) =
            if good.len() < bad.len() { (good, bad) } else { (bad, good) };
        let lacking = 0..if minority.is_empty() { 0 } else { majority.len() - minority.len() };
        let more: Vec<_> = match self {
            Self::ClassWeights => lacking.map(|n| minority[n % minority.len()].clone()).collect(),
            Self::Oversampling => {
                lacking.map(|_| minority[random.usize(..minority.len())].clone()).collect()
            }
            Self::Smote => lacking.map(|_| between_neighbours(&minority, random)).collect(),
            Self::Undersampling => {
                random.shuffle(&mut majority);
                majority.truncate(minority.len());
                Vec::new()
            }
        };
        let mut all = [minority, more, majority].concat();
        random.shuffle(&mut all);
        all
    }
}

/// SMOTE: a new example on the line between a random example and one of its nearest neighbours.
fn between_neighbours(examples: &[Example], random: &mut Rng) -> Example {
    let example = &examples[random.usize(..examples.len())];
    let distance = |other: &Example| {
        example.features.iter().zip(&other.features).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
    };
    let mut others: Vec<_> = examples.iter().map(|other| (distance(other), other)).collect();
    // Rank 0 is the example itself.
    let rank = (1 + random.usize(..SMOTE_NEIGHBOURS)).min(others.len() - 1);
    let (_, &mut (_, other), _) = others.select_nth_unstable_by(rank, |a, b| a.0.total_cmp(&b.0));
    let step = random.f32();
    Example {
        features: example
            .features
            .iter()
            .zip(&other.features)
            .map(|(a, b)| a + step * (b - a))
            .collect(),
        ..example.clone()
    }
}

impl Validation {
    /// Splits by fix, so that the commits of one fix are never on both sides.
    pub(super) fn splits(self, examples: &[Example], random: &mut Rng) -> Vec<Split> {
        let mut fixes =
            Vec::from_iter(BTreeSet::from_iter(examples.iter().map(|example| example.fix)));
        let split = |turn| {
            if self.shuffles || turn % self.folds == 0 {
                random.shuffle(&mut fixes);
            }
            let tested: BTreeSet<_> =
                fixes.iter().skip(turn % self.folds).step_by(self.folds).collect();
            examples.iter().cloned().partition(|example| !tested.contains(&example.fix))
        };
        (0..self.folds * self.repeats).map(split).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn examples() -> Vec<Example> {
        (0..20)
            .map(|n| Example { features: vec![n as f32], is_good: n < 4, fix: n / 2, project: 0 })
            .collect()
    }

    #[test]
    fn each_method_balances_the_classes_within_their_own_ranges() {
        for (balance, expected) in Balance::ALL.into_iter().zip([16, 16, 4, 16]) {
            let (good, bad): (Vec<_>, Vec<_>) = balance
                .apply(examples(), &mut Rng::with_seed(1))
                .into_iter()
                .partition(|it| it.is_good);
            assert_eq!((good.len(), bad.len()), (expected, expected));
            assert!(good.iter().all(|it| it.features[0] <= 3.0));
            assert_eq!(
                good.iter().any(|it| it.features[0].fract() != 0.0),
                balance == Balance::Smote
            );
        }
    }

    #[test]
    fn k_fold_tests_each_fix_once_and_never_trains_on_it() {
        let splits = Validation { folds: 5, repeats: 1, shuffles: false }
            .splits(&examples(), &mut Rng::with_seed(1));
        assert_eq!(
            BTreeSet::from_iter(splits.iter().flat_map(|it| &it.1).map(|it| it.fix)).len(),
            10
        );
        assert!(splits.iter().all(|(training, tested)| tested.len() == 4
            && tested.iter().all(|a| training.iter().all(|b| a.fix != b.fix))));
    }
}
