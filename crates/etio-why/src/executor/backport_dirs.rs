//! Backports tests in languages that compile all files of a directory together.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::{File, Id, ObjectStore, Repository};
use etio_record::{DirBackport, FileTexts};
use etio_runs::{Runs, TestRun};

use crate::error::Result;

/// The ids of such tests, by directory.
pub(super) struct TestDirs<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> TestDirs<'a> {
    pub(super) fn of(tests: &[&'a TestRun], runs: &'a Runs) -> Self {
        let mut dirs = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            let path = test.file.map(|file| &*runs.file(file).path);
            if let Some(path) = path.filter(|path| DirBackport::applies_to(path)) {
                let dir = path.rsplit_once('/').map_or("", |(dir, _)| dir);
                dirs.entry(dir).or_default().push(&*test.id);
            }
        }
        Self(dirs)
    }

    /// One variant of `base` for each way to combine the current and the `older` test files of
    /// those directories, in order of preference.
    pub(super) fn graft(
        self,
        objects: &ObjectStore,
        base: Id,
        working_tree: Id,
        older: Id,
    ) -> Result<Vec<Id>> {
        if self.0.is_empty() {
            return Ok(vec![base]);
        }
        let repository = objects.repository();
        let mut replaced = Vec::new();
        let mut models = Vec::new();
        let mut ways_by_dir = Vec::new();
        for (dir, tests) in self.0 {
            replaced.extend(test_files(repository, base, dir)?);
            let working_tree = test_files(repository, working_tree, dir)?;
            let older = test_files(repository, older, dir)?;
            let graft = DirBackport {
                dir,
                tests,
                working_tree: texts(repository, &working_tree)?,
                older: texts(repository, &older)?,
            };
            ways_by_dir.push(graft.variants());
            models.extend(working_tree.into_iter().chain(older));
        }
        let tree_of = |index: usize| {
            let ways = ways_by_dir.iter().filter_map(|ways| ways.get(index).or(ways.last()));
            let mut added = Vec::new();
            for (path, text) in ways.flatten() {
                let content = objects.store(text.as_bytes())?;
                let model = models.iter().find(|file| file.path == Path::new(path));
                added.extend(model.map(|file| file.with_content(content)));
            }
            Ok(objects.edit(base, &Vec::from_iter(&replaced), &Vec::from_iter(&added))?)
        };
        (0..ways_by_dir.iter().map(Vec::len).max().unwrap_or_default()).map(tree_of).collect()
    }
}

fn test_files(repository: &Repository, tree: Id, dir: &str) -> Result<Vec<File>> {
    let mut files = repository.files_in(tree, dir.as_ref())?;
    files.retain(|file| file.is_regular() && DirBackport::applies_to(&file.path.to_string_lossy()));
    Ok(files)
}

fn texts(repository: &Repository, files: &[File]) -> Result<FileTexts> {
    let text = |file: &File| {
        let text = String::from_utf8_lossy(&repository.content(file.content)?).into_owned();
        Ok((file.path.to_string_lossy().into_owned(), text))
    };
    files.iter().map(text).collect()
}
