//! Backports tests whose files are compiled together with all others in their directory.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::{File, Id, ObjectStore, Repository};
use etio_record::{DirGraft, Texts};
use etio_runs::{Runs, TestRun};

use crate::error::Result;

/// The ids of such tests, by their directory.
pub(super) struct TestDirs<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> TestDirs<'a> {
    pub(super) fn of(tests: &[&'a TestRun], runs: &'a Runs) -> Self {
        let mut dirs = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            let path = test.file.map(|file| &*runs.file(file).path);
            if let Some(path) = path.filter(|path| DirGraft::takes(path)) {
                let dir = path.rsplit_once('/').map_or("", |(dir, _)| dir);
                dirs.entry(dir).or_default().push(&*test.id);
            }
        }
        Self(dirs)
    }

    /// `base` with each way to make those directories of `today`'s tests and the `older` ones, in order.
    pub(super) fn graft(
        self,
        objects: &ObjectStore,
        base: Id,
        today: Id,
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
            let today = test_files(repository, today, dir)?;
            let older = test_files(repository, older, dir)?;
            let graft = DirGraft {
                dir,
                tests,
                today: texts(repository, &today)?,
                older: texts(repository, &older)?,
            };
            ways_by_dir.push(graft.ways());
            models.extend(today.into_iter().chain(older));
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
    files.retain(|file| file.is_regular() && DirGraft::takes(&file.path.to_string_lossy()));
    Ok(files)
}

fn texts(repository: &Repository, files: &[File]) -> Result<Texts> {
    let text = |file: &File| {
        let text = String::from_utf8_lossy(&repository.content(file.content)?).into_owned();
        Ok((file.path.to_string_lossy().into_owned(), text))
    };
    files.iter().map(text).collect()
}
