//! Has the test's steps recorded on both sides of a change, unless earlier runs have them.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use etio_git::{Id, Repository};
use etio_record::{Recording, Stepping};
use etio_runs::{Outcome, TestCode, TestRun};

use super::line_map::LineMap;
use super::sources::{Blamed, Sources, Texts};
use super::{Both, Divergence, Side, Traces, find};
use crate::error::Result;
use crate::executor::{Request, Stepped, Suite, TimeLimit};
use crate::history::{HistorySource, Revisions, State};
use crate::investigation::{Reproducer, Run, Trials};
use crate::signature::Signature;
use crate::{Hunk, Place, Stage};

/// The steps of a test with no more calls, and no longer, add little to the time of a launch.
const MAX_CHEAP_CALLS: u64 = 2000;
const MAX_CHEAP_MILLISECONDS: u64 = 1000;

/// Two states, of which the test passes at the first and fails at the second.
#[derive(Clone, Copy)]
pub(crate) struct Change<'c> {
    pub(crate) before: State,
    pub(crate) after: State,
    /// The hunks of `after` that break the test.
    pub(crate) hunks: &'c [Hunk],
    /// Runs are only made for states that differ in those hunks alone. Otherwise those that were
    /// stepped anyway count, if they lead from the failure to the hunks.
    pub(crate) may_run: bool,
}

/// Whether a run that is made for another purpose may as well record the steps of this test.
pub(crate) fn is_cheap_to_step(test: &TestRun, recording: &Recording) -> bool {
    recording.stepping() == Stepping::AnyRun
        && test.outcome == Outcome::Failed
        && test.milliseconds <= MAX_CHEAP_MILLISECONDS
        && test.trace.calls.iter().map(|call| call.count).sum::<u64>() <= MAX_CHEAP_CALLS
}

/// For the reproducer's first test. `None` if the runs do not show how the change breaks it.
pub(crate) fn between<'a>(
    change: Change,
    reproducer: &Reproducer<'a>,
    revisions: &Revisions,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Divergence>> {
    let (suite, repository, today) =
        (revisions.suite, revisions.repository(), revisions.today.tree);
    if suite.recording.stepping() == Stepping::Never || reproducer.rate.is_some() {
        return Ok(None);
    }
    let Some(runs) = stepped_runs(change, reproducer, trials)? else { return Ok(None) };
    let stepped = Both::from_fn(|side| {
        Vec::from_iter(runs[side].iter().filter_map(|run| run.report.stepped.as_deref()))
    });
    let ids = Both { before: change.before.tree, after: change.after.tree };
    let mut trees = Trees::new(repository, ids, suite)?;
    trees.backported = Both::from_fn(|side| Some(&stepped[side][0].backported));
    let blamed = Vec::from_iter(change.hunks.iter().map(|hunk| {
        let first = hunk.line as usize - 1;
        let lines = first..first + hunk.added.len();
        Blamed { file: hunk.file.clone(), lines, removed: hunk.removed.clone() }
    }));
    let traces = Both::from_fn(|side| {
        let Stepped { steps, tree, .. } = stepped[side][0];
        let again = stepped[side][1..].iter().find(|it| it.tree == *tree);
        Traces { first: steps, again: again.map(|it| &it.steps) }
    });
    if Side::BOTH.iter().all(|&side| traces[side].again.is_none()) {
        return Ok(None);
    }
    let sources = &mut Sources::new(&trees, &blamed, change.may_run);
    let secrets = trials.secrets().unwrap_or(suite.secrets);
    let stack = runs.after[0].result().failure().map_or(&[][..], |it| &it.stack);
    let Some(mut found) = find(traces, stack, sources, secrets) else {
        return Ok(None);
    };
    let mut since = Trees::new(repository, Both { before: ids.after, after: today }, suite)?;
    since.backported.before = trees.backported.after;
    found.today = since.follow(&found.file, found.line);
    for step in &mut found.path {
        step.today = since.follow(&step.file, step.line);
    }
    Ok(Some(found))
}

/// At least one on each side, and two on one. `None` if any of them does not end as it should.
fn stepped_runs<'a>(
    change: Change,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Both<Vec<Rc<Run<'a>>>>>> {
    let states = Both { before: change.before, after: change.after };
    let test = reproducer.tests[0];
    let mut runs = Both::from_fn(|side| {
        let mut runs = trials.runs_with(states[side], test);
        runs.retain(|run| run.request.wants_steps && run.request.tests[0].id == test.id);
        runs
    });
    let plain = trials.runs_at(change.after, reproducer);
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
    // A clock that reads the same in the first run and the last does so in between too.
    if runs.before.len() + runs.after.len() + missing.len() < 3 {
        missing.push(Side::Before);
    }
    if !missing.is_empty() && !change.may_run {
        return Ok(None);
    }
    let alone = reproducer.alone();
    // Tracing can take a hundred times as long as the test, though only up to the limit of steps.
    let hangs = Both { before: false, after: expected.is_some_and(Signature::is_time_out) };
    let request = |side| Request {
        wants_steps: true,
        time_limit: if hangs[side] { TimeLimit::Usual } else { TimeLimit::Full },
        ..alone.request(states[side], Stage::Trace)
    };
    trials.anticipate_runs(missing.iter().map(|&side| request(side)).collect());
    for side in missing {
        let run = trials.run(request(side))?;
        if !is_sound(side, &run) {
            trials.anticipate_runs(Vec::new());
            return Ok(None);
        }
        runs[side].push(run);
    }
    Ok(Some(runs))
}

struct Trees<'t> {
    repository: &'t Repository,
    ids: Both<Id>,
    /// For each side, the files that have another name on the other.
    other_names: Both<HashMap<String, String>>,
    /// The texts that a run had in place of its tree's.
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

    /// Where a line of the first tree stands in the second, unless it is gone.
    fn follow(&self, path: &str, line: u32) -> Option<Place> {
        let file = self.other_name(Side::Before, path);
        let (old, new) = (self.read(Side::Before, path)?, self.read(Side::After, &file)?);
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
