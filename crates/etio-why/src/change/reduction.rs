//! Searches for the fewest edits whose revert fixes a test. It only chooses the sets to try, and
//! the caller runs the test.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Edit, EditGraph, EditSet, RevertRule};
use crate::error::Result;

/// How often a set of edits may be extended in response to the errors of its last run.
const MAX_REPAIRS: usize = 3;
/// A group that depends on more further edits than this is unlikely to be part of a small answer.
const MANY_NEEDS: usize = 12;
/// In compiled code, this many files are each reverted whole before all edits are reverted.
const MAX_WHOLE_FILES: usize = 3;

/// The granularity at which edits are reverted together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Files,
    Declarations,
    Hunks,
    Statements,
}

/// The result of a run with some edits reverted.
#[derive(Clone)]
pub(crate) enum RevertOutcome {
    Passes,
    /// If the revert broke the code or caused a new warning, these rules say what else must be
    /// reverted.
    Fails(Vec<RevertRule>),
    /// No more runs are allowed.
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reduced {
    pub(crate) edits: EditSet,
    /// Omitting any group of the last level was either tried or is ruled out by dependencies.
    pub(crate) is_minimal: bool,
    pub(crate) rules: Vec<RevertRule>,
}

/// Reduces the set of reverted edits, level by level. `start`, if given, is known to pass. The
/// result is `None` if no revert passes.
///
/// `try_revert` is never called twice for one set. Its second argument is true for the sets of last
/// resort, which deserve a run even when the budget is spent.
pub(crate) fn reduce(
    graph: &EditGraph,
    start: Option<Reduced>,
    levels: &[Level],
    try_revert: impl FnMut(&EditSet, bool) -> Result<RevertOutcome>,
) -> Result<Option<Reduced>> {
    let (best, rules) = match start {
        Some(Reduced { edits, rules, .. }) => (Some(edits), rules),
        None => (graph.is_exact.then(|| graph.all()), Vec::new()),
    };
    let mut search =
        Reducer { graph, try_revert, answers: HashMap::new(), rules, best, has_stopped: false };
    for &level in levels {
        search.look_for_one_cause(level)?;
        let last_resorts = if search.best.is_none() { search.last_resorts() } else { Vec::new() };
        for last_resort in last_resorts {
            if search.improves(last_resort, level, true)? {
                break;
            }
        }
        if search.best.is_none() {
            return Ok(None);
        }
        search.leave_out_groups(level)?;
    }
    let Reducer { best, rules, has_stopped, .. } = search;
    Ok(best.map(|edits| Reduced { edits, is_minimal: !has_stopped, rules }))
}

struct Reducer<'g, T> {
    graph: &'g EditGraph,
    try_revert: T,
    answers: HashMap<EditSet, RevertOutcome>,
    rules: Vec<RevertRule>,
    /// The smallest set that has passed.
    best: Option<EditSet>,
    has_stopped: bool,
}

