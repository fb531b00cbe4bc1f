//! Evening out the two classes of a training set, and parting examples for validation.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::Example;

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
    /// Each test set is drawn afresh, where k-fold would use each example once.
    pub shuffles: bool,
}

impl Balance {
    pub(super) const ALL: [Self; 4] =
        [Self::ClassWeights, Self::Oversampling, Self::Undersampling, Self::Smote];

    pub(super) fn name(self) -> &'static str {
        ["class weights", "oversampling", "undersampling", "SMOTE"][self as usize]
    }

    /// Class weights come out as even repetition, for the models that take no weights.
    pub(super) fn apply(self, examples: Vec<Example>, random: &mut Rng) -> Vec<Example> {
        let (good, bad): (Vec<_>, Vec<_>) =
            examples.into_iter().partition(|example| example.is_good);
        let (few, mut many) = if good.len() < bad.len() { (good, bad) } else { (bad, good) };
        let lacking = 0..if few.is_empty() { 0 } else { many.len() - few.len() };
        let more: Vec<_> = match self {
            Self::ClassWeights => lacking.map(|n| few[n % few.len()].clone()).collect(),
            Self::Oversampling => lacking.map(|_| few[random.usize(..few.len())].clone()).collect(),
            Self::Smote => lacking.map(|_| between_neighbours(&few, random)).collect(),
            Self::Undersampling => {
                random.shuffle(&mut many);
                many.truncate(few.len());
                Vec::new()
            }
        };
        let mut all = [few, more, many].concat();
        random.shuffle(&mut all);
        all
    }
}

/// A new example on the line from one to one of its nearest.
fn between_neighbours(examples: &[Example], random: &mut Rng) -> Example {
    let own = &examples[random.usize(..examples.len())];
    let distance = |other: &Example| {
        own.features.iter().zip(&other.features).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
    };
    let mut others: Vec<_> = examples.iter().map(|other| (distance(other), other)).collect();
    // The nearest of all is itself.
    let rank = (1 + random.usize(..SMOTE_NEIGHBOURS)).min(others.len() - 1);
    let (other, step) =
        (others.select_nth_unstable_by(rank, |a, b| a.0.total_cmp(&b.0)).1.1, random.f32());
    Example {
        features: own
            .features
            .iter()
            .zip(&other.features)
            .map(|(a, b)| a + step * (b - a))
            .collect(),
        ..own.clone()
    }
}

impl Validation {
    /// The commits of one fix stay together.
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
    fn each_way_evens_out_the_classes_within_their_own_ranges() {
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
        assert!(splits.iter().all(|(known, tested)| tested.len() == 4
            && tested.iter().all(|a| known.iter().all(|b| a.fix != b.fix))));
    }
}
