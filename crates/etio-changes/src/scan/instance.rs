//! An instance of a pattern, as plain data.

use std::collections::BTreeMap;

use etio_syntax::Node;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{clipped, excerpt};
use crate::{Action, Match, Part, Pattern};

/// The maximum number of ancestors that are searched for a node's enclosing function.
const MAX_DEPTH: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Instance {
    pub revision: String,
    pub pattern: String,
    pub dissection: Option<String>,
    /// Where its first part is.
    pub file: String,
    pub line: usize,
    pub function: Option<String>,
    pub parts: Vec<InstancePart>,
    /// The code that each variable of a code-like pattern stood for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bindings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InstancePart {
    pub action: Action,
    #[serde(rename = "type")]
    pub kind: String,
    pub file: String,
    /// In the new version or, for a deletion, in the old.
    pub line: usize,
    /// Its start, on one line.
    pub code: String,
}

impl Instance {
    /// The code of its first part.
    pub fn code(&self) -> &str {
        self.parts.first().map_or("", |part| &part.code)
    }

    pub(crate) fn new(revision: &str, pattern: &Pattern, found: &Match) -> Self {
        let part = |&Part { file, operation, .. }: &Part| InstancePart {
            action: operation.action,
            kind: operation.node.kind().name().to_owned(),
            file: file.path.to_owned(),
            line: operation.node.line(),
            code: excerpt(operation.node),
        };
        let first = found.parts[0];
        Self {
            revision: revision.to_owned(),
            pattern: pattern.name.clone(),
            dissection: pattern.dissection.clone(),
            file: first.file.path.to_owned(),
            line: first.operation.node.line(),
            function: function_of(first.operation.node),
            parts: found.parts.iter().map(part).collect(),
            bindings: found
                .bindings
                .iter()
                .map(|&(name, code)| (name.to_owned(), clipped(code)))
                .collect(),
        }
    }
}

fn function_of(node: Node<'_>) -> Option<String> {
    node.upwards().take(1 + MAX_DEPTH).find(|it| it.is_function()).map(Node::qualified_name)
}
