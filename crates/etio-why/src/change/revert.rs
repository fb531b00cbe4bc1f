//! A revert of a part of a change, which can be as large as whole files or as small as one
//! expression.

use std::collections::BTreeMap;

use super::splice::{Splice, in_order};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Revert {
    /// The most important edit comes first.
    pub(super) edits: Vec<RevertedEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RevertedEdit {
    pub(super) file: usize,
    /// Empty if the whole file was added, removed, moved or replaced.
    pub(super) splices: Vec<Splice>,
}

#[derive(Default)]
pub(super) struct RevertedFile<'r> {
    pub(super) is_whole: bool,
    /// In the order of the text.
    pub(super) splices: Vec<&'r Splice>,
}

/// A small revert that may fix the test.
pub(super) struct CandidateEdit {
    pub(super) file: usize,
    pub(super) splices: Vec<Splice>,
    pub(super) weight: f64,
    /// The candidate is an edit or a part of one, so it may have that edit's dependencies.
    pub(super) is_edit: bool,
}

impl Revert {
    pub(super) fn of_splices(file: usize, splices: Vec<Splice>) -> Self {
        Self { edits: vec![RevertedEdit { file, splices }] }
    }

    pub(super) fn by_file(&self) -> BTreeMap<usize, RevertedFile<'_>> {
        let mut files: BTreeMap<_, RevertedFile> = BTreeMap::new();
        for edit in &self.edits {
            let file = files.entry(edit.file).or_default();
            file.is_whole |= edit.splices.is_empty();
            file.splices.extend(&edit.splices);
        }
        files.values_mut().for_each(|file| file.splices = in_order(file.splices.drain(..)));
        files
    }

    /// A copy in which the edit at `index` has other splices.
    pub(super) fn replacing(&self, index: usize, splices: Vec<Splice>) -> Self {
        let mut edits = self.edits.clone();
        edits[index].splices = splices;
        Self { edits }
    }
}
