//! Tests that have no runner to speak for them: a whole command, a case, or a test of CTest.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use etio_runs::{Failure, Outcome};

use crate::launcher::Launcher;
use crate::native::Ran;

const LONGEST_MESSAGE: usize = 300;

/// As for `git bisect run`, 125 means that it cannot be told. A shell gives 126 and 127 for a
/// program that is not there.
pub(crate) fn outcome(status: ExitStatus) -> Outcome {
    match status.code() {
        Some(0) => Outcome::Passed,
        Some(125..=127) => Outcome::Skipped,
        Some(_) => Outcome::Failed,
        None => Outcome::Crashed,
    }
}

pub(crate) fn describe(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => signal_name(signal as u32),
        None => format!("exit status {}", status.code().unwrap_or_default()),
    }
}

pub(crate) fn signal_name(signal: u32) -> String {
    let status = ExitStatus::from_raw(signal as i32).to_string();
    status.split(['(', ')']).nth(1).unwrap_or(&status).to_owned()
}

/// The message is the first line of the output that tells of a failure, or else its last.
pub(crate) fn failure(kind: &str, output: &str, ran: &Ran) -> Failure {
    let tells = |line: &&str| {
        // A compiler's command line is no error.
        let line = line.to_lowercase().replace("-werror", "").replace("-wno-error", "");
        let is_tally =
            ["0 fail", "0 error", "fail: 0", "fail:  0"].iter().any(|it| line.contains(it));
        !is_tally
            && ["fail", "error", "assert", "not ok", "panic", "segmentation"]
                .iter()
                .any(|it| line.contains(it))
    };
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = lines.clone().find(tells).or(lines.next_back()).unwrap_or_default();
    let message = line.chars().take(LONGEST_MESSAGE).collect();
    match ran.signal {
        Some(signal) => Failure { kind: signal_name(signal), message, stack: ran.stack.clone() },
        None => Failure { kind: kind.to_owned(), message, stack: Vec::new() },
    }
}

/// As a shell would take it.
pub(crate) fn id(words: &[OsString]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "+,-./:=@_%".contains(c);
    let quoted = |word: &OsString| match word.to_string_lossy() {
        word if !word.is_empty() && word.chars().all(is_plain) => word.into_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}

/// What to do so that etio sees the code that this program runs.
pub(crate) fn mend(program: &OsString, folder: &Path) -> &'static str {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_with_the_quotes_that_it_needs() {
        let words = ["sh", "--a=b", "x && y", "it's", ""].map(OsString::from);
        assert_eq!(id(&words), r"sh --a=b 'x && y' 'it'\''s' ''");
    }

    #[test]
    fn a_compilers_flag_tells_of_no_failure() {
        let output = "cc -Werror a.c\n./a\nmake: *** [test] Segmentation fault\nLeaving\n";
        assert!(failure("exit status 2", output, &Ran::default()).message.starts_with("make"));
    }
}
