//! How strongly one package is connected to a failure.

use std::collections::{BTreeMap, BTreeSet};

use crate::answer::Reason;

#[derive(Clone, Debug, Default)]
pub(super) struct PackageUse {
    /// The highest weight for each reason. `None` stands for a mere import.
    weights: BTreeMap<Option<Reason>, f64>,
    pub(super) is_imported_by_product: bool,
}

impl PackageUse {
    pub(super) fn add(&mut self, reason: Option<Reason>, weight: f64) {
        let known = self.weights.entry(reason).or_default();
        *known = known.max(weight);
    }

    pub(super) fn weight(&self) -> f64 {
        self.weights.values().sum()
    }

    pub(super) fn reasons(&self) -> BTreeSet<Reason> {
        self.weights.keys().flatten().copied().collect()
    }
}
