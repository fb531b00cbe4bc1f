//! Change patterns: their two forms, the catalogue, and history mining.
//!
//! A [`Pattern`] is read from XML or from code-like text, or taken from the [`catalogue`]. It finds
//! its instances in the [`FileDiff`]s of a revision. A [`Miner`] does that for many revisions: it
//! joins an [`Input`], a [`Filter`], an [`Analyser`] and an [`Output`], each of which can be yours.
//! The analysers here are [`Survey`], [`Compare`], [`Describe`] and that of [`coming`].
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
mod changeset;
pub mod coming;
mod comparison;
mod description;
mod discovery;
mod edit_view;
mod generalising;
mod input;
mod mining;
mod pattern;
mod precedent;
mod sketching;
mod survey;
mod text;

pub use catalogue::catalogue;
pub use changeset::{Action, FileDiff, Operation};
pub use comparison::{Compare, Comparison, FileComparison, Shown, ShownHunk, ShownLine};
pub use description::{Commit, Describe, Revision};
pub use discovery::{Example, Recurring};
pub use edit_view::{EditView, Place};
pub use input::{Dirs, FilePair, Header, History, Input, InputError, Presence};
pub use mining::{Analyser, Criteria, Filter, Miner, Outcome, Output};
pub use pattern::{EntityOutline, Match, Miss, Part, Pattern, PatternError, Search, entity_types};
pub use precedent::Precedent;
pub use survey::{
    Findings, Frequency, Instance, InstancePart, PatternTotal, Summary, Survey, Tally,
};
