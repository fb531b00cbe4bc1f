//! From the bisection of a line to the commit that breaks the test.

use std::collections::BTreeSet;

use super::attribution::{self, Attribution};
use super::bisect::{Bisection, Goal, bisect};
use super::evidence::Among;
use super::minimize::minimize;
use super::search::Next;
use super::{Context, Reproducer, Seen, Trials};
use crate::Stage;
use crate::error::Result;
use crate::history::{Boundary, Line};

pub(super) enum Found {
    Break(Box<Break>),
    Among(Box<Among>),
    NoPass(Bisection),
}

/// The commit after the newest pass.
#[derive(Clone, Copy)]
pub(super) struct Break {
    pub(super) boundary: Boundary,
    /// If the test fails there in another way than today: the commit from which it fails as today.
    pub(super) became_todays: Option<Boundary>,
    /// Newer revisions that could pass, and were not run. None of them edits the hunks that break it.
    pub(super) unchecked: usize,
}

impl Break {
    pub(super) fn at(boundary: Boundary) -> Self {
        Self { boundary, became_todays: None, unchecked: 0 }
    }
}

pub(super) fn find_break<'a>(
    line: &Line,
    goal: Goal,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Found> {
    let mut required = BTreeSet::new();
    loop {
        let bisection = bisect(line, goal, &required, reproducer, context, trials)?;
        let is_known = BTreeSet::from_iter(bisection.seen.keys().copied());
        let step = match &bisection.end {
            Next::Settled(step) => *step,
            Next::Among(steps) => steps.start,
            Next::Try(_) | Next::NoPass => 0,
        };
        let found = match interpret(bisection, line, reproducer, context, trials)? {
            Found::Break(found) if found.unchecked > 0 && !context.is_provisional => found,
            found => return Ok(found),
        };
        // There are too many later revisions to run them all. A fix is likeliest where the lines that
        // break the test are edited, so those are never left out.
        let narrowed = minimize(found.boundary, reproducer, context, trials)?;
        let edits =
            context.history.later_edits(found.boundary, &narrowed.hunks, &line.steps[..step])?;
        let is_missing = |&revision: &usize| {
            !is_known.contains(&revision) && edits.contains(&line.revision(revision))
        };
        let count = required.len();
        required.extend((0..step).filter(is_missing));
        if required.len() == count {
            return Ok(Found::Break(found));
        }
    }
}

pub(super) fn boundary_at(line: &Line, step: usize, context: Context) -> Result<Boundary> {
    let state = |commit| context.history.state(commit, line.overlay);
    Ok(Boundary::new(state(line.steps[step].parent)?, state(line.steps[step].commit)?))
}

fn interpret<'a>(
    bisection: Bisection,
    line: &Line,
    reproducer: &Reproducer<'a>,
    context: Context,
    trials: &mut Trials<'_, 'a>,
) -> Result<Found> {
    let (step, boundary) = match bisection.end.clone() {
        Next::Settled(step) => (step, boundary_at(line, step, context)?),
        // The revisions between cannot run the test, but the hunks that break it can still be found.
        Next::Among(steps) => {
            let before = boundary_at(line, steps.end - 1, context)?;
            let whole = Boundary { after: bisection.states[&steps.start], ..before };
            match attribution::attribute(whole, reproducer, context, trials)? {
                Attribution::One(boundary) => (steps.start, boundary),
                Attribution::Several(_) => {
                    let between = bisection.states.range(steps.start + 1..steps.end).next_back();
                    let between = between.map_or(before.after, |(_, &state)| state);
                    let run = trials.first_run(between, reproducer, Stage::Bisect)?;
                    let commits = steps.map(|step| line.revision(step)).collect();
                    let among =
                        Among { commits, between: run.result().clone(), ends: whole, sides: None };
                    return Ok(Found::Among(Box::new(among)));
                }
            }
        }
        Next::Try(_) | Next::NoPass => return Ok(Found::NoPass(bisection)),
    };
    let oldest_as_today = bisection.seen.range(..=step).rfind(|it| *it.1 == Seen::Fails);
    let became_todays = oldest_as_today
        .map(|(&revision, _)| revision)
        .filter(|revision| bisection.seen.get(&(revision + 1)) == Some(&Seen::FailsOtherwise));
    Ok(Found::Break(Box::new(Break {
        became_todays: became_todays.map(|it| boundary_at(line, it, context)).transpose()?,
        unchecked: bisection.unknown_before(step),
        ..Break::at(boundary)
    })))
}
