//! The diff of one file, as patterns and analysers get it.

use std::cell::OnceCell;
use std::ops::Deref;

use etio_syntax::Tree;

use crate::edit_analysis::{Alignment, BranchChange, Extractions, branch_changes, replacements};
use crate::file_edits::{FileEdits, Operation, Pair};

/// The [`FileEdits`] of a file, to which it dereferences, and the analyses that patterns share.
/// Each analysis is computed when the first pattern needs it.
pub struct FileDiff<'t> {
    edits: FileEdits<'t>,
    alignment: OnceCell<Alignment<'t>>,
    extractions: OnceCell<Extractions<'t>>,
    replacements: OnceCell<Vec<Pair<'t>>>,
    branch_changes: OnceCell<Vec<(BranchChange, Operation<'t>)>>,
}

impl<'t> FileDiff<'t> {
    pub fn new(path: &'t str, old: &'t Tree, new: &'t Tree) -> Self {
        Self {
            edits: FileEdits::new(path, old, new),
            alignment: OnceCell::new(),
            extractions: OnceCell::new(),
            replacements: OnceCell::new(),
            branch_changes: OnceCell::new(),
        }
    }

    pub(crate) fn alignment(&self) -> &Alignment<'t> {
        self.alignment.get_or_init(|| Alignment::of(self))
    }

    pub(crate) fn extractions(&self) -> &Extractions<'t> {
        self.extractions.get_or_init(|| Extractions::of(self))
    }

    pub(crate) fn replacements(&self) -> &[Pair<'t>] {
        self.replacements.get_or_init(|| replacements(self, self.alignment()))
    }

    pub(crate) fn branch_changes(&self) -> &[(BranchChange, Operation<'t>)] {
        self.branch_changes.get_or_init(|| {
            branch_changes(self, self.alignment(), self.extractions(), self.replacements())
        })
    }
}

impl<'t> Deref for FileDiff<'t> {
    type Target = FileEdits<'t>;

    fn deref(&self) -> &FileEdits<'t> {
        &self.edits
    }
}
