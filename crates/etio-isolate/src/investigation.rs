//! Runs the stages of an isolation in order: learn, reproduce, detect, isolate, validate and
//! explain.

use std::collections::BTreeSet;

use etio_core::{Watcher, counted};
use etio_process::Case;
use etio_sandbox::Unavailable;

use crate::answer::{Counts, Detector, Failure, Isolation, Outcome, StageCounts};
use crate::candidates::Candidate;
use crate::error::{IsolateError, Result};
use crate::executor::Executor;
use crate::failure_point::FailurePoint;
use crate::invariants::Invariants;
use crate::lines::{self, Instruction, Lines};
use crate::messages::{MAX_SITES, Mode, Mutation, Observations, Plan, TaintKind};
use crate::pool::Pool;
use crate::program::{self, Program};
use crate::reproduction::{FailingRun, FirstRuns};
use crate::request::Request;
use crate::signature::FailureSignature;
use crate::tracing::{self, AnomalyGroup, Link, Tracer};
use crate::validation::{Experiment, Validator};
use crate::work::WorkCheck;
use crate::{candidates, explanation, passing, ranking};

/// Finds and ranks the lines that may cause the failure. If no run fails, it only adds the passing
/// runs to the request's file of invariants.
pub fn isolate(request: &Request, watcher: &dyn Watcher) -> Result<Isolation> {
    let cases = || request.failing.iter().chain(&request.passing).chain(&request.unsorted);
    let any = cases().next().ok_or(IsolateError::NoPassingRun)?;
    watcher.stage("Preparing the Valgrind tool");
    let executor = Executor::new(request, watcher)?;
    let executable = program::executable(cases(), &request.dir)?;

    watcher.stage("Running each case without Valgrind");
    let (passing, failing) = passing::sort(&executor, any)?;
    if failing.is_empty() && request.invariants.is_none() {
        return Err(IsolateError::NoFailingCase);
    }
    let first_runs = FirstRuns::make(&executor, failing.first().unwrap_or(&any))?;
    let program = Program::read(&executable, &first_runs.report.files, &request.dir)?;

    watcher.stage("Learning from the passing runs");
    let mut invariants = Invariants::load(request.invariants.as_deref(), &program.binary_hashes)?;
    passing::learn(&executor, &passing, &program, &mut invariants)?;
    if invariants.runs == 0 {
        return Err(IsolateError::NoPassingRun);
    }
    if let Some(path) = request.invariants.as_ref().filter(|_| !passing.is_empty()) {
        invariants.save(path)?;
    }

    let mut answer = Isolation { passing_runs: invariants.runs, ..Isolation::default() };
    if let [case, others @ ..] = &failing[..] {
        if !others.is_empty() {
            let others = counted(others.len(), "other failing case");
            answer
                .warnings
                .push(format!("only `{}` is explained, and {others} left out", case.name));
        }
        Investigation { executor: &executor, case, program, invariants }
            .explain(&first_runs, &mut answer)?;
    }
    Ok(answer)
}

struct Investigation<'a> {
    executor: &'a Executor<'a>,
    case: &'a Case,
    program: Program,
    invariants: Invariants,
}

