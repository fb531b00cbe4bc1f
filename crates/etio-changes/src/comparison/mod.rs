//! The analyser behind `etio diff`: one revision's edits, its patterns, and the lines to show.

mod lines;

use std::collections::{BTreeMap, BTreeSet};

pub use lines::{Shown, ShownHunk, ShownLine};
use schemars::JsonSchema;
use serde::Serialize;

use crate::mining::with_diffs;
use crate::{
    Analyser, EditView, FileDiff, FilePair, Header, Instance, Miss, PatternScanner, Presence,
};

/// An analyser that lists the edits, the patterns and the hunks of each file.
pub struct Compare<'p> {
    pub scanner: PatternScanner<'p>,
    /// Whether to show every changed line, also where only comments or layout changed.
    pub by_lines: bool,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub files: Vec<FileComparison>,
    pub patterns: Vec<Instance>,
    /// The nearest miss of each pattern that did not match, keyed by the pattern's name.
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

impl Analyser for Compare<'_> {
    type Finding = Comparison;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        pairs: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> Comparison {
        let result = self.scanner.analyse(header, pairs, diffs);
        let files = with_diffs(pairs, diffs).map(|(pair, diff)| self.file(pair, diff)).collect();
        let mut patterns = result.instances;
        // All code of a new file is inserted, so it would match every pattern for an addition.
        let is_whole = |pair: &&FilePair| pair.presence != Presence::Both;
        let whole: BTreeSet<_> = pairs.iter().filter(is_whole).map(|pair| &pair.new_path).collect();
        patterns.retain(|instance| !whole.contains(&instance.file));
        let mut warnings = result.warnings;
        warnings.extend(
            pairs.iter().filter(|pair| pair.is_recoded).map(|pair| {
                format!("{}: its encoding or its byte-order mark changed", pair.new_path)
            }),
        );
        Comparison { files, patterns, misses: result.misses, warnings }
    }
}

impl Compare<'_> {
    fn file(&self, pair: &FilePair, file: Option<&FileDiff>) -> FileComparison {
        let diff = file.filter(|_| !self.by_lines).map(|file| &file.diff);
        let (hunks, cosmetic_hunks) = match &pair.texts {
            Some(texts) => lines::hunks(texts, diff),
            None => (Vec::new(), 0),
        };
        let [old, new] = pair.paths();
        FileComparison {
            old,
            new,
            language: file.map(|file| file.language().name()),
            is_text: pair.texts.is_some(),
            edits: file.map(|file| EditView::all_of(file, pair.text_starts)).unwrap_or_default(),
            hunks,
            cosmetic_hunks,
        }
    }
}
