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

use etio_subgraphs::Search;

use crate::Locator;
use crate::calls::Finding;

/// What such a ranker makes of the runs. A unit that it leaves out scores 0.
#[derive(Default)]
pub(crate) struct Mined {
    /// Each with its reason.
    pub(crate) units: BTreeMap<u32, (f64, Option<String>)>,
    pub(crate) calls: Vec<Finding>,
    pub(crate) warnings: Vec<String>,
}

/// For closed subgraphs that a failing run has. The graphs of the `failing` runs come first.
fn closed_search(locator: &Locator, failing: usize, least_support: usize) -> Search {
    let budget = locator.options.budget;
    Search {
        min_support: least_support,
        anchors: failing,
        budget,
        is_closed: true,
        is_directed: true,
    }
}
