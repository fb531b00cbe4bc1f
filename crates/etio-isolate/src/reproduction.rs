//! Makes sure that the runs pass and fail as claimed, outside Valgrind and under it.

use etio_process::Case;

use crate::error::{IsolateError, Result};
use crate::invariants::Invariants;
use crate::lab::{Lab, Pool};
use crate::messages::{Mode, Order, Report};
use crate::program::{Program, describe};
use crate::station::{Run, Station};
use crate::symptom::{Ending, Oracle, Symptom};

/// A first look at a run stops here, since it may be endless.
const SURVEY_STEPS: u64 = 50_000_000;
const MOST_HANG_STEPS: u64 = 3_200_000_000;
const LEAST_HANG_STEPS: u64 = 1_000_000;
/// A hang is watched for so many times as long as it took to reach its last new code.
const HANG_MARGIN: u64 = 4;

/// The failing run, as it goes under the tool when nothing is altered.
pub(crate) struct Baseline {
    pub(crate) symptom: Symptom,
    pub(crate) oracle: Oracle,
    pub(crate) run: Run,
    /// Where to cut a hang short.
    pub(crate) most_steps: u64,
    /// Without that, a different outcome of an altered run would prove nothing.
    pub(crate) repeats: bool,
}

pub(crate) fn limited(most_steps: u64) -> Order {
    Order { most_steps, ..Order::default() }
}

/// Turns the ways in which a run can escape the tool into errors.
pub(crate) fn run_in_full(
    station: &mut Station,
    case: &Case,
    order: Order,
    timeout: std::time::Duration,
) -> Result<Run> {
    let (done, run) = (station.run(order, timeout)?, case.name.clone());
    if let Some(other) = &done.report.executed {
        return Err(IsolateError::Executes {
            run,
            other: String::from_utf8_lossy(other).into_owned(),
        });
    }
    if done.report.is_undecoded {
        let place = done.report.stop.as_ref().map_or_else(|| "generated code".to_owned(), describe);
        return Err(IsolateError::UnknownInstruction { run, place });
    }
    match done.status {
        None => Err(IsolateError::TooSlow(run)),
        Some(_) if !done.has_reported => Err(station.breakdown()),
        Some(_) => Ok(done),
    }
}

/// The passing cases and the failing ones, by what they do outside Valgrind.
pub(crate) fn sort<'c>(lab: &Lab<'c>, any: &Case) -> Result<(Vec<&'c Case>, Vec<&'c Case>)> {
    let (request, pool) = (lab.request, Pool::new(lab, any, lab.plan(Mode::Plain, &[])));
    let cases: Vec<_> = request
        .passing
        .iter()
        .map(|it| (it, true))
        .chain(request.unsorted.iter().map(|it| (it, false)))
        .collect();
    let passes = lab.map(&cases, |&(case, must_pass)| {
        pool.with(|station| {
            // The server must have found its program before the folder is laid out for another case.
            station.await_server()?;
            station.turn_to(case)?;
            let mut oracle = Oracle::of(case)?;
            if !must_pass && oracle.statuses.is_empty() {
                oracle.statuses.push(0);
            }
            let run = station.run_natively()?;
            if let Some(file) = request
                .output_file
                .as_ref()
                .filter(|_| must_pass && !station.output_path().exists())
            {
                return Err(IsolateError::NoOutput { run: case.name.clone(), file: file.clone() });
            }
            let check = if must_pass { None } else { station.passes_check()? };
            match oracle.symptom(&run, check) {
                Some(symptom) if must_pass => {
                    Err(passing_fails(case, symptom.to_string(), station))
                }
                symptom => Ok(symptom.is_none()),
            }
        })
    })?;
    let those =
        |wanted| cases.iter().zip(&passes).filter(move |it| *it.1 == wanted).map(|it| it.0.0);
    Ok((those(true).collect(), request.failing.iter().chain(those(false)).collect()))
}

pub(crate) fn passing_fails(case: &Case, how: String, station: &Station) -> IsolateError {
    IsolateError::PassingFails { run: case.name.clone(), how, said: station.last_words() }
}

/// A first look: the run outside Valgrind, and under it before anything is known of its binaries.
pub(crate) struct Survey {
    native: Run,
    native_check: Option<bool>,
    /// What a check that failed had to say, which shows if it is itself at fault.
    complaint: String,
    pub(crate) report: Report,
}

