//! A part of a change that is taken back, at any size from whole files to single expressions.

use std::collections::BTreeMap;

use super::splice::{Splice, in_order};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Revert {
    /// The most important first.
    pub(super) edits: Vec<RevertedEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RevertedEdit {
    pub(super) file: usize,
    /// It has none if the file as a whole was added, removed, moved or replaced.
    pub(super) splices: Vec<Splice>,
}

#[derive(Default)]
pub(super) struct RevertedFile<'r> {
    pub(super) is_whole: bool,
    /// In the order of the text.
    pub(super) splices: Vec<&'r Splice>,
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

    /// With other splices in the place of one edit.
    pub(super) fn replacing(&self, place: usize, splices: Vec<Splice>) -> Self {
        let mut edits = self.edits.clone();
        edits[place].splices = splices;
        Self { edits }
    }
}
