//! The state of a search for a pattern: its budget of steps, and its nearest miss.

use etio_syntax::Node;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::FileDiff;

/// Where a pattern came nearest to matching, and what stopped it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    /// Empty until revisions are summed up.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    pub file: String,
    pub line: Option<usize>,
    pub reason: String,
    /// How far the match got. Of two misses of one pattern, the one with the greater value is
    /// nearer.
    pub progress: (usize, usize),
}

/// The state of one pattern's search through one revision.
pub struct Search {
    steps_per_file: usize,
    steps_left: usize,
    path: String,
    explains: bool,
    /// The files in which the search ran out of steps, so that instances may be missing.
    cut_short: Vec<String>,
    /// The attempt that came closest to matching. It is recorded only if `explains` is set.
    pub nearest_miss: Option<Miss>,
}

impl Search {
    pub const DEFAULT_STEPS: usize = 2_000_000;

    pub fn new(steps_per_file: usize, explains: bool) -> Self {
        let path = String::new();
        let cut_short = Vec::new();
        Self { steps_per_file, steps_left: 0, path, explains, cut_short, nearest_miss: None }
    }

    /// A warning for each file in which the search ran out of steps.
    pub fn warnings(&self, name: &str) -> impl Iterator<Item = String> {
        self.cut_short.iter().map(move |path| {
            let steps = self.steps_per_file;
            format!("{path}: the search for {name} stopped after {steps} steps a file, and may have missed instances")
        })
    }

    pub(super) fn begin(&mut self, files: &[FileDiff]) {
        self.steps_left = self.steps_per_file.saturating_mul(files.len());
        files[0].path.clone_into(&mut self.path);
        if files.len() > 1 {
            self.path += &format!(" and {}", etio_core::counted(files.len() - 1, "other file"));
        }
    }

    /// Uses up one step. Returns false if there are none left.
    pub(super) fn step(&mut self) -> bool {
        if self.steps_left == 0 {
            if self.cut_short.last() != Some(&self.path) {
                self.cut_short.push(self.path.clone());
            }
            return false;
        }
        self.steps_left -= 1;
        true
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// Records a reason for failing, unless an earlier attempt got at least as far.
    pub(super) fn miss(
        &mut self,
        progress: (usize, usize),
        file: &FileDiff,
        node: Option<Node>,
        reason: impl FnOnce() -> String,
    ) {
        if self.explains && self.nearest_miss.as_ref().is_none_or(|it| it.progress < progress) {
            let file = file.path.to_owned();
            let line = node.map(Node::line);
            self.nearest_miss =
                Some(Miss { revision: String::new(), file, line, reason: reason(), progress });
        }
    }
}

impl Default for Search {
    fn default() -> Self {
        Self::new(Self::DEFAULT_STEPS, false)
    }
}
