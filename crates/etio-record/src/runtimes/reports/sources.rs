//! Finds the project file that holds a reported test.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use etio_text::Purpose;

use super::listing::ReportedTest;
use crate::sources::{Owner, Roots};

/// The extensions that only test files have. `Purpose` does not look at extensions to find tests.
const TEST_EXTENSIONS: [&str; 3] = ["bats", "feature", "phpt"];
const MAX_SEARCHED_WORDS: usize = 500;

pub(super) struct TestFiles<'a> {
    roots: &'a Roots,
    dir: &'a Path,
    /// The paths of all test files, by file name.
    by_name: HashMap<String, Vec<String>>,
}

/// A linter's report names production files, which must not be backported to old revisions as
/// tests.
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

    /// The test's file, relative to the root. It is the file that the report gives, or else the
    /// test's class, or else the first test file that its failure mentions.
    pub(super) fn of(&self, entry: &ReportedTest) -> Option<String> {
        let given = entry.file.as_deref().and_then(|file| self.at(file));
        let is_separator =
            |character: char| character.is_whitespace() || "()[]:,'\"`".contains(character);
        let words = entry.details.split(is_separator).take(MAX_SEARCHED_WORDS);
        let mut names = entry.file.as_deref().into_iter().chain([&*entry.class]).chain(words);
        given.or_else(|| names.find_map(|name| self.with_suffix(name)))
    }

    fn at(&self, path: &str) -> Option<String> {
        match self.roots.owner_of(&self.dir.join(path)) {
            Owner::Project(path) if self.roots.is_file(&path) => Some(path),
            _ => None,
        }
    }

    fn with_suffix(&self, end: &str) -> Option<String> {
        let same_named = self.by_name.get(file_name(end))?;
        let fitting = Vec::from_iter(same_named.iter().filter(|it| Path::new(it).ends_with(end)));
        match fitting[..] {
            [only] => Some(only.clone()),
            _ => self.at(end).filter(|path| same_named.contains(path)),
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
