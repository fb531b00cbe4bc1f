//! Why a recording has no runner or no code in it, and what would mend that.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::launcher::Launcher;
use crate::recording::Runtime;
use crate::{RecordError, Recording, TestCommand};

const AS_ONE_TEST: &str = "it counts as one test, judged by its exit status";

/// Adds a warning, or fails if no code was recorded and the command may not go without.
pub(crate) fn explain(
    command: &TestCommand,
    mut recording: Recording,
) -> Result<Recording, RecordError> {
    let (is_blind, has_runner) = (recording.runs.functions.is_empty(), !recording.has_no_runner());
    let warnings = &mut recording.runs.warnings;
    if recording.runtime == Runtime::Python || (has_runner && !is_blind) {
        return Ok(recording);
    }
    if !is_blind {
        warnings.push(format!("saw no test runner in this command, so {AS_ONE_TEST}"));
        return Ok(recording);
    }
    // A probe that found the reason has left a warning.
    let found = warnings.extract_if(.., |it| it.contains("recorded")).last();
    let mend = found.unwrap_or_else(|| usual_mend(&command.words[0], &command.folder).to_owned());
    let blindness = if !has_runner {
        "saw no test runner in this command, and none of the project's code"
    } else if recording.was_probed || recording.runtime == Runtime::Jvm {
        "saw none of the project's code run"
    } else {
        "the tests ran without the probe"
    };
    if !command.may_go_unrecorded {
        return Err(RecordError::Blind { blindness, mend, ended: recording.ended });
    }
    warnings.push(if has_runner {
        format!("{blindness}, so no function can be ranked: {mend}")
    } else {
        format!("{blindness}, so {AS_ONE_TEST}, and no function can be ranked: {mend}")
    });
    Ok(recording)
}

/// What to do so that etio sees the code that this program runs.
fn usual_mend(program: &OsString, folder: &Path) -> &'static str {
    let mut magic = [0; 4];
    let read = File::open(folder.join(program)).and_then(|mut file| file.read_exact(&mut magic));
    let flags = "compile and link it with the flags that `etio flags c` prints";
    match Launcher::of(program) {
        Launcher::Python => {
            "etio follows pytest and unittest on Python 3.8 or later, with PYTHONPATH passed on \
             and without -I, -E or -S"
        }
        Launcher::Maven | Launcher::Gradle | Launcher::Java => {
            "etio follows JUnit 4 and 5 once the project compiles, with JAVA_TOOL_OPTIONS passed on"
        }
        Launcher::Cargo => "etio follows `cargo test` and nextest on Linux, once the tests compile",
        Launcher::CTest => flags,
        Launcher::Container => "no probe can get into a container; for more, run etio inside it",
        Launcher::Other if read.is_ok() && magic == *b"\x7fELF" => flags,
        Launcher::Other => {
            "etio follows pytest, unittest, JUnit, `cargo test`, and C or C++ that was built with \
             `etio flags c`, but not into a container or past `env -i`; `etio import` reads what \
             other tools record"
        }
    }
}
