//! What became of a failing test when one line was made to do something else.

use serde::{Deserialize, Serialize};

use crate::Line;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experiment {
    /// The id of the failing test.
    pub test: String,
    pub line: Line,
    /// What was done there, as in "skipping the statement".
    pub change: String,
    pub effect: Effect,
    /// The test still fails with the same kind of error, but at a later line of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gets_further: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    FailsAlike,
    /// At the same line of the test, with another message.
    FailsOtherwise,
    /// At another line, or by hanging or crashing.
    FailsElsewhere,
    /// And of so many passing tests that run the line, so many then fail.
    Passes {
        tried: u32,
        broken: u32,
    },
}
