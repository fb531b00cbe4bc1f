//! The rankers that mine call graphs.

pub(crate) mod di_fatta;
mod graphs;
pub(crate) mod liu;
mod paths;
mod svm;
#[cfg(test)]
mod tests;
pub(crate) mod weighted;

use std::collections::BTreeMap;

use crate::calls::Finding;

/// What such a ranker makes of the runs. A unit that it leaves out scores 0.
#[derive(Default)]
pub(crate) struct Mined {
    /// Each with its reason.
    pub(crate) units: BTreeMap<u32, (f64, Option<String>)>,
    pub(crate) calls: Vec<Finding>,
    pub(crate) warnings: Vec<String>,
}
