//! Turns the bisection of a chain into the commit that breaks the test.

use std::collections::BTreeSet;

use super::attribution::{self, Attribution};
use super::bisect::{BisectGoal, Bisection, bisect};
use super::context::Context;
use super::evidence::CulpritRange;
use super::experiments::Experiments;
use super::minimize::minimize;
use super::reproducer::Reproducer;
use super::weighted_bisection::{BisectOutcome, NextStep};
use crate::error::Result;
use crate::events::Stage;
use crate::history::CommitChain;
use crate::state::Boundary;

pub(super) enum RegressionSearch {
    Single(Box<Regression>),
    OneOf(Box<CulpritRange>),
    NoPass(Bisection),
}

/// The commit after the newest pass.
#[derive(Clone, Copy)]
pub(super) struct Regression {
    pub(super) boundary: Boundary,
    /// If the test fails there in another way than in the working tree: the commit that introduced
    /// the current failure.
    pub(super) current_failure_since: Option<Boundary>,
    /// How many newer revisions could pass but were not run. None of them edits the hunks that
    /// break the test.
    pub(super) unchecked: usize,
}

impl Regression {
    pub(super) fn at(boundary: Boundary) -> Self {
        Self { boundary, current_failure_since: None, unchecked: 0 }
    }
}

pub(super) fn find_regression<'a>(
    chain: &CommitChain,
    goal: BisectGoal,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<RegressionSearch> {
    let mut required = BTreeSet::new();
    loop {
        let bisection = bisect(chain, goal, &required, reproducer, context, experiments)?;
        let is_known = BTreeSet::from_iter(bisection.outcomes.keys().copied());
        let step = match &bisection.end {
            NextStep::Settled(step) => *step,
            NextStep::OneOf(steps) => steps.start,
            NextStep::Try(_) | NextStep::NoPass => 0,
        };
        let found = match interpret(bisection, chain, reproducer, context, experiments)? {
            RegressionSearch::Single(found) if found.unchecked > 0 && !context.is_provisional => {
                found
            }
            found => return Ok(found),
        };
        // There are too many later revisions to run them all. A fix is likeliest in a commit that
        // edits the lines which break the test, so those commits are always run.
        let minimal = minimize(found.boundary, reproducer, context, experiments)?;
        let edits =
            context.history.later_edits(found.boundary, &minimal.hunks, &chain.steps[..step])?;
        let is_missing = |&revision: &usize| {
            !is_known.contains(&revision) && edits.contains(&chain.revision(revision))
        };
        let count = required.len();
        required.extend((0..step).filter(is_missing));
        if required.len() == count {
            return Ok(RegressionSearch::Single(found));
        }
    }
}

pub(super) fn boundary_at(chain: &CommitChain, step: usize, context: Context) -> Result<Boundary> {
    let state = |commit| context.history.state(commit, chain.overlay);
    Ok(Boundary::new(state(chain.steps[step].parent)?, state(chain.steps[step].commit)?))
}

fn interpret<'a>(
    bisection: Bisection,
    chain: &CommitChain,
    reproducer: &Reproducer<'a>,
    context: Context,
    experiments: &mut Experiments<'_, 'a>,
) -> Result<RegressionSearch> {
    let (step, boundary) = match bisection.end.clone() {
        NextStep::Settled(step) => (step, boundary_at(chain, step, context)?),
        // The revisions in between cannot run the test, but the hunks that break it can still be
        // found.
        NextStep::OneOf(steps) => {
            let before = boundary_at(chain, steps.end - 1, context)?;
            let whole = Boundary { after: bisection.states[&steps.start], ..before };
            match attribution::attribute(whole, reproducer, context, experiments)? {
                Attribution::One(boundary) => (steps.start, boundary),
                Attribution::Several(_) => {
                    let between = bisection.states.range(steps.start + 1..steps.end).next_back();
                    let between = between.map_or(before.after, |(_, &state)| state);
                    let run = experiments.first_run(between, reproducer, Stage::Bisect)?;
                    let commits = steps.map(|step| chain.revision(step)).collect();
                    let range = CulpritRange {
                        commits,
                        between: run.result().clone(),
                        ends: whole,
                        sides: None,
                    };
                    return Ok(RegressionSearch::OneOf(Box::new(range)));
                }
            }
        }
        NextStep::Try(_) | NextStep::NoPass => return Ok(RegressionSearch::NoPass(bisection)),
    };
    let oldest_current_failure =
        bisection.outcomes.range(..=step).rfind(|it| *it.1 == BisectOutcome::Fails);
    let current_failure_since =
        oldest_current_failure.map(|(&revision, _)| revision).filter(|revision| {
            bisection.outcomes.get(&(revision + 1)) == Some(&BisectOutcome::FailsOtherwise)
        });
    Ok(RegressionSearch::Single(Box::new(Regression {
        current_failure_since: current_failure_since
            .map(|it| boundary_at(chain, it, context))
            .transpose()?,
        unchecked: bisection.unknown_before(step),
        ..Regression::at(boundary)
    })))
}