impl Survey {
    pub(crate) fn take(lab: &Lab, case: &Case) -> Result<Self> {
        let plan = lab.plan(Mode::Plain, &[]);
        let mut station = Station::open(lab, case, &plan)?;
        let native = station.run_natively()?;
        let native_check = station.passes_check()?;
        let complaint =
            if native_check == Some(false) { station.complaint() } else { String::new() };
        if Ending::of(&native) != Ending::Endless {
            let report = run_in_full(&mut station, case, limited(u64::MAX), lab.patience())?.report;
            return Ok(Self { native, native_check, complaint, report });
        }
        let mut steps = SURVEY_STEPS;
        loop {
            let timeout = (lab.request.timeout + std::time::Duration::from_secs(3))
                * (steps / SURVEY_STEPS) as u32;
            let report = match run_in_full(&mut station, case, limited(steps), timeout) {
                Err(IsolateError::TooSlow(run)) => return Err(IsolateError::Waits(run)),
                other => other?.report,
            };
            if report.last_discovery * HANG_MARGIN <= steps || steps >= MOST_HANG_STEPS {
                return Ok(Self { native, native_check, complaint, report });
            }
            // Only a server that has translated nothing sees what code is new.
            (steps, station) = (steps * 8, Station::open(lab, case, &plan)?);
        }
    }

    pub(crate) fn reproduce(
        &self,
        pool: &Pool,
        case: &Case,
        invariants: &Invariants,
        warnings: &mut Vec<String>,
    ) -> Result<Baseline> {
        let lab = pool.lab;
        let mut oracle = Oracle::of(case)?;
        let has_oracle = oracle.output.is_some() || lab.request.check.is_some();
        if oracle.statuses.is_empty() {
            oracle.statuses = invariants.statuses.iter().copied().chain([0]).collect();
        }
        let most_steps = match Ending::of(&self.native) {
            Ending::Endless => {
                HANG_MARGIN * self.report.last_discovery.max(invariants.steps) + LEAST_HANG_STEPS
            }
            _ => u64::MAX,
        };
        let once = || {
            pool.with(|station| {
                let run = run_in_full(station, case, limited(most_steps), lab.patience())?;
                Ok((oracle.symptom(&run, station.passes_check()?), run))
            })
        };
        let ((symptom, run), name) = (once()?, case.name.clone());
        let said = pool.with(|station| Ok(station.last_words()))?;
        if lab.is_confined && said.contains("Permission denied") {
            warnings.push("the failing run was denied something, perhaps because it may write only to its scratch copy and to TMPDIR; name the files that it writes by relative paths".to_owned());
        }
        if !self.complaint.is_empty() {
            warnings.push(format!("the check rejects the failing run's output{}", self.complaint));
        }
        let natively = oracle.symptom(&self.native, self.native_check);
        let symptom = match (natively, symptom) {
            (None, None) => {
                let status = run.status.and_then(|it| it.code()).unwrap_or(0);
                let mend = if has_oracle {
                    ", and its output is right"
                } else {
                    ", which a passing run may. If its output is wrong, give the right one with --expect, or a judge with --check"
                };
                return Err(IsolateError::FailingPasses { run: name, status, mend, said });
            }
            (Some(natively), None) => {
                return Err(IsolateError::DoesNotRepeat {
                    run: name,
                    natively: natively.to_string(),
                    instead: "passes".to_owned(),
                });
            }
            (_, Some(symptom)) => symptom,
        };
        if natively != Some(symptom) && run.report.caught.is_none() {
            let natively = natively.map_or("passes".to_owned(), |it| it.to_string());
            warnings.push(format!("outside Valgrind the failing run {natively}, and under it {symptom}; it is the latter that is explained"));
        }
        let mut repeats = true;
        for _ in 0..if run.report.has_threads { 4 } else { 1 } {
            let (again, other) = once()?;
            // Process ids and the names of scratch folders move the count a little.
            let slack = if run.report.has_threads { 0 } else { run.report.steps / 200 };
            repeats &= again == Some(symptom)
                && (other.output == run.output || !has_oracle)
                && other.report.steps.abs_diff(run.report.steps) <= slack;
        }
        Ok(Baseline { symptom, oracle, run, most_steps, repeats })
    }
}

pub(crate) fn learn(
    lab: &Lab,
    passing: &[&Case],
    program: &Program,
    invariants: &mut Invariants,
) -> Result<()> {
    let plan = lab.plan(Mode::Learn, &program.plans);
    // In batches, so that memory does not grow with the number of runs.
    for batch in passing.chunks(64) {
        let runs = lab.map(batch, |case| {
            let mut station = Station::open(lab, case, &plan)?;
            let run = run_in_full(&mut station, case, limited(u64::MAX), lab.patience())?;
            match Ending::of(&run) {
                Ending::Exit(status) => Ok((run.report, status)),
                Ending::Signal(it) => Err(passing_fails(
                    case,
                    format!("{} under Valgrind", Symptom::Crash(it)),
                    &station,
                )),
                Ending::Endless => Err(IsolateError::TooSlow(case.name.clone())),
            }
        })?;
        runs.iter().for_each(|(report, status)| {
            invariants.add(&report.findings.learned, *status, report.steps)
        });
    }
    Ok(())
}
