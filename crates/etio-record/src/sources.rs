//! Which files are the project's, and whether a build is of them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use etio_runs::Runs;
use etio_sandbox::View;
use walkdir::{DirEntry, WalkDir};

use crate::paths::without_dots;
use crate::roles::holds_libraries;

#[derive(Clone, Debug)]
pub(crate) struct Roots {
    pub(crate) root: PathBuf,
    /// In a checkout, the user's own tree. It may be at the same path.
    pub(crate) origin: Option<PathBuf>,
    /// Where the project's sources are stored.
    pub(crate) versioned: PathBuf,
    /// In a sandbox, the command's files are not at the same paths for etio.
    pub(crate) view: View,
}

/// Paths are from the root in question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Whose {
    Project(String),
    /// It should not run in a checkout.
    Origin(String),
    Library,
}

/// What a catalog noticed of the code that it was asked about.
#[derive(Default)]
pub(crate) struct Remarks {
    pub(crate) warnings: BTreeSet<String>,
    /// As in [`crate::Recording::strays`].
    pub(crate) strays: BTreeSet<String>,
    pub(crate) class_path: BTreeSet<PathBuf>,
    is_stale: bool,
}

impl Roots {
    /// For the user's own tree.
    pub(crate) fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            origin: None,
            versioned: root.to_owned(),
            view: View::default(),
        }
    }

    /// Where etio can read a file of the command's, whose path is absolute or from the root.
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

    pub(crate) fn whose(&self, path: &Path) -> Whose {
        let path = self.view.resolve(&without_dots(&self.root.join(path)));
        let below = |root: &Path| {
            let below = path.strip_prefix(root).ok()?;
            let mut dirs = path.ancestors().take_while(|&dir| dir != root);
            (!dirs.any(|dir| holds_libraries(dir, &self.view)))
                .then(|| below.to_string_lossy().into_owned())
        };
        (below(&self.root).map(Whose::Project))
            .or_else(|| below(self.origin.as_ref()?).map(Whose::Origin))
            .unwrap_or(Whose::Library)
    }

    /// The project's files with one of these endings, or with no endings all.
    pub(crate) fn files(&self, endings: &[&str]) -> impl Iterator<Item = String> {
        let is_own = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0
                || !(is_hidden
                    || entry.file_type().is_dir()
                        && holds_libraries(entry.path(), &View::default()))
        };
        let fits = move |path: &Path| {
            endings.is_empty() || endings.iter().any(|end| path.extension() == Some(end.as_ref()))
        };
        (WalkDir::new(&self.versioned)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_own)
            .flatten())
        .filter(move |entry| !entry.file_type().is_dir() && fits(entry.path()))
        .filter_map(|entry| {
            Some(entry.path().strip_prefix(&self.versioned).ok()?.to_str()?.to_owned())
        })
    }
}

/// Of the files with a function or a test, so that a report needs no checkout.
pub(crate) fn keep_texts(runs: &mut Runs, roots: &Roots) {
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

impl Remarks {
    pub(crate) fn warn(&mut self, text: String) {
        self.warnings.insert(text);
    }

    /// Code ran that was built before this file last changed. One file stands for all.
    pub(crate) fn stale(&mut self, roots: &Roots, file: &str) {
        if std::mem::replace(&mut self.is_stale, true) {
            return;
        }
        match roots.origin {
            Some(_) => self.strays.insert(format!("a build that is older than {file}")),
            None => self.warnings.insert(format!(
                "{file} has changed since it was compiled, so its lines may be off; build again"
            )),
        };
    }
}
