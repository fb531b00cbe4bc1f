//! Describes revisions as plain data, for filters and analysers that are not written in Rust.

use std::collections::BTreeSet;

use etio_text::LineDiff;
use schemars::JsonSchema;
use serde::Serialize;

use crate::mining::with_diffs;
use crate::{Analyser, EditView, FileDiff, FilePair, Header, Instance, PatternScanner};

/// An analyser that returns all that is known of a revision.
pub struct Describe<'p>(pub PatternScanner<'p>);

/// What is known of a revision before its files are read.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Commit {
    /// A whole commit id, or the name of a directory of pairs.
    revision: String,
    message: String,
    author: String,
    /// When it was committed, in seconds since 1970.
    time: Option<i64>,
    /// The same, as `2024-03-01` in UTC.
    date: Option<String>,
    is_fix: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Revision {
    #[serde(flatten)]
    commit: Commit,
    files: Vec<ChangedFile>,
    patterns: Vec<Instance>,
    pub warnings: Vec<String>,
}

/// A file that was filtered out, or is in no known language, has only its paths.
#[derive(Debug, Default, Serialize, JsonSchema)]
struct ChangedFile {
    old: Option<String>,
    new: Option<String>,
    language: Option<&'static str>,
    old_text: Option<String>,
    new_text: Option<String>,
    /// Numbers of lines in the old text.
    removed: Vec<usize>,
    /// Numbers of lines in the new text.
    added: Vec<usize>,
    /// The functions whose code changed, by their old and their new names.
    functions: BTreeSet<String>,
    edits: Vec<EditView>,
}

impl From<&Header> for Commit {
    fn from(header: &Header) -> Self {
        let Header { name, message, author, time, is_fix } = header.clone();
        let (time, date) = time.unzip();
        Self { revision: name, message, author, time, date, is_fix }
    }
}

impl Analyser for Describe<'_> {
    type Finding = Revision;

    fn analyse<'t>(
        &'t self,
        header: &Header,
        pairs: &[FilePair],
        diffs: &'t [FileDiff<'t>],
    ) -> Revision {
        let result = self.0.analyse(header, pairs, diffs);
        Revision {
            commit: header.into(),
            files: with_diffs(pairs, diffs).map(|(pair, diff)| described(pair, diff)).collect(),
            patterns: result.instances,
            warnings: result.warnings,
        }
    }
}

fn described(pair: &FilePair, diff: Option<&FileDiff>) -> ChangedFile {
    let [old, new] = pair.paths();
    let Some((file, [old_text, new_text])) = diff.zip(pair.texts.as_ref()) else {
        return ChangedFile { old, new, ..ChangedFile::default() };
    };
    let lines = LineDiff::new(old_text.as_bytes(), new_text.as_bytes());
    let functions = file.touched().iter().flatten().filter(|node| node.is_function());
    ChangedFile {
        language: Some(file.language().name()),
        old_text: old.is_some().then(|| old_text.clone()),
        new_text: new.is_some().then(|| new_text.clone()),
        old,
        new,
        removed: lines.hunks().iter().flat_map(|it| it.old.start + 1..=it.old.end).collect(),
        added: lines.hunks().iter().flat_map(|it| it.new.start + 1..=it.new.end).collect(),
        functions: functions.map(|node| node.qualified_name()).collect(),
        // The byte offsets refer to the texts above, which have no byte-order mark.
        edits: EditView::all_of(file, [0; 2]),
    }
}
