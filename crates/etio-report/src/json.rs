//! JSON documents and JSON lines.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

use crate::Repository;

pub(crate) const SCHEMA: u32 = 1;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Document<'a, T> {
    schema: u32,
    kind: &'a str,
    /// For the results that are about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    repository: Option<&'a Repository>,
    #[serde(flatten)]
    body: &'a T,
}

impl<'a, T> Document<'a, T> {
    pub(crate) fn new(kind: &'a str, body: &'a T) -> Self {
        Self { schema: SCHEMA, kind, repository: None, body }
    }
}

/// `body` must be a struct with `warnings` among its fields.
pub fn document(kind: &str, body: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    document_about(None, kind, body, out)
}

/// As [`document`], with the repository to which its commits and places belong.
pub fn document_about(
    repository: Option<&Repository>,
    kind: &str,
    body: &impl Serialize,
    out: &mut dyn Write,
) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Document { repository, ..Document::new(kind, body) })?;
    writeln!(out)
}

pub fn line(item: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, item)?;
    writeln!(out)
}

/// The last line of a stream of events, with the whole document.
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
    line(&Event { result: Document { repository, ..Document::new(kind, body) } }, out)
}
