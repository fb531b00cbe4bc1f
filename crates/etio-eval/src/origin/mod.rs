//! SZZ against links that developers have stated, in the ways of Petrulio and others.

mod fitting;
mod linkers;
mod scores;
mod subjects;
mod truth;

pub use linkers::Validation;
pub use subjects::{Plan, Subjects};
pub use truth::Link;
