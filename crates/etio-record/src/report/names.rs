//! From the names in JUnit XML back to the runner's own ids.

use std::collections::HashMap;

use crate::TestCommand;
use crate::import::junit::Case;
use crate::launcher::Launcher;
use crate::native::Selector;
use crate::selection::Chosen;
use crate::sources::Roots;

pub(super) struct Names {
    launcher: Launcher,
    /// The project's Python files, by each ending of their dotted names.
    modules: HashMap<String, String>,
    is_unittest: bool,
    has_java: bool,
}

impl Names {
    pub(super) fn new(command: &TestCommand) -> Self {
        let roots = Roots::at(command.root());
        let mut files = Vec::from_iter(roots.files(&["py"]));
        // Of files with the same ending, one under the working folder wins, and then the shallowest.
        files.sort_by_key(|file| {
            (!command.root().join(file).starts_with(&command.folder), file.matches('/').count())
        });
        let mut modules = HashMap::new();
        for file in files {
            let parts = Vec::from_iter(file.trim_end_matches(".py").split('/'));
            for start in 0..parts.len() {
                modules.entry(parts[start..].join(".")).or_insert_with(|| file.clone());
            }
        }
        let is_of_unittest = |word: &std::ffi::OsString| {
            ["unittest", "xmlrunner", "manage.py"]
                .iter()
                .any(|it| word.to_string_lossy().ends_with(it))
        };
        let launcher = Launcher::of(&command.words[0]);
        Self {
            launcher,
            modules,
            is_unittest: command.words.iter().any(is_of_unittest),
            has_java: crate::jvm::is_wanted(launcher, &roots),
        }
    }

    pub(super) fn choose(&self, case: &Case) -> Chosen {
        let Case { class, name, .. } = case;
        let may_be_python = matches!(self.launcher, Launcher::Python | Launcher::Other);
        match self.in_python(case).filter(|_| may_be_python) {
            Some(chosen) => chosen,
            None if self.has_java => {
                Chosen { id: java_id(case), file: String::new(), selector: None }
            }
            None => Chosen {
                id: case.run.id.clone(),
                file: String::new(),
                selector: Some(Selector::of_report(self.launcher, class, name)),
            },
        }
    }

    /// `tests.test_cart.Cart` is a module and then classes. A file that does not load has no class.
    fn in_python(&self, Case { class, name, .. }: &Case) -> Option<Chosen> {
        let (dotted, name) = if class.is_empty() { (name, None) } else { (class, Some(&**name)) };
        let parts = Vec::from_iter(dotted.split('.'));
        let (end, file) = (1..=parts.len())
            .rev()
            .find_map(|end| Some((end, self.modules.get(&parts[..end].join("."))?)))?;
        let inner = parts[end..].iter().copied().chain(name);
        let id = match self.is_unittest {
            true => Vec::from_iter(parts.iter().copied().chain(name)).join("."),
            false => inner.fold(parts[..end].join("/") + ".py", |id, part| id + "::" + part),
        };
        Some(Chosen { id, file: file.clone(), selector: None })
    }
}

/// A name that is for display tells no method, so then the whole class runs.
fn java_id(Case { class, name, .. }: &Case) -> String {
    let method = name.split(['(', '[', '{']).next().unwrap_or_default();
    let is_method = |sign: char| sign.is_alphanumeric() || sign == '_';
    match !method.is_empty() && method.chars().all(is_method) {
        true => format!("{class}#{method}"),
        false => class.clone(),
    }
}
