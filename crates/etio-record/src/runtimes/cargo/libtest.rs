//! What Rust's test harness prints of its tests.

use etio_process::without_colors;
use etio_runs::Outcome;

use crate::runtimes::native::Invocation;
use crate::runtimes::native::verdicts::{SHOWN_LINES, Verdict, Verdicts, last_line, place};

/// `errors` has the panics of tests whose output is not captured.
pub(crate) fn verdicts(out: &str, errors: &str) -> Verdicts {
    let (out, mut verdicts) = (without_colors(out), Verdicts::default());
    let mut is_in_list = false;
    for line in out.lines() {
        let said = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... "));
        let listed = line.strip_prefix("    ").filter(|_| is_in_list);
        let (name, outcome) = match (said, listed.or(line.strip_suffix(" --- FAILED"))) {
            (Some((name, "ok")), _) => (name, Outcome::Passed),
            (Some((name, rest)), _) if rest.starts_with("ignored") => (name, Outcome::Skipped),
            (Some((name, "FAILED")), _) | (_, Some(name)) => (name, Outcome::Failed),
            _ => {
                is_in_list = line == "failures:";
                verdicts.is_complete |= line.starts_with("test result: ");
                continue;
            }
        };
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes.into_iter().fold(name, |name, mode| name.trim_end_matches(mode));
        verdicts.tests.insert(name.to_owned(), Verdict::plain(outcome));
    }
    for (name, verdict) in verdicts.tests.iter_mut().filter(|it| it.1.outcome.is_failure()) {
        let section = out.split_once(&format!("---- {name} stdout ----\n")).map(|it| it.1);
        let section =
            section.and_then(|it| it.split("\n---- ").next()?.split("\nfailures:").next());
        let mut texts = section.into_iter().chain([errors]);
        match texts.find_map(|text| last_panic(text, name)) {
            Some(panic) => *verdict = panic,
            None => {
                verdict.message =
                    last_line(section.unwrap_or(errors)).unwrap_or_default().to_owned()
            }
        }
    }
    verdicts
}

/// A doctest panics on a thread named `main`.
fn last_panic(text: &str, name: &str) -> Option<Verdict> {
    let thread = if name.contains(" - ") { "main" } else { name };
    let report = text.rsplit_once(&format!("thread '{thread}'"))?.1;
    let mut lines = report.split_once(" panicked at ")?.1.lines();
    let at = lines.next()?.trim_end_matches(':').rsplit_once(':')?.0;
    let ends = ["note: run with", "stack backtrace:"];
    let is_own = |line: &&str| !line.is_empty() && !ends.iter().any(|end| line.starts_with(end));
    let message = Vec::from_iter(lines.take_while(is_own).take(SHOWN_LINES)).join("\n");
    Some(Verdict { outcome: Outcome::Failed, kind: "panic", message, place: place(at) })
}

pub(crate) fn alone(mut invocation: Invocation, test: &str) -> Invocation {
    invocation.words.truncate(1);
    let words = [test, "--exact", "--include-ignored", "--test-threads=1"];
    invocation.words.extend(words.map(str::to_owned));
    invocation
}
