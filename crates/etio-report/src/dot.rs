//! Quoting of untrusted text for Graphviz.

use crate::terminal::escaped;

/// Graphviz reads entities in labels, so `&` is escaped too.
pub(crate) fn quoted(text: &str) -> String {
    let text = escaped(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{text}\"")
}
