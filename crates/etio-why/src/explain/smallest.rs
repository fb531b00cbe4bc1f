//! Takes a culprit's hunks down to statements and expressions, and prefers a revert that harms no
//! other test, since one that does may fix the failing test by accident.

use std::collections::HashSet;

use etio_runs::{Runs, TestRun};

use super::RevertPatch;
use super::culprit::Subject;
use crate::change::{FailingRun, Level, RankedChange, Revert};
use crate::error::Result;
use crate::executor::TestResult;
use crate::history::{Boundary, History, State};
use crate::investigation::{
    Narrowed, Narrowing, Reproducer, Reverts, Seen, Spent, Trial, Trials, minimize_for_all, revert,
};
use crate::{Hunk, Stage};

/// A revert of so many lines, removed and added, is as small as is worth looking for.
const FEW_LINES: usize = 3;
/// The trials for one list of guesses.
const MAX_GUESSES: usize = 10;
const MAX_LIKELY_GUESSES: usize = 2;
/// So many of the tests that a revert breaks must pass with the next one.
const MAX_BROKEN_TESTS: usize = 20;
/// The passing tests that check a revert in the culprit may take this long together.
const WITNESS_MILLISECONDS: u64 = 3000;

#[derive(Clone)]
pub(super) struct Smallest {
    /// Its `change` is the smallest one. Its hunks are those of the line diff that hold the cause.
    pub(super) narrowed: Narrowed,
    /// `None` if it took whole hunks of the line diff.
    revert: Option<Revert>,
}

/// For all the tests that the culprit broke. Unless it `may_refine` them, it stops at the hunks.
pub(super) fn find<'a>(
    subject: Subject<'_, 'a>,
    others: &[&'a TestRun],
    has_budget: bool,
    may_refine: bool,
    spent: Spent,
    trials: &mut Trials<'_, 'a>,
) -> Result<Smallest> {
    let Subject { evidence, reproducer, history, context } = subject;
    let boundary = evidence.boundary;
    let mut narrowed =
        minimize_for_all(boundary, others, has_budget, spent, reproducer, context, trials)?;
    let mut reverts = Reverts::new(boundary, others, reproducer, context, trials)?;
    let change = history.change(boundary, &reverts.failing_run)?;
    reverts.spent = narrowed.spent.renewed();
    let mut reduced = narrowed.by_syntax.take();
    if let Some(start) = reduced.clone().filter(|it| may_refine && it.is_minimal) {
        let search = Narrowing::new(&change, Some(start), &[Level::Statements]);
        reduced = search.run(&mut reverts, trials)?.or(reduced);
    }
    narrowed.is_minimal = reduced.as_ref().map_or(narrowed.is_minimal, |it| it.is_minimal);
    let mut revert = reduced.map(|it| change.revert_of(&it.edits));
    if !may_refine {
        return Ok(Smallest { narrowed, revert });
    }
    let mut size = match &revert {
        Some(revert) => change.size(revert),
        None => history.diff(boundary)?.line_count_of(narrowed.hunks.iter().copied()),
    };
    while size > FEW_LINES {
        let mut guesses = change.single_edits(revert.as_ref());
        guesses.retain(|guess| change.size(guess) < size);
        let Some(single) = first_passing(guesses, &change, &mut reverts, trials)? else { break };
        size = change.size(&single);
        (revert, narrowed.is_minimal) = (Some(single), true);
    }
    let whole_hunks = Smallest { narrowed, revert: None };
    match revert {
        Some(revert) => with_parts(whole_hunks, revert, &change, &mut reverts, trials),
        None => Ok(whole_hunks),
    }
}

/// Another revert that keeps the tests passing which this one breaks, if there is one.
pub(super) fn harmless<'a>(
    subject: Subject<'_, 'a>,
    first: &Smallest,
    others: &[&'a TestRun],
    runs: &'a Runs,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Smallest>> {
    let Subject { evidence, reproducer, history, context } = subject;
    let boundary = evidence.boundary;
    let (mut found, mut required) = (None, others.to_vec());
    if first.revert.is_none()
        || first.narrowed.change.before.tree == boundary.before.tree
            && !has_alternatives(subject, first)?
    {
        return Ok(None);
    }
    let mut broken = broken_by(first.narrowed.change, subject, runs, trials)?;
    // A test that passes on both sides is broken only because the revert is half of a change.
    let steady = passing(broken.clone(), boundary.before, reproducer, trials)?;
    if !steady.is_empty() {
        required.extend(steady.into_iter().take(MAX_BROKEN_TESTS));
        let second = find(subject, &required, false, true, first.narrowed.spent.renewed(), trials)?;
        context.watcher.check()?;
        // A search that gave up has all that it began with, and that says less than the first revert.
        if second.narrowed.is_minimal {
            broken = failing(broken, second.narrowed.change.before, reproducer, trials)?;
            found = Some(second);
        }
    }
    // The others test what the commit was for. A revert that spares them is nearer to its mistake.
    let best = found.as_ref().unwrap_or(first);
    if !broken.is_empty() {
        required.extend(broken.into_iter().take(MAX_BROKEN_TESTS));
        let mut reverts = Reverts::new(boundary, &required, reproducer, context, trials)?;
        reverts.spent = best.narrowed.spent.renewed();
        let change = history.change(boundary, &reverts.failing_run)?;
        let limit = best.revert.as_ref().map_or(usize::MAX, |it| change.size(it).max(FEW_LINES));
        let mut guesses = change.single_edits(None);
        guesses.retain(|guess| change.size(guess) <= limit);
        if let Some(single) = first_passing(guesses, &change, &mut reverts, trials)? {
            let mut third = with_parts(best.clone(), single, &change, &mut reverts, trials)?;
            third.narrowed.is_minimal = true;
            found = Some(third);
        }
    }
    Ok(found)
}