impl<T: FnMut(&EditSet, bool) -> Result<RevertOutcome>> Reducer<'_, T> {
    /// Most regressions have a single cause, which is among the most suspicious edits. So this
    /// tries the first group, the second, the next two, the next four and so on, and then halves
    /// the batch that passes.
    fn look_for_one_cause(&mut self, level: Level) -> Result<()> {
        let mut groups = self.groups(level);
        let likely = groups.iter().filter(|group| self.may_matter(group)).count();
        if likely > 0 {
            groups.truncate(likely);
        }
        let ends = std::iter::successors(Some(1), |&end| (end < groups.len()).then_some(2 * end));
        let mut parts = Vec::from_iter(ends.filter_map(|end| {
            groups.get(end / 2..end.min(groups.len())).filter(|part| !part.is_empty())
        }));
        parts.reverse();
        while let Some(part) = parts.pop() {
            if self.improves(part.concat(), level, false)? {
                let (first, second) = part.split_at(part.len().div_ceil(2));
                parts = if second.is_empty() { Vec::new() } else { vec![second, first] };
            }
        }
        Ok(())
    }

    /// The sets to try if no group passes: the most suspicious files, all edits that may matter,
    /// and all edits.
    fn last_resorts(&self) -> Vec<Vec<usize>> {
        let all = Vec::from_iter(self.graph.all());
        let mut files = self.groups(Level::Files);
        files.iter_mut().for_each(|file| file.retain(|&it| self.graph.edits[it].may_matter));
        files.truncate(if self.graph.is_compiled { MAX_WHOLE_FILES } else { 1 });
        let likely = all.iter().copied().filter(|&it| self.graph.edits[it].may_matter).collect();
        [files, vec![likely, all]].concat()
    }

    /// These edits and their dependencies. In compiled code, declarations stay whole until a finer
    /// level.
    fn closure(&self, edits: &[usize], level: Level) -> EditSet {
        let mut closure = self.graph.closure(edits.iter().copied(), &self.rules);
        if level != Level::Declarations || !self.graph.is_compiled {
            return closure;
        }
        loop {
            let whole = self.graph.whole_declarations(&closure);
            if whole.len() == closure.len() {
                return closure;
            }
            closure = self.graph.closure(whole, &self.rules);
        }
    }

    /// Tries to omit ever smaller batches of groups, the least suspicious first.
    fn leave_out_groups(&mut self, level: Level) -> Result<()> {
        let mut length = self.groups(level).len();
        while length > 1 && !self.has_stopped {
            length = length.div_ceil(2);
            for left_out in self.groups(level).rchunks(length) {
                if self.has_stopped {
                    break;
                }
                let left_out = EditSet::from_iter(left_out.concat());
                let kept = self.best.iter().flat_map(|best| best.difference(&left_out));
                self.improves(kept.copied().collect(), level, false)?;
            }
        }
        Ok(())
    }

    fn may_matter(&self, group: &[usize]) -> bool {
        group.iter().any(|&edit| self.graph.edits[edit].may_matter)
    }

    /// The groups of the best set so far, the most suspicious first.
    fn groups(&self, level: Level) -> Vec<Vec<usize>> {
        let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for number in self.best.clone().unwrap_or_else(|| self.graph.all()) {
            let Edit { file, declaration, hunk, .. } = self.graph.edits[number];
            let key = match level {
                Level::Files => file,
                Level::Declarations => declaration,
                Level::Hunks => hunk,
                Level::Statements => number,
            };
            groups.entry(key).or_default().push(number);
        }
        let mut ranked = Vec::from_iter(groups.into_values().map(|group| {
            let needed = self.graph.closure(group.iter().copied(), &self.rules).len() - group.len();
            let suspicions = group.iter().map(|&edit| self.graph.edits[edit].suspicion);
            ((!self.may_matter(&group), needed > MANY_NEEDS), suspicions.fold(0.0, f64::max), group)
        }));
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        ranked.into_iter().map(|(_, _, group)| group).collect()
    }

    /// Tries these edits with their dependencies. If they pass and are fewer than the best set,
    /// they become the best set, and the result is true.
    fn improves(&mut self, edits: Vec<usize>, level: Level, is_last_resort: bool) -> Result<bool> {
        for _ in 0..=MAX_REPAIRS {
            let closure = self.closure(&edits, level);
            if closure.is_empty() || self.best.as_ref().is_some_and(|it| closure.len() >= it.len())
            {
                break;
            }
            let answer = match self.answers.get(&closure) {
                Some(RevertOutcome::Passes) => RevertOutcome::Passes,
                Some(_) => break,
                None if self.has_stopped && !is_last_resort => break,
                None => (self.try_revert)(&closure, is_last_resort)?,
            };
            match &answer {
                RevertOutcome::Passes => self.best = Some(closure.clone()),
                RevertOutcome::Fails(rules) => self.rules.extend(rules.iter().cloned()),
                RevertOutcome::Stop => {
                    self.has_stopped = true;
                    break;
                }
            }
            let passes = matches!(answer, RevertOutcome::Passes);
            self.answers.insert(closure, answer);
            if passes {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
