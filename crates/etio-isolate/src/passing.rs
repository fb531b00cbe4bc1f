//! Tells the passing runs from the failing ones, and learns from those that pass.

use etio_process::Case;

use crate::error::{IsolateError, Result};
use crate::invariants::Invariants;
use crate::lab::{Lab, Pool};
use crate::messages::Mode;
use crate::program::Program;
use crate::station::{Station, limited};
use crate::symptom::{Ending, Oracle, Symptom};

/// Runs are learned from in batches, so that memory does not grow with their number.
const BATCH: usize = 64;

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
        pool.with(|station| passes(lab, station, case, must_pass))
    })?;
    let those =
        |wanted| cases.iter().zip(&passes).filter(move |it| *it.1 == wanted).map(|it| it.0.0);
    Ok((those(true).collect(), request.failing.iter().chain(those(false)).collect()))
}

fn passes(lab: &Lab, station: &mut Station, case: &Case, must_pass: bool) -> Result<bool> {
    // The server must have found its program before the folder is laid out for another case.
    station.await_server()?;
    station.turn_to(case)?;
    let mut oracle = Oracle::of(case)?;
    if !must_pass && oracle.statuses.is_empty() {
        oracle.statuses.push(0);
    }
    let run = station.run_natively()?;
    if let Some(file) = &lab.request.output_file
        && must_pass
        && !station.output_path().exists()
    {
        return Err(IsolateError::NoOutput { run: case.name.clone(), file: file.clone() });
    }
    let check = if must_pass { None } else { station.passes_check()? };
    match oracle.symptom(&run, check) {
        Some(symptom) if must_pass => Err(passing_fails(case, symptom.to_string(), station)),
        symptom => Ok(symptom.is_none()),
    }
}

pub(crate) fn learn(
    lab: &Lab,
    passing: &[&Case],
    program: &Program,
    invariants: &mut Invariants,
) -> Result<()> {
    let plan = lab.plan(Mode::Learn, &program.plans);
    for batch in passing.chunks(BATCH) {
        let runs = lab.map(batch, |case| {
            let mut station = Station::open(lab, case, &plan)?;
            let run = station.run_in_full(limited(u64::MAX), lab.patience())?;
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

fn passing_fails(case: &Case, how: String, station: &Station) -> IsolateError {
    let refusals = station.refusals().map(|words| format!("\nAs it ran, {words}"));
    let said = station.last_words() + &refusals.unwrap_or_default();
    IsolateError::PassingFails { run: case.name.clone(), how, said }
}
