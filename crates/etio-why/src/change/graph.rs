//! What the search for the smallest change knows of the edits.

use std::collections::BTreeSet;

pub(crate) type EditSet = BTreeSet<usize>;

#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) edits: Vec<Edit>,
    /// Reverting all of them is known to give the passing side.
    pub(crate) is_exact: bool,
    /// A compiler checks the code, so half of a function's edits will seldom do.
    pub(crate) is_compiled: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Edit {
    /// The same for all edits of one file.
    pub(crate) file: usize,
    /// The same for all edits of one function, or of one declaration outside any.
    pub(crate) declaration: usize,
    /// The same for edits that follow each other with no line between them.
    pub(crate) hunk: usize,
    pub(crate) suspicion: f64,
    /// The failing test ran or read it, and it does more than declare what other edits use.
    pub(crate) may_matter: bool,
    pub(crate) needs: EditSet,
}

/// A revert that has all of `when` must also have `then`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) when: EditSet,
    pub(crate) then: EditSet,
}

impl Graph {
    /// The hunks of a line diff, with neighbours together and the likeliest first.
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

    /// These edits, and the others of their declarations.
    pub(super) fn whole_declarations(&self, edits: &EditSet) -> EditSet {
        let declarations = BTreeSet::from_iter(edits.iter().map(|&it| self.edits[it].declaration));
        (0..self.edits.len())
            .filter(|&it| declarations.contains(&self.edits[it].declaration))
            .collect()
    }

    /// These edits, and all that they need.
    pub(super) fn closure(
        &self,
        edits: impl IntoIterator<Item = usize>,
        rules: &[Rule],
    ) -> EditSet {
        let (mut closure, mut pending) = (EditSet::new(), Vec::from_iter(edits));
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
