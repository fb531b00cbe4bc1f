//! Runs tests on any state of the project, in the scratch checkout.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use etio_git::{Change, Commit, GitError, Id, Keep, Scratch};
use etio_process::Child;
use etio_runs::{Runs, TestRun};

use crate::error::Result;
use crate::fitting::{Fit, Fitter};
use crate::repeater::{Haste, Repeater};
use crate::symptom::Sighting;

const COMPILED_EXTENSIONS: [&str; 3] = ["so", "dylib", "pyd"];

/// What is laid over a revision's own files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlay {
    /// Today's test code, and the untracked files that the revision lacks.
    TestsAndUntracked,
    Tests,
    Untracked,
}

/// The files in the checkout, and the commit that its HEAD names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub(crate) head: Id,
    pub(crate) tree: Id,
    /// Tests that live in the product's files are replaced by today's as it is checked out.
    pub(crate) takes_todays_tests: bool,
}

pub(crate) struct Lab<'a> {
    pub(crate) scratch: Scratch,
    pub(crate) repeater: Repeater<'a>,
    /// A shell command that prepares each checkout.
    pub(crate) setup: Option<&'a str>,
    known: HashMap<(Id, bool, String), Sighting>,
    /// For each revision, how much of today's test code compiled there.
    pub(crate) fits: HashMap<Id, Fit>,
    /// For each tree where a test failed, the functions that ran there.
    functions: HashMap<Id, Runs>,
    /// The trees where the tests only loaded because absent names were let pass.
    pub(crate) lenient: HashSet<Id>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(scratch: Scratch, repeater: Repeater<'a>, setup: Option<&'a str>) -> Self {
        Self {
            scratch,
            repeater,
            setup,
            known: HashMap::new(),
            fits: HashMap::new(),
            functions: HashMap::new(),
            lenient: HashSet::new(),
        }
    }

    pub(crate) fn commit(&self, id: Id) -> Result<Commit> {
        Ok(self.scratch.repository().commit(id)?)
    }

    pub(crate) fn today(&self) -> State {
        let today = self.scratch.today();
        State { head: today.parents[0], tree: today.tree, takes_todays_tests: self.is_compiled() }
    }

    fn is_compiled(&self) -> bool {
        self.repeater.recording.may_be_compiled()
    }

    /// Whether every revision gets today's version of this file, so that its history is no matter.
    pub(crate) fn is_fixed(&self, path: &Path, overlay: Overlay) -> bool {
        overlay != Overlay::Untracked && self.repeater.test_code.contains(&path.to_string_lossy())
    }

    pub(crate) fn state(&self, commit: Id, overlay: Overlay) -> Result<State> {
        if commit == self.scratch.today().id {
            return Ok(self.today());
        }
        let tree = self.commit(commit)?.tree;
        let is_laid_over = |change: &Change| {
            let is_untracked =
                change.old.is_none() && self.scratch.untracked().contains(change.path());
            self.is_fixed(change.path(), overlay) || (is_untracked && overlay != Overlay::Tests)
        };
        let mut changes = self.scratch.repository().changes_in_place(tree, self.today().tree)?;
        changes.retain(is_laid_over);
        let removed: Vec<_> = changes.iter().flat_map(|change| &change.old).collect();
        let added: Vec<_> = changes.iter().flat_map(|change| &change.new).collect();
        let tree = self.scratch.edit(tree, &removed, &added)?;
        Ok(State {
            head: commit,
            tree,
            takes_todays_tests: self.is_compiled() && overlay != Overlay::Untracked,
        })
    }

    /// Ignored files that the test may run, and that nothing builds anew for each revision.
    pub(crate) fn generated_code(&self, test: &TestRun) -> impl Iterator<Item = &PathBuf> {
        let runs = &self.repeater.recording.runs;
        let ran: HashSet<&Path> = (test.trace.lines.iter())
            .map(|line| runs.file_of(line.function).path.as_ref())
            .collect();
        let is_compiled = |path: &Path| {
            COMPILED_EXTENSIONS.iter().any(|end| path.extension() == Some(end.as_ref()))
        };
        // With a runner, a probe tells whether compiled code is stale. With none, anything may be.
        let (recording, root) = (self.repeater.recording, self.repeater.command.root());
        let may_be_stale = move |path: &Path| match recording.has_no_runner() {
            true => {
                is_as_old(&root.join(path), &self.scratch.root().join(path))
                    && is_program(&root.join(path))
            }
            false => !recording.may_be_compiled() && is_compiled(path),
        };
        let supplied = self.scratch.supplied().filter(|_| self.setup.is_none());
        supplied.filter(move |path| ran.contains(path.as_path()) || may_be_stale(path))
    }

    pub(crate) fn function_at(&self, state: State, path: &str, line: u32) -> Option<String> {
        Some(self.functions.get(&state.tree)?.function_at(path, line)?.name.clone())
    }

    pub(crate) fn recall(&self, state: State, test: &TestRun) -> Option<&Sighting> {
        self.known.get(&(state.tree, state.takes_todays_tests, test.id.clone()))
    }

    /// How the first test does. If that takes a run, the others come along, for later.
    pub(crate) fn observe(&mut self, state: State, tests: &[&TestRun]) -> Result<Sighting> {
        match self.recall(state, tests[0]) {
            Some(sighting) => Ok(sighting.clone()),
            None => Ok(self.run(state, tests)?.swap_remove(0)),
        }
    }

    pub(crate) fn run(&mut self, state: State, tests: &[&TestRun]) -> Result<Vec<Sighting>> {
        self.run_within(Haste::Careful, state, tests)
    }

    pub(crate) fn run_unseen(&mut self, state: State, tests: &[&TestRun]) -> Result<()> {
        let unseen: Vec<_> =
            tests.iter().copied().filter(|it| self.recall(state, it).is_none()).collect();
        if unseen.is_empty() { Ok(()) } else { self.run(state, &unseen).map(drop) }
    }

    fn run_within(
        &mut self,
        haste: Haste,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        let sightings = if state.takes_todays_tests {
            self.run_fitted(haste, state, tests)?
        } else {
            self.run_as_it_is(haste, state, tests)?
        };
        self.lenient.extend(self.repeater.was_lenient.then_some(state.tree));
        for (test, sighting) in tests.iter().zip(&sightings) {
            self.known
                .insert((state.tree, state.takes_todays_tests, test.id.clone()), sighting.clone());
        }
        if sightings[0].symptom().is_some() {
            let Runs { files, functions, .. } = std::mem::take(&mut self.repeater.last_runs);
            self.functions.insert(state.tree, Runs { files, functions, ..Runs::default() });
        }
        let (head, result) = (state.head.short(), sightings[0].describe());
        self.repeater.watcher.detail(&format!("at {head}, {} {result}", tests[0].id));
        Ok(sightings)
    }

    /// With less and less of today's test code, until the first test can run. Parts of a commit
    /// take what suited the commit.
    fn run_fitted(
        &mut self,
        haste: Haste,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        let known = self.fits.get(&state.head).copied().filter(|_| matches!(haste, Haste::Hasty));
        let (mut tried, mut sightings) = (Vec::new(), Vec::new());
        for fit in Fit::ALL.into_iter().filter(|&fit| known.is_none_or(|known| known == fit)) {
            let Repeater { recording, test_code, .. } = &self.repeater;
            let fitter = Fitter { scratch: &self.scratch, runs: &recording.runs, test_code, tests };
            let Some(tree) = fitter.tree(state, fit)?.filter(|tree| !tried.contains(tree)) else {
                continue;
            };
            tried.push(tree);
            sightings = self.run_as_it_is(haste, State { tree, ..state }, tests)?;
            if sightings[0].is_pass() || sightings[0].symptom().is_some() {
                self.fits.insert(state.head, fit);
                break;
            }
        }
        if sightings.is_empty() { self.run_as_it_is(haste, state, tests) } else { Ok(sightings) }
    }

    fn run_as_it_is(
        &mut self,
        haste: Haste,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        Ok(match self.prepare(state)? {
            None => self.repeater.run(tests, Some(self.scratch.root()), haste)?,
            Some(obstacle) => vec![obstacle; tests.len()],
        })
    }

    /// Whether all pass. Half a change often loops for ever, and a wrong "no" only costs a hunk too
    /// many, so this does not wait long.
    pub(crate) fn mends(&mut self, state: State, tests: &[&TestRun]) -> Result<bool> {
        let known: Option<Vec<_>> = tests.iter().map(|t| self.recall(state, t).cloned()).collect();
        let sightings = known.map_or_else(|| self.run_within(Haste::Hasty, state, tests), Ok)?;
        Ok(sightings.iter().all(Sighting::is_pass))
    }

    /// Checks the state out and sets it up, or tells what is wrong with this state alone.
    pub(crate) fn prepare(&mut self, state: State) -> Result<Option<Sighting>> {
        self.repeater.watcher.check()?;
        let is_built = self.setup.is_some() || self.is_compiled();
        let keep =
            if is_built { Keep::Ignored } else { Keep::Caches(etio_record::source_of_cache) };
        match self.scratch.check_out(state.head, state.tree, keep) {
            Err(error @ GitError::Objects(_)) => {
                return Ok(Some(Sighting::Spoilt(error.to_string())));
            }
            other => other?,
        }
        let (Repeater { command, recording, watcher, .. }, root) =
            (&self.repeater, self.scratch.root());
        let (name, steps) = match self.setup {
            Some(setup) => (
                "--setup",
                vec![command.in_checkout(&["/bin/sh", "-c", setup].map(OsString::from), root)],
            ),
            None => ("the build", command.build_steps(recording, root)),
        };
        for step in steps {
            let ended = Child::spawn(step).map_err(GitError::from)?.wait(*watcher)?;
            if !ended.status.success() {
                let reason = format!("{name} failed ({}){}", ended.status, ended.last_words());
                // An old revision that does not compile is no fault of the experiment.
                return Ok(Some(if self.is_compiled() {
                    Sighting::NotRun(reason)
                } else {
                    Sighting::Spoilt(reason)
                }));
            }
        }
        Ok(None)
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// A copy keeps the time of its original until something builds it anew.
fn is_as_old(original: &Path, copy: &Path) -> bool {
    let time = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    time(original) == time(copy)
}
