//! Which of the project's files a reported test is in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use etio_text::Purpose;

use super::entry::Entry;
use crate::sources::{Roots, Whose};

/// Those of tests, whatever the file is called.
const TEST_EXTENSIONS: [&str; 3] = ["bats", "feature", "phpt"];
const MAX_SEARCHED_WORDS: usize = 500;

pub(super) struct TestFiles<'a> {
    roots: &'a Roots,
    dir: &'a Path,
    /// The paths of all files of tests, by their file names.
    by_name: HashMap<String, Vec<String>>,
}

/// A linter's report names the product's files, and those must not be laid over old revisions.
pub(super) fn holds_tests(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |it| it.1);
    Purpose::of(path) == Purpose::Test
        || TEST_EXTENSIONS.contains(&extension)
        || extension == "t" && path.split('/').any(|dir| dir == "t" || dir == "xt")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> TestFiles<'a> {
    /// The command runs in `dir`.
    pub(super) fn new(roots: &'a Roots, dir: &'a Path) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in roots.files(&[]).filter(|path| holds_tests(path)) {
            by_name.entry(file_name(&path).to_owned()).or_default().push(path);
        }
        Self { roots, dir, by_name }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &String> {
        self.by_name.values().flatten()
    }

    /// From the root. It is the one that the report gives, or else its class, or else the first file
    /// of tests in its failure.
    pub(super) fn of(&self, entry: &Entry) -> Option<String> {
        let given = entry.file.as_deref().and_then(|file| self.at(file));
        let is_separator = |sign: char| sign.is_whitespace() || "()[]:,'\"`".contains(sign);
        let words = entry.details.split(is_separator).take(MAX_SEARCHED_WORDS);
        let mut names = entry.file.as_deref().into_iter().chain([&*entry.class]).chain(words);
        given.or_else(|| names.find_map(|name| self.ending_in(name)))
    }

    fn at(&self, path: &str) -> Option<String> {
        match self.roots.whose(&self.dir.join(path)) {
            Whose::Project(path) if self.roots.is_file(&path) => Some(path),
            _ => None,
        }
    }

    fn ending_in(&self, end: &str) -> Option<String> {
        let namesakes = self.by_name.get(file_name(end))?;
        let fitting = Vec::from_iter(namesakes.iter().filter(|it| Path::new(it).ends_with(end)));
        match fitting[..] {
            [only] => Some(only.clone()),
            _ => self.at(end).filter(|path| namesakes.contains(path)),
        }
    }

    /// The path of a project's file, as the command would be given it.
    pub(super) fn argument(&self, path: &str) -> PathBuf {
        let absolute = self.roots.root.join(path);
        let mut upwards = PathBuf::new();
        for dir in self.dir.ancestors() {
            if let Ok(below) = absolute.strip_prefix(dir) {
                return upwards.join(below);
            }
            upwards.push("..");
        }
        absolute
    }
}
