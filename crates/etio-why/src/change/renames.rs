//! Detects the names that a change renames throughout, so that restored code can use the new names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use etio_syntax::Tree;

use super::file::{ChangedFile, FileEdit};
use super::names::words_of;
use super::splice::Splice;
use crate::tokens::{is_word_character, tokens};

/// The index of a file in the change, and the offset at which a function starts in its new text.
type FunctionKey = (usize, Option<usize>);

/// For each old name: the new names that replaced it, and the functions in which they did.
pub(super) struct Renames(BTreeMap<String, BTreeMap<String, Vec<FunctionKey>>>);

impl Renames {
    pub(super) fn of(files: &[ChangedFile], edits: &[FileEdit]) -> Self {
        let mut renames = Self(BTreeMap::new());
        for edit in edits.iter().filter(|edit| files[edit.file].tree.is_some()) {
            for splice in &edit.splices {
                let old = String::from_utf8_lossy(&splice.text);
                let new = String::from_utf8_lossy(&files[edit.file].new[splice.new.clone()]);
                for (old, new) in replaced_names(&old, &new) {
                    let successors = renames.0.entry(old.to_owned()).or_default();
                    successors.entry(new.to_owned()).or_default().push((edit.file, edit.function));
                }
            }
        }
        renames
    }

    /// Rewrites a splice so that it uses the new names for those that no longer occur in its
    /// function or file. `None` if the splice then changes nothing.
    pub(super) fn apply(
        &self,
        splice: &Splice,
        index: usize,
        file: &ChangedFile,
    ) -> Option<Splice> {
        let (Some(tree), Ok(text)) = (&file.tree, str::from_utf8(&splice.text)) else {
            return Some(splice.clone());
        };
        let (start, words) = function_around(tree, splice.new.start).unzip();
        let renamed = |word| {
            let is_gone_here = words.as_ref().is_some_and(|words| !words.contains(word));
            let is_gone = !file.new_words.contains(word);
            let votes = self.0.get(word)?.iter().map(|(new, functions)| {
                let here = functions.iter().filter(|&&it| it == (index, start)).count();
                (here * usize::from(is_gone_here), functions.len() * usize::from(is_gone), new)
            });
            let votes = votes.filter(|&(here, anywhere, _)| here + anywhere > 0);
            votes.min_by_key(|&(here, anywhere, _)| Reverse((here, anywhere))).map(|it| &**it.2)
        };
        let text = String::from_iter(tokens(text).into_iter().map(|it| renamed(it).unwrap_or(it)));
        let differs = *text.as_bytes() != file.new[splice.new.clone()];
        differs.then(|| Splice { text: text.into_bytes(), ..splice.clone() })
    }
}

/// The start and the words of the function that contains a byte.
fn function_around(tree: &Tree, byte: usize) -> Option<(usize, HashSet<&str>)> {
    let function = tree.function_at(tree.line_of(byte))?;
    Some((function.span().start, words_of(function).collect()))
}

/// The pairs of old and new names. It is empty unless the texts differ only in names.
fn replaced_names<'t>(old: &'t str, new: &'t str) -> Vec<(&'t str, &'t str)> {
    let is_name =
        |it: &str| it.starts_with(|first| is_word_character(first) && !first.is_numeric());
    let [old, new] = [old, new].map(tokens);
    let is_as_long = old.len() == new.len();
    let mut pairs = Vec::from_iter(old.into_iter().zip(new).filter(|(old, new)| old != new));
    if !is_as_long || !pairs.iter().all(|&(old, new)| is_name(old) && is_name(new)) {
        pairs.clear();
    }
    pairs
}
