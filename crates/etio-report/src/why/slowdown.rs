//! The sentences about a slowdown that all formats share.

use etio_core::counted;
use etio_why::{
    Answer, CallGrowth, Cause, LineGrowth, Slowdown, SlowdownNote, SlowdownStep, Timing,
    TimingVerdict,
};

use crate::number::with_commas;
use crate::terminal::short;

const NAMED_TESTS: usize = 3;

/// The first line of the answer.
pub(crate) fn title(answer: &Answer, timing: &Timing) -> String {
    let good = short(timing.good.commit.as_deref().unwrap_or_default());
    let culprits = answer.failures.iter().filter(|cause| cause.culprit.is_some()).count();
    match timing.verdict {
        TimingVerdict::Slower if culprits == 0 => format!("Slower than at {good}"),
        TimingVerdict::Slower => format!("Slower than at {good}, {}", counted(culprits, "cause")),
        TimingVerdict::Same => format!("No slowdown since {good}"),
        TimingVerdict::Unsure => format!("Unsure whether anything is slower than at {good}"),
    }
}

/// What was timed and what was not, in whole sentences.
pub(crate) fn scope(answer: &Answer, timing: &Timing) -> Vec<String> {
    let mut sentences = Vec::new();
    if timing.verdict == TimingVerdict::Same {
        let what = match timing.timed {
            0 => "the command".to_owned(),
            1 => "the test".to_owned(),
            many => format!("any of the {many} tests, or of their sum,"),
        };
        sentences.push(format!(
            "A slowdown of {what} would have been detected if it were at least {:.0}% and \
             {:.0} ms.",
            timing.noticeable_share * 100.0,
            timing.noticeable_seconds * 1000.0
        ));
    }
    if !timing.unsure.is_empty() {
        let reason = match answer.stopped_by {
            Some(_) => "Not yet known whether these are slower",
            None => "No result for these, since their timings vary too much or some runs fail",
        };
        sentences.push(format!("{reason}: {}.", first_few(&timing.unsure)));
    }
    if !timing.left_out.is_empty() {
        let tests = first_few(&timing.left_out);
        sentences.push(format!(
            "Not timed, since they do not pass both at the good revision and in your working \
             tree: {tests}."
        ));
    }
    sentences
}

fn first_few(tests: &[String]) -> String {
    let named = tests[..tests.len().min(NAMED_TESTS)].join(", ");
    match tests.len().saturating_sub(NAMED_TESTS) {
        0 => named,
        more => format!("{named}, and {more} more"),
    }
}

/// How the test fails, or how much longer it takes. The text follows "fails" or "takes longer".
pub(crate) fn failure_or_slowdown(cause: &Cause) -> String {
    cause.slowdown.as_ref().map_or_else(|| cause.failure.headline(), Slowdown::headline)
}

/// The culprit's part of the slowdown, if the cause is a slowdown and has a culprit.
pub(crate) fn step_of(cause: &Cause) -> Option<&SlowdownStep> {
    cause.slowdown.as_ref().and_then(|Slowdown { step, .. }| step.as_ref())
}

/// The measured effect of a culprit. The text follows "Confirmed:".
pub(crate) fn evidence(step: &SlowdownStep, is_committed: bool) -> String {
    let change = if is_committed { "this commit raises" } else { "these changes raise" };
    format!("{change} the time {}.", step.headline())
}

/// The culprit's share of the slowdown, and what it did to the counts of calls and lines.
pub(crate) fn details(step: &SlowdownStep) -> Vec<String> {
    let share = rough_percent(step.share);
    let mut sentences = vec![format!("That is {share} of the whole slowdown.")];
    let lines = step.lines.as_deref().unwrap_or_default();
    match step.calls.as_deref() {
        None => {}
        Some([]) if !lines.is_empty() => {}
        Some([]) => sentences.push(
            "The project's functions are not called much more often than before, so the extra \
             time is spent inside them, in libraries, or waiting."
                .to_owned(),
        ),
        Some(calls) => sentences.extend(calls.iter().map(call_growth)),
    }
    sentences.extend(lines.iter().map(line_growth));
    sentences
}

/// Rounds to a multiple of 5%, because measured times are too noisy for more precision.
fn rough_percent(share: f64) -> String {
    match (share * 20.0).round() * 5.0 {
        ..5.0 => "under 5%".to_owned(),
        percent => format!("about {percent:.0}%"),
    }
}

fn call_growth(CallGrowth { function, caller, was, is, .. }: &CallGrowth) -> String {
    let caller = caller.as_ref().map_or(String::new(), |caller| format!(" from `{caller}`"));
    let [was, is] = [*was, *is].map(with_commas);
    format!("`{function}` is now called {is} times{caller}, up from {was}.")
}

fn line_growth(LineGrowth { function, file, line, was, is }: &LineGrowth) -> String {
    let [was, is] = [*was, *is].map(with_commas);
    format!(
        "`{function}` now executes {is} lines, up from {was}. The hottest line is {file}:{line}."
    )
}

pub(super) fn note(note: &SlowdownNote) -> String {
    match note {
        SlowdownNote::NoSingleCommit => "No commit could be shown to be slower than its parent. \
            Many commits may each have added a little time, or the timings vary too much."
            .into(),
        SlowdownNote::WholeMerge => "No commits of the merged branch could be shown to cause the \
            slowdown, so the merge as a whole is blamed."
            .into(),
        SlowdownNote::QuickOnOtherBranch { fork } => format!(
            "It is already slower at {}, where the good revision's branch forked from this one. \
             So that branch made it faster, and your working tree lacks that speed-up.",
            fork.short()
        ),
        SlowdownNote::NoLongerTheCause { commit } => format!(
            "{} caused a slowdown when it was committed, but reverting its hunks gains nothing in \
             your working tree.",
            commit.short()
        ),
        SlowdownNote::WonBack { commit, by } => format!(
            "{} caused a slowdown when it was committed, but later commits up to {} won back \
             about half of that time or more. A revert does not show whether it still costs time.",
            commit.short(),
            by.short()
        ),
        SlowdownNote::ChangesNoCode { commit } => format!(
            "{} is slower than its parent, but changes only comments or formatting. The reason \
             may be a cache that is valid for only one of the two.",
            commit.short()
        ),
        SlowdownNote::Unexplained { share } => format!(
            "No commit was confirmed for {} of the slowdown. Many commits may each have added a \
             little time, or the timings vary too much.",
            rough_percent(*share)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_share_is_not_rounded_up() {
        assert_eq!([0.01, 0.04, 0.98].map(rough_percent), ["under 5%", "about 5%", "about 100%"]);
    }
}
