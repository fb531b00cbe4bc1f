//! One search for a pattern: what it finds, the work that it may take, and how near it came.

use etio_syntax::Node;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EntityOutline, Pattern};
use crate::{FileDiff, Operation};

/// An instance of a pattern, in the trees of a revision.
pub struct Match<'t> {
    /// At least one. The first says where the instance is.
    pub parts: Vec<Part<'t>>,
    /// The code that each `$NAME` stood for.
    pub bindings: Vec<(&'t str, &'t str)>,
}

/// One of the changes that make up a [`Match`].
#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub file: &'t FileDiff<'t>,
    pub operation: Operation<'t>,
    /// The entity of an XML pattern that the node fits.
    pub entity: Option<&'t EntityOutline>,
}

impl<'t> Match<'t> {
    pub(crate) fn of(parts: impl IntoIterator<Item = (&'t FileDiff<'t>, Operation<'t>)>) -> Self {
        let part = |(file, operation)| Part { file, operation, entity: None };
        Self { parts: parts.into_iter().map(part).collect(), bindings: Vec::new() }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'t>> {
        self.parts.iter().map(|part| part.operation.node)
    }
}

/// Where a pattern came nearest to matching, and what stopped it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Miss {
    /// Empty until revisions are summed up.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    pub file: String,
    pub line: Option<usize>,
    pub reason: String,
    /// How far it got. Of two misses of one pattern, the greater came nearer.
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
    /// Only a search that explains keeps it.
    pub nearest_miss: Option<Miss>,
}

impl Search {
    pub const DEFAULT_STEPS: usize = 2_000_000;

    pub fn new(steps_per_file: usize, explains: bool) -> Self {
        let (path, cut_short) = (String::new(), Vec::new());
        Self { steps_per_file, steps_left: 0, path, explains, cut_short, nearest_miss: None }
    }

    /// One for each file in which instances may be missing.
    pub fn warnings(&self, pattern: &Pattern) -> impl Iterator<Item = String> {
        self.cut_short.iter().map(|path| {
            let (name, steps) = (&pattern.name, self.steps_per_file);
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

    /// Pays for one step. False once there are none left.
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

    /// Keeps a reason for failing, if no earlier attempt got as far.
    pub(super) fn miss(
        &mut self,
        progress: (usize, usize),
        file: &FileDiff,
        node: Option<Node>,
        reason: impl FnOnce() -> String,
    ) {
        if self.explains && self.nearest_miss.as_ref().is_none_or(|it| it.progress < progress) {
            let (file, line) = (file.path.to_owned(), node.map(Node::line));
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
