//! Backports today's tests to an older revision, when they must compile together with its code.
//!
//! One test that uses a newer function keeps all the others from running. So each step takes less
//! of today's test code than the one before, and always the test that leads the search.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use etio_git::{Change, File, Id, ObjectStore};
use etio_record::{Graft, Registration, is_build_file};
use etio_runs::{Runs, Span, TestRun};
use etio_syntax::Language;
use serde::{Deserialize, Serialize};

use super::Suite;
use super::backport_dirs::TestDirs;
use crate::error::Result;
use crate::history::State;

/// How much of today's test code a revision gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Backport {
    /// All files of tests, and the modules of the failing tests that live in the product's files.
    #[default]
    Everything,
    /// Test data, and the files of test code that the failing tests run.
    Files,
    /// Test data, and the functions of the failing tests.
    Functions,
    /// The same, but of the tests that came after the revision only those that must run.
    OlderFunctions,
}

impl Backport {
    pub(crate) const ALL: [Self; 4] =
        [Self::Everything, Self::Files, Self::Functions, Self::OlderFunctions];
}

pub(crate) struct Backporter<'a> {
    pub(crate) objects: &'a ObjectStore,
    /// The tree that has today's tests.
    pub(crate) today: Id,
    /// Its files that git does not track.
    pub(crate) untracked: &'a BTreeSet<PathBuf>,
    pub(crate) suite: &'a Suite<'a>,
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

impl<'a> Backporter<'a> {
    /// The trees to try at one step, in their order. There are none if tests that have no function of
    /// their own would be lost.
    pub(crate) fn trees(&self, state: State, backport: Backport) -> Result<Vec<Id>> {
        let companions = match backport {
            Backport::OlderFunctions => self.companions_at(state.commit)?,
            _ => self.companions.to_vec(),
        };
        let tests = [self.needed, &companions].concat();
        if backport < Backport::Functions {
            return Ok(vec![self.tree(state, backport, &tests)?]);
        }
        if tests.iter().any(|test| test.definition.is_none()) {
            return Ok(Vec::new());
        }
        let base = self.tree(state, backport, &tests)?;
        let older = self.objects.repository().commit(state.commit)?.tree;
        TestDirs::of(&tests, self.runs()).graft(self.objects, base, self.today, older)
    }

    /// The state's tree, which has all of today's test files, made to fit.
    fn tree(&self, state: State, backport: Backport, tests: &[&TestRun]) -> Result<Id> {
        let (wanted, repository) = (self.wanted(tests), self.objects.repository());
        let mut tree = state.tree;
        if backport != Backport::Everything {
            let own = repository.commit(state.commit)?.tree;
            let mut undone = repository.changes_without_renames(own, tree)?;
            let is_wanted = |path: &str| wanted.contains_key(path);
            undone.retain(|change| {
                let path = change.path().to_string_lossy();
                let stays =
                    is_wanted(&path) && (backport == Backport::Files || change.old.is_none());
                self.suite.test_code.contains(&path) && is_compiled(change.path()) && !stays
            });
            let side =
                |of: fn(&Change) -> &Option<File>| Vec::from_iter(undone.iter().flat_map(of));
            tree = self.objects.edit(tree, &side(|it| &it.new), &side(|it| &it.old))?;
        }
        for change in repository.changes(tree, self.today)? {
            let path = change.path().to_string_lossy();
            let (Some(older), Some(Wanted { tests, helpers })) = (&change.old, wanted.get(&*path))
            else {
                continue;
            };
            let graft = match backport {
                Backport::Everything | Backport::Files => Graft::Modules { tests },
                Backport::Functions | Backport::OlderFunctions => {
                    Graft::Functions { tests, helpers }
                }
            };
            let (then, now) = repository.contents(&change)?;
            if let (Ok(then), Ok(now)) = (str::from_utf8(&then), str::from_utf8(&now))
                && let Some(text) = graft.apply(&path, now, then)
            {
                tree = self.objects.edit(
                    tree,
                    &[],
                    &[&older.with_content(self.objects.store(text.as_bytes())?)],
                )?;
            } else if self.suite.test_code.contains(&path) {
                tree = self.objects.edit(tree, &[older], &Vec::from_iter(&change.new))?;
            }
        }
        // One companion that does not compile must not keep the others from running at every step.
        let registered = if backport == Backport::Everything { tests } else { self.needed };
        self.with_registrations(tree, registered)
    }

