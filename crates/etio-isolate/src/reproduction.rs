//! Makes sure that the failing run fails as claimed, outside Valgrind and under it.

use std::time::Duration;

use etio_process::Case;

use crate::error::{IsolateError, Result};
use crate::executor::{Executor, Pool};
use crate::fork_server::{ForkServer, MAX_OUTPUT_SIZE, Run, limited};
use crate::invariants::Invariants;
use crate::messages::{Mode, Report};
use crate::signature::{Ending, FailureSignature, Oracle};

const COMPARED: &str = "as far as its first 256 MiB";
/// A first look at a run stops here, since it may be endless.
const SURVEY_STEPS: u64 = 50_000_000;
const MAX_HANG_STEPS: u64 = 3_200_000_000;
const MIN_HANG_STEPS: u64 = 1_000_000;
/// A hang is watched for so many times as long as it took to reach its last new code.
const HANG_MARGIN: u64 = 4;

/// The failing run, as it goes under the tool when nothing is altered.
pub(crate) struct Baseline {
    pub(crate) signature: FailureSignature,
    pub(crate) oracle: Oracle,
    pub(crate) run: Run,
    /// What it had printed when it failed, with what it still held in its buffer.
    pub(crate) output_so_far: Vec<u8>,
    /// Where to cut a hang short.
    pub(crate) max_steps: u64,
    /// Without that, a different outcome of an altered run would prove nothing.
    pub(crate) repeats: bool,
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
    pub(crate) fn take(executor: &Executor, case: &Case) -> Result<Self> {
        let plan = executor.plan(Mode::Plain, &[]);
        let mut server = ForkServer::open(executor, case, &plan)?;
        let native = server.run_natively()?;
        let native_check = server.passes_check()?;
        let complaint =
            if native_check == Some(false) { server.complaint() } else { String::new() };
        if Ending::of(&native) != Ending::Endless {
            let report = server.run_in_full(limited(u64::MAX), executor.patience())?.report;
            return Ok(Self { native, native_check, complaint, report });
        }
        let mut steps = SURVEY_STEPS;
        loop {
            let timeout =
                (executor.request.timeout + Duration::from_secs(3)) * (steps / SURVEY_STEPS) as u32;
            let report = match server.run_in_full(limited(steps), timeout) {
                Err(IsolateError::TooSlow(run)) => return Err(IsolateError::Waits(run)),
                other => other?.report,
            };
            if report.last_discovery * HANG_MARGIN <= steps || steps >= MAX_HANG_STEPS {
                return Ok(Self { native, native_check, complaint, report });
            }
            // Only a server that has translated nothing sees what code is new.
            (steps, server) = (steps * 8, ForkServer::open(executor, case, &plan)?);
        }
    }

    pub(crate) fn reproduce(
        &self,
        pool: &Pool,
        case: &Case,
        invariants: &Invariants,
        warnings: &mut Vec<String>,
    ) -> Result<Baseline> {
        let executor = pool.executor;
        let mut oracle = Oracle::of(case)?;
        let has_oracle = oracle.output.is_some() || executor.request.check.is_some();
        if oracle.statuses.is_empty() {
            oracle.statuses = invariants.statuses.iter().copied().chain([0]).collect();
        }
        let max_steps = match Ending::of(&self.native) {
            Ending::Endless => {
                HANG_MARGIN * self.report.last_discovery.max(invariants.steps) + MIN_HANG_STEPS
            }
            _ => u64::MAX,
        };
        let once = || {
            pool.with(|server| {
                let run = server.run_in_full(limited(max_steps), executor.patience())?;
                Ok((oracle.signature(&run, server.passes_check()?), run))
            })
        };
        let ((signature, mut run), name) = (once()?, case.name.clone());
        let said = pool.with(|server| Ok(server.quote_output()))?;
        let refusals = pool.with(|server| Ok(server.refusals()))?;
        warnings.extend(refusals.iter().map(|words| format!("in the failing run, {words}")));
        let is_cut = oracle.output.is_some() && run.output.len() as u64 == MAX_OUTPUT_SIZE;
        if is_cut {
            warnings.push(format!("the output is compared only {COMPARED}"));
        }
        if !self.complaint.is_empty() {
            warnings.push(format!("the check rejects the failing run's output{}", self.complaint));
        }
        let natively = oracle.signature(&self.native, self.native_check);
        let signature = match (natively, signature) {
            (None, None) => {
                let status = run.status.and_then(|it| it.code()).unwrap_or(0);
                let hint = if let Some(words) = refusals {
                    format!(", and {}", words.trim_end_matches('.'))
                } else if is_cut {
                    format!(", and its output is right {COMPARED}")
                } else if has_oracle {
                    ", and its output is right".to_owned()
                } else {
                    ", which a passing run may. If its output is wrong, give the right one with \
                     --expect, or a judge with --check"
                        .to_owned()
                };
                return Err(IsolateError::FailingPasses { run: name, status, hint, said });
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
            warnings.push(format!("outside Valgrind the failing run {natively}, and under it {signature}; it is the latter that is explained"));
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
        // What a signal handler does after the crash is no part of the program's work.
        if let (FailureSignature::Crash(_), Some((blocks, printed))) =
            (signature, run.report.before_handler.take())
        {
            run.report.blocks = blocks;
            if is_stdout {
                output_so_far.truncate(printed as usize);
            }
        }
        Ok(Baseline { signature, oracle, run, output_so_far, max_steps, repeats })
    }
}