/// Whether any other edit than this revert could be tried.
fn has_alternatives(subject: Subject, smallest: &Smallest) -> Result<bool> {
    let change = subject.history.change(subject.evidence.boundary, &FailingRun::default())?;
    Ok(change.single_edits(None).iter().any(|other| Some(other) != smallest.revert.as_ref()))
}

impl Smallest {
    /// The most important first.
    pub(super) fn hunks(&self, Subject { evidence, history, .. }: Subject) -> Result<Vec<Hunk>> {
        let (boundary, today) = (evidence.boundary, history.today().tree);
        match &self.revert {
            Some(revert) => {
                history.change(boundary, &FailingRun::default())?.describe(revert, today)
            }
            None => history.describe(boundary, &self.narrowed.hunks, today),
        }
    }
}

/// Goes on from a revert that passes to ever smaller parts of its edits.
fn with_parts<'a>(
    Smallest { mut narrowed, .. }: Smallest,
    mut revert: Revert,
    change: &RankedChange,
    reverts: &mut Reverts<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Smallest> {
    while narrowed.is_minimal
        && let Some(part) = first_passing(change.parts_of(&revert), change, reverts, trials)?
    {
        revert = part;
    }
    narrowed.change.before = change.state(&revert)?.expect("the revert has passed");
    narrowed.spent = reverts.spent;
    Ok(Smallest { narrowed, revert: Some(revert) })
}

fn first_passing<'a>(
    guesses: Vec<Revert>,
    change: &RankedChange,
    reverts: &mut Reverts<'_, 'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Option<Revert>> {
    let (mut chosen, mut states, mut new) = (Vec::new(), Vec::new(), 0);
    for guess in guesses {
        if new < MAX_GUESSES
            && let Some(state) = reverts.worth_trying(change.state(&guess)?)?
            && !states.contains(&state)
        {
            new += usize::from(reverts.is_new(state, trials));
            chosen.push(guess);
            states.push(state);
        }
    }
    let mut found = None;
    for (place, guess) in chosen.into_iter().enumerate() {
        let next = &states[place + 1..states.len().min(place + 1 + MAX_LIKELY_GUESSES)];
        match reverts.trial(states[place], next, false, trials)? {
            Trial::Fails(_) => continue,
            Trial::Passes => found = Some(guess),
            Trial::NotMade => {}
        }
        break;
    }
    trials.anticipate_runs(Vec::new());
    Ok(found)
}

/// The tests that pass in the culprit, and fail once the change is reverted there.
fn broken_by<'a>(
    change: Boundary,
    Subject { reproducer, history, .. }: Subject<'_, 'a>,
    runs: &'a Runs,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let mut tests = Vec::from_iter(runs.passing());
    // The check of the patch makes this run anyway, and mostly it clears the revert.
    if let Some(state) = revert(change, history.today(), history)?
        && RevertPatch::is_quick_to_check(&tests)
        && trials.outcome_of_patch(state, reproducer)? == Seen::Passes
    {
        let alone = Reproducer { prerequisites: Vec::new(), ..reproducer.clone() };
        let mut results = trials.results(state, &tests, &alone, Stage::CheckPatch)?.into_iter();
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
        let fits = with_this <= WITNESS_MILLISECONDS;
        if fits {
            milliseconds = with_this;
        }
        fits
    });
    let tests = failing(tests, change.before, reproducer, trials)?;
    passing(tests, change.after, reproducer, trials)
}

fn passing<'a>(
    tests: Vec<&'a TestRun>,
    state: State,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    those_with(TestResult::is_pass, tests, state, reproducer, trials)
}

fn failing<'a>(
    tests: Vec<&'a TestRun>,
    state: State,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    those_with(|result| result.failure().is_some(), tests, state, reproducer, trials)
}

fn those_with<'a>(
    is_wanted: fn(&TestResult) -> bool,
    mut tests: Vec<&'a TestRun>,
    state: State,
    reproducer: &Reproducer<'a>,
    trials: &mut Trials<'_, 'a>,
) -> Result<Vec<&'a TestRun>> {
    let results = trials.results(state, &tests, reproducer, Stage::CheckOtherTests)?;
    let mut results = results.iter();
    tests.retain(|_| results.next().is_some_and(is_wanted));
    Ok(tests)
}
