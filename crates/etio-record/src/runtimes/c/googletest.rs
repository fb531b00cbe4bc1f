//! What GoogleTest prints of its tests.

use etio_process::without_colors;
use etio_runs::Outcome;

use crate::runtimes::native::Invocation;
use crate::runtimes::native::verdicts::{SHOWN_LINES, Verdict, Verdicts, place};

pub(crate) fn verdicts(out: &str) -> Verdicts {
    let (out, mut verdicts) = (without_colors(out), Verdicts::default());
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

/// GoogleTest leaves other arguments to the program, which may need them.
pub(crate) fn alone(mut invocation: Invocation, test: &str) -> Invocation {
    invocation.words.retain(|word| !word.starts_with("--gtest_"));
    invocation.words.push(format!("--gtest_filter={test}"));
    invocation
}
