//! Makes today's tests fit an older revision, when they must compile together with its code.
//!
//! One test that uses a newer function keeps all the others from running. So each step takes less
//! of today's test code than the one before, and always the test that leads the search.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use etio_git::{Change, File, Id, Scratch};
use etio_record::Graft;
use etio_runs::{Runs, Span, TestCode, TestRun};
use etio_syntax::Language;

use crate::error::Result;
use crate::lab::State;

const BUILD_FILES: [&str; 5] =
    ["CMakeLists.txt", "Makefile", "Makefile.am", "meson.build", "Cargo.toml"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    /// All files of tests, and the modules of the failing tests that live in the product's files.
    Everything,
    /// Test data, and the files of test code that the failing tests run.
    Files,
    /// Test data, and the functions of the failing tests.
    Functions,
    /// The same, but of the tests that came after the revision only those that must run.
    OlderFunctions,
}

impl Fit {
    pub(crate) const ALL: [Self; 4] =
        [Self::Everything, Self::Files, Self::Functions, Self::OlderFunctions];

    /// What a reader of the verdict should know.
    pub(crate) fn note(self) -> Option<&'static str> {
        match self {
            Self::Everything => None,
            Self::Files => Some(
                "Today's tests do not all compile with older code, so only the files that this test \
                 runs were laid over that revision's own.",
            ),
            Self::Functions | Self::OlderFunctions => Some(
                "Today's tests do not all compile with older code, so only this test's function was \
                 laid over that revision's own.",
            ),
        }
    }
}

pub(crate) struct Fitter<'a> {
    pub(crate) scratch: &'a Scratch,
    pub(crate) runs: &'a Runs,
    pub(crate) test_code: &'a TestCode,
    /// The test that leads the search, and those that it needs.
    pub(crate) needed: &'a [&'a TestRun],
    /// Those that come along.
    pub(crate) companions: &'a [&'a TestRun],
}

/// The first lines of functions in one of today's files.
#[derive(Default)]
struct Wanted {
    tests: Vec<u32>,
    helpers: Vec<u32>,
}

impl<'a> Fitter<'a> {
    /// The state's tree, which has all of today's test files, made to fit. `None` if tests that have
    /// no function of their own would be lost.
    pub(crate) fn tree(&self, state: State, fit: Fit) -> Result<Option<Id>> {
        let companions = match fit {
            Fit::OlderFunctions => self.companions_at(state.head)?,
            _ => self.companions.to_vec(),
        };
        let tests = [self.needed, &companions].concat();
        if fit >= Fit::Functions && tests.iter().any(|test| test.definition.is_none()) {
            return Ok(None);
        }
        let (wanted, repository) = (self.wanted(&tests), self.scratch.repository());
        let mut tree = state.tree;
        if fit != Fit::Everything {
            let own = repository.commit(state.head)?.tree;
            let mut undone = repository.changes_in_place(own, tree)?;
            let is_wanted = |path: &str| wanted.contains_key(path);
            undone.retain(|change| {
                let path = change.path().to_string_lossy();
                let stays = is_wanted(&path) && (fit == Fit::Files || change.old.is_none());
                self.test_code.contains(&path) && is_compiled(change.path()) && !stays
            });
            let side =
                |of: fn(&Change) -> &Option<File>| Vec::from_iter(undone.iter().flat_map(of));
            tree = self.scratch.edit(tree, &side(|it| &it.new), &side(|it| &it.old))?;
        }
        for change in repository.changes(tree, self.scratch.today().tree)? {
            let path = change.path().to_string_lossy();
            let (Some(older), Some(Wanted { tests, helpers })) = (&change.old, wanted.get(&*path))
            else {
                continue;
            };
            let graft = match fit {
                Fit::Everything | Fit::Files => Graft::Modules { tests },
                Fit::Functions | Fit::OlderFunctions => Graft::Functions { tests, helpers },
            };
            let (then, now) = repository.contents(&change)?;
            if let (Ok(then), Ok(now)) = (str::from_utf8(&then), str::from_utf8(&now))
                && let Some(text) = graft.apply(&path, now, then)
            {
                tree = self.scratch.edit(
                    tree,
                    &[],
                    &[&older.holding(self.scratch.store(text.as_bytes())?)],
                )?;
            } else if self.test_code.contains(&path) {
                tree = self.scratch.edit(tree, &[older], &Vec::from_iter(&change.new))?;
            }
        }
        Ok(Some(tree))
    }

    /// Those that a revision has a version of.
    pub(crate) fn companions_at(&self, revision: Id) -> Result<Vec<&'a TestRun>> {
        let (wanted, repository) = (self.wanted(self.companions), self.scratch.repository());
        let own = repository.commit(revision)?.tree;
        let mut newcomers = BTreeSet::new();
        for change in repository.changes_in_place(own, self.scratch.today().tree)? {
            if let Some((&path, file)) = wanted.get_key_value(&*change.path().to_string_lossy()) {
                let (then, now) = repository.contents(&change)?;
                let [then, now] = [&then, &now].map(|bytes| String::from_utf8_lossy(bytes));
                let lines = Graft::newcomers(path, &now, &then, &file.tests);
                newcomers.extend(lines.into_iter().map(|line| (path, line)));
            }
        }
        let is_older = |test: &&TestRun| {
            let is_new = |it: Span| newcomers.contains(&(&*self.runs.file(it.file).path, it.first));
            !test.definition.is_none_or(is_new)
        };
        Ok(self.companions.iter().copied().filter(is_older).collect())
    }

    /// The test code that the tests ran, by file.
    fn wanted(&self, tests: &[&TestRun]) -> BTreeMap<&str, Wanted> {
        let mut wanted = BTreeMap::<_, Wanted>::new();
        let path = |file| &*self.runs.file(file).path;
        for test in tests {
            if let Some(file) = test.file {
                wanted.entry(path(file)).or_default();
            }
            test.definition
                .into_iter()
                .for_each(|it| wanted.entry(path(it.file)).or_default().tests.push(it.first));
        }
        let traces = tests.iter().flat_map(|test| self.runs.traces(test));
        let ran: BTreeSet<_> =
            traces.flat_map(|trace| &trace.lines).map(|line| line.function).collect();
        for function in
            ran.into_iter().filter(|&function| self.test_code.holds(self.runs, function))
        {
            let span = self.runs.function(function).span;
            wanted.entry(path(span.file)).or_default().helpers.push(span.first);
        }
        wanted
    }
}

/// Anything else among the tests is data.
fn is_compiled(path: &Path) -> bool {
    let is_resource = path.iter().any(|folder| folder == "resources");
    BUILD_FILES.iter().any(|name| path.ends_with(name))
        || !is_resource && Language::of_path(&path.to_string_lossy()).is_some()
}
