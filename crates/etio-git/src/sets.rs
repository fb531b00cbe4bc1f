//! Commit-sets: the commits that came in together, as a pull request or for one ticket.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Commit, GitError, Id, Log, Repository};

const PULL_REFS: [&str; 3] = ["refs/pull", "refs/merge-requests", "refs/remotes/*/pr/*"];
const MAINLINES: [&str; 5] = ["main", "master", "trunk", "develop", "devel"];
/// GitHub lists at most this many commits of a pull request.
const MAX_PULL_REQUEST_LENGTH: usize = 250;

#[derive(Clone, Debug)]
pub struct CommitSet {
    /// A name such as `#412` or `Bug 7`. A branch that was merged without a number is named by the
    /// id of the merge.
    pub name: String,
    /// Oldest first, without merges.
    pub commits: Vec<Id>,
}

impl CommitSet {
    pub fn pull_request(&self) -> Option<u64> {
        self.name.strip_prefix('#')?.parse().ok()
    }
}

/// Each commit is in at most one set. A commit in no set counts as a set of its own.
#[derive(Default)]
pub struct CommitSets {
    sets: Vec<CommitSet>,
    by_name: FxHashMap<String, usize>,
    by_commit: FxHashMap<Id, usize>,
}

impl CommitSets {
    /// Reconstructs the sets from merges, messages and the refs of pull requests. `tip` is the
    /// newest commit of the main line.
    pub fn recover(repository: &Repository, log: &Log, tip: Option<Id>) -> Result<Self, GitError> {
        let number = |name: &str| name.rsplit('/').find_map(|part| part.parse::<u64>().ok());
        let refs = repository
            .refs(&PULL_REFS)?
            .into_iter()
            .filter(|found| !found.name.ends_with("/merge"));
        let heads: Vec<_> =
            refs.filter_map(|found| Some((found.commit, number(&found.name)?))).collect();

        let mut names = names_by_merges(log, tip, &heads.iter().copied().collect());
        for &(head, number) in &heads {
            for commit in landed_commits(repository, log, head) {
                names.entry(commit).or_insert_with(|| format!("#{number}"));
            }
        }
        let mut sets = Self::default();
        for commit in log.commits() {
            // `(#7)` at the end of a subject may be an issue, so the number of an enclosing merge
            // takes precedence.
            let enclosing = names.remove(&commit.id);
            let squashed = commit.pull_request().map(|number| format!("#{number}"));
            let numbered = enclosing.clone().filter(|name| name.starts_with('#'));
            if let Some(name) = declared_set(commit).or(numbered).or(squashed).or(enclosing) {
                let original = sets.by_commit.get(&log.original(commit.id)).copied();
                match original.filter(|&set| sets.sets[set].name == name) {
                    // A backport has the same number, but is not listed as another member of the
                    // set.
                    Some(set) => drop(sets.by_commit.insert(commit.id, set)),
                    None => sets.assign(&name, commit),
                }
            }
        }
        Ok(sets)
    }

    /// Appends a commit to the named set, and removes it from any other set.
    pub fn assign(&mut self, name: &str, commit: &Commit) {
        let set = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.sets.push(CommitSet { name: name.to_owned(), commits: Vec::new() });
            self.sets.len() - 1
        });
        if let Some(earlier) = self.by_commit.insert(commit.id, set) {
            self.sets[earlier].commits.retain(|&member| member != commit.id);
        }
        self.sets[set].commits.extend((commit.parents.len() < 2).then_some(commit.id));
    }

    pub fn of(&self, commit: Id) -> Option<&CommitSet> {
        Some(&self.sets[*self.by_commit.get(&commit)?])
    }

    pub fn named(&self, name: &str) -> Option<&CommitSet> {
        Some(&self.sets[*self.by_name.get(name)?])
    }

    /// The name of the commit's set, or its own id.
    pub fn name_of(&self, commit: Id) -> String {
        self.of(commit).map_or_else(|| commit.to_string(), |set| set.name.clone())
    }

    /// The commits of the commit's set, or only the commit itself.
    pub fn members(&self, commit: Id) -> Vec<Id> {
        let members = self.of(commit).map(|set| set.commits.clone());
        members.filter(|members| !members.is_empty()).unwrap_or_else(|| vec![commit])
    }
}

