//! What a mining ranker returns.

use std::collections::BTreeMap;

use crate::calls::ScoredCall;

#[derive(Default)]
pub(crate) struct MiningResult {
    /// The score of each unit, with the reason for it. A unit that is missing here scores 0.
    pub(crate) units: BTreeMap<u32, (f64, Option<String>)>,
    pub(crate) calls: Vec<ScoredCall>,
    pub(crate) warnings: Vec<String>,
}