impl Investigation<'_> {
    fn explain(&self, first_runs: &FirstRuns, answer: &mut Isolation) -> Result<()> {
        let Self { executor, case, program, invariants } = self;
        executor.watcher.stage("Reproducing the failure under Valgrind");
        let plain = Pool::new(executor, case, executor.plan(Mode::Plain, &program.plans));
        let baseline = first_runs.reproduce(&plain, case, invariants, &mut answer.warnings)?;
        let (observations, anomaly_groups) = self.trace(&baseline, &mut answer.warnings)?;
        answer.warnings.extend(limitations(&baseline, &observations, &anomaly_groups));

        executor.watcher.stage("Rerunning with suspect instructions mutated");
        let candidates = candidates::gather(&observations, &anomaly_groups, invariants);
        let corrupting = candidates.iter().filter(|it| it.corrupts()).map(|it| it.stats.site);
        let validator = Validator {
            pool: &plain,
            baseline: &baseline,
            passing_steps: invariants.steps,
            work: self.work(&baseline, &observations, &candidates),
            corrupting: corrupting.collect(),
        };
        answer.warnings.extend(executor.sandbox.as_ref().err().map(Unavailable::explain));
        let experiments = if baseline.repeats && executor.sandbox.is_ok() {
            validator.validate(&candidates)?
        } else {
            Vec::new()
        };

        let stack: Vec<_> = observations.stack.iter().map(|&site| program.place(site)).collect();
        // The place of the failure is a useful hint only for a crash, a panic or a hang. Wrong
        // output and an error exit occur in code that merely reports what other code did.
        let fails_in_place = observations.has_panicked
            || matches!(baseline.signature, FailureSignature::Crash(_) | FailureSignature::Hang);
        let failure = stack.first().filter(|_| fails_in_place);
        let lines = lines::group(&candidates, &experiments, program);
        let features: Vec<_> = lines
            .iter()
            .map(|(place, line)| line[0].features(place, &baseline.run.report, invariants.runs))
            .collect();
        let scores = ranking::scores(&features, failure);
        answer.suspects =
            explanation::suspects(&lines, &scores, failure, program, &executor.request.dir);
        let slice: BTreeSet<_> =
            observations.slice.iter().map(|it| program.place(it.site)).collect();
        answer.counts = count(&anomaly_groups, &experiments, &lines, slice.len());
        answer.failure = Some(Failure {
            run: case.name.clone(),
            text: baseline.signature.to_string(),
            stack: stack
                .into_iter()
                .map(|it| explanation::quoted(it, &executor.request.dir))
                .collect(),
            output_checked: baseline.oracle.output.is_some() || executor.request.check.is_some(),
        });
        Ok(())
    }

    fn work<'w>(
        &self,
        baseline: &'w FailingRun,
        observations: &'w Observations,
        candidates: &[Candidate],
    ) -> WorkCheck<'w> {
        let FailingRun { signature, run, output_so_far: output, .. } = baseline;
        let failing = &run.report;
        let invariants = &self.invariants;
        let suspects = Vec::from_iter(candidates.iter().map(|it| it.stats.site));
        let place = |site| self.program.place(site);
        let stack = &observations.stack;
        let point = FailurePoint::new(*signature, failing, stack, invariants, &suspects, place);
        let is_error_exit = matches!(signature, FailureSignature::Status(_))
            && !observations.has_panicked
            && !self.executor.request.runs_tests;
        WorkCheck::new(*signature, failing, output, point, is_error_exit, invariants)
    }

    fn trace(
        &self,
        baseline: &FailingRun,
        warnings: &mut Vec<String>,
    ) -> Result<(Observations, Vec<AnomalyGroup>)> {
        let Self { executor, case, program, invariants } = self;
        executor.watcher.stage("Detecting anomalies");
        let learned = invariants.sites.iter().map(|(&site, it)| (site, it.invariant)).collect();
        let plan = Plan { invariants: learned, ..executor.plan(Mode::Detect, &program.plans) };
        let tracer = Tracer { pool: Pool::new(executor, case, plan), baseline };
        let observations = tracer.pass(TaintKind::History, Vec::new())?;

        executor.watcher.stage("Tracing anomalies to the failure");
        let mut anomaly_groups = tracing::anomaly_groups(&observations, invariants, program);
        if !tracer.isolate(&mut anomaly_groups)? {
            warnings.push("the run is too long to trace each anomaly separately, so some that are counted as reaching the failure may not".to_owned());
        }
        Ok((observations, anomaly_groups))
    }
}

fn limitations(
    baseline: &FailingRun,
    observations: &Observations,
    anomaly_groups: &[AnomalyGroup],
) -> Vec<String> {
    let report = &baseline.run.report;
    let cause = if report.has_threads {
        "its threads are scheduled differently"
    } else {
        "it depends on randomness or on its environment"
    };
    let limitations = [
        (report.has_forked, "the program forks, and only its first process is examined; a cause in a child is not seen".to_owned()),
        (!baseline.repeats, format!("the failing run does not repeat exactly, because {cause}; so the suspects are only ranked, and no mutation is tried")),
        (observations.is_table_full, format!("only the first {MAX_SITES} instructions that ran are checked for anomalies")),
        (observations.is_slice_cut, "the run is long, so the paths and the size of the backward slice cover only its end".to_owned()),
        (anomaly_groups.iter().all(|it| it.link == Link::None), "no anomaly reaches the failure, so the suspects come from the code that the failure depends on, and from the other anomalies".to_owned()),
    ];
    limitations.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

fn count(
    anomaly_groups: &[AnomalyGroup],
    experiments: &[Experiment],
    lines: &Lines,
    slice: usize,
) -> Counts {
    let successes = experiments.iter().filter(|it| it.outcome == Outcome::Success);
    let validated: BTreeSet<_> = successes.map(|it| it.mutation.site).collect();
    let stages = |detector: Option<Detector>| {
        let mut stages = StageCounts::default();
        for anomaly_group in anomaly_groups
            .iter()
            .filter(|anomaly_group| detector.is_none_or(|it| it == anomaly_group.detector))
        {
            // A successful mutation proves a link that data flow cannot show, such as a store that
            // was left out.
            let is_validated = anomaly_group.marks.iter().any(|mark| validated.contains(&mark.0));
            stages.initial += 1;
            stages.isolated += usize::from(is_validated || anomaly_group.link != Link::None);
            stages.validated += usize::from(is_validated);
        }
        stages
    };
    let detectors = Detector::ALL.map(|it| (it, stages(Some(it)))).into();
    let successes = lines.values().filter(|it| it[0].outcome() == Some(Outcome::Success)).count();
    let was_run = |planned: &Mutation| experiments.iter().any(|it| it.mutation == *planned);
    let is_untried = |line: &&Vec<Instruction>| {
        let mut planned = line.iter().flat_map(|it| it.candidate.mutations());
        line[0].outcome() != Some(Outcome::Success) && planned.any(|it| !was_run(&it.1))
    };
    let untried = lines.values().filter(is_untried).count();
    Counts {
        all: stages(None),
        detectors,
        slice,
        experiments: experiments.len(),
        successes,
        untried,
    }
}
