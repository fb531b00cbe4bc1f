//! Finds the commits and pull requests that caused a bug, given the commit that fixed it. This
//! family of algorithms is known as SZZ.
//!
//! A [`FixAnalyser`] takes a [`Fix`] and a [`Method`], gathers [`FixEvidence`] from the repository,
//! and ranks it into an [`Origin`]. A [`FixFinder`] tells which commits are fixes. [`History`]
//! groups commits into pull requests, and [`Labels`] sums up the results for a whole history.
//!
//! ```no_run
//! use etio_origin::{Fix, FixAnalyser, Method};
//!
//! let repository = etio_git::Repository::discover(".".as_ref())?;
//! let fix = Fix::of(repository.resolve("HEAD")?);
//! println!("{:?}", FixAnalyser::new(repository).analyse(&fix, &Method::default()).inducing);
//! # Ok::<(), etio_git::GitError>(())
//! ```

mod analyser;
mod answer;
mod batch;
mod cached_repository;
mod classic;
mod edited_lines;
mod finding;
mod fix;
mod fix_evidence;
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

pub use analyser::FixAnalyser;
pub use answer::{Affected, Candidate, Origin, Reason, Set, Verdict};
pub use finding::{FixFinder, Issues};
pub use fix::{FIX_COLUMNS, Fix, Request};
pub use fix_evidence::{FixCommit, FixEvidence};
pub use github::{GitHub, GitHubError, Server};
pub use history::History;
pub use labels::{Count, Label, LabelRow, Labels, Tally};
pub use linkers::LINKER_FEATURES;
pub use message::MessageUse;
pub use method::{Algorithm, Method, ignored_revisions, listed_revisions, revision_list_warning};
pub use model::{Model, ObliviousTree};
pub use ranker::{RANKER_FEATURES, UnscoredCandidate, confidences};

type Result<T, E = etio_git::GitError> = std::result::Result<T, E>;
