//! Backports the current tests to an older revision, where they must compile together with its
//! code.
//!
//! One test that uses a newer function keeps all the others from compiling. So each [`Backport`]
//! level takes less of the current test code than the one before, but always the test that the
//! search follows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use etio_git::{Change, File, Id, ObjectStore};
use etio_record::{FileBackport, Registration, is_build_file};
use etio_runs::{Runs, Span, TestRun};
use etio_syntax::Language;

use super::backport_dirs::TestDirs;
use super::suite::Suite;
use crate::answer::Backport;
use crate::error::Result;
use crate::state::TreeState;

pub(crate) struct Backporter<'a> {
    pub(crate) objects: &'a ObjectStore,
    /// The tree that has the current tests.
    pub(crate) working_tree: Id,
    /// The files in that tree that git does not track.
    pub(crate) untracked: &'a BTreeSet<PathBuf>,
    pub(crate) suite: &'a Suite<'a>,
    /// The test that the search follows, and its prerequisites.
    pub(crate) needed: &'a [&'a TestRun],
    /// The tests that run too if they can.
    pub(crate) other_tests: &'a [&'a TestRun],
}

/// The functions to backport from one file, identified by their first lines in the working tree.
#[derive(Default)]
struct WantedFunctions {
    tests: Vec<u32>,
    helpers: Vec<u32>,
}

impl<'a> Backporter<'a> {
    /// The trees to try at one level, in order. There are none if the level would lose a test that
    /// has no function of its own.
    pub(crate) fn trees(&self, state: TreeState, backport: Backport) -> Result<Vec<Id>> {
        let other_tests = match backport {
            Backport::OlderFunctions => self.other_tests_existing_at(state.commit)?,
            _ => self.other_tests.to_vec(),
        };
        let tests = [self.needed, &other_tests].concat();
        if backport < Backport::Functions {
            return Ok(vec![self.tree(state, backport, &tests)?]);
        }
        if tests.iter().any(|test| test.definition.is_none()) {
            return Ok(Vec::new());
        }
        let base = self.tree(state, backport, &tests)?;
        let older = self.objects.repository().commit(state.commit)?.tree;
        TestDirs::of(&tests, self.runs()).graft(self.objects, base, self.working_tree, older)
    }

    /// Reduces the state's tree, which has all current test files, to this level of backporting.
    fn tree(&self, state: TreeState, backport: Backport, tests: &[&TestRun]) -> Result<Id> {
        let wanted = self.wanted(tests);
        let repository = self.objects.repository();
        let mut tree = state.tree;
        if backport != Backport::Everything {
            let own = repository.commit(state.commit)?.tree;
            let mut reverted = repository.changes_without_renames(own, tree)?;
            let is_wanted = |path: &str| wanted.contains_key(path);
            reverted.retain(|change| {
                let path = change.path().to_string_lossy();
                let stays =
                    is_wanted(&path) && (backport == Backport::Files || change.old.is_none());
                self.suite.test_code.contains(&path) && is_compiled(change.path()) && !stays
            });
            let side =
                |of: fn(&Change) -> &Option<File>| Vec::from_iter(reverted.iter().flat_map(of));
            tree = self.objects.edit(tree, &side(|it| &it.new), &side(|it| &it.old))?;
        }
        for change in repository.changes(tree, self.working_tree)? {
            let path = change.path().to_string_lossy();
            let (Some(older), Some(WantedFunctions { tests, helpers })) =
                (&change.old, wanted.get(&*path))
            else {
                continue;
            };
            let graft = match backport {
                Backport::Everything | Backport::Files => FileBackport::Modules { tests },
                Backport::Functions | Backport::OlderFunctions => {
                    FileBackport::Functions { tests, helpers }
                }
            };
            let (old_text, new_text) = repository.contents(&change)?;
            if let (Ok(old_text), Ok(new_text)) =
                (str::from_utf8(&old_text), str::from_utf8(&new_text))
                && let Some(text) = graft.apply(&path, new_text, old_text)
            {
                let file = older.with_content(self.objects.store(text.as_bytes())?);
                tree = self.objects.edit(tree, &[], &[&file])?;
            } else if self.suite.test_code.contains(&path) {
                tree = self.objects.edit(tree, &[older], &Vec::from_iter(&change.new))?;
            }
        }
        // Below the first level only the needed tests are registered, so that one other test which
        // does not compile cannot block every level.
        let registered = if backport == Backport::Everything { tests } else { self.needed };
        self.with_registrations(tree, registered)
    }

    /// Adds the lines to build files that register these tests.
    fn with_registrations(&self, mut tree: Id, tests: &[&TestRun]) -> Result<Id> {
        let repository = self.objects.repository();
        let ids = Vec::from_iter(tests.iter().map(|test| &*test.id));
        let test_files = self.files_to_register(tests);
        for change in repository.changes_without_renames(tree, self.working_tree)? {
            let path = change.path().to_string_lossy();
            let (Some(file), Some(_)) = (&change.old, &change.new) else { continue };
            if !Registration::may_be_in(&path) {
                continue;
            }
            let (old_text, new_text) = repository.contents(&change)?;
            let (Ok(older), Ok(working_tree)) =
                (str::from_utf8(&old_text), str::from_utf8(&new_text))
            else {
                continue;
            };
            let registration = Registration {
                path: &path,
                working_tree,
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

    /// The test files that the build must know. A command without a known runner runs all
    /// registered tests, and any newer one may not compile. So it only gets the files that probably
    /// contain the failure: those that are untracked, or that the message names.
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

    /// The other tests that already exist at a revision.
    pub(crate) fn other_tests_existing_at(&self, revision: Id) -> Result<Vec<&'a TestRun>> {
        let wanted = self.wanted(self.other_tests);
        let repository = self.objects.repository();
        let own = repository.commit(revision)?.tree;
        let mut new_tests = BTreeSet::new();
        for change in repository.changes_without_renames(own, self.working_tree)? {
            if let Some((&path, file)) = wanted.get_key_value(&*change.path().to_string_lossy()) {
                let (old_text, new_text) = repository.contents(&change)?;
                let [old_text, new_text] =
                    [&old_text, &new_text].map(|bytes| String::from_utf8_lossy(bytes));
                let lines = FileBackport::new_functions(path, &new_text, &old_text, &file.tests);
                new_tests.extend(lines.into_iter().map(|line| (path, line)));
            }
        }
        let is_older = |test: &&TestRun| {
            let is_new =
                |span: Span| new_tests.contains(&(&*self.runs().file(span.file).path, span.first));
            !test.definition.is_none_or(is_new)
        };
        Ok(self.other_tests.iter().copied().filter(is_older).collect())
    }

    fn runs(&self) -> &'a Runs {
        &self.suite.recording.runs
    }

    /// The test code that the tests ran, by file.
    fn wanted(&self, tests: &[&TestRun]) -> BTreeMap<&str, WantedFunctions> {
        let mut wanted = BTreeMap::<_, WantedFunctions>::new();
        let path = |file| &*self.runs().file(file).path;
        for test in tests {
            if let Some(file) = test.file {
                wanted.entry(path(file)).or_default();
            }
            if let Some(span) = test.definition {
                wanted.entry(path(span.file)).or_default().tests.push(span.first);
            }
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

/// Whether a file among the tests is compiled. All others are test data.
fn is_compiled(path: &Path) -> bool {
    let is_resource = path.iter().any(|dir| dir == "resources");
    is_build_file(path) || !is_resource && Language::of_path(&path.to_string_lossy()).is_some()
}
