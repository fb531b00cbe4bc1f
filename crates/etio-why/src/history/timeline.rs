//! The commits under suspicion, and how much each deserves it.

use etio_git::{Commit, Id, Repository};

use super::{Edit, Heat, HistorySource, Line, Overlay, Step, Watched};
use crate::error::Result;

/// Older commits are still searched, but by their age alone.
pub(super) const MAX_READ_COMMITS: usize = 2000;
/// The share of suspicion that goes by age alone, for the causes that coverage cannot see.
const PLAIN_SHARE: f64 = 0.07;
/// A commit that also changed the failing test's file was at work on the same feature.
const SAME_TESTS_FACTOR: f64 = 3.0;
/// A commit that changes no code still may break a test, by a line number or a docstring.
const NO_CODE_FACTOR: f64 = 0.05;
/// Parsing costs more than all the rest, so it is spent on so many files of commits with this weight.
const MAX_PARSED: usize = 24;
const WORTH_PARSING: f64 = 0.03;

/// A line of first parents, less the commits that make no difference under the overlay.
pub(crate) struct Timeline {
    pub(crate) overlay: Overlay,
    candidates: Vec<Candidate>,
    /// The revision before the oldest candidate.
    pub(crate) floor: Commit,
}

struct Candidate {
    commit: Id,
    parent: Id,
    /// `None` if they were not read.
    edits: Option<Vec<Edit>>,
    /// Its edits that the overlay hides.
    hidden: Vec<Edit>,
}

impl Timeline {
    /// From `newest` back to the first commit, or to the first ancestor of any of `bounds`.
    /// Once the work is stopped, the further commits are listed without their edits.
    pub(crate) fn read(
        source: &dyn HistorySource,
        newest: Id,
        bounds: &[Id],
        overlay: Overlay,
        mut watched: Watched,
    ) -> Result<Self> {
        let repository = source.repository();
        let length = match bounds {
            [] => usize::MAX,
            _ => repository.first_parents_since(newest, bounds)?,
        };
        let mut floor = repository.commit(newest)?;
        let mut candidates = Vec::new();
        for (depth, parent) in repository.first_parents(newest).skip(1).take(length).enumerate() {
            let commit = std::mem::replace(&mut floor, parent?);
            // A partial clone may lack the trees.
            let mut edits = (depth < MAX_READ_COMMITS && source.watcher().check().is_ok())
                .then(|| watched.step_back(source, commit.tree, floor.tree).ok())
                .flatten();
            let is_hidden = |edit: &mut Edit| {
                !edit.paths().any(|path| source.matters(path, commit.id, overlay))
            };
            let hidden =
                edits.iter_mut().flat_map(|edits| edits.extract_if(.., is_hidden)).collect();
            if edits.as_ref().is_none_or(|edits| !edits.is_empty()) {
                candidates.push(Candidate { commit: commit.id, parent: floor.id, edits, hidden });
            }
        }
        Ok(Self { overlay, candidates, floor })
    }

    /// The commit of a candidate, or after the last of them the floor.
    pub(crate) fn revision(&self, number: usize) -> Id {
        self.candidates.get(number).map_or(self.floor.id, |candidate| candidate.commit)
    }

    /// The files that its commits changed, as far as they were read.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &std::path::Path> {
        self.candidates.iter().flat_map(|it| it.edits.iter().flatten()).flat_map(Edit::paths)
    }

    pub(crate) fn floor_number(&self) -> usize {
        self.candidates.len()
    }

    pub(super) fn line(&self, heat: &Heat, repository: &Repository) -> Line {
        let weighted = self.candidates.iter().zip(self.weights(heat, repository));
        let steps =
            weighted.map(|(it, weight)| Step { commit: it.commit, parent: it.parent, weight });
        Line {
            overlay: self.overlay,
            steps: steps.collect(),
            oldest: self.floor.id,
            is_shallow: self.floor.is_boundary,
        }
    }

    /// Each candidate's share of suspicion. `heat` is that of the newest revision.
    pub(crate) fn weights(&self, heat: &Heat, repository: &Repository) -> Vec<f64> {
        let mut heavy = Vec::from_iter(self.rough_weights(heat).into_iter().zip(&self.candidates));
        heavy.retain(|&(weight, _)| weight >= WORTH_PARSING && self.candidates.len() > 1);
        heavy.sort_by(|a, b| b.0.total_cmp(&a.0));
        let edits = heavy.iter().flat_map(|(_, candidate)| candidate.edits.iter().flatten());
        for edit in edits.filter(|edit| !edit.hunks.is_empty()).take(MAX_PARSED) {
            edit.compare_syntax(repository);
        }
        self.rough_weights(heat)
    }

    /// The same, with no more parsing.
    pub(super) fn rough_weights(&self, heat: &Heat) -> Vec<f64> {
        let mut heat = heat.clone();
        let (mut by_heat, mut by_age, mut age) = (Vec::new(), Vec::new(), 2.0);
        for Candidate { edits, hidden, .. } in &self.candidates {
            let score = edits.as_ref().map_or(0.0, |edits| heat.step_back(edits));
            let is_near_tests =
                hidden.iter().flat_map(Edit::paths).any(|path| heat.holds_tests(path));
            by_heat.push(score / age * if is_near_tests { SAME_TESTS_FACTOR } else { 1.0 });

            let is_idle =
                edits.as_ref().is_some_and(|edits| edits.iter().all(Edit::changes_no_code));
            let size = if is_idle { NO_CODE_FACTOR } else { 1.0 };
            by_age.push(size / age);
            age += size;
        }
        let (all_heat, all_age): (f64, f64) = (by_heat.iter().sum(), by_age.iter().sum());
        let heat_scale = if all_heat > 0.0 { (1.0 - PLAIN_SHARE) / all_heat } else { 0.0 };
        let age_scale = if all_heat > 0.0 { PLAIN_SHARE } else { 1.0 } / all_age;
        by_heat.iter().zip(by_age).map(|(heat, age)| heat * heat_scale + age * age_scale).collect()
    }
}
