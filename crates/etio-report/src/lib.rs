//! Renders the results of the other crates: as text for people, and as data for programs. Nothing
//! is analysed here.
//!
//! - Each command has a module, such as [`why`] or [`origin`], that writes its result as text, and
//!   as CSV or DOT where it has those. The wording of a new verdict or note of `etio why` goes into
//!   `why/sentences.rs` or `why/notes.rs`.
//! - [`json`] writes any result as a JSON document, and [`schema`] describes those documents.
//! - A [`Document`] is such a JSON document that was read back. It gives HTML, Markdown, SARIF and
//!   annotations for CI. For HTML and Markdown, a function in `views` fills a `Page` with plain
//!   text, and a renderer escapes it.
//! - A [`Repository`] and its [`Forge`] turn commits and lines into links.
//!
//! Text always has colours, which the caller's stream may strip. Whatever comes from the user's
//! project is escaped by [`terminal`], so it cannot control the terminal.
//!
//! ```
//! #[derive(serde::Serialize)]
//! struct Empty { warnings: Vec<String> }
//!
//! let mut written = Vec::new();
//! etio_report::json::document("empty", &Empty { warnings: vec![] }, &mut written)?;
//! assert!(written.starts_with(b"{\n  \"schema\": 1,\n  \"kind\": \"empty\""));
//! # Ok::<(), std::io::Error>(())
//! ```

mod annotations;
pub mod callgraph;
pub mod changes;
mod csv_writer;
pub mod diff;
pub mod doctor;
mod document;
mod dot;
pub mod eval;
mod findings;
mod html;
pub mod isolate;
pub mod json;
pub mod locate;
mod markdown;
mod number;
pub mod origin;
mod page;
mod repository;
mod sarif;
pub mod schema;
pub mod study;
pub mod subgraphs;
mod suspects;
pub mod terminal;
mod text;
mod views;
pub mod why;

pub use document::{Document, DocumentError};
pub use repository::{Forge, ForgeKind, Repository};
