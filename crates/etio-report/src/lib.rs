//! Results as text for people and as data for programs. Nothing is computed here.
//!
//! [`json`] writes any result as a document. Each command has a module for its other formats.
//! A [`Document`] that is read back gives HTML, Markdown, SARIF and annotations for CI.
//! Text always carries colours, which the caller's stream may strip, and is safe for a [`terminal`].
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
pub mod origin;
mod page;
mod repository;
mod sarif;
pub mod schema;
pub mod study;
pub mod subgraphs;
mod suspects;
mod table;
pub mod terminal;
mod text;
mod views;
pub mod why;

pub use document::{Document, DocumentError};
pub use repository::{Forge, ForgeKind, Repository};
