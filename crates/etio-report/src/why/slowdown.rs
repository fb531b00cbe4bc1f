//! What every format says of a slowdown.

use etio_core::counted;
use etio_why::{
    Answer, CallGrowth, Cause, LineGrowth, Slowdown, SlowdownNote, SlowdownStep, Timing,
    TimingVerdict,
};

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
            many => format!("any of the {many} tests, or of their sum"),
        };
        sentences.push(format!(
            "A slowdown of {what} would have been seen from {:.0}% and {:.0} ms on.",
            timing.noticeable_share * 100.0,
            timing.noticeable_seconds * 1000.0
        ));
    }
    if !timing.unsure.is_empty() {
        let reason = match answer.stopped_by {
            Some(_) => "Not yet settled",
            None => "Not settled, since the runs vary too much or do not all pass",
        };
        sentences.push(format!("{reason}: {}.", some_of(&timing.unsure)));
    }
    if !timing.left_out.is_empty() {
        let tests = some_of(&timing.left_out);
        sentences.push(format!("Not timed, since they do not pass on both sides: {tests}."));
    }
    sentences
}

fn some_of(tests: &[String]) -> String {
    let named = tests[..tests.len().min(NAMED_TESTS)].join(", ");
    match tests.len().saturating_sub(NAMED_TESTS) {
        0 => named,
        more => format!("{named}, and {more} more"),
    }
}

/// What follows "fails" or "takes longer".
pub(crate) fn manner(cause: &Cause) -> String {
    cause.slowdown.as_ref().map_or_else(|| cause.failure.headline(), Slowdown::headline)
}

pub(crate) fn step_of(cause: &Cause) -> Option<&SlowdownStep> {
    cause.slowdown.as_ref().and_then(|Slowdown { step, .. }| step.as_ref())
}

/// The evidence for a culprit, after "Confirmed".
pub(crate) fn sides(step: &SlowdownStep, is_committed: bool) -> String {
    let change = if is_committed { "this commit takes" } else { "these changes take" };
    format!("{change} it {}.", step.headline())
}

/// The culprit's share, and what it did to the counts of calls and lines.
pub(crate) fn details(step: &SlowdownStep) -> Vec<String> {
    let mut sentences = vec![format!("That is {} of the whole slowdown.", percent(step.share))];
    let lines = step.lines.as_deref().unwrap_or_default();
    match step.calls.as_deref() {
        None => {}
        Some([]) if !lines.is_empty() => {}
        Some([]) => sentences.push(
            "The project's functions are not called much more often than before, so the time goes \
             within them, into libraries, or into waiting."
                .to_owned(),
        ),
        Some(calls) => sentences.extend(calls.iter().map(growth)),
    }
    sentences.extend(lines.iter().map(line_growth));
    sentences
}

/// Times are too noisy for single percents.
fn percent(share: f64) -> String {
    match (share * 20.0).round() * 5.0 {
        ..5.0 => "under 5%".to_owned(),
        percent => format!("about {percent:.0}%"),
    }
}

fn growth(CallGrowth { function, caller, was, is, .. }: &CallGrowth) -> String {
    let caller = caller.as_ref().map_or(String::new(), |caller| format!(" from `{caller}`"));
    let was = if *was == 0 { "never".to_owned() } else { with_commas(*was) };
    format!("`{function}` is now called {} times{caller}, and {was} before.", with_commas(*is))
}

fn line_growth(LineGrowth { function, file, line, was, is }: &LineGrowth) -> String {
    let was = if *was == 0 { "none".to_owned() } else { with_commas(*was) };
    let is = with_commas(*is);
    format!(
        "`{function}` now runs {is} lines, and {was} before. The most frequent is {file}:{line}."
    )
}

fn with_commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

pub(super) fn note(note: &SlowdownNote) -> String {
    match note {
        SlowdownNote::NoSingleCommit => {
            "No commit could be shown to be slower than its parent. The time may have grown a little \
             with each of many, or the runs vary too much."
                .into()
        }
        SlowdownNote::WholeMerge => {
            "No commits of the merged branch could be shown to cause this, so the merge as a whole is \
             the answer."
                .into()
        }
        SlowdownNote::QuickOnOtherBranch { fork } => format!(
            "It is slower already at {}, where the good revision's branch left this one. So that \
             branch made it quicker, and today's tree lacks that gain.",
            fork.short()
        ),
        SlowdownNote::NoLongerTheCause { commit } => format!(
            "{} made it slower at the time, but to revert the hunks that did so gains nothing today.",
            commit.short()
        ),
        SlowdownNote::WonBack { commit, by } => format!(
            "{} made it slower at the time, but about half of that time or more was won back by {}, \
             and a revert does not tell whether it still costs any.",
            commit.short(),
            by.short()
        ),
        SlowdownNote::ChangesNoCode { commit } => format!(
            "{} takes longer than its parent, but changes only comments or layout. A cache that fits \
             only one of the two may be the reason.",
            commit.short()
        ),
        SlowdownNote::Unexplained { share } => format!(
            "No commit was confirmed for {} of the slowdown. That time may have grown a little with \
             each of many, or the runs vary too much.",
            percent(*share)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_share_is_not_rounded_up() {
        assert_eq!([0.01, 0.04, 0.98].map(percent), ["under 5%", "about 5%", "about 100%"]);
    }
}
