//! Why a recording has no runner or no code in it, and what would fix that.

use crate::runtimes::{listed, runtimes};
use crate::{RecordError, Recording, TestCommand};

const AS_ONE_TEST: &str = "it counts as one test, judged by its exit status";
const FROM_REPORT: &str = "the outcomes are from the command's own report, which does not tell \
                           which lines ran, so no function can be ranked";
const OWN_COVERAGE: &str = "no lines are recorded beside the command's own coverage, so no function \
                            can be ranked; run it without coverage";

/// Adds a warning, or fails if no code was recorded and the command may not go without.
pub(crate) fn explain(
    command: &TestCommand,
    mut recording: Recording,
    flaw_of_probe_build: Option<String>,
) -> Result<Recording, RecordError> {
    if recording.is_from_reports() {
        recording.runs.warnings.push(FROM_REPORT.to_owned());
        return Ok(recording);
    }
    if recording.circumstances.has_own_coverage && !recording.fails_after_its_tests() {
        recording.runs.warnings.push(OWN_COVERAGE.to_owned());
        return Ok(recording);
    }
    let (is_blind, has_runner) = (recording.runs.functions.is_empty(), !recording.has_no_runner());
    let flaw = flaw_of_probe_build
        .map(|flaw| format!("etio's own build with the probe was of no use: {flaw}"));
    recording.runs.warnings.extend(flaw.clone().filter(|_| !is_blind));
    // Interpreted tests that fail as they load run no function, and nothing is wrong with the probe.
    if has_runner && (!is_blind || !recording.may_be_compiled()) {
        return Ok(recording);
    }
    let warnings = &mut recording.runs.warnings;
    if !has_runner && recording.runs.tests.len() > 1 {
        warnings
            .push(format!("the command failed although none of its tests did, so {AS_ONE_TEST}"));
        return Ok(recording);
    }
    if !is_blind {
        warnings.push(format!("saw no test runner in this command, so {AS_ONE_TEST}"));
        return Ok(recording);
    }
    // A probe that found the reason has left a warning.
    let found = warnings.extract_if(.., |it| it.contains("recorded")).last();
    let advice = found.unwrap_or_else(|| usual_advice(command));
    let advice = match flaw {
        Some(flaw) => format!("{advice}. {flaw}"),
        None => advice,
    };
    let blindness = if !has_runner {
        "saw no test runner in this command, and none of the project's code"
    } else if recording.was_probed {
        "saw none of the project's code run"
    } else {
        "the tests ran without the probe"
    };
    if !command.may_go_unrecorded {
        return Err(RecordError::Blind { blindness, advice, ended: recording.ended });
    }
    warnings.push(if has_runner {
        format!("{blindness}, so no function can be ranked: {advice}")
    } else {
        format!("{blindness}, so {AS_ONE_TEST}, and no function can be ranked: {advice}")
    });
    Ok(recording)
}

/// What to do so that etio sees the code that this command runs.
fn usual_advice(command: &TestCommand) -> String {
    let own = runtimes().find_map(|runtime| runtime.recording_advice(command));
    own.map(str::to_owned).unwrap_or_else(|| {
        let runners = Vec::from_iter(listed(|facts| facts.runners).copied()).join(", ");
        format!(
            "etio follows {runners}, but not into a container or past `env -i`; of other runners it \
             reads TAP and JUnit XML, and `etio import` reads what other tools record"
        )
    })
}
