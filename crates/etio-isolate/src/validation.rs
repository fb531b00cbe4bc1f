//! Runs the failing case with one instruction nullified, and judges what comes of it.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::answer::Outcome;
use crate::candidates::Candidate;
use crate::error::Result;
use crate::executor::Pool;
use crate::fork_server::{Run, limited};
use crate::messages::{Action, Alteration, Order, Site};
use crate::reproduction::Baseline;
use crate::signature::{Ending, FailureSignature, common_start};
use crate::work::{Shortfall, Work};

/// The instructions that all experiments may execute, for each one that the request allows.
const STEPS_FOR_EACH: u64 = 50_000_000;
const MIN_EXPERIMENTS: usize = 30;
/// So many ranges that help are searched for their latest start.
const NARROWED_RANGES: usize = 8;
/// An altered run may block, so it also has a limit in time, from this speed.
const STEPS_A_SECOND: u64 = 20_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Experiment {
    pub(crate) alteration: Alteration,
    pub(crate) outcome: Outcome,
    pub(crate) ending: Ending,
    /// The executions that were changed.
    pub(crate) altered: u64,
    /// The share of the failing run's blocks that no longer ran.
    pub(crate) lost: f64,
    /// Only a run that no oracle judges has one.
    pub(crate) shortfall: Option<Shortfall>,
    /// More of the output is right than before.
    pub(crate) gets_further: bool,
    /// It came to the place of the failure more often than the failing run.
    goes_on: bool,
}

pub(crate) struct Validator<'a, 'p> {
    pub(crate) pool: &'a Pool<'p>,
    pub(crate) baseline: &'a Baseline,
    /// Of the longest passing run.
    pub(crate) passing_steps: u64,
    pub(crate) work: Work<'a>,
    /// The instructions that wrote or freed memory that was not theirs.
    pub(crate) corrupting: BTreeSet<Site>,
}

impl Validator<'_, '_> {
    pub(crate) fn validate(&self, candidates: &[Candidate]) -> Result<Vec<Experiment>> {
        let (executor, asked) = (self.pool.executor, self.pool.executor.request.max_experiments);
        let affordable =
            (asked as u64).saturating_mul(STEPS_FOR_EACH) / self.baseline.run.report.steps.max(1);
        let mut planned: Vec<_> = candidates.iter().flat_map(Candidate::alterations).collect();
        planned.sort_by(|a, b| b.0.total_cmp(&a.0));
        planned.truncate(asked.min((affordable as usize).max(MIN_EXPERIMENTS)));
        let mut done = executor.map(&planned, |it| self.attempt(it.1))?;

        let mut ranges: Vec<_> =
            done.iter().filter(|it| it.is_worth_narrowing()).copied().collect();
        ranges.sort_by_key(|it| it.outcome);
        let mut seen = BTreeSet::new();
        ranges.retain(|it| seen.insert(it.alteration.site));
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

    /// The failing run cannot tell how many rounds of its loop were still to come, but a run that
    /// gets past the failure and goes on does. One that ends the loop there has then left out work.
    fn demote_early_ends(&self, experiments: &mut [Experiment]) {
        if !experiments.iter().any(|it| it.goes_on && it.finishes()) {
            return;
        }
        for experiment in experiments.iter_mut().filter(|it| !it.goes_on) {
            if experiment.outcome == Outcome::Success
                && !self.corrupting.contains(&experiment.alteration.site)
            {
                experiment.outcome = Outcome::NoCrash;
                experiment.shortfall = Some(Shortfall::StopsEarlier);
            }
        }
    }

    /// The later a range starts, the less of the sound work it takes away.
    fn narrow(&self, range: &Experiment) -> Result<Vec<Experiment>> {
        let (mut helps, mut done) = (range.alteration.first, Vec::new());
        let mut fails = helps + range.altered;
        let mut best = range.outcome;
        while fails - helps > 1 {
            let first = helps.midpoint(fails);
            let experiment = self.attempt(Alteration { first, ..range.alteration })?;
            *(if experiment.outcome <= best { &mut helps } else { &mut fails }) = first;
            best = best.min(experiment.outcome);
            done.push(experiment);
        }
        Ok(done)
    }

    fn attempt(&self, alteration: Alteration) -> Result<Experiment> {
        let (signature, steps) = (self.baseline.signature, self.baseline.run.report.steps);
        let max_steps = match signature {
            FailureSignature::Hang => 2 * steps,
            FailureSignature::WrongOutput(_) => 3 * steps + 1_000_000,
            // Nobody knows how much work was still to come.
            FailureSignature::Crash(_) | FailureSignature::Status(_) => {
                10 * steps.max(self.passing_steps) + 20_000_000
            }
        };
        let timeout = self
            .pool
            .executor
            .request
            .timeout
            .max(Duration::from_secs(5 + max_steps / STEPS_A_SECOND));
        self.pool.with(|server| {
            let run = server
                .run(Order { alteration: Some(alteration), ..limited(max_steps) }, timeout)?;
            let has_exited = matches!(Ending::of(&run), Ending::Exit(_));
            let check = if has_exited { server.passes_check()? } else { None };
            Ok(self.judge(alteration, &run, check))
        })
    }

    fn judge(&self, alteration: Alteration, run: &Run, check: Option<bool>) -> Experiment {
        let Baseline { signature, oracle, run: before, .. } = self.baseline;
        let ending = Ending::of(run);
        let lost = before.report.share_lost_in(&run.report);
        let has_oracle = oracle.output.is_some() || check.is_some();
        let corrupts = self.corrupting.contains(&alteration.site);
        let shortfall =
            if has_oracle { None } else { self.work.shortfall(run, alteration, corrupts) };
        let is_same_place = run.report.stop == before.report.stop
            && run.report.last_block == before.report.last_block;
        let gets_further = oracle.output.as_ref().is_some_and(|right| {
            common_start(right, &run.output) > common_start(right, &before.output)
        });
        let outcome = match (oracle.signature(run, check), *signature) {
            _ if run.has_reported && run.report.altered == 0 => Outcome::SameFailure,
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
            // A run that never crashed has gained nothing by being wrong in another way.
            (_, FailureSignature::WrongOutput(_) | FailureSignature::Status(_))
                if !gets_further =>
            {
                Outcome::Unknown
            }
            _ => Outcome::NoCrash,
        };
        Experiment {
            alteration,
            outcome,
            ending,
            altered: run.report.altered,
            lost,
            shortfall,
            gets_further,
            goes_on: self.work.goes_on(&run.report, alteration),
        }
    }
}

impl Experiment {
    pub(crate) fn does_most_of_the_work(&self) -> bool {
        let is_near = |it| !matches!(it, Shortfall::StopsEarlier | Shortfall::LosesOutput);
        self.gets_further || self.shortfall.is_some_and(is_near) && self.ending == Ending::Exit(0)
    }

    /// It ends well and keeps the output so far, though perhaps by skipping what fails.
    fn finishes(&self) -> bool {
        self.outcome == Outcome::Success
            || self.shortfall == Some(Shortfall::AvoidsFailure) && self.ending == Ending::Exit(0)
    }

    fn is_worth_narrowing(&self) -> bool {
        let is_range = self.altered > 1 && self.alteration.action != Action::InvertIfEqual;
        is_range
            && (self.outcome == Outcome::Success
                || self.outcome == Outcome::NoCrash
                    && self.shortfall != Some(Shortfall::StopsEarlier))
    }
}
