//! A prepared case, on which etio can be run.

use std::path::PathBuf;

use serde::Deserialize;

/// A project whose tests fail in its environment, and the cause.
#[derive(Deserialize)]
pub(super) struct Subject {
    pub name: String,
    pub directory: PathBuf,
    pub command: Vec<String>,
    pub package: String,
    pub first_bad: String,
    pub culprit: Option<String>,
}
