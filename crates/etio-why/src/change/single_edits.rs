//! Proposes reverts that consist of a single edit or a single expression.

use std::collections::HashSet;

use super::Edits;
use super::commit::RankedChange;
use super::cut::cut;
use super::file::FileEdit;
use super::names::SideNames;
use super::new_code::reverts_in_new_code;
use super::renames::Renames;
use super::revert::{CandidateEdit, Revert};
use super::splice::{self, Splice};
use crate::history::Reach;
use crate::tokens::words;

/// Each candidate costs a parse, so only the most suspicious ones are kept.
const MAX_CANDIDATES: usize = 40;
/// These scale the score of an edit that seems to depend on others, and of one of an edit's
/// expressions.
const HAS_NEEDS_FACTOR: f64 = 0.6;
const EXPRESSION_FACTOR: f64 = 0.7;
/// Scales the score of a candidate inside a revert that is known to fix the test.
const KNOWN_FIX_FACTOR: f64 = 2.0;

/// Reverts of single edits anywhere in the code that the test ran, the likeliest first. Edits on
/// the failure's stack come first, and those inside the `known` passing revert are favoured.
pub(crate) fn single_edit_reverts(ranked: &RankedChange, known: Option<&Revert>) -> Vec<Revert> {
    let change = &*ranked.change;
    let renames = Renames::of(&change.files, &change.edits);
    let is_known = |file: usize, splice: &Splice| {
        let edits = known.iter().flat_map(|it| &it.edits).filter(|it| it.file == file);
        edits.flat_map(|it| &it.splices).any(|it| it.touches(splice))
    };
    let removed = change.edits.iter().flat_map(|edit| &edit.names.old.definitions);
    let gone = HashSet::<&str>::from_iter(removed.filter(|it| it.is_only_here).map(|it| &*it.name));
    let restores_lost_name = |file: usize, splice: &Splice| {
        let is_lost = |name| gone.contains(name) && !change.files[file].new_words.contains(name);
        words(&String::from_utf8_lossy(&splice.text)).any(is_lost)
    };
    let mut candidates = Vec::new();
    for CandidateEdit { file, splices, weight, is_edit } in
        edits_without_dependencies(ranked).chain(reverts_in_new_code(ranked))
    {
        let renamed = splices.iter().filter_map(|it| renames.apply(it, file, &change.files[file]));
        let splices = Vec::from_iter(renamed);
        let (reach, suspicion) = ranked.rank(file, &splices, &(0..0));
        if reach != Reach::Unreached
            && !splices.is_empty()
            && !splices.iter().any(|it| restores_lost_name(file, it))
            && (!is_edit || stands_alone(ranked, file, &splices))
        {
            let is_known = splices.iter().any(|splice| is_known(file, splice));
            let suspicion = suspicion * weight * if is_known { KNOWN_FIX_FACTOR } else { 1.0 };
            let is_on_stack = splices.iter().any(|it| ranked.is_on_stack(file, it));
            candidates.push((is_on_stack, suspicion, file, splices));
        }
    }
    candidates.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    // Old code seldom compiles in the middle of new code, and a few failed builds end the search.
    // So candidates that restore code alternate with those that only delete code.
    if ranked.graph().is_compiled {
        let mut counts = [0, 0];
        candidates.sort_by_cached_key(|(.., splices)| {
            let restores = splices.iter().any(|it| !it.text.is_empty());
            counts[usize::from(restores)] += 1;
            (counts[usize::from(restores)], restores)
        });
    }
    candidates.truncate(MAX_CANDIDATES);
    let revert =
        |(_, _, file, splices)| Revert::of_splices(file, tighten_splices(ranked, file, splices));
    candidates.into_iter().map(revert).collect()
}

/// Each edit without its supposed dependencies, and each of its expressions alone.
fn edits_without_dependencies(ranked: &RankedChange) -> impl Iterator<Item = CandidateEdit> {
    let edits = ranked.change.edits.iter().zip(&ranked.graph().edits);
    // Reverting half of a move would lose the code, or duplicate it.
    let is_move = |edit: &FileEdit| edit.is_one_sided && !edit.moved_to.is_empty();
    let edits = edits.filter(move |(edit, node)| {
        let mut needed = node.needs.iter().map(|&other| &ranked.change.edits[other]);
        node.may_matter && !is_move(edit) && !(edit.is_one_sided && needed.any(is_move))
    });
    edits.flat_map(|(edit, node)| {
        let weight = if node.needs.is_empty() { 1.0 } else { HAS_NEEDS_FACTOR };
        let whole =
            CandidateEdit { file: edit.file, splices: edit.splices.clone(), weight, is_edit: true };
        let parts = edit.splices.iter().filter(|_| edit.splices.len() > 1);
        let part = |splice: &Splice| CandidateEdit {
            file: edit.file,
            splices: vec![splice.clone()],
            weight: EXPRESSION_FACTOR,
            is_edit: true,
        };
        [whole].into_iter().chain(parts.map(part))
    })
}

/// Whether the splices neither restore a use of a name that is gone, nor remove a definition in
/// use.
fn stands_alone(ranked: &RankedChange, file: usize, splices: &[Splice]) -> bool {
    let change = &*ranked.change;
    let own = change.edits.iter().zip(&ranked.graph().edits).filter(|(edit, _)| {
        edit.file == file && edit.splices.iter().any(|a| splices.iter().any(|b| a.touches(b)))
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned() + " ";
    let restored = String::from_iter(splices.iter().map(|it| text(&it.text)));
    let taken =
        String::from_iter(splices.iter().map(|it| text(&change.files[file].new[it.new.clone()])));
    let [restored, taken] = [&restored, &taken].map(|text| HashSet::<&str>::from_iter(words(text)));
    let defines = |side: &SideNames, names: &HashSet<&str>| {
        side.definitions.iter().any(|it| it.is_only_here && names.contains(&*it.name))
    };
    own.into_iter().all(|(edit, node)| {
        let mut needed = node.needs.iter().map(|&other| &change.edits[other].names.old);
        node.needs.is_empty()
            || !defines(&edit.names.new, &(&taken - &restored))
                && !needed.any(|side| defines(side, &restored))
    })
}

/// Splices with the same effect that cover only the expressions which differ.
fn tighten_splices(ranked: &RankedChange, file: usize, splices: Vec<Splice>) -> Vec<Splice> {
    let file = &ranked.change.files[file];
    let text = splice::apply(&file.new, 0..file.new.len(), &splice::in_order(&splices));
    let Some((tree, text)) = file.tree.as_ref().zip(text) else { return splices };
    let older = tree.revise(String::from_utf8_lossy(&text));
    match &*cut(&older, tree) {
        [one] if older.warning().is_none() => one.splices.clone(),
        _ => splices,
    }
}
