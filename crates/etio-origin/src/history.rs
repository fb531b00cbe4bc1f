//! Answers questions about a whole history: which commits were merged together, and which releases
//! contain them.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use etio_core::Watcher;
use etio_git::{CommitSets, Id, Log, Repository};
use etio_text::{Key, TableError};

use crate::github::{MAX_LISTED_COMMITS, PullRequest};
use crate::{Affected, Fix, GitHub, GitHubError, Origin, Result, Set};

const COMMIT_COLUMNS: &[&str] = &["commit", "commits", "sha", "hash"];
const SET_COLUMNS: &[&str] = &["set", "pull_request", "pr", "merge_request"];

pub struct History<'a> {
    repository: &'a Repository,
    log: Log,
    sets: CommitSets,
    github: Option<GitHub>,
    /// Commits whose set came from a file or from GitHub. Nothing reassigns these.
    settled: HashSet<Id>,
    /// The names of the pull requests for which GitHub listed only some of the commits.
    truncated: HashSet<String>,
}

impl<'a> History<'a> {
    /// Reads the history, and recovers the commit-sets that are evident from the repository alone.
    pub fn read(repository: &'a Repository, github: Option<GitHub>) -> Result<Self> {
        let log = Log::everything(repository)?;
        let sets = CommitSets::recover(repository, &log, repository.resolve("HEAD").ok())?;
        Ok(Self {
            repository,
            log,
            sets,
            github,
            settled: HashSet::new(),
            truncated: HashSet::new(),
        })
    }

    pub fn into_sets(self) -> CommitSets {
        self.sets
    }

    /// Reads a table with the columns `commit` and `set`. Returns a warning for each unknown
    /// commit.
    pub fn read_sets(&mut self, path: &Path) -> Result<Vec<String>, TableError> {
        let mut rows = Vec::new();
        let mut warnings = Vec::new();
        let records = etio_text::read_records(path, Key::Column(COMMIT_COLUMNS))?;
        if records.iter().all(|record| record.get(SET_COLUMNS).is_none()) {
            let problem = "the table has no column `set`".to_owned();
            return Err(TableError::Malformed { path: path.to_owned(), problem });
        }
        for record in records {
            let name = record.get(SET_COLUMNS).map(set_name);
            for word in record.words(COMMIT_COLUMNS) {
                match self.repository.resolve(word).and_then(|id| self.repository.commit(id)) {
                    Ok(commit) => {
                        rows.push((name.clone().unwrap_or(commit.id.to_string()), commit))
                    }
                    Err(error) => {
                        warnings.push(format!("{}, {}: {error}", path.display(), record.place))
                    }
                }
            }
        }
        rows.sort_by_key(|(_, commit)| (self.log.position(commit.id), commit.time));
        for (name, commit) in rows {
            self.sets.assign(&name, &commit);
            self.settled.insert(commit.id);
        }
        Ok(warnings)
    }

    /// The commit's set, or a set with only this commit.
    pub fn set_of(&mut self, commit: Id, watcher: &dyn Watcher) -> Result<Set, GitHubError> {
        if let Some(github) = self.github.as_ref().filter(|_| !self.settled.contains(&commit)) {
            if let Some(pull) = github.pull_of(commit, watcher)? {
                self.add_pull_request(&pull, Some(commit), watcher)?;
            }
            self.settled.insert(commit);
        }
        Ok(Set { name: self.sets.name_of(commit), commits: self.sets.members(commit) })
    }

    /// Returns the fix made of the commit-set with this name, such as `#412`, if there is one.
    pub fn fix_named(
        &mut self,
        name: &str,
        watcher: &dyn Watcher,
    ) -> Result<Option<Fix>, GitHubError> {
        let number = name.strip_prefix('#').and_then(|number| number.parse().ok());
        if let Some((github, number)) = self.github.as_ref().zip(number)
            && let Some(pull) = github.pull(number, watcher)?
        {
            self.add_pull_request(&pull, None, watcher)?;
        }
        let set = self.sets.named(name).filter(|set| !set.commits.is_empty());
        Ok(set.map(|set| Fix::made_of(set.name.clone(), set.commits.clone())))
    }

