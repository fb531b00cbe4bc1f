//! Backports tests whose files are compiled together with all others in their folder.

use std::collections::BTreeMap;
use std::path::Path;

use etio_git::{File, Id};
use etio_record::{FolderGraft, Texts};

use super::{Backport, Backporter};
use crate::error::Result;
use crate::history::State;

impl<'a> Backporter<'a> {
    /// The trees to try at one step, in their order.
    pub(crate) fn trees(&self, state: State, backport: Backport) -> Result<Vec<Id>> {
        let Some(base) = self.tree(state, backport)? else { return Ok(Vec::new()) };
        let folders = self.tests_by_folder(state, backport)?;
        if folders.is_empty() {
            return Ok(vec![base]);
        }
        let repository = self.objects.repository();
        let present = repository.files(base)?;
        let today = repository.files(self.today)?;
        let older = repository.files(repository.commit(state.commit)?.tree)?;
        let mut replaced = Vec::new();
        let mut ways_by_folder = Vec::new();
        for (folder, tests) in folders {
            replaced.extend(files_in(&present, folder));
            let today = self.texts(files_in(&today, folder))?;
            let older = self.texts(files_in(&older, folder))?;
            ways_by_folder.push(FolderGraft { folder, tests, today, older }.ways());
        }
        let tree_of = |index: usize| {
            let ways = ways_by_folder.iter().filter_map(|ways| ways.get(index).or(ways.last()));
            let mut added = Vec::new();
            for (path, text) in ways.flatten() {
                let content = self.objects.store(text.as_bytes())?;
                let model = today.iter().chain(&older).find(|file| file.path == Path::new(path));
                added.extend(model.map(|file| file.holding(content)));
            }
            Ok(self.objects.edit(base, &replaced, &Vec::from_iter(&added))?)
        };
        (0..ways_by_folder.iter().map(Vec::len).max().unwrap_or_default()).map(tree_of).collect()
    }

    /// The ids of such tests, at the steps that take less than whole files.
    fn tests_by_folder(
        &self,
        state: State,
        backport: Backport,
    ) -> Result<BTreeMap<&'a str, Vec<&'a str>>> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        let companions = match backport {
            Backport::Everything | Backport::Files => return Ok(folders),
            Backport::Functions => self.companions.to_vec(),
            Backport::OlderFunctions => self.companions_at(state.commit)?,
        };
        for test in self.needed.iter().copied().chain(companions) {
            let path = test.file.map(|file| &*self.suite.recording.runs.file(file).path);
            if let Some(path) = path.filter(|path| FolderGraft::takes(path)) {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                folders.entry(folder).or_default().push(&*test.id);
            }
        }
        Ok(folders)
    }

    fn texts(&self, files: Vec<&File>) -> Result<Texts> {
        let text = |file: &File| {
            let content = self.objects.repository().content(file.content)?;
            let text = String::from_utf8_lossy(&content).into_owned();
            Ok((file.path.to_string_lossy().into_owned(), text))
        };
        files.into_iter().map(text).collect()
    }
}

fn files_in<'f>(files: &'f [File], folder: &str) -> Vec<&'f File> {
    let is_there = |file: &&File| file.path.parent() == Some(folder.as_ref()) && file.is_regular();
    let there = files.iter().filter(is_there);
    there.filter(|file| FolderGraft::takes(&file.path.to_string_lossy())).collect()
}