    /// Adds the lines that make the build aware of these tests.
    fn with_registrations(&self, mut tree: Id, tests: &[&TestRun]) -> Result<Id> {
        let repository = self.objects.repository();
        let ids = Vec::from_iter(tests.iter().map(|test| &*test.id));
        let test_files = self.files_to_register(tests);
        for change in repository.changes_without_renames(tree, self.today)? {
            let path = change.path().to_string_lossy();
            let (Some(file), Some(_)) = (&change.old, &change.new) else { continue };
            if !Registration::may_be_in(&path) {
                continue;
            }
            let (then, now) = repository.contents(&change)?;
            let (Ok(older), Ok(today)) = (str::from_utf8(&then), str::from_utf8(&now)) else {
                continue;
            };
            let registration = Registration {
                path: &path,
                today,
                older,
                tests: &ids,
                test_files: &test_files,
                is_test_code: &|path| self.suite.test_code.contains(path),
            };
            if let Some(text) = registration.apply() {
                let file = file.with_content(self.objects.store(text.as_bytes())?);
                tree = self.objects.edit(tree, &[], &[&file])?;
            }
        }
        Ok(tree)
    }

    /// A command with no runner runs all tests, and any later one may not compile. Its failure is
    /// likeliest to come from a file that is untracked, or that the message names.
    fn files_to_register(&self, tests: &[&TestRun]) -> Vec<&str> {
        if !self.suite.recording.has_no_runner() {
            return self.wanted(tests).into_keys().collect();
        }
        let messages = tests.iter().flat_map(|test| &test.failure).map(|it| &it.message);
        let words = messages.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words = BTreeSet::from_iter(words);
        let is_likely = |path: &Path| {
            let stem = path.file_stem().and_then(|stem| stem.to_str());
            self.untracked.contains(path) || stem.is_some_and(|stem| words.contains(stem))
        };
        let files = self.runs().files.iter().filter(|file| file.holds_tests);
        files.map(|file| &*file.path).filter(|path| is_likely(path.as_ref())).collect()
    }

    /// Those that a revision has a version of.
    pub(crate) fn companions_at(&self, revision: Id) -> Result<Vec<&'a TestRun>> {
        let (wanted, repository) = (self.wanted(self.companions), self.objects.repository());
        let own = repository.commit(revision)?.tree;
        let mut newcomers = BTreeSet::new();
        for change in repository.changes_without_renames(own, self.today)? {
            if let Some((&path, file)) = wanted.get_key_value(&*change.path().to_string_lossy()) {
                let (then, now) = repository.contents(&change)?;
                let [then, now] = [&then, &now].map(|bytes| String::from_utf8_lossy(bytes));
                let lines = Graft::newcomers(path, &now, &then, &file.tests);
                newcomers.extend(lines.into_iter().map(|line| (path, line)));
            }
        }
        let is_older = |test: &&TestRun| {
            let is_new =
                |it: Span| newcomers.contains(&(&*self.runs().file(it.file).path, it.first));
            !test.definition.is_none_or(is_new)
        };
        Ok(self.companions.iter().copied().filter(is_older).collect())
    }

    fn runs(&self) -> &'a Runs {
        &self.suite.recording.runs
    }

    /// The test code that the tests ran, by file.
    fn wanted(&self, tests: &[&TestRun]) -> BTreeMap<&str, Wanted> {
        let mut wanted = BTreeMap::<_, Wanted>::new();
        let path = |file| &*self.runs().file(file).path;
        for test in tests {
            if let Some(file) = test.file {
                wanted.entry(path(file)).or_default();
            }
            test.definition
                .into_iter()
                .for_each(|it| wanted.entry(path(it.file)).or_default().tests.push(it.first));
        }
        let traces = tests.iter().flat_map(|test| self.runs().traces(test));
        let ran: BTreeSet<_> =
            traces.flat_map(|trace| &trace.lines).map(|line| line.function).collect();
        for function in
            ran.into_iter().filter(|&function| self.suite.test_code.holds(self.runs(), function))
        {
            let span = self.runs().function(function).span;
            wanted.entry(path(span.file)).or_default().helpers.push(span.first);
        }
        wanted
    }
}

/// Anything else among the tests is data.
fn is_compiled(path: &Path) -> bool {
    let is_resource = path.iter().any(|dir| dir == "resources");
    is_build_file(path) || !is_resource && Language::of_path(&path.to_string_lossy()).is_some()
}
