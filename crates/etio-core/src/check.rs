//! Whether one thing works on this machine.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Check {
    pub subject: String,
    pub works: bool,
    /// What was found, or what went wrong.
    pub detail: String,
    /// What to do, if it does not work.
    pub mend: Option<String>,
}

impl Check {
    pub fn new(subject: &str, result: Result<String, String>, mend: &str) -> Self {
        let (works, mend) = (result.is_ok(), result.is_err().then(|| mend.to_owned()));
        Self { subject: subject.to_owned(), works, detail: result.unwrap_or_else(|it| it), mend }
    }
}
