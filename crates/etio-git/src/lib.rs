//! Reads commits and their changes, blames lines, and makes temporary checkouts. This is the only
//! crate that knows git.
//!
//! A [`WorkTree`] is the user's checkout, which etio only ever reads. A [`Scratch`] is a temporary
//! repository that borrows the user's objects and can check out any revision. A [`Repository`]
//! reads the history of either. A [`HistoryCache`] runs blame, a [`Log`] holds many commits in
//! memory, and [`CommitSets`] groups them into pull requests.
//!
//! Objects are read in process with gix. Refs, the index and checkouts are left to the `git`
//! command, which knows all of their formats.
//!
//! ```no_run
//! let scratch = etio_git::Scratch::of(&etio_git::WorkTree::discover(".".as_ref())?, |_| false)?;
//! let history = scratch.repository();
//! for commit in history.first_parents(scratch.working_tree().id).take(10) {
//!     println!("{}", commit?.subject());
//! }
//! # Ok::<(), etio_git::GitError>(())
//! ```

mod blame;
mod changes;
mod checkout;
mod command;
mod commit;
mod dates;
mod error;
mod fixes;
mod large_files;
mod log;
mod mailmap;
mod new_files;
mod object_store;
mod remote;
mod replacements;
mod replica;
mod repository;
mod revisions;
mod scratch;
mod sets;
mod snapshot;
mod submodules;
mod work_tree;

pub use blame::{BlameOptions, HistoryCache, LineChange, LineLocation, Moves, Version};
pub use changes::{Change, File};
pub use commit::{Commit, Id};
pub use dates::period;
pub use error::GitError;
pub use fixes::{BlameKind, blamed_in, fix_rule, pull_requests_blamed_in};
pub use log::Log;
pub use new_files::NewFiles;
pub use object_store::ObjectStore;
pub use remote::{Remote, Transport};
pub use repository::{Lineage, Repository};
pub use revisions::Ref;
pub use scratch::{Scratch, ScratchTemplate};
pub use sets::{CommitSet, CommitSets};
pub use snapshot::Uncommitted;
pub use work_tree::WorkTree;
