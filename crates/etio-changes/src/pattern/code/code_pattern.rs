//! A code-like pattern and the search for its instances. An instance is a match of the first hunk
//! for which each other hunk has the required number of matches.

use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use super::clause::Clause;
use super::hunk_finder::{FIRST_SIDE, HunkFinder, OTHER_HUNKS};
use super::matcher::{Binding, Matcher};
use super::template::HunkParses;
use crate::pattern::count::{Count, describe_count};
use crate::pattern::{Match, Search};
use crate::{FileDiff, Operation};

#[derive(Clone)]
pub(in crate::pattern) struct CodePattern {
    /// The matches of the first hunk are the instances. The other hunks are conditions on them.
    pub(super) hunks: Vec<Hunk>,
    /// The names of the variables. Everywhere else a variable is an index into this list.
    pub(super) variables: Vec<String>,
    pub(super) clauses: Vec<Clause>,
}

#[derive(Clone)]
pub(super) struct Hunk {
    pub parses: HunkParses,
    pub files: Option<WildMatch>,
    pub count: Count,
}

/// A place where a hunk matches.
struct HunkMatch<'t> {
    file: &'t FileDiff<'t>,
    operations: Vec<Operation<'t>>,
    bindings: Vec<Option<Binding<'t>>>,
}

impl CodePattern {
    pub(in crate::pattern) fn find<'t>(
        &'t self,
        files: &'t [FileDiff<'t>],
        search: &mut Search,
    ) -> Vec<Match<'t>> {
        // The extra slot is for the implicit variable that holds the code which a hunk wraps.
        let unbound = vec![None; self.variables.len() + 1];
        let mut hunk_matches =
            self.hunk_matches(&self.hunks[0], files, &unbound, Some(FIRST_SIDE), search);
        let has_count = |number: usize, found: usize, at: &HunkMatch, search: &mut Search| {
            let count = &self.hunks[number].count;
            search.miss((OTHER_HUNKS + number, 0), at.file, Some(at.operations[0].node), || {
                let number = number + 1;
                let wanted = describe_count(count);
                format!("this fits, but hunk {number} is found {found} times and needs {wanted}")
            });
            count.contains(&found)
        };
        if hunk_matches
            .first()
            .is_some_and(|first| !has_count(0, hunk_matches.len(), first, search))
        {
            return Vec::new();
        }
        for (number, hunk) in self.hunks.iter().enumerate().skip(1) {
            hunk_matches.retain_mut(|candidate| {
                *candidate.bindings.last_mut().expect("it has a place for what is wrapped") = None;
                let others = self.hunk_matches(hunk, files, &candidate.bindings, None, search);
                let is_met = has_count(number, others.len(), candidate, search);
                is_met && search.step()
            });
        }
        hunk_matches.into_iter().map(|candidate| self.to_match(candidate)).collect()
    }

    fn to_match<'t>(
        &'t self,
        HunkMatch { file, operations, bindings }: HunkMatch<'t>,
    ) -> Match<'t> {
        let values = self.variables.iter().zip(bindings);
        let bindings = values.filter_map(|(name, value)| Some((name.as_str(), value?.source())));
        Match {
            bindings: bindings.collect(),
            ..Match::of(operations.into_iter().map(|it| (file, it)))
        }
    }

    fn hunk_matches<'t>(
        &'t self,
        hunk: &'t Hunk,
        files: &'t [FileDiff<'t>],
        bindings: &[Option<Binding<'t>>],
        stage: Option<usize>,
        search: &mut Search,
    ) -> Vec<HunkMatch<'t>> {
        let mut hunk_matches = Vec::new();
        let mut seen = FxHashSet::default();
        for file in
            files.iter().filter(|file| hunk.files.as_ref().is_none_or(|it| it.matches(file.path)))
        {
            for parsed in hunk.parses.for_file(file.language()) {
                let syntax = parsed.language;
                let bindings = bindings.to_vec();
                let matched = Vec::new();
                let mut matcher = Matcher { file, syntax, search, bindings, matched, stage };
                HunkFinder::new(parsed, &self.clauses).each(
                    &mut matcher,
                    &mut |matcher, operations| {
                        if seen.insert(operations[0].node) {
                            hunk_matches.push(HunkMatch {
                                file,
                                operations,
                                bindings: matcher.bindings.clone(),
                            });
                        }
                    },
                );
            }
        }
        hunk_matches
    }
}
