//! Parses source code into one tree for all languages, and computes the diff of two trees.
//!
//! A [`Tree`] holds a file of any [`Language`] as [`Node`]s. Each node has a [`Kind`], a [`Role`]
//! in its parent, and a label. A [`Diff`] pairs the nodes of two trees and lists the [`Edit`]s
//! between them. Neither parsing nor diffing can fail. A result that is less exact than usual has a
//! [`Warning`].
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
//!
//! # Adding a language
//!
//! 1. Add its tree-sitter grammar to this crate's `Cargo.toml`.
//! 2. Write `src/language/tables/NAME.table`, which maps the grammar's nodes to [`Kind`]s and
//!    [`Role`]s. `common.table` in that directory explains the notation and has the defaults.
//!    Give the table at least one `@fragment` line, so that snippets of code can be parsed.
//! 3. Add an entry to `LANGUAGES` in `src/language/mod.rs`, and raise the array's length. The entry
//!    also names the grammar's highlight query, which its crate usually exports.
//! 4. Translate the sample `tests/syntax/samples/stock.*` into the language, and list it in
//!    `tests/syntax/main.rs`. Raise the count of samples in `src/parse/mutation_test.rs`. The tests
//!    in `tests/syntax/languages.rs` need these parts of the sample:
//!    - a heading comment with "on the shelves", outside any function;
//!    - a function `take` with a parameter `wanted`, and a call with an argument;
//!    - in `take`, a comment with "Nothing", directly above the file's first `if`, which returns 0
//!      if `name == null || wanted < 0`;
//!    - in `take`, the file's first compound assignment, a `-=` to a variable.
//!
//! The parser and the diff need no change, because they know a language only through its table.

#[cfg(target_os = "linux")]
mod allocator;
mod diff;
mod highlight;
mod kind;
mod language;
mod limits;
mod parse;
mod tree;

pub use diff::{Diff, Edit};
pub use highlight::Token;
pub use kind::{Kind, Role};
pub use language::Language;
pub use limits::{Limits, Warning};
pub use parse::Fragment;
pub use tree::{Node, Tree};
