//! Commits, their changes, and scratch checkouts. This is the only crate that knows git.
//!
//! A [`WorkTree`] is the user's checkout, and is only ever read. A [`Scratch`] borrows its objects
//! and can take on the state of any revision. A [`Repository`] reads the history of either.
//!
//! Objects are read in process. Refs, the index and checkouts are left to the `git` command, which
//! knows every form that they take.
//!
//! ```no_run
//! let scratch = etio_git::Scratch::of(&etio_git::WorkTree::discover(".".as_ref())?, |_| false)?;
//! let history = scratch.repository();
//! for commit in history.first_parents(scratch.today().id).take(10) {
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
mod history;
mod large_files;
mod log;
mod mailmap;
mod new_files;
mod object_store;
mod remote;
mod replacements;
mod replica;
mod repository;
mod scratch;
mod sets;
mod snapshot;
mod submodules;
mod work_tree;

pub use blame::{Annals, Moves, Rules, Spot, Touch, Version};
pub use changes::{Change, File};
pub use commit::{Commit, Id};
pub use dates::period;
pub use error::GitError;
pub use fixes::{Blaming, blamed_in, fix_rule, pull_requests_blamed_in};
pub use history::Ref;
pub use log::Log;
pub use new_files::NewFiles;
pub use object_store::ObjectStore;
pub use remote::{Remote, Transport};
pub use repository::{Lineage, Repository};
pub use scratch::{Scratch, ScratchTemplate};
pub use sets::{CommitSet, CommitSets};
pub use snapshot::Uncommitted;
pub use work_tree::WorkTree;
