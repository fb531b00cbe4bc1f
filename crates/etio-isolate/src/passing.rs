//! Separates the passing runs from the failing ones, and learns invariants from those that pass.

use etio_process::Case;

use crate::error::{IsolateError, Result};
use crate::executor::Executor;
use crate::fork_server::{ForkServer, limited};
use crate::invariants::Invariants;
use crate::messages::Mode;
use crate::pool::Pool;
use crate::program::Program;
use crate::signature::{FailureSignature, Oracle, Termination};

/// Passing runs are processed in batches of this size, so that memory use does not grow with their
/// number.
const BATCH: usize = 64;

/// Runs the cases outside Valgrind, and returns the passing ones and the failing ones.
pub(crate) fn sort<'c>(
    executor: &Executor<'c>,
    any: &Case,
) -> Result<(Vec<&'c Case>, Vec<&'c Case>)> {
    let request = executor.request;
    let pool = Pool::new(executor, any, executor.plan(Mode::Plain, &[]));
    let cases: Vec<_> = request
        .passing
        .iter()
        .map(|it| (it, true))
        .chain(request.unsorted.iter().map(|it| (it, false)))
        .collect();
    let passes = executor.map(&cases, |&(case, must_pass)| {
        pool.with(|server| passes(executor, server, case, must_pass))
    })?;
    let those =
        |wanted| cases.iter().zip(&passes).filter(move |it| *it.1 == wanted).map(|it| it.0.0);
    Ok((those(true).collect(), request.failing.iter().chain(those(false)).collect()))
}

fn passes(
    executor: &Executor,
    server: &mut ForkServer,
    case: &Case,
    must_pass: bool,
) -> Result<bool> {
    // The server must have loaded its program before the working directory is rebuilt for another
    // case.
    server.await_server()?;
    server.switch_case(case)?;
    let mut oracle = Oracle::of(case)?;
    if !must_pass && oracle.statuses.is_empty() {
        oracle.statuses.push(0);
    }
    let run = server.run_natively()?;
    if let Some(file) = &executor.request.output_file
        && must_pass
        && !server.output_path().exists()
    {
        return Err(IsolateError::NoOutput { run: case.name.clone(), file: file.clone() });
    }
    let check = if must_pass { None } else { server.passes_check()? };
    match oracle.signature(&run, check) {
        Some(signature) if must_pass => Err(passing_fails(case, signature.to_string(), server)),
        signature => Ok(signature.is_none()),
    }
}

pub(crate) fn learn(
    executor: &Executor,
    passing: &[&Case],
    program: &Program,
    invariants: &mut Invariants,
) -> Result<()> {
    let plan = executor.plan(Mode::Learn, &program.plans);
    for batch in passing.chunks(BATCH) {
        let runs = executor.map(batch, |case| {
            let mut server = ForkServer::open(executor, case, &plan)?;
            let run = server.run_in_full(limited(u64::MAX), executor.time_limit())?;
            match Termination::of(&run) {
                Termination::Exit(status) => Ok((run.report, status)),
                Termination::Signal(it) => Err(passing_fails(
                    case,
                    format!("{} under Valgrind", FailureSignature::Crash(it)),
                    &server,
                )),
                Termination::Endless => Err(IsolateError::TooSlow(case.name.clone())),
            }
        })?;
        runs.iter().for_each(|(report, status)| {
            invariants.add(&report.observations.learned, *status, report.steps)
        });
    }
    Ok(())
}

fn passing_fails(case: &Case, how: String, server: &ForkServer) -> IsolateError {
    let refusals = server.refusals().map(|explanation| format!("\nDuring that run, {explanation}"));
    let quoted_output = server.quote_output() + &refusals.unwrap_or_default();
    IsolateError::PassingFails { run: case.name.clone(), how, quoted_output }
}
