//! Runs the failing case with one instruction mutated, and judges the outcome.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::answer::Outcome;
use crate::candidates::Candidate;
use crate::error::Result;
use crate::fork_server::{Run, limited};
use crate::messages::{Action, Mutation, RunRequest, Site};
use crate::pool::Pool;
use crate::reproduction::FailingRun;
use crate::signature::{FailureSignature, Termination, common_prefix_length};
use crate::work::{Shortfall, WorkCheck};

/// Each mutated run that the request allows adds this many instructions to the total budget.
const STEPS_PER_EXPERIMENT: u64 = 50_000_000;
const MIN_EXPERIMENTS: usize = 30;
/// At most this many helpful mutations of a range of executions are narrowed down to the latest
/// start that still helps.
const NARROWED_RANGES: usize = 8;
/// A mutated run may block, so it also has a time limit, which assumes this speed.
const STEPS_PER_SECOND: u64 = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Experiment {
    pub(crate) mutation: Mutation,
    pub(crate) outcome: Outcome,
    pub(crate) termination: Termination,
    /// The number of executions that were mutated.
    pub(crate) mutated: u64,
    /// The fraction of the failing run's blocks that no longer ran.
    pub(crate) lost: f64,
    /// Why the run does not count as a success. It is set only if nothing checks the output.
    pub(crate) shortfall: Option<Shortfall>,
    /// Whether more of the output is correct than in the failing run.
    pub(crate) gets_further: bool,
    /// Whether the run reached the point of failure more often than the failing run.
    continues_past_failure: bool,
}

pub(crate) struct Validator<'a, 'p> {
    pub(crate) pool: &'a Pool<'p>,
    pub(crate) baseline: &'a FailingRun,
    /// The number of instructions of the longest passing run.
    pub(crate) passing_steps: u64,
    pub(crate) work: WorkCheck<'a>,
    /// The instructions that wrote or freed memory that they must not touch.
    pub(crate) corrupting: BTreeSet<Site>,
}

impl Validator<'_, '_> {
    pub(crate) fn validate(&self, candidates: &[Candidate]) -> Result<Vec<Experiment>> {
        let executor = self.pool.executor;
        let asked = self.pool.executor.request.max_experiments;
        let affordable = (asked as u64).saturating_mul(STEPS_PER_EXPERIMENT)
            / self.baseline.run.report.steps.max(1);
        let mut planned: Vec<_> = candidates.iter().flat_map(Candidate::mutations).collect();
        planned.sort_by(|a, b| b.0.total_cmp(&a.0));
        planned.truncate(asked.min((affordable as usize).max(MIN_EXPERIMENTS)));
        let mut done = executor.map(&planned, |it| self.attempt(it.1))?;

        let mut ranges: Vec<_> =
            done.iter().filter(|it| it.is_worth_narrowing()).copied().collect();
        ranges.sort_by_key(|it| it.outcome);
        let mut seen = BTreeSet::new();
        ranges.retain(|it| seen.insert(it.mutation.site));
        ranges.truncate(NARROWED_RANGES);
        done.extend(executor.map(&ranges, |range| self.narrow(range))?.into_iter().flatten());
        if !self.has_oracle() {
            self.demote_early_ends(&mut done);
        }
        Ok(done)
    }

    fn has_oracle(&self) -> bool {
        self.baseline.oracle.output.is_some() || self.pool.executor.request.check.is_some()
    }

    /// Demotes the successes that end a loop at the point of failure. The failing run cannot show
    /// how many iterations were still to come. But if any mutated run continues the loop and
    /// finishes, those that end it there have left out work.
    fn demote_early_ends(&self, experiments: &mut [Experiment]) {
        if !experiments.iter().any(|it| it.continues_past_failure && it.finishes()) {
            return;
        }
        for experiment in experiments.iter_mut().filter(|it| !it.continues_past_failure) {
            if experiment.outcome == Outcome::Success
                && !self.corrupting.contains(&experiment.mutation.site)
            {
                experiment.outcome = Outcome::NoCrash;
                experiment.shortfall = Some(Shortfall::StopsEarlier);
            }
        }
    }

    /// Bisects for the latest start of a range that still helps. The later the mutation starts, the
    /// less correct work it removes.
    fn narrow(&self, range: &Experiment) -> Result<Vec<Experiment>> {
        let mut helps = range.mutation.first;
        let mut done = Vec::new();
        let mut fails = helps + range.mutated;
        let mut best = range.outcome;
        while fails - helps > 1 {
            let first = helps.midpoint(fails);
            let experiment = self.attempt(Mutation { first, ..range.mutation })?;
            *(if experiment.outcome <= best { &mut helps } else { &mut fails }) = first;
            best = best.min(experiment.outcome);
            done.push(experiment);
        }
        Ok(done)
    }

