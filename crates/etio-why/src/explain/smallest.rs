//! Shrinks a culprit's hunks to statements and expressions. It prefers a revert that breaks no
//! other test, because one that does may fix the failing test only by accident.

use std::collections::HashSet;

use etio_runs::{Runs, TestRun};

use super::confirmed::ConfirmedCulprit;
use crate::answer::{Hunk, RevertPatch};
use crate::change::{
    FailingRun, Level, RankedChange, Revert, reverts_of_parts, single_edit_reverts,
};
use crate::error::Result;
use crate::events::Stage;
use crate::executor::TestResult;
use crate::history::History;
use crate::investigation::{
    BisectOutcome, Experiments, MinimalChange, MinimizeCost, Minimizer, Reproducer, RevertResult,
    RevertTester, minimize_for_all, revert,
};
use crate::state::{Boundary, TreeState};

/// A revert with no more removed and added lines than this is small enough.
const FEW_LINES: usize = 3;
/// The limit on new runs for one list of candidates.
const MAX_CANDIDATE_RUNS: usize = 10;
const MAX_PREFETCHED: usize = 2;
/// At most this many of the tests that one revert breaks must pass with the next revert.
const MAX_BROKEN_TESTS: usize = 20;
/// The passing tests that check a revert at the culprit may take this long together.
const CHECK_MILLISECONDS: u64 = 3000;

#[derive(Clone)]
pub(super) struct SmallestRevert {
    /// Its `change` is the smallest revert. Its hunks are those of the line diff that contain the
    /// cause.
    pub(super) minimal: MinimalChange,
    /// `None` if whole hunks of the line diff are reverted.
    revert: Option<Revert>,
}