    /// The title and the description of an issue, if GitHub is in use and has that issue.
    pub fn issue_text(
        &self,
        key: &str,
        watcher: &dyn Watcher,
    ) -> Result<Option<String>, GitHubError> {
        match self.github.as_ref().zip(key.parse().ok()) {
            Some((github, number)) => github.issue_text(number, watcher),
            None => Ok(None),
        }
    }

    /// Returns the commit-sets that contain the bug-inducing commits.
    pub fn inducing_sets(
        &mut self,
        origin: &Origin,
        watcher: &dyn Watcher,
    ) -> Result<Vec<Set>, GitHubError> {
        let mut named = Vec::new();
        for &commit in &origin.inducing {
            let set = self.set_of(commit, watcher)?;
            named.extend((!named.contains(&set)).then_some(set));
        }
        Ok(named)
    }

    /// A warning for each set of the fix or of its causes that may lack commits.
    pub fn warnings_for(&self, origin: &Origin) -> Vec<String> {
        let commits = origin.commits.iter().chain(&origin.inducing);
        let names = BTreeSet::from_iter(commits.map(|&commit| self.sets.name_of(commit)));
        let warning = |name| {
            format!(
                "GitHub lists only the first {MAX_LISTED_COMMITS} commits of pull request {name}, \
                 so its set may lack the others"
            )
        };
        names.into_iter().filter(|name| self.truncated.contains(name)).map(warning).collect()
    }

    /// The tags and branches that contain a cause, or a cherry-pick of one, and lack some commit of
    /// the fix.
    pub fn affected(&self, origin: &Origin) -> Result<Affected> {
        let checks = |commits: &[Id]| {
            Vec::from_iter(commits.iter().map(|&commit| self.log.contains_change(commit)))
        };
        let causes = checks(&origin.inducing);
        let fixes = checks(&origin.commits);
        let names = |prefixes: &[&str]| -> Result<Vec<String>> {
            let refs = self.repository.refs(prefixes)?.into_iter();
            let affected = refs.filter(|it| {
                causes.iter().any(|is_in| is_in(it.commit))
                    && !fixes.iter().all(|is_in| is_in(it.commit))
            });
            Ok(affected.filter_map(|it| Some(it.name.splitn(3, '/').nth(2)?.to_owned())).collect())
        };
        Ok(Affected {
            tags: names(&["refs/tags"])?,
            branches: names(&["refs/heads", "refs/remotes"])?,
        })
    }

    /// Assigns the commits of a pull request to its set. Each may have landed as itself, as a
    /// rebased copy, or in one squashed commit.
    fn add_pull_request(
        &mut self,
        pull: &PullRequest,
        known: Option<Id>,
        watcher: &dyn Watcher,
    ) -> Result<(), GitHubError> {
        let Some(github) = &self.github else { return Ok(()) };
        let name = format!("#{}", pull.number);
        let proposed = github.commits_of(pull, watcher)?;
        if pull.is_truncated(proposed.len()) {
            self.truncated.insert(name.clone());
        }
        let landed = proposed.into_iter().filter_map(|it| {
            self.log
                .get(it.id)
                .map(|_| it.id)
                .or_else(|| self.log.find_rebased(&it.author, it.authored, &it.subject))
        });
        let mut members: Vec<_> = landed.chain(pull.merge_commit_sha).chain(known).collect();
        members.sort_by_key(|&id| self.log.position(id));
        for commit in members.into_iter().filter_map(|id| self.repository.commit(id).ok()) {
            if self.settled.insert(commit.id) {
                self.sets.assign(&name, &commit);
            }
        }
        Ok(())
    }
}

/// Turns a table cell into the name of a set. A bare number is taken to be a pull request's.
fn set_name(cell: &str) -> String {
    if cell.parse::<u64>().is_ok() { format!("#{cell}") } else { cell.to_owned() }
}
