//! The steps, in order: learn, reproduce, detect, isolate, validate, explain.

use std::collections::BTreeSet;

use etio_core::{Watcher, counted};
use etio_process::Case;
use etio_sandbox::Unavailable;

use crate::answer::{Counts, Detector, Failure, Isolation, Outcome, StageCounts};
use crate::candidates::Candidate;
use crate::error::{IsolateError, Result};
use crate::executor::{Executor, Pool};
use crate::failure_point::FailurePoint;
use crate::invariants::Invariants;
use crate::lines::{self, Instruction, Lines};
use crate::messages::{Alteration, Cargo, Findings, MAX_SITES, Mode, Plan};
use crate::program::{self, Program};
use crate::reproduction::{Baseline, Survey};
use crate::request::Request;
use crate::signature::FailureSignature;
use crate::tracing::{self, Lead, Link, Tracer};
use crate::validation::{Experiment, Validator};
use crate::work::Work;
use crate::{candidates, explanation, passing, ranking};

/// Without a failing run, it only adds the passing ones to the request's file of invariants.
pub fn isolate(request: &Request, watcher: &dyn Watcher) -> Result<Isolation> {
    let cases = || request.failing.iter().chain(&request.passing).chain(&request.unsorted);
    let any = cases().next().ok_or(IsolateError::NoPassingRun)?;
    watcher.stage("Preparing the Valgrind tool");
    let executor = Executor::new(request, watcher)?;
    let executable = program::executable(cases(), &request.dir)?;

    watcher.stage("Trying the runs as they are");
    let (passing, failing) = passing::sort(&executor, any)?;
    if failing.is_empty() && request.invariants.is_none() {
        return Err(IsolateError::NoFailingCase);
    }
    let survey = Survey::take(&executor, failing.first().unwrap_or(&any))?;
    let program = Program::read(&executable, &survey.report.files, &request.dir)?;

    watcher.stage("Learning from the passing runs");
    let mut invariants = Invariants::load(request.invariants.as_deref(), &program.builds)?;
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
            answer.warnings.push(format!("`{}` is explained, and {others} left out", case.name));
        }
        Investigation { executor: &executor, case, program, invariants }
            .explain(&survey, &mut answer)?;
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
    fn explain(&self, survey: &Survey, answer: &mut Isolation) -> Result<()> {
        let Self { executor, case, program, invariants } = self;
        executor.watcher.stage("Repeating the failure under Valgrind");
        let plain = Pool::new(executor, case, executor.plan(Mode::Plain, &program.plans));
        let baseline = survey.reproduce(&plain, case, invariants, &mut answer.warnings)?;
        let (findings, leads) = self.trace(&baseline, &mut answer.warnings)?;
        answer.warnings.extend(cautions(&baseline, &findings, &leads));

        executor.watcher.stage("Running the program in altered states");
        let candidates = candidates::gather(&findings, &leads, invariants);
        let corrupting = candidates.iter().filter(|it| it.corrupts()).map(|it| it.visit.site);
        let validator = Validator {
            pool: &plain,
            baseline: &baseline,
            passing_steps: invariants.steps,
            work: self.work(&baseline, &findings, &candidates),
            corrupting: corrupting.collect(),
        };
        answer.warnings.extend(executor.sandbox.as_ref().err().map(Unavailable::explain));
        let experiments = if baseline.repeats && executor.sandbox.is_ok() {
            validator.validate(&candidates)?
        } else {
            Vec::new()
        };

        let stack: Vec<_> = findings.stack.iter().map(|&site| program.place(site)).collect();
        // Wrong output and an error exit surface in code that only reports what others did.
        let fails_in_place = findings.has_panicked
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
        let slice: BTreeSet<_> = findings.slice.iter().map(|it| program.place(it.site)).collect();
        answer.counts = count(&leads, &experiments, &lines, slice.len());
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
        baseline: &'w Baseline,
        findings: &'w Findings,
        candidates: &[Candidate],
    ) -> Work<'w> {
        let Baseline { signature, run, output_so_far: output, .. } = baseline;
        let (failing, invariants) = (&run.report, &self.invariants);
        let suspects = Vec::from_iter(candidates.iter().map(|it| it.visit.site));
        let place = |site| self.program.place(site);
        let stack = &findings.stack;
        let point = FailurePoint::new(*signature, failing, stack, invariants, &suspects, place);
        let is_error_exit = matches!(signature, FailureSignature::Status(_))
            && !findings.has_panicked
            && !self.executor.request.runs_tests;
        Work::new(*signature, failing, output, point, is_error_exit, invariants)
    }

    fn trace(
        &self,
        baseline: &Baseline,
        warnings: &mut Vec<String>,
    ) -> Result<(Findings, Vec<Lead>)> {
        let Self { executor, case, program, invariants } = self;
        executor.watcher.stage("Detecting anomalies");
        let learned = invariants.sites.iter().map(|(&site, it)| (site, it.invariant)).collect();
        let plan = Plan { invariants: learned, ..executor.plan(Mode::Detect, &program.plans) };
        let tracer = Tracer { pool: Pool::new(executor, case, plan), baseline };
        let findings = tracer.pass(Cargo::History, Vec::new())?;

        executor.watcher.stage("Carrying tokens to the failure");
        let mut leads = tracing::leads(&findings, invariants, program);
        if !tracer.isolate(&mut leads)? {
            warnings.push("the run is too long to separate all anomalies, so some count as isolated that may not be".to_owned());
        }
        Ok((findings, leads))
    }
}

fn cautions(baseline: &Baseline, findings: &Findings, leads: &[Lead]) -> Vec<String> {
    let report = &baseline.run.report;
    let cause = if report.has_threads {
        "its threads take turns differently"
    } else {
        "it depends on chance or on its surroundings"
    };
    let cautions = [
        (report.has_forked, "the program forks, and only its first process is examined; a cause in a child is not seen".to_owned()),
        (!baseline.repeats, format!("the failing run does not repeat exactly, since {cause}; so the suspects are only ranked, and none is validated")),
        (findings.is_table_full, format!("only the first {MAX_SITES} instructions that ran are watched")),
        (findings.is_slice_cut, "the run is long, so the paths and the size of the slice cover only its end".to_owned()),
        (leads.iter().all(|it| it.link == Link::None), "no anomaly reaches the failure, so the suspects come from its slice and from the other anomalies".to_owned()),
    ];
    cautions.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

fn count(leads: &[Lead], experiments: &[Experiment], lines: &Lines, slice: usize) -> Counts {
    let successes = experiments.iter().filter(|it| it.outcome == Outcome::Success);
    let validated: BTreeSet<_> = successes.map(|it| it.alteration.site).collect();
    let stages = |detector: Option<Detector>| {
        let mut stages = StageCounts::default();
        for lead in leads.iter().filter(|lead| detector.is_none_or(|it| it == lead.detector)) {
            // A success proves a link that tokens cannot see, such as a store that was left out.
            let is_validated = lead.marks.iter().any(|mark| validated.contains(&mark.0));
            stages.initial += 1;
            stages.isolated += usize::from(is_validated || lead.link != Link::None);
            stages.validated += usize::from(is_validated);
        }
        stages
    };
    let detectors = Detector::ALL.map(|it| (it, stages(Some(it)))).into();
    let successes = lines.values().filter(|it| it[0].outcome() == Some(Outcome::Success)).count();
    let was_run = |planned: &Alteration| experiments.iter().any(|it| it.alteration == *planned);
    let is_untried = |line: &&Vec<Instruction>| {
        let mut planned = line.iter().flat_map(|it| it.candidate.alterations());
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
