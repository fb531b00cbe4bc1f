//! Explains why a recording has no test runner or no coverage, and what would fix that.

use crate::command::TestCommand;
use crate::error::RecordError;
use crate::recording::Recording;
use crate::runtimes::{registry, runtimes};

const AS_ONE_TEST: &str = "it counts as one test, judged by its exit status";
const FROM_REPORT: &str = "the outcomes come from the command's own report, which has no coverage, \
                           so no function can be ranked";
const OWN_COVERAGE: &str = "no coverage is recorded while the command measures its own, so no \
                            function can be ranked; run it without coverage";

/// Adds a warning to the recording. It fails instead if there is no coverage and the command
/// requires some.
pub(crate) fn explain(
    command: &TestCommand,
    mut recording: Recording,
    probe_build_problem: Option<String>,
) -> Result<Recording, RecordError> {
    if recording.is_from_reports() {
        recording.runs.warnings.push(FROM_REPORT.to_owned());
        return Ok(recording);
    }
    if recording.metadata.has_own_coverage && !recording.fails_after_its_tests() {
        recording.runs.warnings.push(OWN_COVERAGE.to_owned());
        return Ok(recording);
    }
    let lacks_coverage = recording.runs.functions.is_empty();
    let has_runner = !recording.has_no_runner();
    let build_problem = probe_build_problem.map(|build_problem| {
        format!(
            "etio built the project with coverage in the sandbox, but cannot use that build: \
             {build_problem}"
        )
    });
    recording.runs.warnings.extend(build_problem.clone().filter(|_| !lacks_coverage));
    // Interpreted tests that fail while loading call no function, so missing coverage is normal
    // there.
    if has_runner && (!lacks_coverage || !recording.may_be_compiled()) {
        return Ok(recording);
    }
    let warnings = &mut recording.runs.warnings;
    if !has_runner && recording.runs.tests.len() > 1 {
        warnings
            .push(format!("the command failed although none of its tests did, so {AS_ONE_TEST}"));
        return Ok(recording);
    }
    if !lacks_coverage {
        warnings.push(format!("etio saw no test runner in this command, so {AS_ONE_TEST}"));
        return Ok(recording);
    }
    // A probe that knows the reason has left a warning that says what it could not record.
    let gives_reason = |it: &mut String| it.contains("recorded") || it.contains("no coverage");
    let found = warnings.extract_if(.., gives_reason).last();
    let advice = found.unwrap_or_else(|| usual_advice(command));
    let advice = match build_problem {
        Some(build_problem) => format!("{advice}. {build_problem}"),
        None => advice,
    };
    let problem = if !has_runner {
        "etio saw no test runner in this command, and none of the project's code"
    } else if recording.was_probed {
        "etio saw none of the project's code run"
    } else {
        "the tests ran without coverage instrumentation"
    };
    if !command.may_go_unrecorded {
        return Err(RecordError::NoCoverage { problem, advice, ended: recording.ended });
    }
    warnings.push(if has_runner {
        format!("{problem}, so no function can be ranked: {advice}")
    } else {
        format!("{problem}, so {AS_ONE_TEST}, and no function can be ranked: {advice}")
    });
    Ok(recording)
}

/// What the user can do so that etio gets coverage from this command.
fn usual_advice(command: &TestCommand) -> String {
    let specific = runtimes().find_map(|runtime| runtime.recording_advice(command));
    specific.map(str::to_owned).unwrap_or_else(|| {
        let runners = Vec::from_iter(registry().all(|info| info.runners).copied()).join(", ");
        format!(
            "etio records coverage for {runners}, but not inside a container or after `env -i`; \
             from other runners it reads TAP and JUnit XML, and `etio import` reads what other \
             tools record"
        )
    })
}
