//! Tells which files belong to the project, and whether built code is up to date with them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use etio_runs::Runs;
use etio_sandbox::View;
use walkdir::{DirEntry, WalkDir};

use crate::paths::without_dots;
use crate::registry::Registry;

/// Where the project is, both for the test command and for etio.
#[derive(Clone, Debug)]
pub(crate) struct Roots {
    pub(crate) root: PathBuf,
    /// In a checkout, the root of the user's working tree. It may have the same path as `root`.
    pub(crate) working_tree: Option<PathBuf>,
    /// Where etio can read the versioned files.
    pub(crate) versioned: PathBuf,
    /// Translates the paths that a sandboxed command sees to paths that etio can read.
    pub(crate) view: View,
    pub(crate) registry: Registry,
}

/// Whom a file belongs to. Each path is relative to the root that its variant names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Project(String),
    /// A file of the user's working tree, which should not run in a checkout.
    WorkingTree(String),
    Library,
}

/// The problems that a runtime noticed while it instrumented code.
#[derive(Default)]
pub(crate) struct Diagnostics {
    pub(crate) warnings: BTreeSet<String>,
    /// As in [`crate::Recording::external_code`].
    pub(crate) external_code: BTreeSet<String>,
    pub(crate) class_path: BTreeSet<PathBuf>,
    is_stale: bool,
}

impl Roots {
    /// The roots of the user's working tree, outside any sandbox.
    pub(crate) fn at(root: &Path, registry: Registry) -> Self {
        Self {
            root: root.to_owned(),
            working_tree: None,
            versioned: root.to_owned(),
            view: View::default(),
            registry,
        }
    }

    /// Where etio can read a file that the command sees at `path`, which is absolute or relative to
    /// the root.
    pub(crate) fn locate(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.view.locate(&self.root.join(path))
    }

    pub(crate) fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.locate(path).is_some_and(|stored| stored.is_file())
    }

    pub(crate) fn is_older(&self, built: &Path, source: &str) -> bool {
        let time =
            |path: &Path| self.locate(path)?.metadata().and_then(|file| file.modified()).ok();
        time(built).zip(time(source.as_ref())).is_some_and(|(built, source)| built < source)
    }

    pub(crate) fn owner_of(&self, path: &Path) -> Owner {
        let path = self.view.resolve(&without_dots(&self.root.join(path)));
        let below = |root: &Path| {
            let below = path.strip_prefix(root).ok()?;
            let mut dirs = path.ancestors().take_while(|&dir| dir != root);
            (!dirs.any(|dir| self.registry.holds_libraries(dir, &self.view)))
                .then(|| below.to_string_lossy().into_owned())
        };
        (below(&self.root).map(Owner::Project))
            .or_else(|| below(self.working_tree.as_ref()?).map(Owner::WorkingTree))
            .unwrap_or(Owner::Library)
    }

    /// The project's files that have one of these extensions, or all files if `extensions` is
    /// empty.
    pub(crate) fn files(&self, extensions: &[&str]) -> impl Iterator<Item = String> {
        let is_in_project = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0
                || !(is_hidden
                    || entry.file_type().is_dir()
                        && self.registry.holds_libraries(entry.path(), &View::default()))
        };
        let has_extension = move |path: &Path| {
            extensions.is_empty()
                || extensions.iter().any(|extension| path.extension() == Some(extension.as_ref()))
        };
        (WalkDir::new(&self.versioned)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_in_project)
            .flatten())
        .filter(move |entry| !entry.file_type().is_dir() && has_extension(entry.path()))
        .filter_map(|entry| {
            Some(entry.path().strip_prefix(&self.versioned).ok()?.to_str()?.to_owned())
        })
    }
}

/// Stores the text of each file that has a recorded function or a test, so that a report needs no
/// checkout.
pub(crate) fn embed_sources(runs: &mut Runs, roots: &Roots) {
    let with_functions = runs.functions.iter().map(|function| function.span.file);
    for file in
        BTreeSet::from_iter(with_functions.chain(runs.tests.iter().filter_map(|it| it.file)))
    {
        let file = &mut runs.files[file as usize];
        let is_inside =
            Path::new(&file.path).components().all(|it| matches!(it, Component::Normal(_)));
        let bytes = is_inside.then(|| std::fs::read(roots.locate(&file.path)?).ok()).flatten();
        file.text = bytes
            .filter(|it| !etio_text::is_binary(it))
            .map(|it| etio_text::decode(&it).into_owned());
    }
}

impl Diagnostics {
    pub(crate) fn warn(&mut self, text: String) {
        self.warnings.insert(text);
    }

    /// Notes that code ran which was built before this file last changed. Only the first such file
    /// is reported.
    pub(crate) fn stale(&mut self, roots: &Roots, file: &str) {
        if std::mem::replace(&mut self.is_stale, true) {
            return;
        }
        match roots.working_tree {
            Some(_) => self.external_code.insert(format!("a build that is older than {file}")),
            None => self.warnings.insert(format!(
                "{file} has changed since it was compiled, so its lines may be off; build again"
            )),
        };
    }
}
