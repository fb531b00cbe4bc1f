//! Backports tests whose files are compiled together with all others in their folder.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::{File, Id, ObjectStore, Repository};
use etio_record::{FolderGraft, Texts};
use etio_runs::{Runs, TestRun};

use crate::error::Result;

/// The ids of such tests, by their folder.
pub(super) struct TestFolders<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> TestFolders<'a> {
    pub(super) fn of(tests: &[&'a TestRun], runs: &'a Runs) -> Self {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for test in tests {
            let path = test.file.map(|file| &*runs.file(file).path);
            if let Some(path) = path.filter(|path| FolderGraft::takes(path)) {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                folders.entry(folder).or_default().push(&*test.id);
            }
        }
        Self(folders)
    }

    /// `base` with each way to make those folders of `today`'s tests and the `older` ones, in order.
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
        let mut ways_by_folder = Vec::new();
        for (folder, tests) in self.0 {
            replaced.extend(test_files(repository, base, folder)?);
            let today = test_files(repository, today, folder)?;
            let older = test_files(repository, older, folder)?;
            let graft = FolderGraft {
                folder,
                tests,
                today: texts(repository, &today)?,
                older: texts(repository, &older)?,
            };
            ways_by_folder.push(graft.ways());
            models.extend(today.into_iter().chain(older));
        }
        let tree_of = |index: usize| {
            let ways = ways_by_folder.iter().filter_map(|ways| ways.get(index).or(ways.last()));
            let mut added = Vec::new();
            for (path, text) in ways.flatten() {
                let content = objects.store(text.as_bytes())?;
                let model = models.iter().find(|file| file.path == Path::new(path));
                added.extend(model.map(|file| file.holding(content)));
            }
            Ok(objects.edit(base, &Vec::from_iter(&replaced), &Vec::from_iter(&added))?)
        };
        (0..ways_by_folder.iter().map(Vec::len).max().unwrap_or_default()).map(tree_of).collect()
    }
}

fn test_files(repository: &Repository, tree: Id, folder: &str) -> Result<Vec<File>> {
    let mut files = repository.files_in(tree, folder.as_ref())?;
    files.retain(|file| file.is_regular() && FolderGraft::takes(&file.path.to_string_lossy()));
    Ok(files)
}

fn texts(repository: &Repository, files: &[File]) -> Result<Texts> {
    let text = |file: &File| {
        let text = String::from_utf8_lossy(&repository.content(file.content)?).into_owned();
        Ok((file.path.to_string_lossy().into_owned(), text))
    };
    files.iter().map(text).collect()
}
