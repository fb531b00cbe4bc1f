//! Finds change patterns in diffs, and mines a history for them.
//!
//! A [`Pattern`] is read from XML or from code-like text, or taken from the [`catalogue`]. It finds
//! its instances in the [`FileDiff`]s of a revision.
//!
//! A [`Miner`] analyses many revisions in parallel. It reads them from an [`Input`], selects them
//! with a [`Filter`], passes each to an [`Analyser`], and gives the results to an [`Output`]. All
//! four are traits. The built-in analysers are [`PatternScanner`] for `etio changes`, [`Compare`]
//! for `etio diff`, [`Describe`] for callers in Python, and the one in [`coming`].
//!
//! ```
//! use etio_changes::{FileDiff, Pattern, Search};
//! use etio_syntax::{Language, Tree};
//!
//! let pattern = &Pattern::parse("guard", "+ if ($X == null) { return ...; }")?[0];
//!
//! let old = Tree::parse(Language::named("python").unwrap(), "def f(cart):\n  pay(cart)\n");
//! let new = old.revise("def f(cart):\n  if cart is None:\n    return\n  pay(cart)\n");
//! let files = [FileDiff::new("shop.py", &old, &new)];
//!
//! let found = pattern.find(&files, &mut Search::default());
//! assert_eq!(found[0].bindings, [("X", "cart")]);
//! # Ok::<(), etio_changes::PatternError>(())
//! ```

mod catalogue;
pub mod coming;
mod comparison;
mod description;
mod discovery;
mod edit_analysis;
mod edit_view;
mod file_diff;
mod file_edits;
mod fix_pattern;
mod generalising;
mod input;
mod mining;
mod pattern;
mod pattern_writer;
mod scan;
mod text;

pub use catalogue::catalogue;
pub use comparison::{Compare, Comparison, FileComparison, Shown, ShownHunk, ShownLine};
pub use description::{Commit, Describe, Revision};
pub use discovery::{Example, Recurring};
pub use edit_view::{EditView, Place};
pub use file_diff::FileDiff;
pub use file_edits::{Action, FileEdits, Operation};
pub use fix_pattern::FixPattern;
pub use input::{Dirs, FilePair, Header, History, Input, InputError, Presence};
pub use mining::{Analyser, Criteria, Filter, Miner, Outcome, Output};
pub use pattern::{EntityOutline, Match, Miss, Part, Pattern, PatternError, Search, entity_types};
pub use scan::{
    Frequency, Instance, InstancePart, PatternScanner, PatternTotal, ScanResult, Summary,
    SummaryBuilder,
};
