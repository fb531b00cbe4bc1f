//! Scores SZZ against links between fixes and causes that developers have stated, with the methods
//! of Petrulio and others.

mod dataset;
mod fitting;
mod linkers;
mod scores;
mod truth;

pub use dataset::{DatasetOptions, OriginDataset};
pub use linkers::Validation;
pub use truth::Link;
