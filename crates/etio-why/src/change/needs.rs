//! Derives from the syntax trees which edits cannot be reverted without others.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::file::{ChangedFile, FileEdit};
use super::names::{Definition, Names, Scope, SideNames};

/// If a name has more definitions than this, it is unclear which one a use refers to.
const MAX_DEFINITIONS: usize = 3;

pub(super) struct Needs {
    /// For each edit, the edits that must be reverted with it.
    pub(super) edits: Vec<BTreeSet<usize>>,
    /// The edits that only add or remove a declaration which other edits use. A new declaration can
    /// stay, and a removed one is restored along with its uses, so neither deserves a run of its
    /// own.
    pub(super) supporting: HashSet<usize>,
}

/// In compiled code, a call must pass exactly the arguments that its function takes.
pub(super) fn needs(files: &[ChangedFile], edits: &[FileEdit], is_compiled: bool) -> Needs {
    let mut needs = Needs { edits: vec![BTreeSet::new(); edits.len()], supporting: HashSet::new() };
    let old_uses = uses(edits, |names| &names.old, |file| &files[file].new_words);
    let new_uses = uses(edits, |names| &names.new, |file| &files[file].old_words);
    for found in &old_uses {
        needs.edits[found.user].insert(found.definer);
    }
    for found in &new_uses {
        needs.edits[found.definer].insert(found.user);
    }
    let declared = old_uses.iter().chain(&new_uses).filter(|found| !found.is_local);
    needs.supporting.extend(declared.map(|it| it.definer).filter(|&it| edits[it].is_one_sided));

    for (number, edit) in edits.iter().enumerate() {
        for (other_number, other) in edits.iter().enumerate().filter(|_| is_linked(edit)) {
            let holds = |position| other.splices.iter().any(|it| it.new.contains(position));
            if other.file == edit.file && edit.moved_to.iter().any(holds) {
                // Code that was extracted into a new function comes back in place of its call. The
                // function can stay, since other code may call it too.
                let is_its_call = |found: &&NameUse| {
                    let user = &edits[found.user];
                    found.definer == other_number
                        && !found.is_local
                        && (user.file, user.function) == (edit.file, edit.function)
                };
                let mut replaced =
                    Vec::from_iter(new_uses.iter().filter(is_its_call).map(|it| it.user));
                if replaced.is_empty() {
                    replaced.push(other_number);
                }
                needs.edits[number].extend(replaced.into_iter().filter(|&it| it != number));
                needs.edits[other_number].insert(number);
            }
            let Some(signature) = &edit.names.signature else { continue };
            let calls = |side: &SideNames| side.calls.iter().any(|call| call.0 == signature.name);
            let [had_call, has_call] = [&other.names.old, &other.names.new].map(calls);
            // In interpreted code, only a call that changed along with the signature surely depends
            // on it.
            let is_changed_call = had_call && has_call;
            if has_call && (is_compiled || is_changed_call && signature.has_grown) {
                needs.edits[number].insert(other_number);
            }
            if had_call && (is_compiled || is_changed_call && !signature.has_grown) {
                needs.edits[other_number].insert(number);
            }
        }
    }
    needs
}

fn is_linked(edit: &FileEdit) -> bool {
    !edit.moved_to.is_empty() || edit.names.signature.is_some()
}

struct NameUse {
    user: usize,
    definer: usize,
    is_local: bool,
}

/// The uses, on one side, of names that the other side does not define. `other_words` returns the
/// words of a file on the other side.
fn uses<'f>(
    edits: &[FileEdit],
    side: fn(&Names) -> &SideNames,
    other_words: impl Fn(usize) -> &'f HashSet<String>,
) -> Vec<NameUse> {
    let mut definers: HashMap<&str, Vec<(usize, &Definition)>> = HashMap::new();
    for (number, edit) in edits.iter().enumerate() {
        for definition in side(&edit.names).definitions.iter().filter(|it| it.is_only_here) {
            let known = definers.entry(&definition.name).or_default();
            // A variable may be assigned many times, and the first assignment defines it.
            let is_same = |&(first, known): &(usize, &Definition)| {
                edits[first].file == edit.file && known.scope == definition.scope
            };
            if !known.iter().any(is_same) {
                known.push((number, definition));
            }
        }
    }
    let mut found = Vec::new();
    for (user, edit) in edits.iter().enumerate() {
        let position = edit.splices.first().map(|splice| splice.new.start);
        for name in &side(&edit.names).uses {
            let Some(all) = definers.get(&**name) else { continue };
            let is_near = |&&(definer, definition): &&(usize, &Definition)| {
                edits[definer].file == edit.file
                    && match &definition.scope {
                        Scope::Function(bytes) => {
                            edit.function == Some(bytes.start)
                                || position.is_some_and(|it| bytes.contains(&it))
                        }
                        Scope::File | Scope::Project => true,
                    }
            };
            let mut chosen = Vec::from_iter(all.iter().filter(is_near));
            // An import names something that another file defines.
            if chosen.iter().all(|it| it.1.scope == Scope::File)
                && !other_words(edit.file).contains(name)
            {
                let far = Vec::from_iter(all.iter().filter(|it| it.1.scope == Scope::Project));
                chosen.extend(far.iter().filter(|_| far.len() <= MAX_DEFINITIONS));
            }
            found.extend(chosen.into_iter().filter(|it| it.0 != user).map(
                |(definer, definition)| NameUse {
                    user,
                    definer: *definer,
                    is_local: matches!(definition.scope, Scope::Function(_)),
                },
            ));
        }
    }
    found
}
