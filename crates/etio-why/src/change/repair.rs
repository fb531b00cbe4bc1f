//! Derives from compiler and runtime errors which further edits a revert needs.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::file::{ChangedFile, FileEdit};
use super::graph::{EditSet, RevertRule};
use super::splice::{self, Lines, Splice, in_order};
use crate::executor::Diagnostic;
use crate::tokens::words;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\B[`'‘"]([^`'’"]+)[`'’"]"#).expect("the pattern is valid"));

/// The line that a diagnostic points to, in the reverted text.
#[derive(Default)]
struct DiagnosticSite {
    file: Option<usize>,
    /// The edits on that line, whether reverted or not.
    edits: EditSet,
    words: BTreeSet<String>,
    /// The byte offset in the new text at which the enclosing function starts.
    function: Option<usize>,
}

/// For each diagnostic, guesses which of the `reverted` edits caused it, and which further edits
/// would remove it.
pub(super) fn repair_rules(
    files: &[ChangedFile],
    edits: &[FileEdit],
    reverted: &EditSet,
    diagnostics: &[Diagnostic],
) -> Vec<RevertRule> {
    let mut rules = Vec::new();
    for diagnostic in diagnostics {
        let site = site(diagnostic, files, edits, reverted).unwrap_or_default();
        let named = named_in(&diagnostic.message);
        let kept = || (0..edits.len()).filter(|edit| !reverted.contains(edit));
        let declaring = |names: &BTreeSet<String>| {
            let all = EditSet::from_iter(kept().filter(|&edit| declares(&edits[edit], names)));
            let near = all.iter().copied().filter(|&edit| Some(edits[edit].file) == site.file);
            Some(EditSet::from_iter(near)).filter(|near| !near.is_empty()).unwrap_or(all)
        };
        let in_function = |&edit: &usize| {
            let FileEdit { file, function, .. } = edits[edit];
            function.is_some() && (Some(file), function) == (site.file, site.function)
        };
        // The guesses are ordered from the most reliable to the least.
        let guesses = [
            &site.edits - reverted,
            declaring(&named),
            declaring(&site.words),
            kept().filter(in_function).collect(),
        ];
        let Some(then) = guesses.into_iter().find(|it| !it.is_empty()) else { continue };

        let declaring = |names: &BTreeSet<String>| {
            reverted.iter().copied().filter(|&edit| declares(&edits[edit], names)).collect()
        };
        let causes: [EditSet; 4] = [
            &site.edits & reverted,
            declaring(&named),
            declaring(&site.words),
            reverted.iter().copied().filter(in_function).collect(),
        ];
        let when = causes.into_iter().find(|it| !it.is_empty()).unwrap_or_else(|| reverted.clone());
        let rule = RevertRule { when, then };
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    rules
}

/// The words that a message puts in quotes, or all its words if it quotes none.
fn named_in(message: &str) -> BTreeSet<String> {
    let quoted = Vec::from_iter(QUOTED.captures_iter(message).map(|it| it.extract::<1>().1[0]));
    let texts = if quoted.is_empty() { vec![message] } else { quoted };
    texts.into_iter().flat_map(words).map(str::to_owned).collect()
}

fn declares(edit: &FileEdit, names: &BTreeSet<String>) -> bool {
    let definitions = edit.names.old.definitions.iter().chain(&edit.names.new.definitions);
    let own = definitions.filter(|it| it.is_only_here || edit.function.is_none());
    own.map(|it| &it.name).chain(&edit.names.declaration).any(|name| names.contains(name))
}

fn site(
    diagnostic: &Diagnostic,
    files: &[ChangedFile],
    edits: &[FileEdit],
    reverted: &EditSet,
) -> Option<DiagnosticSite> {
    let place = diagnostic.place.as_ref()?;
    // A compiler prints either an absolute path, or one relative to its own working directory.
    let components = Path::new(&place.file).components();
    let path = PathBuf::from_iter(components.filter(|it| matches!(it, Component::Normal(_))));
    let longest_end = (0..files.len()).filter(|&it| path.ends_with(&files[it].path));
    let file = longest_end.max_by_key(|&it| files[it].path.components().count()).or_else(|| {
        let mut below = (0..files.len()).filter(|&it| files[it].path.ends_with(&path));
        below.next().filter(|_| below.next().is_none())
    })?;
    let ChangedFile { new, tree, .. } = &files[file];
    let own = || edits.iter().enumerate().filter(|(_, edit)| edit.file == file);
    let splices = own().filter(|(number, _)| reverted.contains(number));
    let splices = in_order(splices.flat_map(|(_, edit)| &edit.splices));
    let text = splice::apply(new, 0..new.len(), &splices)?;
    let number = (place.line as usize).checked_sub(1)?;
    let line = Lines::of(&text).bytes(&(number..number + 1));

    let [start, end] = [line.start, line.end.saturating_sub(1)].map(|it| in_new_text(it, &splices));
    let is_on_line = |splice: &Splice| match splices.contains(&splice) {
        true => {
            let earlier = splices.iter().take_while(|it| **it != splice);
            let (gained, lost) =
                earlier.fold((0, 0), |sum, it| (sum.0 + it.text.len(), sum.1 + it.new.len()));
            let from = splice.new.start + gained - lost;
            from < line.end && line.start < from + splice.text.len()
        }
        false => splice.new.start <= end && start < splice.new.end,
    };
    let is_here = |edit: &FileEdit| edit.splices.is_empty() || edit.splices.iter().any(is_on_line);
    let function = tree.as_ref().and_then(|tree| tree.function_at(tree.line_of(start)));
    Some(DiagnosticSite {
        file: Some(file),
        edits: own().filter(|(_, edit)| is_here(edit)).map(|(number, _)| number).collect(),
        words: words(&String::from_utf8_lossy(&text[line.clone()])).map(str::to_owned).collect(),
        function: function.map(|it| it.span().start),
    })
}

/// Maps a byte offset in the reverted text to the new text. A byte that a splice inserted maps to
/// the start of that splice.
fn in_new_text(byte: usize, splices: &[&Splice]) -> usize {
    let mut gained = 0;
    let mut lost = 0;
    for splice in splices {
        let start = splice.new.start + gained - lost;
        if byte < start {
            break;
        }
        if byte < start + splice.text.len() {
            return splice.new.start;
        }
        gained += splice.text.len();
        lost += splice.new.len();
    }
    byte + lost - gained
}
