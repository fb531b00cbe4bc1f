//! A fix in; the commits and pull requests that caused the bug out. This is SZZ.
//!
//! A [`Tracer`] follows each [`Fix`] back by some [`Algorithm`], and gives an [`Origin`]. A
//! [`Finder`] tells which commits are fixes, and [`Labels`] sum up a whole history.
//!
//! ```no_run
//! use etio_origin::{Fix, Method, Tracer};
//!
//! let repository = etio_git::Repository::discover(".".as_ref())?;
//! let fix = Fix::of(repository.resolve("HEAD")?);
//! println!("{:?}", Tracer::new(repository).trace(&fix, &Method::default()).inducing);
//! # Ok::<(), etio_git::GitError>(())
//! ```

mod answer;
mod batch;
mod case;
mod classic;
mod edited_lines;
mod finding;
mod fix;
mod github;
mod history;
mod labels;
mod linkers;
mod message;
mod method;
mod model;
mod outline;
mod patch;
mod ranker;
mod renames;
mod tracer;

pub use answer::{Affected, Candidate, Origin, Reason, Set, Verdict};
pub use case::{Case, Part};
pub use finding::{Finder, Issues};
pub use fix::{FIX_COLUMNS, Fix, Request};
pub use github::{GitHub, GitHubError, Server};
pub use history::History;
pub use labels::{Count, Label, LabelRow, Labels, Tally};
pub use linkers::LINKER_FEATURES;
use linkers::linker_features;
pub use message::MessageUse;
pub use method::{Algorithm, Method, ignored_revisions, listed_revisions};
pub use model::{Model, Stump};
pub use ranker::{RANKER_FEATURES, Suspicion, confidences};
pub use tracer::Tracer;

type Result<T, E = etio_git::GitError> = std::result::Result<T, E>;
