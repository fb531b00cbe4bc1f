//! From the names in JUnit XML back to the runner's own ids.

use std::collections::HashMap;
use std::path::Path;

use super::Python;
use crate::TestCommand;
use crate::runtimes::listed;
use crate::selection::{Chosen, Reported};
use crate::sources::Roots;

pub(super) struct Names {
    /// The project's files, by each ending of their dotted names.
    modules: HashMap<String, String>,
    is_unittest: bool,
    /// No other runtime can have written the report.
    is_certain: bool,
}

impl Names {
    pub(super) fn new(command: &TestCommand) -> Self {
        let roots = Roots::at(command.root());
        let mut files =
            Vec::from_iter(roots.files(&[]).filter(|file| !is_of_another_runtime(file)));
        // Of files with the same ending, one under the working directory wins, and then the shallowest.
        files.sort_by_key(|file| {
            (!command.root().join(file).starts_with(&command.dir), file.matches('/').count())
        });
        let mut modules = HashMap::new();
        for file in files {
            // pytest also takes tests from other files, whose extensions stay in the name.
            let name = file
                .strip_suffix(".py")
                .or_else(|| Some(&*file).filter(|it| Path::new(it).extension().is_some()));
            let parts = Vec::from_iter(name.iter().flat_map(|name| name.split('/')));
            for start in 0..parts.len() {
                modules.entry(parts[start..].join(".")).or_insert_with(|| file.clone());
            }
        }
        let is_of_unittest = |word: &std::ffi::OsString| {
            ["unittest", "xmlrunner", "manage.py"]
                .iter()
                .any(|it| word.to_string_lossy().ends_with(it))
        };
        Self {
            modules,
            is_unittest: command.words.iter().any(is_of_unittest),
            is_certain: command.is_of(&Python),
        }
    }

    /// `tests.test_cart.Cart` is a module and then classes. A file that does not load has no class.
    pub(super) fn find(&self, Reported { class, name }: &Reported) -> Option<Chosen> {
        let (dotted, name) = if class.is_empty() { (name, None) } else { (class, Some(&**name)) };
        let parts = Vec::from_iter(dotted.split('.'));
        // `--junit-prefix` puts further parts in front.
        let starts = if self.is_certain { parts.len() } else { 1 };
        let (start, end, file) = (0..starts).find_map(|start| {
            let file_ending_at =
                |end| Some((start, end, self.modules.get(&parts[start..end].join("."))?));
            (start + 1..=parts.len()).rev().find_map(file_ending_at)
        })?;
        let length = parts[start..end].join(".").len() + if file.ends_with(".py") { 3 } else { 0 };
        let path = &file[file.len() - length..];
        let inner = parts[end..].iter().copied().chain(name);
        let id = match self.is_unittest {
            true => Vec::from_iter(parts[start..].iter().copied().chain(name)).join("."),
            false => inner.fold(path.to_owned(), |id, part| id + "::" + part),
        };
        Some(Chosen { id, file: file.clone(), reported: None })
    }
}

/// Whether the file is a source of another runtime, so that no test in it is pytest's.
pub(super) fn is_of_another_runtime(file: &str) -> bool {
    let extension = Path::new(file).extension().unwrap_or_default();
    extension != "py" && listed(|facts| facts.probed_sources).any(|other| extension == *other)
}
