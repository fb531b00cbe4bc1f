//! Records a program that has no test runner. Each case is one run of the program.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::time::Instant;

use etio_core::Watcher;
use etio_process::{Case, Content, Ended, Finished, run_with_input};
use etio_runs::{Failure, Outcome, TestRun};

use crate::cases::Cases;
use crate::command::TestCommand;
use crate::error::RecordError;
use crate::exit_status;
use crate::process_coverage::ProcessCoverage;
use crate::recording::{OutcomeSource, Recording};
use crate::rerun::Rerun;
use crate::session::Session;

const SHOWN_CHARACTERS: usize = 80;

#[derive(Clone, Debug)]
struct Expected {
    status: Option<ExitStatus>,
    code: Option<i32>,
    stdout: Option<Vec<u8>>,
}

/// The expected result of each case, kept from the first run.
struct Expectations(HashMap<String, Option<Expected>>);

pub(crate) fn run(
    cases: &Cases,
    command: &TestCommand,
    rerun: Option<Rerun>,
    watcher: &dyn Watcher,
) -> Result<Recording, RecordError> {
    let mut session = Session::open(command, rerun, &[])?;
    let is_wanted =
        |case: &&Case| rerun.is_none_or(|it| it.tests.iter().any(|test| test.id == case.name));
    let mut all_expected = HashMap::new();
    for (number, case) in cases.cases.iter().filter(is_wanted).enumerate() {
        if rerun.is_none() {
            watcher.progress(number as u64, Some(cases.cases.len() as u64));
        }
        let stdin = bytes(&case.stdin, case)?.unwrap_or_default();
        // The reference program runs outside the sandbox, so reruns reuse its first result.
        let expected = match rerun {
            Some(rerun) => {
                let earlier = rerun.earlier.runtime_state.get::<Expectations>();
                earlier.and_then(|it| it.0.get(&case.name).cloned().flatten())
            }
            None => expected_result(cases, case, &stdin, command, watcher)?,
        };
        let Some(expected) = all_expected.entry(case.name.clone()).or_insert(expected) else {
            session.aggregator.warn(format!(
                "the reference crashes or hangs on {}, so that is skipped",
                case.name
            ));
            session
                .aggregator
                .add_finished(TestRun::new(&case.name, Outcome::Skipped), String::new());
            continue;
        };
        let token = format!("case-{number}");
        let began = Instant::now();
        let mut probed = session.probed(&Vec::from_iter(case.command.iter().map(OsString::from)));
        probed.env("ETIO_TEST", &token);
        let launch = session.confine(&mut probed)?;
        let finished = run_with_input(probed, stdin, session.context.timeout(), watcher)
            .map_err(|it| not_started(&case.command[0], it))?;
        session.end_launch(launch);
        if watcher.check().is_err() {
            return Err(session.interrupted(""));
        }
        let mut test = TestRun::new(&case.name, Outcome::Passed);
        test.milliseconds = began.elapsed().as_millis() as u64;
        session.read_events()?;
        let coverage = session.take_coverage(&token);
        (test.outcome, test.failure) = match finished.status {
            Some(status) => expected.judge(status, &finished, &coverage),
            None => (
                Outcome::TimedOut,
                Some(Failure::timeout(session.context.timeout(), coverage.stack)),
            ),
        };
        test.trace = coverage.trace;
        session.aggregator.add_finished(test, token);
    }
    let ended = Ended::default();
    let mut recording = session.finish(ended, "");
    recording.runtime_state.insert(Expectations(all_expected));
    Ok(Recording { source: OutcomeSource::Cases, is_complete: true, ..recording })
}

/// The result that the case specifies, completed by running the reference program. Returns `None`
/// if the reference crashes or hangs.
fn expected_result(
    cases: &Cases,
    case: &Case,
    stdin: &[u8],
    command: &TestCommand,
    watcher: &dyn Watcher,
) -> Result<Option<Expected>, RecordError> {
    let code = case.expected_status;
    let stdout = bytes(&case.expected_stdout, case)?;
    let Some(reference) = &cases.reference else {
        return Ok(Some(Expected { status: None, code, stdout }));
    };
    let argv: Vec<_> =
        reference.iter().cloned().chain(case.command[1..].iter().map(OsString::from)).collect();
    let good =
        run_with_input(command.in_working_tree(&argv), stdin.to_vec(), command.timeout, watcher);
    let good = good.map_err(|cause| not_started(&argv[0].to_string_lossy(), cause))?;
    watcher.check()?;
    let status = good.status.filter(|status| status.code().is_some());
    Ok(status.map(|_| Expected { status, code, stdout: stdout.or(Some(good.stdout)) }))
}

impl Expected {
    fn judge(
        &self,
        status: ExitStatus,
        finished: &Finished,
        coverage: &ProcessCoverage,
    ) -> (Outcome, Option<Failure>) {
        let code = self.code.or(self.status.and_then(|status| status.code())).unwrap_or(0);
        if status.code() != Some(code) {
            let errors = String::from_utf8_lossy(&finished.stderr);
            let outcome = if status.code().is_some() { Outcome::Failed } else { Outcome::Crashed };
            let mut failure =
                exit_status::failure(&exit_status::describe(status), &errors, coverage);
            if outcome == Outcome::Crashed {
                failure.stack.clone_from(&coverage.stack);
            }
            return (outcome, Some(failure));
        }
        match self.stdout.as_ref().and_then(|expected| first_difference(expected, &finished.stdout))
        {
            Some(message) => (
                Outcome::Failed,
                Some(Failure { kind: "Wrong output".to_owned(), message, stack: Vec::new() }),
            ),
            None => (Outcome::Passed, None),
        }
    }
}

fn first_difference(expected: &[u8], actual: &[u8]) -> Option<String> {
    let lines =
        |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').map(Some).chain([None]);
    let (number, (expected, actual)) =
        lines(expected).zip(lines(actual)).enumerate().find(|(_, (a, b))| a != b)?;
    let show = |line: Option<&[u8]>| match line.map(String::from_utf8_lossy) {
        Some(line) => format!("{:?}", line.chars().take(SHOWN_CHARACTERS).collect::<String>()),
        None => "the end".to_owned(),
    };
    Some(format!("line {} is {}, and should be {}", number + 1, show(actual), show(expected)))
}

fn bytes(content: &Option<Content>, case: &Case) -> Result<Option<Vec<u8>>, RecordError> {
    let unreadable = |cause| RecordError::CaseFile { case: case.name.clone(), cause };
    content.as_ref().map(Content::bytes).transpose().map_err(unreadable)
}

fn not_started(program: &str, cause: io::Error) -> RecordError {
    RecordError::Start { program: program.to_owned(), cause }
}

#[cfg(test)]
mod tests {
    use etio_core::Interrupted;
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn an_interrupted_reference_is_not_taken_for_one_that_hangs() {
        struct Impatient;
        impl Watcher for Impatient {
            fn check(&self) -> Result<(), Interrupted> {
                Err(Interrupted)
            }
        }
        let case = Case {
            name: "only".to_owned(),
            command: vec!["true".to_owned()],
            stdin: None,
            expected_stdout: None,
            expected_status: None,
        };
        let cases = Cases { cases: vec![case], reference: Some(vec!["true".into()]) };
        let project = ScratchDir::new().unwrap();
        let command = TestCommand::of_cases(cases, project.path().into(), project.path().into());
        assert!(matches!(command.record(&Impatient), Err(RecordError::Interrupted(_))));
    }
}
