//! Seeded histories of a tiny project, each with the true cause of its failing test.
//!
//! The tests of `etio-why` play them through a scripted executor, and `cargo xtask bench histories`
//! writes them out as git repositories.

mod builder;
mod packages;
mod project;
mod scenarios;
mod truth;

pub use packages::generate_with_packages;
pub use project::{Commit, File, History, Outcome, Tree};
pub use scenarios::generate;
pub use truth::{Cause, Score};
