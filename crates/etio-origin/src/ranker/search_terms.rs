//! The names, lines and terms of a fix that earlier commits are searched for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::Terms;
use super::words::Key;

/// The parts of the fix's code that the history is searched for.
#[derive(Default)]
pub(super) struct SearchTerms {
    /// The names on and near the changed lines.
    pub(super) names: FxHashMap<Key, FixName>,
    pub(super) added_lines: FxHashSet<Key>,
    /// The stems of the names that the fix adds or removes.
    pub(super) changed_stems: FxHashSet<Key>,
    /// The stems of all names in the main files.
    pub(super) stems: FxHashSet<Key>,
    /// The terms of the words that the fix adds or removes in its main files.
    pub(super) changed_terms: Terms,
}

pub(super) struct FixName {
    pub(super) usage: NameUse,
    /// The name's weight, which is higher if the name is rarer in its file.
    pub(super) weight: f32,
    pub(super) text: String,
}

/// What the fix does with a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NameUse {
    Added,
    Removed,
    /// The name is on a changed or a neighbouring line, or it is the name of the enclosing
    /// function.
    Near,
}
