//! Makes sure that the failing run fails as claimed, outside Valgrind and under it.

use std::time::Duration;

use etio_process::Case;

use crate::error::{IsolateError, Result};
use crate::executor::Executor;
use crate::fork_server::{ForkServer, MAX_OUTPUT_SIZE, Run, limited};
use crate::invariants::Invariants;
use crate::messages::{Mode, Report};
use crate::pool::Pool;
use crate::signature::{FailureSignature, Oracle, Termination};

const COMPARED: &str = "as far as its first 256 MiB";
/// The first run of a case that may be endless is stopped after this many instructions.
const FIRST_RUN_STEPS: u64 = 50_000_000;
const MAX_HANG_STEPS: u64 = 3_200_000_000;
const MIN_HANG_STEPS: u64 = 1_000_000;
/// A hang is watched for this many times as long as it took to reach its last new code.
const HANG_MARGIN: u64 = 4;

/// The failing run, as it behaves under the tool without any mutation.
pub(crate) struct FailingRun {
    pub(crate) signature: FailureSignature,
    pub(crate) oracle: Oracle,
    pub(crate) run: Run,
    /// What the run had printed when it failed, including output that was still buffered.
    pub(crate) output_so_far: Vec<u8>,
    /// The number of instructions after which a hang is stopped.
    pub(crate) max_steps: u64,
    /// Whether the run is deterministic. If not, the outcome of a mutated run would prove nothing.
    pub(crate) repeats: bool,
}

/// The first runs of the failing case: one outside Valgrind, and one under it to find its binaries.
pub(crate) struct FirstRuns {
    native: Run,
    native_check: Option<bool>,
    /// The error output of a check that failed, which shows whether the check itself is broken.
    check_stderr: String,
    pub(crate) report: Report,
}

impl FirstRuns {
    pub(crate) fn make(executor: &Executor, case: &Case) -> Result<Self> {
        let plan = executor.plan(Mode::Plain, &[]);
        let mut server = ForkServer::open(executor, case, &plan)?;
        let native = server.run_natively()?;
        let native_check = server.passes_check()?;
        let check_stderr =
            if native_check == Some(false) { server.check_stderr() } else { String::new() };
        if Termination::of(&native) != Termination::Endless {
            let report = server.run_in_full(limited(u64::MAX), executor.time_limit())?.report;
            return Ok(Self { native, native_check, check_stderr, report });
        }
        let mut steps = FIRST_RUN_STEPS;
        loop {
            let timeout = (executor.request.timeout + Duration::from_secs(3))
                * (steps / FIRST_RUN_STEPS) as u32;
            let report = match server.run_in_full(limited(steps), timeout) {
                Err(IsolateError::TooSlow(run)) => return Err(IsolateError::Waits(run)),
                other => other?.report,
            };
            if report.last_discovery * HANG_MARGIN <= steps || steps >= MAX_HANG_STEPS {
                return Ok(Self { native, native_check, check_stderr, report });
            }
            // Only a new server can tell when code first runs, because it has not translated any
            // blocks yet.
            steps *= 8;
            server = ForkServer::open(executor, case, &plan)?;
        }
    }

    pub(crate) fn reproduce(
        &self,
        pool: &Pool,
        case: &Case,
        invariants: &Invariants,
        warnings: &mut Vec<String>,
    ) -> Result<FailingRun> {
        let executor = pool.executor;
        let mut oracle = Oracle::of(case)?;
        let has_oracle = oracle.output.is_some() || executor.request.check.is_some();
        if oracle.statuses.is_empty() {
            oracle.statuses = invariants.statuses.iter().copied().chain([0]).collect();
        }
        let max_steps = match Termination::of(&self.native) {
            Termination::Endless => {
                HANG_MARGIN * self.report.last_discovery.max(invariants.steps) + MIN_HANG_STEPS
            }
            _ => u64::MAX,
        };
        let once = || {
            pool.with(|server| {
                let run = server.run_in_full(limited(max_steps), executor.time_limit())?;
                Ok((oracle.signature(&run, server.passes_check()?), run))
            })
        };
        let (signature, mut run) = once()?;
        let name = case.name.clone();
        let quoted_output = pool.with(|server| Ok(server.quote_output()))?;
        let refusals = pool.with(|server| Ok(server.refusals()))?;
        warnings.extend(
            refusals.iter().map(|explanation| format!("in the failing run, {explanation}")),
        );
        let is_cut = oracle.output.is_some() && run.output.len() as u64 == MAX_OUTPUT_SIZE;
        if is_cut {
            warnings.push(format!("the output is compared only {COMPARED}"));
        }
        if !self.check_stderr.is_empty() {
            warnings
                .push(format!("the check rejects the failing run's output{}", self.check_stderr));
        }
        let natively = oracle.signature(&self.native, self.native_check);
        let signature = match (natively, signature) {
            (None, None) => {
                let status = run.status.and_then(|it| it.code()).unwrap_or(0);
                let hint = if let Some(explanation) = refusals {
                    format!(", and {}", explanation.trim_end_matches('.'))
                } else if is_cut {
                    format!(", and its output is right {COMPARED}")
                } else if has_oracle {
                    ", and its output is right".to_owned()
                } else {
                    ", as a passing run may. If its output is wrong, give the right output with \
                     --expect, or a command that checks it with --check"
                        .to_owned()
                };
                return Err(IsolateError::FailingPasses { run: name, status, hint, quoted_output });
            }
            (Some(natively), None) => {
                return Err(IsolateError::DoesNotRepeat {
                    run: name,
                    natively: natively.to_string(),
                    instead: "passes".to_owned(),
                });
            }
            (_, Some(signature)) => signature,
        };
        if natively != Some(signature) && run.report.caught.is_none() {
            let natively = natively.map_or("passes".to_owned(), |it| it.to_string());
            warnings.push(format!("outside Valgrind the failing run {natively}, and under it {signature}; etio explains the failure under Valgrind"));
        }
        let mut repeats = true;
        for _ in 0..if run.report.has_threads { 4 } else { 1 } {
            let (again, other) = once()?;
            repeats &= again == Some(signature)
                && (other.output == run.output || !has_oracle)
                && run.report.is_repeated_by(&other.report);
        }
        let mut output_so_far = run.output.clone();
        let is_stdout = executor.request.output_file.is_none();
        if is_stdout {
            output_so_far.extend(&run.report.unflushed);
        }
        // What a signal handler does after the crash does not count as the program's work.
        if let (FailureSignature::Crash(_), Some((blocks, printed))) =
            (signature, run.report.before_handler.take())
        {
            run.report.blocks = blocks;
            if is_stdout {
                output_so_far.truncate(printed as usize);
            }
        }
        Ok(FailingRun { signature, oracle, run, output_so_far, max_steps, repeats })
    }
}
