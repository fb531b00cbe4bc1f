//! Records the test's steps on both sides of a change, unless earlier runs already have them.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use etio_git::{Id, Repository};
use etio_record::{Recording, Stepping};
use etio_runs::{Outcome, TestCode, TestRun};

use super::comparison::SideSteps;
use super::find;
use super::sources::{BlamedEdit, Sources, Texts};
use crate::answer::{Divergence, Hunk, Place};
use crate::error::Result;
use crate::events::Stage;
use crate::executor::{RecordedSteps, Request, Suite, TimeLimit};
use crate::history::{HistorySource, Revisions};
use crate::investigation::{Experiments, Reproducer, Run};
use crate::line_map::LineMap;
use crate::side::{Both, Side};
use crate::signature::Signature;
use crate::state::TreeState;

/// For a test within these limits, recording steps adds little to the time of a launch.
const MAX_CHEAP_CALLS: u64 = 2000;
const MAX_CHEAP_MILLISECONDS: u64 = 1000;

/// The test passes at `before` and fails at `after`.
#[derive(Clone, Copy)]
pub(crate) struct ComparedStates<'c> {
    pub(crate) before: TreeState,
    pub(crate) after: TreeState,
    /// The hunks of `after` that break the test.
    pub(crate) hunks: &'c [Hunk],
    /// New runs are only made if the states differ in those hunks alone. Otherwise existing runs
    /// with steps are used, if they lead from the failure to the hunks.
    pub(crate) may_run: bool,
}

/// Whether a run that is made for another purpose can cheaply record this test's steps too.
pub(crate) fn is_cheap_to_step(test: &TestRun, recording: &Recording) -> bool {
    recording.stepping() == Stepping::AnyRun
        && test.outcome == Outcome::Failed
        && test.milliseconds <= MAX_CHEAP_MILLISECONDS
        && test.trace.calls.iter().map(|call| call.count).sum::<u64>() <= MAX_CHEAP_CALLS
}

/// The divergence for the reproducer's first test. `None` if the runs do not show how the change
/// breaks it.
pub(crate) fn divergence_between<'a>(
    change: ComparedStates,
    reproducer: &Reproducer<'a>,
    revisions: &Revisions,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Divergence>> {
    let suite = revisions.suite;
    let repository = revisions.repository();
    let working_tree = revisions.working_tree.tree;
    if suite.recording.stepping() == Stepping::Never || reproducer.rate.is_some() {
        return Ok(None);
    }
    let Some(runs) = stepped_runs(change, reproducer, experiments)? else { return Ok(None) };
    let stepped = Both::from_fn(|side| {
        Vec::from_iter(runs[side].iter().filter_map(|run| run.report.stepped.as_deref()))
    });
    let ids = Both { before: change.before.tree, after: change.after.tree };
    let mut trees = Trees::new(repository, ids, suite)?;
    trees.backported = Both::from_fn(|side| Some(&stepped[side][0].backported));
    let blamed = Vec::from_iter(change.hunks.iter().map(|hunk| {
        let first = hunk.line as usize - 1;
        let lines = first..first + hunk.added.len();
        BlamedEdit { file: hunk.file.clone(), lines, removed: hunk.removed.clone() }
    }));
    let traces = Both::from_fn(|side| {
        let RecordedSteps { steps, tree, .. } = stepped[side][0];
        let again = stepped[side][1..].iter().find(|it| it.tree == *tree);
        SideSteps { first: steps, again: again.map(|it| &it.steps) }
    });
    if Side::BOTH.iter().all(|&side| traces[side].again.is_none()) {
        return Ok(None);
    }
    let sources = &mut Sources::new(&trees, &blamed, change.may_run);
    let secrets = experiments.secrets().unwrap_or(suite.secrets);
    let stack = runs.after[0].result().failure().map_or(&[][..], |it| &it.stack);
    let Some(mut found) = find(traces, stack, sources, secrets) else {
        return Ok(None);
    };
    let mut since = Trees::new(repository, Both { before: ids.after, after: working_tree }, suite)?;
    since.backported.before = trees.backported.after;
    found.working_tree = since.follow(&found.file, found.line);
    for step in &mut found.path {
        step.working_tree = since.follow(&step.file, step.line);
    }
    Ok(Some(found))
}

