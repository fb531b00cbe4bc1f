//! The instances of a pattern: each place of its first hunk that the other hunks allow.

use rustc_hash::FxHashSet;

use super::finder::{FIRST_SIDE, Finder, OTHER_HUNKS};
use super::fit::{Bound, Fit};
use super::{Hunk, Sketch};
use crate::pattern::{Match, Search, describe_count};
use crate::{FileDiff, Operation};

/// A place where a hunk matches.
struct Hit<'t> {
    file: &'t FileDiff<'t>,
    operations: Vec<Operation<'t>>,
    bound: Vec<Option<Bound<'t>>>,
}

impl Sketch {
    pub(in crate::pattern) fn find<'t>(
        &'t self,
        files: &'t [FileDiff<'t>],
        search: &mut Search,
    ) -> Vec<Match<'t>> {
        // One more than the named variables, for what a hunk wraps.
        let unbound = vec![None; self.variables.len() + 1];
        let mut hits = self.hits(&self.hunks[0], files, &unbound, Some(FIRST_SIDE), search);
        let has_count = |number: usize, found: usize, at: &Hit, search: &mut Search| {
            let count = &self.hunks[number].count;
            search.miss((OTHER_HUNKS + number, 0), at.file, Some(at.operations[0].node), || {
                let (number, wanted) = (number + 1, describe_count(count));
                format!("this fits, but hunk {number} is found {found} times and needs {wanted}")
            });
            count.contains(&found)
        };
        if hits.first().is_some_and(|first| !has_count(0, hits.len(), first, search)) {
            return Vec::new();
        }
        for (number, hunk) in self.hunks.iter().enumerate().skip(1) {
            hits.retain_mut(|hit| {
                *hit.bound.last_mut().expect("it has a place for what is wrapped") = None;
                let others = self.hits(hunk, files, &hit.bound, None, search);
                let is_met = has_count(number, others.len(), hit, search);
                is_met && search.step()
            });
        }
        hits.into_iter().map(|hit| self.to_match(hit)).collect()
    }

    fn to_match<'t>(&'t self, Hit { file, operations, bound }: Hit<'t>) -> Match<'t> {
        let values = self.variables.iter().zip(bound);
        let bindings = values.filter_map(|(name, value)| Some((name.as_str(), value?.source())));
        Match {
            bindings: bindings.collect(),
            ..Match::of(operations.into_iter().map(|it| (file, it)))
        }
    }

    fn hits<'t>(
        &'t self,
        hunk: &'t Hunk,
        files: &'t [FileDiff<'t>],
        bound: &[Option<Bound<'t>>],
        stage: Option<usize>,
        search: &mut Search,
    ) -> Vec<Hit<'t>> {
        let (mut hits, mut seen) = (Vec::new(), FxHashSet::default());
        for file in
            files.iter().filter(|file| hunk.files.as_ref().is_none_or(|it| it.matches(file.path)))
        {
            for reading in hunk.readings.for_file(file.language()) {
                let (syntax, bound, trail) = (reading.language, bound.to_vec(), Vec::new());
                let mut fit = Fit { file, syntax, search, bound, trail, stage };
                Finder::new(reading, &self.clauses).each(&mut fit, &mut |fit, operations| {
                    if seen.insert(operations[0].node) {
                        hits.push(Hit { file, operations, bound: fit.bound.clone() });
                    }
                });
            }
        }
        hits
    }
}
