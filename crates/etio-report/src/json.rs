//! JSON documents and JSON lines.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::Repository;

pub(crate) const SCHEMA: u32 = 1;

// The keys that every document has, around those of its result. This is not a doc comment, because
// that would become the description of every schema.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Envelope<'a, T> {
    schema: u32,
    kind: &'a str,
    /// The repository that the result is about, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<&'a Repository>,
    #[serde(flatten)]
    body: &'a T,
}

impl<'a, T> Envelope<'a, T> {
    pub(crate) fn new(kind: &'a str, body: &'a T) -> Self {
        Self { schema: SCHEMA, kind, repository: None, body }
    }
}

/// Writes a whole document. `body` must be a struct with `warnings` among its fields.
pub fn document(kind: &str, body: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    document_about(None, kind, body, out)
}

/// Like [`document`], but also names the repository that the commits and files belong to.
pub fn document_about(
    repository: Option<&Repository>,
    kind: &str,
    body: &impl Serialize,
    out: &mut dyn Write,
) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Envelope { repository, ..Envelope::new(kind, body) })?;
    writeln!(out)
}

/// Writes one line of JSON Lines.
pub fn line(item: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, item)?;
    writeln!(out)
}

/// Writes the last line of a stream of events, which holds the whole document.
pub fn result_event(
    repository: Option<&Repository>,
    kind: &str,
    body: &impl Serialize,
    out: &mut dyn Write,
) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(tag = "event", rename = "result")]
    struct Event<T> {
        result: T,
    }
    line(&Event { result: Envelope { repository, ..Envelope::new(kind, body) } }, out)
}