/// Runs with steps: at least one on each side, and two on one side. `None` if any has an unexpected
/// result.
fn stepped_runs<'a>(
    change: ComparedStates,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Both<Vec<Rc<Run<'a>>>>>> {
    let states = Both { before: change.before, after: change.after };
    let test = reproducer.tests[0];
    let mut runs = Both::from_fn(|side| {
        let mut runs = experiments.runs_with(states[side], test);
        runs.retain(|run| run.request.wants_steps && run.request.tests[0].id == test.id);
        runs
    });
    let plain = experiments.runs_at(change.after, reproducer);
    let expected = plain.iter().find_map(|run| run.result().failure());
    let is_sound = |side: Side, run: &Run| {
        let failure = run.result().failure().zip(expected);
        let fails_alike = failure.is_some_and(|(own, usual)| own.resembles(usual));
        let ends_right = Both { before: run.result().is_pass(), after: fails_alike };
        ends_right[side] && run.report.stepped.is_some()
    };
    if Side::BOTH.iter().any(|&side| runs[side].iter().any(|run| !is_sound(side, run))) {
        return Ok(None);
    }
    let mut missing = Vec::from_iter([Side::Before, Side::After]);
    missing.retain(|&side| runs[side].is_empty());
    // Repeat the passing side last. If a clock reads the same in the first and the last run, it
    // read the same in the run between them too.
    if runs.before.len() + runs.after.len() + missing.len() < 3 {
        missing.push(Side::Before);
    }
    if !missing.is_empty() && !change.may_run {
        return Ok(None);
    }
    let alone = reproducer.alone();
    // Tracing can make a test a hundred times slower, until it reaches the limit on steps.
    let hangs = Both { before: false, after: expected.is_some_and(Signature::is_time_out) };
    let request = |side| Request {
        wants_steps: true,
        time_limit: if hangs[side] { TimeLimit::Usual } else { TimeLimit::Full },
        ..alone.request(states[side], Stage::Trace)
    };
    experiments.prefetch_runs(missing.iter().map(|&side| request(side)).collect());
    for side in missing {
        let run = experiments.run(request(side))?;
        if !is_sound(side, &run) {
            experiments.prefetch_runs(Vec::new());
            return Ok(None);
        }
        runs[side].push(run);
    }
    Ok(Some(runs))
}

struct Trees<'t> {
    repository: &'t Repository,
    ids: Both<Id>,
    /// For each side, the files that have another name on the other side.
    other_names: Both<HashMap<String, String>>,
    /// The backported texts that a run had instead of those in its tree.
    backported: Both<Option<&'t HashMap<String, String>>>,
    test_code: &'t TestCode,
}

impl<'t> Trees<'t> {
    fn new(repository: &'t Repository, ids: Both<Id>, suite: &'t Suite) -> Result<Self> {
        let mut other_names = Both::<HashMap<_, _>>::default();
        for change in repository.changes(ids.before, ids.after)? {
            if let Some((old, new)) = change.old.zip(change.new) {
                let [old, new] = [old, new].map(|it| it.path.to_string_lossy().into_owned());
                other_names.before.insert(old.clone(), new.clone());
                other_names.after.insert(new, old);
            }
        }
        Ok(Self {
            repository,
            ids,
            other_names,
            backported: Both::default(),
            test_code: &suite.test_code,
        })
    }

    /// The position in the second tree of a line of the first tree, unless the line is gone.
    fn follow(&self, path: &str, line: u32) -> Option<Place> {
        let file = self.other_name(Side::Before, path);
        let old = self.read(Side::Before, path)?;
        let new = self.read(Side::After, &file)?;
        let map = LineMap::new(Both { before: &old, after: &new });
        let moved = (*map.counterparts.before.get((line as usize).checked_sub(1)?)?)?;
        Some(Place { file, line: moved as u32 + 1 })
    }
}

impl Texts for Trees<'_> {
    fn read(&self, side: Side, path: &str) -> Option<String> {
        if let Some(text) = self.backported[side].and_then(|texts| texts.get(path)) {
            return Some(text.clone());
        }
        let path = Path::new(path);
        let files = self.repository.files_in(self.ids[side], path.parent()?).ok()?;
        let file = files.into_iter().find(|file| file.path == path)?;
        Some(etio_text::decode(&self.repository.content(file.content).ok()?).into_owned())
    }

    fn other_name(&self, side: Side, path: &str) -> String {
        self.other_names[side].get(path).map_or(path, |other| other).to_owned()
    }

    fn is_test_code(&self, path: &str) -> bool {
        self.test_code.contains(path)
    }
}
