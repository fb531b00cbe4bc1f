//! Positions and changed lines in source files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

/// Adjacent lines that the culprit changed, or a whole file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    pub file: String,
    /// In the culprit's version of the file: the first added line, or where lines were removed.
    pub line: u32,
    pub function: Option<String>,
    /// The position of that line in the working tree.
    #[serde(rename = "today")]
    pub working_tree: Option<Place>,
    /// What happened to the file, such as "added" or "removed", if the hunk is not a plain edit.
    pub file_change: Option<String>,
    pub before: Vec<String>,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    pub after: Vec<String>,
}