    fn attempt(&self, mutation: Mutation) -> Result<Experiment> {
        let signature = self.baseline.signature;
        let steps = self.baseline.run.report.steps;
        let max_steps = match signature {
            FailureSignature::Hang => 2 * steps,
            FailureSignature::WrongOutput(_) => 3 * steps + 1_000_000,
            // The failure cut the run short and the remaining work is unknown, so the limit is
            // generous.
            FailureSignature::Crash(_) | FailureSignature::Status(_) => {
                10 * steps.max(self.passing_steps) + 20_000_000
            }
        };
        let timeout = self
            .pool
            .executor
            .request
            .timeout
            .max(Duration::from_secs(5 + max_steps / STEPS_PER_SECOND));
        self.pool.with(|server| {
            let run = server
                .run(RunRequest { mutation: Some(mutation), ..limited(max_steps) }, timeout)?;
            let has_exited = matches!(Termination::of(&run), Termination::Exit(_));
            let check = if has_exited { server.passes_check()? } else { None };
            Ok(self.judge(mutation, &run, check))
        })
    }

    fn judge(&self, mutation: Mutation, run: &Run, check: Option<bool>) -> Experiment {
        let FailingRun { signature, oracle, run: before, .. } = self.baseline;
        let termination = Termination::of(run);
        let lost = before.report.share_lost_in(&run.report);
        let has_oracle = oracle.output.is_some() || check.is_some();
        let corrupts = self.corrupting.contains(&mutation.site);
        let shortfall =
            if has_oracle { None } else { self.work.shortfall(run, mutation, corrupts) };
        let is_same_place = run.report.stop == before.report.stop
            && run.report.last_block == before.report.last_block;
        let gets_further = oracle.output.as_ref().is_some_and(|right| {
            common_prefix_length(right, &run.output) > common_prefix_length(right, &before.output)
        });
        let outcome = match (oracle.signature(run, check), *signature) {
            _ if run.has_reported && run.report.mutated == 0 => Outcome::SameFailure,
            _ if !run.has_reported => Outcome::Unknown,
            (Some(FailureSignature::Hang), FailureSignature::Hang) => Outcome::SameFailure,
            (Some(now @ FailureSignature::Crash(_)), then) if now == then && is_same_place => {
                Outcome::SameFailure
            }
            (Some(FailureSignature::Crash(_) | FailureSignature::Hang), _) => Outcome::Unknown,
            (Some(now @ FailureSignature::Status(_)), then) if now == then => Outcome::SameFailure,
            (Some(now), then) if now == then && run.output == before.output => Outcome::SameFailure,
            (None, _) if shortfall.is_none() => Outcome::Success,
            (None, _) if shortfall == Some(Shortfall::HidesError) => Outcome::NoCrash,
            // If the original run did not crash, a different wrong result is no improvement.
            (_, FailureSignature::WrongOutput(_) | FailureSignature::Status(_))
                if !gets_further =>
            {
                Outcome::Unknown
            }
            _ => Outcome::NoCrash,
        };
        Experiment {
            mutation,
            outcome,
            termination,
            mutated: run.report.mutated,
            lost,
            shortfall,
            gets_further,
            continues_past_failure: self.work.continues_past_failure(&run.report, mutation),
        }
    }
}

impl Experiment {
    pub(crate) fn does_most_of_the_work(&self) -> bool {
        let is_near = |it| !matches!(it, Shortfall::StopsEarlier | Shortfall::LosesOutput);
        self.gets_further
            || self.shortfall.is_some_and(is_near) && self.termination == Termination::Exit(0)
    }

    /// Whether the run exits normally and keeps the output so far, even if it skips what fails.
    fn finishes(&self) -> bool {
        self.outcome == Outcome::Success
            || self.shortfall == Some(Shortfall::AvoidsFailure)
                && self.termination == Termination::Exit(0)
    }

    fn is_worth_narrowing(&self) -> bool {
        let is_range = self.mutated > 1 && self.mutation.action != Action::InvertIfEqual;
        is_range
            && (self.outcome == Outcome::Success
                || self.outcome == Outcome::NoCrash
                    && self.shortfall != Some(Shortfall::StopsEarlier))
    }
}
