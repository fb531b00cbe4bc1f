//! Runs tests on any state of the project, in the sandbox.

mod running;
mod twins;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use etio_git::{Change, Commit, Id};
use etio_runs::{Runs, TestRun};
use etio_sandbox::{Observed, Refusal};

pub(crate) use self::running::Prepared;
use crate::error::Result;
use crate::fitting::Fit;
use crate::memory::Memory;
use crate::repeater::{Haste, Repeater};
use crate::stale::Leftover;
use crate::symptom::Sighting;
use crate::testbed::Testbed;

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
    /// They must go before the testbed whose objects they borrow.
    twins: Vec<Self>,
    pub(crate) testbed: Testbed,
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
    /// In the last trial, its set-up included.
    observed: Observed,
    /// What the sandbox refused in the last run.
    last_refusals: BTreeSet<Refusal>,
    /// The same for all runs of each tree.
    refusals: HashMap<Id, BTreeSet<Refusal>>,
    /// The trees whose tests run only after their build tool has downloaded something.
    needs_downloads: HashSet<Id>,
    /// Of the last run.
    pub(crate) leftovers: Vec<Leftover>,
    /// The tree that was checked out when a library with this time first ran.
    pub(crate) builds: HashMap<SystemTime, Id>,
    /// So many passes in a row count as a pass. Above 1 for a failure that comes by chance.
    streak: usize,
    memory: Arc<Mutex<Memory>>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(testbed: Testbed, repeater: Repeater<'a>, setup: Option<&'a str>) -> Self {
        Self {
            testbed,
            repeater,
            setup,
            known: HashMap::new(),
            fits: HashMap::new(),
            functions: HashMap::new(),
            lenient: HashSet::new(),
            observed: Observed::default(),
            last_refusals: BTreeSet::new(),
            refusals: HashMap::new(),
            needs_downloads: HashSet::new(),
            leftovers: Vec::new(),
            builds: HashMap::new(),
            streak: 1,
            memory: Arc::default(),
            twins: Vec::new(),
        }
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on these tests run with the others. What was seen without them no longer holds.
    pub(crate) fn set_prelude(&mut self, prelude: &[&'a TestRun]) {
        let ids = |tests: &[&'a TestRun]| Vec::from_iter(tests.iter().map(|test| &test.id));
        if ids(prelude) != ids(&self.repeater.prelude) {
            self.repeater.prelude = prelude.to_vec();
            self.forget(|_| true);
        }
    }

    pub(crate) fn set_streak(&mut self, streak: usize) {
        if std::mem::replace(&mut self.streak, streak) != streak {
            self.forget(|sighting| streak == 1 || sighting.is_pass());
        }
    }

    pub(crate) fn forget(&mut self, is_doubtful: impl Fn(&Sighting) -> bool) {
        self.known.retain(|_, sighting| !is_doubtful(sighting));
    }

    pub(crate) fn commit(&self, id: Id) -> Result<Commit> {
        Ok(self.testbed.scratch.repository().commit(id)?)
    }

    pub(crate) fn today(&self) -> State {
        let today = self.testbed.scratch.today();
        State { head: today.parents[0], tree: today.tree, takes_todays_tests: self.is_compiled() }
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.repeater.recording.may_be_compiled()
    }

    /// Whether every revision gets today's version of this file, so that its history is no matter.
    pub(crate) fn is_fixed(&self, path: &Path, overlay: Overlay) -> bool {
        overlay != Overlay::Untracked && self.repeater.test_code.contains(&path.to_string_lossy())
    }

    pub(crate) fn state(&self, commit: Id, overlay: Overlay) -> Result<State> {
        if commit == self.testbed.scratch.today().id {
            return Ok(self.today());
        }
        let tree = self.commit(commit)?.tree;
        let is_laid_over = |change: &Change| {
            let is_untracked =
                change.old.is_none() && self.testbed.scratch.untracked().contains(change.path());
            self.is_fixed(change.path(), overlay) || (is_untracked && overlay != Overlay::Tests)
        };
        let mut changes =
            self.testbed.scratch.repository().changes_in_place(tree, self.today().tree)?;
        changes.retain(is_laid_over);
        let removed: Vec<_> = changes.iter().flat_map(|change| &change.old).collect();
        let added: Vec<_> = changes.iter().flat_map(|change| &change.new).collect();
        let tree = self.testbed.scratch.edit(tree, &removed, &added)?;
        Ok(State {
            head: commit,
            tree,
            takes_todays_tests: self.is_compiled() && overlay != Overlay::Untracked,
        })
    }

    /// Only the functions of the last failing run at a state are known, and none if it was remembered.
    pub(crate) fn function_at(&self, state: State, path: &str, line: u32) -> Option<String> {
        Some(self.functions.get(&state.tree)?.function_at(path, line)?.name.clone())
    }

    pub(crate) fn refusals_at(&self, state: State) -> BTreeSet<Refusal> {
        self.refusals.get(&state.tree).cloned().unwrap_or_default()
    }

    /// What the sandbox refuses today's code, and how to allow it.
    pub(crate) fn refused_today(&self) -> Option<String> {
        Refusal::explain(&self.refusals_at(self.today()))
    }

    pub(crate) fn recall(&self, state: State, test: &TestRun) -> Option<&Sighting> {
        self.known.get(&(state.tree, state.takes_todays_tests, test.id.clone()))
    }

    /// How the first test does. If that takes a run, the others come along, for later.
    pub(crate) fn observe(&mut self, state: State, tests: &[&TestRun]) -> Result<Sighting> {
        match self.recall(state, tests[0]) {
            Some(sighting) => Ok(sighting.clone()),
            None => Ok(self.run(Haste::Careful, state, tests)?.swap_remove(0)),
        }
    }

    /// One run, of which the result is not taken from an earlier call.
    pub(crate) fn run_afresh(&mut self, state: State, tests: &[&TestRun]) -> Result<Sighting> {
        Ok(self.run_each_afresh(state, tests)?.swap_remove(0))
    }

    pub(crate) fn run_each_afresh(
        &mut self,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        self.run_once(Manner { haste: Haste::Careful, is_fresh: true }, state, tests)
    }

    /// The same, with all the time that the user allows a test.
    pub(crate) fn run_patiently(&mut self, state: State, tests: &[&TestRun]) -> Result<Sighting> {
        Ok(self
            .run_once(Manner { haste: Haste::Patient, is_fresh: true }, state, tests)?
            .swap_remove(0))
    }

    /// One run, whatever the streak.
    pub(crate) fn run_each(&mut self, state: State, tests: &[&TestRun]) -> Result<Vec<Sighting>> {
        self.run_once(Manner { haste: Haste::Careful, is_fresh: false }, state, tests)
    }

    pub(crate) fn run_unseen(&mut self, state: State, tests: &[&TestRun]) -> Result<()> {
        let unseen: Vec<_> =
            tests.iter().copied().filter(|it| self.recall(state, it).is_none()).collect();
        if unseen.is_empty() { Ok(()) } else { self.run(Haste::Careful, state, &unseen).map(drop) }
    }

    /// Whether all pass. Half a change often loops for ever, and a wrong "no" only costs a hunk too
    /// many, so this does not wait long.
    pub(crate) fn mends(&mut self, state: State, tests: &[&TestRun]) -> Result<bool> {
        let known: Option<Vec<_>> = tests.iter().map(|t| self.recall(state, t).cloned()).collect();
        let sightings = known.map_or_else(|| self.run(Haste::Hasty, state, tests), Ok)?;
        Ok(sightings.iter().all(Sighting::is_pass))
    }

    /// Until the first test does not pass, or has done so for a whole streak.
    fn run(&mut self, haste: Haste, state: State, tests: &[&TestRun]) -> Result<Vec<Sighting>> {
        let manner = Manner { haste, is_fresh: false };
        for _ in 1..self.streak {
            let sightings = self.run_once(manner, state, tests)?;
            if !sightings[0].is_pass() {
                return Ok(sightings);
            }
        }
        self.run_once(manner, state, tests)
    }

    fn run_once(
        &mut self,
        manner: Manner,
        state: State,
        tests: &[&TestRun],
    ) -> Result<Vec<Sighting>> {
        let sightings = if state.takes_todays_tests {
            self.run_fitted(manner, state, tests)?
        } else {
            self.run_as_it_is(manner, state, tests)?
        };
        self.refusals.entry(state.tree).or_default().append(&mut self.last_refusals);
        self.lenient.extend(self.repeater.was_lenient.then_some(state.tree));
        for (test, sighting) in tests.iter().zip(&sightings) {
            // Where a test fails by chance, no later pass takes a failure back.
            let has_failed = self.recall(state, test).is_some_and(|it| it.symptom().is_some());
            if self.streak == 1 || !has_failed {
                let key = (state.tree, state.takes_todays_tests, test.id.clone());
                self.known.insert(key, sighting.clone());
            }
        }
        let Runs { files, functions, .. } = std::mem::take(&mut self.repeater.last_runs);
        if sightings[0].symptom().is_some() && !functions.is_empty() {
            self.functions.insert(state.tree, Runs { files, functions, ..Runs::default() });
        }
        let (head, result) = (state.head.short(), sightings[0].describe());
        self.repeater.watcher.detail(&format!("at {head}, {} {result}", tests[0].id));
        Ok(sightings)
    }
}

#[derive(Clone, Copy)]
struct Manner {
    haste: Haste,
    is_fresh: bool,
}
