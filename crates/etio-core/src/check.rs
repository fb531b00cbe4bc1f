//! The result of one of `etio doctor`'s checks of this machine.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Check {
    pub subject: String,
    pub works: bool,
    /// What was found, or what went wrong.
    pub detail: String,
    /// What the user should do, if the check failed.
    #[serde(rename = "mend")]
    pub hint: Option<String>,
}

impl Check {
    pub fn new(subject: &str, result: Result<String, String>, hint: &str) -> Self {
        Self {
            subject: subject.to_owned(),
            works: result.is_ok(),
            hint: result.is_err().then(|| hint.to_owned()),
            detail: result.unwrap_or_else(|problem| problem),
        }
    }
}
