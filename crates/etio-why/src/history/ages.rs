//! How long ago each function that a failing test ran was last changed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use etio_core::Watcher;
use etio_git::{GitError, Id, Repository};
use etio_runs::Runs;

use super::edits::{EditedLines, edited_lines};

/// These bound the work. A function that no commit within them changed is as old as the last one read.
const MAX_COMMITS: usize = 500;
const MAX_FILE_VERSIONS: usize = 300;
const DAY_SECONDS: i64 = 86_400;

/// For each line of a file, from 0, the innermost function around it.
type Owners = Vec<Option<u32>>;

/// Sets `age_days` by the main line up to HEAD, where an uncommitted change counts as part of HEAD.
/// Ages only help a ranking, so a history that cannot be read gives none, or those known by then.
pub fn add_function_ages(runs: &mut Runs, repository: &Repository, watcher: &dyn Watcher) {
    let mut ages = Ages { files: owners_by_file(runs), days: HashMap::new(), oldest: 0 };
    if ages.files.is_empty() {
        return;
    }
    let head = match ages.read_working_tree(runs, repository) {
        Ok(head) => head,
        Err(error) => return watcher.detail(&format!("functions get no ages: {error}")),
    };
    let versioned: HashSet<u32> = ages.files.values().flatten().flatten().copied().collect();
    if let Err(error) = ages.read_commits(head, repository, watcher) {
        watcher.detail(&format!("the ages of functions end early: {error}"));
    }
    for function in versioned {
        ages.days.entry(function).or_insert(ages.oldest);
    }
    for (function, days) in ages.days {
        runs.functions[function as usize].age_days = Some(days);
    }
}

struct Ages {
    /// In the revision that has been reached.
    files: HashMap<PathBuf, Owners>,
    days: HashMap<u32, u32>,
    /// The age of that revision.
    oldest: u32,
}

impl Ages {
    /// Drops the files that git does not have, and gives HEAD.
    fn read_working_tree(&mut self, runs: &Runs, repository: &Repository) -> Result<Id, GitError> {
        let head = repository.commit(repository.resolve("HEAD")?)?;
        for file in &runs.files {
            let path = Path::new(&file.path);
            let Some((owners, text)) = self.files.remove(path).zip(file.text.as_ref()) else {
                continue;
            };
            let folder = path.parent().unwrap_or(Path::new(""));
            let siblings = repository.files_in(head.tree, folder)?;
            let Some(committed) = siblings.iter().find(|it| it.path == path) else { continue };
            let committed = etio_text::decode(&repository.content(committed.content)?).into_owned();
            let older =
                self.step_back(&owners, &edited_lines(committed.as_bytes(), text.as_bytes()));
            self.files.insert(path.to_owned(), older);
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
            for change in repository.changes_in_place(parent.tree, commit.tree)? {
                let path = change.new.as_ref().map(|file| &file.path);
                let Some((path, owners)) = path.and_then(|it| self.files.remove_entry(it)) else {
                    continue;
                };
                let (old, new) = repository.contents(&change)?;
                let older = self.step_back(&owners, &edited_lines(&old, &new));
                if older.iter().flatten().any(|function| !self.days.contains_key(function)) {
                    self.files.insert(path, older);
                }
                versions += 1;
            }
            commit = parent;
            self.oldest = age(commit.time);
        }
        Ok(())
    }

    /// Gives the functions that these edits changed their age, and the owners of the older text.
    fn step_back(&mut self, owners: &[Option<u32>], edits: &[EditedLines]) -> Owners {
        let owner = |line: usize| owners.get(line).copied().flatten();
        let mut older = Vec::with_capacity(owners.len());
        let mut copied = 0;
        for EditedLines { hunk, is_cosmetic } in edits {
            // Removed lines belong to the function before them.
            let first = hunk.new.start.saturating_sub(usize::from(hunk.new.is_empty()));
            if !is_cosmetic {
                for function in (first..hunk.new.end).filter_map(owner) {
                    self.days.entry(function).or_insert(self.oldest);
                }
            }
            older.extend((copied..hunk.new.start).map(owner));
            older.extend(hunk.old.clone().map(|_| owner(first).filter(|_| *is_cosmetic)));
            copied = hunk.new.end;
        }
        older.extend(owners.iter().skip(copied));
        older
    }
}

/// The files that failing tests used, or that were loaded for them.
fn owners_by_file(runs: &Runs) -> HashMap<PathBuf, Owners> {
    let own = runs.failing().flat_map(|test| runs.traces(test));
    let loads = runs.loads().map(|(_, trace)| trace).filter(|_| runs.failing().next().is_some());
    let ran: HashSet<u32> =
        own.chain(loads).flat_map(|it| &it.lines).map(|it| it.function).collect();
    let files: HashSet<u32> =
        ran.iter().map(|&function| runs.function(function).span.file).collect();

    let mut functions = Vec::from_iter(runs.functions.iter().zip(0..));
    functions.retain(|(function, _)| files.contains(&function.span.file));
    // An inner function comes after the one around it, and takes its lines over.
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
