//! Translates the names in JUnit XML to the test ids of pytest or unittest.

use std::collections::HashMap;
use std::path::Path;

use super::info::INFO;
use crate::command::TestCommand;
use crate::registry::Registry;
use crate::selection::{JunitName, SelectedTest};

pub(super) struct PythonNames {
    /// The project's files, by each suffix of their dotted module names.
    modules: HashMap<String, String>,
    is_unittest: bool,
    /// Whether no other runtime can have written the report.
    is_certain: bool,
}

impl PythonNames {
    pub(super) fn new(command: &TestCommand) -> Self {
        let roots = command.roots();
        let mut files = Vec::from_iter(
            roots.files(&[]).filter(|file| !is_of_another_runtime(file, command.registry)),
        );
        // Among files with the same suffix, one under the command's directory wins, and then the
        // least nested.
        files.sort_by_key(|file| {
            (!command.root().join(file).starts_with(&command.dir), file.matches('/').count())
        });
        let mut modules = HashMap::new();
        for file in files {
            // pytest also collects tests from other kinds of files, whose extensions stay in the
            // name.
            let name = file
                .strip_suffix(".py")
                .or_else(|| Some(&*file).filter(|it| Path::new(it).extension().is_some()));
            let parts = Vec::from_iter(name.iter().flat_map(|name| name.split('/')));
            for start in 0..parts.len() {
                modules.entry(parts[start..].join(".")).or_insert_with(|| file.clone());
            }
        }
        let is_of_unittest = |arg: &std::ffi::OsString| {
            ["unittest", "xmlrunner", "manage.py"]
                .iter()
                .any(|it| arg.to_string_lossy().ends_with(it))
        };
        Self {
            modules,
            is_unittest: command.argv.iter().any(is_of_unittest),
            is_certain: command.belongs_to(&INFO),
        }
    }

    /// A class such as `tests.test_cart.Cart` is a module followed by classes. A file that does not
    /// load has no class.
    pub(super) fn find(&self, JunitName { class, name }: &JunitName) -> Option<SelectedTest> {
        let (dotted, name) = if class.is_empty() { (name, None) } else { (class, Some(&**name)) };
        let parts = Vec::from_iter(dotted.split('.'));
        // `--junit-prefix` puts more parts in front.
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
        Some(SelectedTest { id, file: file.clone(), reported: None })
    }
}

/// Whether the file is a source of another runtime, so that pytest cannot own a test in it.
pub(super) fn is_of_another_runtime(file: &str, registry: Registry) -> bool {
    let extension = Path::new(file).extension().unwrap_or_default();
    extension != "py" && registry.all(|info| info.probed_sources).any(|other| extension == *other)
}
