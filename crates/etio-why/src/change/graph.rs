//! The edits of a change as the search sees them: numbers with scores and dependencies.

use std::collections::BTreeSet;

pub(crate) type EditSet = BTreeSet<usize>;

#[derive(Default)]
pub(crate) struct EditGraph {
    pub(crate) edits: Vec<Edit>,
    /// Reverting all edits is known to produce exactly the passing side.
    pub(crate) is_exact: bool,
    /// A compiler checks the code, so reverting half of a function's edits will seldom build.
    pub(crate) is_compiled: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Edit {
    /// An id that all edits of one file share.
    pub(crate) file: usize,
    /// An id that all edits of one function, or of one top-level declaration, share.
    pub(crate) declaration: usize,
    /// An id that adjacent edits share.
    pub(crate) hunk: usize,
    pub(crate) suspicion: f64,
    /// The failing test ran or read the edit, and the edit does more than declare a name for other
    /// edits.
    pub(crate) may_matter: bool,
    pub(crate) needs: EditSet,
}

/// A revert that contains all edits in `when` must also contain those in `then`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RevertRule {
    pub(crate) when: EditSet,
    pub(crate) then: EditSet,
}

impl EditGraph {
    /// One edit for each hunk of a line diff. `clusters` group nearby hunks, the likeliest first.
    pub(crate) fn of_clusters(clusters: &[Vec<usize>]) -> Self {
        let mut edits = Vec::new();
        for (declaration, cluster) in clusters.iter().enumerate() {
            for _ in cluster {
                let suspicion = 1.0 / (1.0 + declaration as f64);
                let hunk = edits.len();
                edits.push(Edit {
                    declaration,
                    hunk,
                    suspicion,
                    may_matter: true,
                    ..Edit::default()
                });
            }
        }
        Self { edits, is_exact: true, is_compiled: false }
    }

    pub(crate) fn all(&self) -> EditSet {
        (0..self.edits.len()).collect()
    }

    /// These edits, and all other edits of the same declarations.
    pub(super) fn whole_declarations(&self, edits: &EditSet) -> EditSet {
        let declarations = BTreeSet::from_iter(edits.iter().map(|&it| self.edits[it].declaration));
        (0..self.edits.len())
            .filter(|&it| declarations.contains(&self.edits[it].declaration))
            .collect()
    }

    /// These edits, and everything that they depend on directly or indirectly.
    pub(super) fn closure(
        &self,
        edits: impl IntoIterator<Item = usize>,
        rules: &[RevertRule],
    ) -> EditSet {
        let mut closure = EditSet::new();
        let mut pending = Vec::from_iter(edits);
        while !pending.is_empty() {
            while let Some(edit) = pending.pop() {
                if closure.insert(edit) {
                    pending.extend(&self.edits[edit].needs);
                }
            }
            let applying = rules.iter().filter(|rule| rule.when.is_subset(&closure));
            pending.extend(applying.flat_map(|rule| rule.then.difference(&closure)));
        }
        closure
    }
}
