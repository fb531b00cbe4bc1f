//! The point at which a failing run begins to differ from a passing run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hunk::Place;

/// The first difference between a test's runs with and without a change that leads to the failure.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Divergence {
    /// The file. This and all line numbers refer to the version with the change.
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The position of that line in the working tree.
    #[serde(rename = "today")]
    pub working_tree: Option<Place>,
    /// The call of the function, with its arguments if they are known.
    pub call: String,
    /// What differs: a variable, a call, or the code that decides a branch.
    pub expression: String,
    /// The expression's value without the change, or else the line at which the run continued.
    pub before: String,
    /// The expression's value with the change, or else the line at which the run continued.
    pub after: String,
    pub without_change: Behavior,
    pub with_change: Behavior,
    /// The steps from the divergence towards the failure.
    pub path: Vec<PathStep>,
    /// The last step is the failure. A failure that the runner detects, as in a doctest, has no
    /// step.
    #[serde(default)]
    pub ends_at_failure: bool,
    /// Each step of the path used a differing value or branch from the step before. Otherwise the
    /// path only lists the callers through which the run continued.
    pub follows_values: bool,
}

/// What one of the two runs did at the divergence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Conduct")]
pub struct Behavior {
    pub action: Action,
    /// The line of the action. `None` if it is the line of the divergence.
    pub line: Option<u32>,
    /// The change removed or edited that line, so its number refers to the version before the
    /// change.
    pub is_removed: bool,
    /// The variable, or the call with its arguments.
    pub subject: Option<String>,
    /// The whole variable that is set, if the subject is only the part of it that differs.
    #[serde(default)]
    pub whole: Option<String>,
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Returns,
    Raises,
    Sets,
    /// The run does not set the variable that the other run sets.
    Keeps,
    Reads,
    Calls,
    /// The function ends, either by a return with no known value or by a crash.
    Stops,
    /// The run executes the line, and nothing else is known to differ there.
    Runs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PathStep {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The position of that line in the working tree.
    #[serde(default, rename = "today")]
    pub working_tree: Option<Place>,
}