/// The smallest revert that fixes all tests that the culprit broke. Without `may_refine`, it stops
/// at whole hunks.
pub(super) fn find_smallest_revert<'a>(
    confirmed: ConfirmedCulprit<'_, 'a>,
    others: &[&'a TestRun],
    has_budget: bool,
    may_refine: bool,
    cost: MinimizeCost,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<SmallestRevert> {
    let ConfirmedCulprit { evidence, reproducer, history, context } = confirmed;
    let boundary = evidence.boundary;
    let mut minimal =
        minimize_for_all(boundary, others, has_budget, cost, reproducer, context, experiments)?;
    let mut tester = RevertTester::new(boundary, others, reproducer, context, experiments)?;
    let change = history.change(boundary, &tester.failing_run)?;
    tester.cost = minimal.cost.renewed();
    let mut reduced = minimal.by_syntax.take();
    if let Some(start) = reduced.clone().filter(|it| may_refine && it.is_minimal) {
        let search = Minimizer::new(&change, Some(start), &[Level::Statements]);
        reduced = search.run(&mut tester, experiments)?.or(reduced);
    }
    minimal.is_minimal = reduced.as_ref().map_or(minimal.is_minimal, |it| it.is_minimal);
    let mut revert = reduced.map(|it| change.revert_of(&it.edits));
    if !may_refine {
        return Ok(SmallestRevert { minimal, revert });
    }
    let mut size = match &revert {
        Some(revert) => change.size(revert),
        None => history.diff(boundary)?.line_count_of(minimal.hunks.iter().copied()),
    };
    while size > FEW_LINES {
        let mut guesses = single_edit_reverts(&change, revert.as_ref());
        guesses.retain(|guess| change.size(guess) < size);
        let Some(single) = first_passing(guesses, &change, &mut tester, experiments)? else {
            break;
        };
        size = change.size(&single);
        revert = Some(single);
        minimal.is_minimal = true;
    }
    let whole_hunks = SmallestRevert { minimal, revert: None };
    match revert {
        Some(revert) => shrink_revert(whole_hunks, revert, &change, &mut tester, experiments),
        None => Ok(whole_hunks),
    }
}

/// Looks for another revert that does not break the tests which `first` breaks.
pub(super) fn find_harmless_revert<'a>(
    confirmed: ConfirmedCulprit<'_, 'a>,
    first: &SmallestRevert,
    others: &[&'a TestRun],
    runs: &'a Runs,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<SmallestRevert>> {
    let ConfirmedCulprit { evidence, reproducer, history, context } = confirmed;
    let boundary = evidence.boundary;
    let mut found = None;
    let mut required = others.to_vec();
    if first.revert.is_none()
        || first.minimal.change.before.tree == boundary.before.tree
            && !has_alternatives(confirmed, first)?
    {
        return Ok(None);
    }
    let mut broken = broken_by_revert(first.minimal.change, confirmed, runs, experiments)?;
    // If a test passes on both sides of the commit, it only breaks because the revert is half a
    // change.
    let steady = passing(broken.clone(), boundary.before, reproducer, experiments)?;
    if !steady.is_empty() {
        required.extend(steady.into_iter().take(MAX_BROKEN_TESTS));
        let second = find_smallest_revert(
            confirmed,
            &required,
            false,
            true,
            first.minimal.cost.renewed(),
            experiments,
        )?;
        context.watcher.check()?;
        // A search that gave up still has all its hunks, which is less informative than the first
        // revert.
        if second.minimal.is_minimal {
            broken = failing(broken, second.minimal.change.before, reproducer, experiments)?;
            found = Some(second);
        }
    }
    // The remaining tests check the purpose of the commit. A revert that keeps them passing is
    // closer to the actual mistake.
    let best = found.as_ref().unwrap_or(first);
    if !broken.is_empty() {
        required.extend(broken.into_iter().take(MAX_BROKEN_TESTS));
        let mut tester = RevertTester::new(boundary, &required, reproducer, context, experiments)?;
        tester.cost = best.minimal.cost.renewed();
        let change = history.change(boundary, &tester.failing_run)?;
        let limit = best.revert.as_ref().map_or(usize::MAX, |it| change.size(it).max(FEW_LINES));
        let mut guesses = single_edit_reverts(&change, None);
        guesses.retain(|guess| change.size(guess) <= limit);
        if let Some(single) = first_passing(guesses, &change, &mut tester, experiments)? {
            let mut third = shrink_revert(best.clone(), single, &change, &mut tester, experiments)?;
            third.minimal.is_minimal = true;
            found = Some(third);
        }
    }
    Ok(found)
}

/// Whether there is any single edit to try besides this revert.
fn has_alternatives(confirmed: ConfirmedCulprit, smallest: &SmallestRevert) -> Result<bool> {
    let change = confirmed.history.change(confirmed.evidence.boundary, &FailingRun::default())?;
    Ok(single_edit_reverts(&change, None)
        .iter()
        .any(|other| Some(other) != smallest.revert.as_ref()))
}

impl SmallestRevert {
    /// The reverted hunks, the most important first.
    pub(super) fn hunks(
        &self,
        ConfirmedCulprit { evidence, history, .. }: ConfirmedCulprit,
    ) -> Result<Vec<Hunk>> {
        let boundary = evidence.boundary;
        let working_tree = history.working_tree().tree;
        match &self.revert {
            Some(revert) => {
                history.change(boundary, &FailingRun::default())?.describe(revert, working_tree)
            }
            None => history.describe(boundary, &self.minimal.hunks, working_tree),
        }
    }
}

/// Shrinks a passing revert to ever smaller parts of its edits.
fn shrink_revert<'a>(
    SmallestRevert { mut minimal, .. }: SmallestRevert,
    mut revert: Revert,
    change: &RankedChange,
    tester: &mut RevertTester<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<SmallestRevert> {
    while minimal.is_minimal
        && let Some(part) =
            first_passing(reverts_of_parts(change, &revert), change, tester, experiments)?
    {
        revert = part;
    }
    minimal.change.before = change.state(&revert)?.expect("the revert has passed");
    minimal.cost = tester.cost;
    Ok(SmallestRevert { minimal, revert: Some(revert) })
}

fn first_passing<'a>(
    guesses: Vec<Revert>,
    change: &RankedChange,
    tester: &mut RevertTester<'_, 'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Option<Revert>> {
    let mut chosen = Vec::new();
    let mut states = Vec::new();
    let mut new = 0;
    for guess in guesses {
        if new < MAX_CANDIDATE_RUNS
            && let Some(state) = tester.worth_trying(change.state(&guess)?)?
            && !states.contains(&state)
        {
            new += usize::from(tester.is_new(state, experiments));
            chosen.push(guess);
            states.push(state);
        }
    }
    let mut found = None;
    for (index, guess) in chosen.into_iter().enumerate() {
        let next = &states[index + 1..states.len().min(index + 1 + MAX_PREFETCHED)];
        match tester.try_revert(states[index], next, false, experiments)? {
            RevertResult::Fails(_) => continue,
            RevertResult::Passes => found = Some(guess),
            RevertResult::NotMade => {}
        }
        break;
    }
    experiments.prefetch_runs(Vec::new());
    Ok(found)
}

/// The tests that pass at the culprit, and fail once the change is reverted there.
fn broken_by_revert<'a>(
    change: Boundary,
    ConfirmedCulprit { reproducer, history, .. }: ConfirmedCulprit<'_, 'a>,
    runs: &'a Runs,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let mut tests = Vec::from_iter(runs.passing());
    // The check of the patch needs this run anyway, and it usually shows that nothing breaks.
    if let Some(state) = revert(change, history.working_tree(), history)?
        && RevertPatch::is_quick_to_check(&tests)
        && experiments.outcome_of_patch(state, reproducer)? == BisectOutcome::Passes
    {
        let alone = Reproducer { prerequisites: Vec::new(), ..reproducer.clone() };
        let mut results =
            experiments.results(state, &tests, &alone, Stage::CheckPatch)?.into_iter();
        tests.retain(|_| results.next().is_some_and(|it| it.failure().is_some()));
    } else {
        let changes =
            history.repository().changes_without_renames(change.before.tree, change.after.tree)?;
        let files: HashSet<_> = changes.iter().map(|it| it.path().to_string_lossy()).collect();
        let lines_there = |test: &TestRun| {
            let paths = test.trace.lines.iter().map(|it| &*runs.file_of(it.function).path);
            paths.filter(|&path| files.contains(path)).count()
        };
        tests.retain(|test| lines_there(test) > 0);
        tests.sort_by_cached_key(|test| std::cmp::Reverse(lines_there(test)));
    }
    let mut milliseconds = 0;
    tests.retain(|test| {
        let with_this = milliseconds + test.milliseconds.max(1);
        let fits = with_this <= CHECK_MILLISECONDS;
        if fits {
            milliseconds = with_this;
        }
        fits
    });
    let tests = failing(tests, change.before, reproducer, experiments)?;
    passing(tests, change.after, reproducer, experiments)
}

fn passing<'a>(
    tests: Vec<&'a TestRun>,
    state: TreeState,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    tests_with_result(TestResult::is_pass, tests, state, reproducer, experiments)
}

fn failing<'a>(
    tests: Vec<&'a TestRun>,
    state: TreeState,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    tests_with_result(|result| result.failure().is_some(), tests, state, reproducer, experiments)
}

fn tests_with_result<'a>(
    is_wanted: fn(&TestResult) -> bool,
    mut tests: Vec<&'a TestRun>,
    state: TreeState,
    reproducer: &Reproducer<'a>,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let results = experiments.results(state, &tests, reproducer, Stage::CheckOtherTests)?;
    let mut results = results.iter();
    tests.retain(|_| results.next().is_some_and(is_wanted));
    Ok(tests)
}