/// The set that a trailer or Mozilla's form of subject names.
fn declared_set(commit: &Commit) -> Option<String> {
    let ticket = || {
        let number = commit.subject().strip_prefix("Bug ")?.split([' ', ':', ',', '.']).next()?;
        Some(format!("Bug {}", number.parse::<u64>().ok()?))
    };
    commit.pull_request_by_trailer().map(|number| format!("#{number}")).or_else(ticket)
}

/// Names each commit after the innermost merge that brought it in. A merge without a number takes
/// the name of an enclosing merge, if there is one.
fn names_by_merges(
    log: &Log,
    tip: Option<Id>,
    heads: &FxHashMap<Id, u64>,
) -> FxHashMap<Id, String> {
    let mut names = FxHashMap::default();
    let mut seen = FxHashSet::default();
    // Each chain of first parents is pushed newest first, so that the oldest commit is popped
    // first.
    let mut pending: Vec<(&Commit, Option<String>)> = Vec::new();
    let push_first_parents =
        |pending: &mut Vec<_>, seen: &FxHashSet<Id>, newest: Id, name: Option<String>| {
            let chain = log.first_parents(newest);
            pending.extend(
                chain
                    .take_while(|commit| !seen.contains(&commit.id))
                    .map(|commit| (commit, name.clone())),
            );
        };
    for newest in tip.into_iter().chain(log.commits().iter().rev().map(|commit| commit.id)) {
        push_first_parents(&mut pending, &seen, newest, None);
        while let Some((commit, enclosing)) = pending.pop() {
            if !seen.insert(commit.id) {
                continue;
            }
            let mut own = enclosing.clone();
            for &branch in commit.parents.iter().skip(1) {
                let number = commit.pull_request().or(heads.get(&branch).copied());
                let name = match number {
                    Some(number) => Some(format!("#{number}")),
                    None if merges_mainline(commit.subject()) => None,
                    None => enclosing.clone().or(Some(commit.id.to_string())),
                };
                own = name.clone().or(own);
                push_first_parents(&mut pending, &seen, branch, name);
            }
            names.extend(own.map(|name| (commit.id, name)));
        }
    }
    names
}

/// Whether a merge brings in the main line. That is other people's finished work, and not a set.
fn merges_mainline(subject: &str) -> bool {
    let branch = subject.split('\'').nth(1).and_then(|name| name.rsplit('/').next());
    subject.starts_with("Merge ") && branch.is_some_and(|name| MAINLINES.contains(&name))
}

/// The commits in the log that came from a pull request which was rebased or fast-forwarded.
fn landed_commits(repository: &Repository, log: &Log, head: Id) -> Vec<Id> {
    if let Some(head) = log.get(head) {
        // Nothing marks the first commit of the pull request, so take those with the same author
        // and commit time as its head.
        let chain = log.first_parents(head.id);
        let was_committed_together =
            |commit: &&Commit| (&commit.author, commit.time) == (&head.author, head.time);
        return chain
            .take(MAX_PULL_REQUEST_LENGTH)
            .take_while(was_committed_together)
            .map(|commit| commit.id)
            .collect();
    }
    let unmerged = |id: Id| log.get(id).is_none().then(|| repository.commit(id).ok())?;
    let chain = successors(unmerged(head), |commit| unmerged(*commit.parents.first()?));
    let rebased = |commit: Commit| {
        log.find_rebased(&commit.recorded_author, commit.authored, commit.subject())
    };
    chain.take(MAX_PULL_REQUEST_LENGTH).filter_map(rebased).collect()
}
