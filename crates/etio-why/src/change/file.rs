//! Splits the change of one file into edits.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use etio_syntax::{Language, Node, Tree, Warning};
use etio_text::Hunk;

use super::cut::{Cut, cut};
use super::names::{Definition, Names, OtherSide, Scope, SideNames, enclosing_function, words_of};
use super::splice::{Lines, Splice};
use crate::history::{Patch, PatchPart};

pub(super) struct ChangedFile {
    pub(super) path: PathBuf,
    pub(super) new: Vec<u8>,
    /// The syntax tree of the new text, if the edits were derived from it.
    pub(super) tree: Option<Tree>,
    pub(super) old_words: HashSet<String>,
    pub(super) new_words: HashSet<String>,
}

#[derive(Default)]
pub(super) struct FileEdit {
    /// The index of the edit's file among the files of the change.
    pub(super) file: usize,
    /// Empty if the edit adds, removes, moves or replaces the whole file.
    pub(super) splices: Vec<Splice>,
    /// The lines that the edit changes in the new text, counted from 0.
    pub(super) lines: Range<usize>,
    /// The old and new lines of each splice. Other edits may lie between them.
    pub(super) hunks: Vec<Hunk>,
    /// The byte offset in the new text at which the enclosing function starts.
    pub(super) function: Option<usize>,
    pub(super) names: Names,
    pub(super) moved_to: Vec<usize>,
    /// The edit only adds code, or only removes code.
    pub(super) is_one_sided: bool,
}

impl ChangedFile {
    /// If the file may not or cannot be parsed, each hunk becomes one edit.
    pub(super) fn read(patch: &Patch, may_parse: bool) -> (Self, Vec<FileEdit>) {
        let is_edit = patch.parts().any(|part| part != PatchPart::File);
        let trees =
            may_parse.then(|| parse(patch.path(), patch.old_content(), patch.new_content()));
        let (old_tree, tree) = trees.flatten().unzip();
        let path = patch.path().to_owned();
        let new = patch.new_content().to_vec();
        let file = Self::new(path, new, old_tree.as_ref(), tree);

        let mut edits = Vec::new();
        if patch.parts().any(|part| part == PatchPart::File) {
            edits.push(file.as_a_whole(patch, old_tree.as_ref().filter(|_| !is_edit)));
        }
        match old_tree.as_ref().filter(|_| is_edit) {
            Some(old) => edits.extend(file.by_syntax(old)),
            None => edits.extend(by_hunks(patch)),
        }
        (file, edits)
    }

    pub(super) fn new(path: PathBuf, new: Vec<u8>, old: Option<&Tree>, tree: Option<Tree>) -> Self {
        let [old_words, new_words] = [old, tree.as_ref()].map(|tree| {
            tree.iter().flat_map(|it| words_of(it.root())).map(str::to_owned).collect()
        });
        Self { path, new, tree, old_words, new_words }
    }

    pub(super) fn by_syntax(&self, old: &Tree) -> Vec<FileEdit> {
        let Some(new) = &self.tree else { return Vec::new() };
        let [old_lines, new_lines] = [old, new].map(|tree| Lines::of(tree.source().as_bytes()));
        let edit = |cut: Cut| FileEdit {
            file: 0,
            lines: enclosing_range(cut.splices.iter().map(|splice| new_lines.changed_by(splice))),
            hunks: Vec::from_iter(cut.splices.iter().map(|splice| Hunk {
                old: old_lines.holding(&splice.old),
                new: new_lines.changed_by(splice),
            })),
            function: enclosing_function(cut.within.new).map(|function| function.span().start),
            names: Names::of(&cut, &self.old_words, &self.new_words),
            is_one_sided: cut.added.is_some() != cut.removed.is_some(),
            moved_to: cut.moved_to,
            splices: cut.splices,
        };
        cut(old, new).into_iter().map(edit).collect()
    }

