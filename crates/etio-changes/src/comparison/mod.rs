//! The analyser behind `etio diff`: one revision's edits, its patterns, and the lines to show.

mod lines;

use std::collections::{BTreeMap, BTreeSet};

use etio_syntax::{Edit, Node};
pub use lines::{Shown, ShownHunk, ShownLine};
use schemars::JsonSchema;
use serde::Serialize;

use crate::text::{clipped, excerpt};
use crate::{
    Action, Analyser, FileDiff, FilePair, Header, Instance, Miss, Operation, Presence, Survey,
};

pub struct Compare<'p> {
    pub survey: Survey<'p>,
    /// Whether to show every changed line, also where only comments or layout changed.
    pub by_lines: bool,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub files: Vec<FileComparison>,
    pub patterns: Vec<Instance>,
    /// By the name of the pattern.
    pub misses: BTreeMap<String, Miss>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FileComparison {
    /// `None` for an added file.
    pub old: Option<String>,
    /// `None` for a removed file.
    pub new: Option<String>,
    /// `None` if it was compared by lines only.
    pub language: Option<&'static str>,
    pub is_text: bool,
    pub edits: Vec<EditView>,
    pub hunks: Vec<ShownHunk>,
    /// How many hunks are left out because they change only comments or layout.
    pub cosmetic_hunks: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EditView {
    pub action: Action,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub role: &'static str,
    /// Whether all below an inserted or deleted node came or went with it.
    pub whole: bool,
    pub old: Option<Place>,
    pub new: Option<Place>,
}

/// A node in one version of a file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Place {
    pub line: usize,
    pub end_line: usize,
    /// In bytes of the text as UTF-8, from 0, with the end left out.
    pub start: usize,
    pub end: usize,
    pub label: String,
    pub code: String,
}

impl Analyser for Compare<'_> {
    type Finding = Comparison;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        pairs: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> Comparison {
        let findings = self.survey.analyse(header, pairs, diffs);
        let files = with_diffs(pairs, diffs).map(|(pair, diff)| self.file(pair, diff)).collect();
        let mut patterns = findings.instances;
        // All the code of a new file is inserted, and would be an instance of every kind of addition.
        let is_whole = |pair: &&FilePair| pair.presence != Presence::Both;
        let whole: BTreeSet<_> = pairs.iter().filter(is_whole).map(|pair| &pair.new_path).collect();
        patterns.retain(|instance| !whole.contains(&instance.file));
        Comparison { files, patterns, misses: findings.misses, warnings: findings.warnings }
    }
}

/// Each pair, with its diff if it has one.
pub(crate) fn with_diffs<'a, 't>(
    pairs: &'a [FilePair],
    diffs: &'a [FileDiff<'t>],
) -> impl Iterator<Item = (&'a FilePair, Option<&'a FileDiff<'t>>)> {
    let mut diffs = diffs.iter().peekable();
    pairs.iter().map(move |pair| (pair, diffs.next_if(|it| it.path == pair.new_path)))
}

impl Compare<'_> {
    fn file(&self, pair: &FilePair, diff: Option<&FileDiff>) -> FileComparison {
        let diff = diff.map(|file| &file.diff);
        let (hunks, cosmetic_hunks) = match &pair.texts {
            Some(texts) => lines::hunks(texts, diff.filter(|_| !self.by_lines)),
            None => (Vec::new(), 0),
        };
        let [old, new] = pair.paths();
        FileComparison {
            old,
            new,
            language: diff.map(|diff| diff.new_tree().language().name()),
            is_text: pair.texts.is_some(),
            edits: diff.iter().flat_map(|diff| diff.edits()).copied().map(view).collect(),
            hunks,
            cosmetic_hunks,
        }
    }
}

pub(crate) fn view(edit: Edit<'_>) -> EditView {
    let (old, new, whole) = match edit {
        Edit::Insert { node, whole } => (None, Some(node), whole),
        Edit::Delete { node, whole } => (Some(node), None, whole),
        Edit::Update { old, new } | Edit::Move { old, new } => (Some(old), Some(new), false),
    };
    let place = |node: Node| Place {
        line: node.line(),
        end_line: node.last_line(),
        start: node.span().start,
        end: node.span().end,
        label: clipped(node.label()),
        code: excerpt(node),
    };
    let Operation { action, node } = edit.into();
    EditView {
        action,
        kind: node.kind().name(),
        role: node.role().name(),
        whole,
        old: old.map(place),
        new: new.map(place),
    }
}
