//! What Rust's test harness and GoogleTest print of their tests.

use std::collections::BTreeMap;

use etio_process::without_colors;
use etio_runs::Outcome;

const SHOWN_LINES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub(super) outcome: Outcome,
    pub(super) kind: &'static str,
    pub(super) message: String,
    /// The file, as the compiler was given it, and the line of the failed check.
    pub(super) place: Option<(String, u32)>,
}

/// By the name of each test. With terse output, passing tests are absent.
#[derive(Debug, Default)]
pub(super) struct Verdicts {
    pub(super) tests: BTreeMap<String, Verdict>,
    /// The runner got to its summary.
    pub(super) is_complete: bool,
}

impl Verdict {
    fn plain(outcome: Outcome) -> Self {
        Self { outcome, kind: "Failure", message: String::new(), place: None }
    }
}

impl Verdicts {
    /// `errors` has the panics of tests whose output is not captured.
    pub(super) fn of_libtest(out: &str, errors: &str) -> Self {
        let (out, mut verdicts) = (without_colors(out), Self::default());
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

    pub(super) fn of_googletest(out: &str) -> Self {
        let (out, mut verdicts) = (without_colors(out), Self::default());
        verdicts.is_complete = out.contains("[  PASSED  ] ");
        for run in out.split("[ RUN      ] ").skip(1) {
            let (name, rest) = run.split_once('\n').unwrap_or((run, ""));
            let marks = [
                ("[  FAILED  ] ", Outcome::Failed),
                ("[  SKIPPED ] ", Outcome::Skipped),
                ("[       OK ] ", Outcome::Passed),
            ];
            let ends =
                marks.map(|(mark, outcome)| Some((rest.find(&format!("{mark}{name}"))?, outcome)));
            let Some((end, outcome)) = ends.into_iter().flatten().min_by_key(|it| it.0) else {
                continue;
            };
            let mut verdict = Verdict::plain(outcome);
            if let Some((before, after)) = rest[..end].split_once(": Failure\n") {
                verdict.place = before.lines().last().and_then(place);
                // Its messages run over several lines, and the first says least.
                let own = after.lines().take_while(|line| !line.ends_with(": Failure"));
                verdict.message =
                    Vec::from_iter(own.take(SHOWN_LINES).flat_map(str::split_whitespace)).join(" ");
            }
            verdicts.tests.insert(name.to_owned(), verdict);
        }
        verdicts
    }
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

fn place(text: &str) -> Option<(String, u32)> {
    let (file, line) = text.rsplit_once(':')?;
    Some((file.to_owned(), line.parse().ok()?))
}

pub(super) fn last_line(text: &str) -> Option<&str> {
    text.lines().rfind(|line| !line.trim().is_empty())
}