    /// The edit that adds, removes or moves the whole file. `old` is the syntax tree of the old
    /// text, if the file is added or removed.
    fn as_a_whole(&self, patch: &Patch, old: Option<&Tree>) -> FileEdit {
        let side = |root: Option<Node>, file| {
            let Some(root) = root else { return SideNames::default() };
            let uses = words_of(root).map(str::to_owned).collect();
            SideNames::of(
                root,
                &[root.span()],
                uses,
                &OtherSide { scope: None, function: None, file },
            )
        };
        let new = self.tree.as_ref().filter(|_| old.is_some());
        let mut names = Names {
            old: side(old.map(Tree::root), &self.new_words),
            new: side(new.map(Tree::root), &self.old_words),
            ..Names::default()
        };
        // The file's name counts as a definition, because other files import it by that name.
        let [old_name, new_name] = patch.files().map(|file| file?.path.file_stem()?.to_str());
        for (side, name) in [(&mut names.old, old_name), (&mut names.new, new_name)] {
            let name = name.filter(|_| old_name != new_name && self.tree.is_some());
            side.definitions.extend(name.map(|name| Definition {
                name: name.to_owned(),
                scope: Scope::Project,
                is_only_here: true,
            }));
        }
        let hunk = patch.lines(PatchPart::File);
        let is_one_sided = patch.files().contains(&None);
        FileEdit {
            lines: hunk.new.clone(),
            hunks: vec![hunk],
            names,
            is_one_sided,
            ..FileEdit::default()
        }
    }

    /// Whether another text of this file parses. It is always true if the new text itself does not.
    pub(super) fn accepts(&self, text: &[u8]) -> bool {
        let Some(tree) = self.tree.as_ref().filter(|it| it.warning().is_none()) else {
            return true;
        };
        tree.revise(String::from_utf8_lossy(text)).warning().is_none()
    }
}

fn parse(path: &Path, old: &[u8], new: &[u8]) -> Option<(Tree, Tree)> {
    let language = Language::of_path(&path.to_string_lossy())?;
    // Splices use byte offsets, so the trees must be parsed from the file's exact bytes.
    let new = Tree::parse(language, str::from_utf8(new).ok()?);
    let old = new.revise(str::from_utf8(old).ok()?);
    // A macro is a syntax error to the grammar, but the code around it still has a usable tree.
    let has_tree = |tree: &Tree| matches!(tree.warning(), None | Some(Warning::SyntaxError { .. }));
    let are_alike = old.warning().is_some() == new.warning().is_some();
    let is_one_sided = old.source().is_empty() || new.source().is_empty();
    (has_tree(&old) && has_tree(&new) && (are_alike || is_one_sided)).then_some((old, new))
}

fn by_hunks(patch: &Patch) -> Vec<FileEdit> {
    let [old_lines, new_lines] = [patch.old_content(), patch.new_content()].map(Lines::of);
    let edit = |part| {
        let hunk = patch.lines(part);
        let old = old_lines.bytes(&hunk.old);
        let new = new_lines.bytes(&hunk.new);
        let text = patch.old_content()[old.clone()].to_vec();
        let splices = vec![Splice { new, old, text }];
        FileEdit { splices, lines: hunk.new.clone(), hunks: vec![hunk], ..FileEdit::default() }
    };
    let mut edits = Vec::from_iter(patch.parts().filter(|&part| part != PatchPart::File).map(edit));
    let added = edits.iter().map(|edit| edit.splices[0].new.clone()).filter(|it| !it.is_empty());
    let added: HashMap<_, _> =
        added.map(|it| (&patch.new_content()[it.clone()], it.start)).collect();
    for edit in &mut edits {
        edit.moved_to.extend(added.get(&*edit.splices[0].text));
    }
    edits
}

fn enclosing_range(ranges: impl Iterator<Item = Range<usize>>) -> Range<usize> {
    ranges.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end)).unwrap_or_default()
}
