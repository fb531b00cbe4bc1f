//! Fault localization: ranks functions by suspiciousness, given what passing and failing tests ran.
//!
//! A [`Locator`] indexes one recording. It groups the failing tests by likely cause, and gives a
//! [`Ranking`] for any set of them, with the [`Ranker`] that its [`Options`] name. The default
//! ranker combines several [`SIGNALS`] with the weights of a [`Model`].
//!
//! ```
//! use etio_locate::{Locator, Options};
//!
//! let runs = etio_runs::Runs::default();
//! let failing: Vec<_> = runs.failing().collect();
//! let locator = Locator::new(&runs, Options::default());
//! for group in locator.groups(&failing) {
//!     println!("{:?}", locator.suspects(&group).first());
//! }
//! ```

mod analysis;
mod call_anomalies;
mod calls;
mod contexts;
mod groups;
mod locator;
mod mining;
mod model;
mod mutation_targets;
mod options;
mod ranker;
mod ranking;
mod scores;
mod signals;
mod source;
mod spectrum;
mod units;

pub use crate::calls::{CallEdge, CallGraph, Counts, SuspectCall};
pub use crate::locator::Locator;
pub use crate::model::{Model, SIGNALS, Signals};
pub use crate::options::{Level, Options};
pub use crate::ranker::Ranker;
pub use crate::ranking::Ranking;
pub use crate::scores::Scores;

#[cfg(test)]
mod tests;
