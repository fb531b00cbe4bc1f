//! A stored case: a directory with the repository `project`, and the truth in `case.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::faults::Fault;

pub(super) const REPOSITORY: &str = "project";
const TRUTH: &str = "case.json";

#[derive(Deserialize, Serialize)]
pub(super) struct Case {
    /// It runs one file of tests.
    pub(super) command: Vec<String>,
    pub(super) environment: BTreeMap<String, String>,
    /// As its runner names it. It passes before the commit, and at the commit without the fault.
    pub(super) test: String,
    pub(super) real_commit: String,
    /// The real one with the fault in it.
    pub(super) commit: String,
    /// Of the real commit's product code.
    pub(super) size: Size,
    /// How many real commits follow it.
    pub(super) later_commits: usize,
    pub(super) fault: Fault,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Size {
    pub(super) hunks: usize,
    /// Removed and added.
    pub(super) lines: usize,
}

impl Case {
    pub(super) fn is_in(dir: &Path) -> bool {
        dir.join(TRUTH).exists()
    }

    pub(super) fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(TRUTH);
        serde_json::from_slice(&fs::read(&path)?).with_context(|| path.display().to_string())
    }

    pub(super) fn write(&self, dir: &Path) -> Result<()> {
        Ok(fs::write(dir.join(TRUTH), serde_json::to_string_pretty(self)? + "\n")?)
    }
}
