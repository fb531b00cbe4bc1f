//! Finds out how long ago each function that a failing test ran was last changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use etio_core::Watcher;
use etio_git::{Change, GitError, Id, Repository};
use etio_runs::Runs;
use etio_text::{LineDiff, decode};

use super::file_diff::may_hide_a_move;

/// These limits bound the work. A function that did not change within them gets the age of the
/// oldest commit that was read.
const MAX_COMMITS: usize = 500;
const MAX_FILE_VERSIONS: usize = 300;
const DAY_SECONDS: i64 = 86_400;

/// For each line of a file, counted from 0, the innermost function that contains it.
type Owners = Vec<Option<u32>>;

/// Sets `age_days` from the first parents of HEAD. An uncommitted change counts as part of HEAD.
/// Ages only help the ranking, so an error in reading the history leaves those found so far.
pub(crate) fn add_function_ages(runs: &mut Runs, repository: &Repository, watcher: &dyn Watcher) {
    let mut ages = Ages { files: owners_by_file(runs), days: HashMap::new(), oldest: 0 };
    if ages.files.is_empty() {
        return;
    }
    let head = match ages.read_working_tree(runs, repository) {
        Ok(head) => head,
        Err(error) => {
            return watcher.detail(&format!("the ages of functions cannot be read: {error}"));
        }
    };
    let versioned: HashSet<u32> = ages.files.values().flatten().flatten().copied().collect();
    if let Err(error) = ages.read_commits(head, repository, watcher) {
        watcher.detail(&format!("the ages of older functions cannot be read: {error}"));
    }
    for function in versioned {
        ages.days.entry(function).or_insert(ages.oldest);
    }
    for (function, days) in ages.days {
        runs.functions[function as usize].age_days = Some(days);
    }
}

struct Ages {
    /// The files as they are in the oldest revision that has been read.
    files: HashMap<PathBuf, Owners>,
    days: HashMap<u32, u32>,
    /// The age of that revision, in days.
    oldest: u32,
}

impl Ages {
    /// Steps back from the working tree to HEAD, and returns HEAD. Untracked files are dropped.
    fn read_working_tree(&mut self, runs: &Runs, repository: &Repository) -> Result<Id, GitError> {
        let head = repository.commit(repository.resolve("HEAD")?)?;
        let mut dirs: HashMap<&Path, HashMap<PathBuf, Id>> = HashMap::new();
        for file in &runs.files {
            let path = Path::new(&file.path);
            let Some((owners, text)) = self.files.remove(path).zip(file.text.as_ref()) else {
                continue;
            };
            let dir = path.parent().unwrap_or(Path::new(""));
            if !dirs.contains_key(dir) {
                let files = repository.files_in(head.tree, dir)?.into_iter();
                dirs.insert(dir, files.map(|it| (it.path, it.content)).collect());
            }
            if let Some(&committed) = dirs[dir].get(path) {
                let older = self.step_back(&owners, &decode(&repository.content(committed)?), text);
                self.files.insert(path.to_owned(), older);
            }
        }
        Ok(head.id)
    }

    fn read_commits(
        &mut self,
        head: Id,
        repository: &Repository,
        watcher: &dyn Watcher,
    ) -> Result<(), GitError> {
        let mut commit = repository.commit(head)?;
        let now = commit.time;
        let age = |time: i64| u32::try_from((now - time) / DAY_SECONDS).unwrap_or(0);
        let mut versions = 0;
        for parent in repository.first_parents(head).skip(1).take(MAX_COMMITS) {
            if self.files.is_empty() || versions >= MAX_FILE_VERSIONS || watcher.check().is_err() {
                break;
            }
            let parent = parent?;
            let mut older_files = Vec::new();
            for change in self.changes(parent.tree, commit.tree, repository)? {
                let path = change.new.as_ref().map(|file| &file.path);
                let Some(owners) = path.and_then(|it| self.files.remove(it)) else { continue };
                let (old, new) = repository.contents(&change)?;
                let older = self.step_back(&owners, &decode(&old), &decode(&new));
                if older.iter().flatten().any(|function| !self.days.contains_key(function)) {
                    older_files.extend(change.old.map(|file| (file.path, older)));
                }
                versions += 1;
            }
            self.files.extend(older_files);
            commit = parent;
            self.oldest = age(commit.time);
        }
        Ok(())
    }

    fn changes(&self, old: Id, new: Id, repository: &Repository) -> Result<Vec<Change>, GitError> {
        let changes = repository.changes_without_renames(old, new)?;
        let is_watched = |change: &Change| {
            change.new.as_ref().is_some_and(|new| self.files.contains_key(&new.path))
        };
        if may_hide_a_move(&changes, is_watched) {
            repository.changes(old, new)
        } else {
            Ok(changes)
        }
    }

    /// Records the age of the functions that differ between the texts, and returns the owners of
    /// the lines in the old text.
    fn step_back(&mut self, owners: &[Option<u32>], old: &str, new: &str) -> Owners {
        // A checkout may have other line endings than its commit.
        let [old, new] = [old, new].map(|text| text.replace("\r\n", "\n"));
        let owner = |line: usize| owners.get(line).copied().flatten();
        let mut older = Vec::with_capacity(owners.len());
        let mut copied = 0;
        for hunk in LineDiff::new(old.as_bytes(), new.as_bytes()).hunks() {
            // Removed lines belong to the function around them.
            let around = hunk.new.start.checked_sub(1).and_then(owner);
            let around =
                around.filter(|&it| hunk.new.is_empty() && owner(hunk.new.end) == Some(it));
            for function in hunk.new.clone().filter_map(owner).chain(around) {
                self.days.entry(function).or_insert(self.oldest);
            }
            older.extend((copied..hunk.new.start).map(owner));
            older.extend(hunk.old.clone().map(|_| None));
            copied = hunk.new.end;
        }
        older.extend(owners.iter().skip(copied));
        older
    }
}

/// The files that failing tests used, or that were loaded for them.
fn owners_by_file(runs: &Runs) -> HashMap<PathBuf, Owners> {
    let own = runs.failing().flat_map(|test| runs.traces(test));
    let loads = runs.loads().map(|(_, trace)| trace);
    let ran: HashSet<u32> =
        own.chain(loads).flat_map(|it| &it.lines).map(|it| it.function).collect();
    let files: HashSet<u32> =
        ran.iter().map(|&function| runs.function(function).span.file).collect();

    let mut functions = Vec::from_iter(runs.functions.iter().zip(0..));
    functions.retain(|(function, _)| files.contains(&function.span.file));
    // An inner function sorts after the function around it, so it overwrites the owner of its
    // lines.
    functions.sort_by_key(|(it, _)| (!it.is_initializer, it.span.first, u32::MAX - it.span.last));
    let mut by_file: HashMap<PathBuf, Owners> = HashMap::new();
    for (function, number) in functions {
        let file = runs.file(function.span.file);
        let Some(text) = file.text.as_ref().filter(|_| !file.holds_tests) else { continue };
        let owners = by_file.entry(file.path.clone().into());
        let owners = owners.or_insert_with(|| vec![None; text.lines().count()]);
        let lines = owners.iter_mut().take(function.span.last as usize);
        let own = lines.skip((function.span.first as usize).saturating_sub(1));
        own.for_each(|owner| *owner = ran.contains(&number).then_some(number));
    }
    by_file
}
