//! Source text to one language-neutral tree, and the diff of two trees.
//!
//! A [`Tree`] holds a file of any [`Language`] as [`Node`]s, each with a [`Kind`], a [`Role`] in
//! its parent and a label. A [`Diff`] pairs the nodes of two trees and lists the [`Edit`]s between
//! them. Neither can fail: what they had to give up is a [`Warning`].
//!
//! ```
//! use etio_syntax::{Diff, Edit, Kind, Language, Tree};
//!
//! let python = Language::of_path("stats.py").unwrap();
//! let old = Tree::parse(python, "def mean(xs):\n    return sum(xs) // len(xs)\n");
//! let new = old.revise("def mean(xs):\n    return sum(xs) / len(xs)\n");
//!
//! let diff = Diff::new(&old, &new);
//! let [Edit::Update { old: before, new: after }] = diff.edits() else { panic!() };
//! assert_eq!((before.kind(), before.label(), after.label()), (Kind::BinaryOperator, "//", "/"));
//! assert_eq!(new.function_at(after.line()).unwrap().label(), "mean");
//! ```
//!
//! To walk a history fast, keep each file's last tree and call [`Tree::revise`]: it parses only
//! around the changed lines. Trees are `Send` and `Sync`.

#[cfg(target_os = "linux")]
mod allocator;
mod diff;
mod highlight;
mod kind;
mod language;
mod limits;
mod node;
mod parse;
mod tree;

pub use diff::{Diff, Edit};
pub use highlight::Token;
pub use kind::{Kind, Role};
pub use language::Language;
pub use limits::{Limits, Warning};
pub use node::Node;
pub use parse::Fragment;
pub use tree::Tree;
