//! The edits of a file, as plain data.

use etio_syntax::{Edit, Node};
use schemars::JsonSchema;
use serde::Serialize;

use crate::text::{clipped, excerpt};
use crate::{Action, FileDiff, Operation};

#[derive(Debug, Serialize, JsonSchema)]
pub struct EditView {
    pub action: Action,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub role: &'static str,
    /// Whether the whole subtree was inserted or deleted with the node.
    pub whole: bool,
    pub old: Option<Place>,
    pub new: Option<Place>,
}

/// A node in one version of a file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Place {
    pub line: usize,
    pub end_line: usize,
    /// Byte offsets into the text as UTF-8, from 0. The end is exclusive.
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub code: String,
}

impl EditView {
    /// Converts all edits of a file. The byte offsets in the old and the new text are shifted by
    /// `text_starts`.
    pub(crate) fn all_of(file: &FileDiff, text_starts: [usize; 2]) -> Vec<Self> {
        file.diff.edits().iter().map(|&edit| Self::of(edit, text_starts)).collect()
    }

    fn of(edit: Edit<'_>, [old_start, new_start]: [usize; 2]) -> Self {
        let (old, new, whole) = match edit {
            Edit::Insert { node, whole } => (None, Some(node), whole),
            Edit::Delete { node, whole } => (Some(node), None, whole),
            Edit::Update { old, new } | Edit::Move { old, new } => (Some(old), Some(new), false),
        };
        let place = |node: Node, text_start: usize| Place {
            line: node.line(),
            end_line: node.last_line(),
            start: text_start + node.span().start,
            end: text_start + node.span().end,
            label: clipped(node.label()),
            code: excerpt(node),
        };
        let Operation { action, node } = edit.into();
        Self {
            action,
            kind: node.kind().name(),
            role: node.role().name(),
            whole,
            old: old.map(|node| place(node, old_start)),
            new: new.map(|node| place(node, new_start)),
        }
    }
}
