//! What every format says of a cause.

use etio_why::{Cause, Culprit, Verdict};

/// For a cause without a culprit.
pub(crate) fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::NeverPassed => "Never passed: no commit broke this.",
        Verdict::Environment => "The cause is in the environment, not in a commit.",
        Verdict::Flaky => "Flaky: it does not fail every time.",
        Verdict::Unconfirmed | Verdict::Confirmed | Verdict::Uncommitted => "Unconfirmed.",
    }
}

pub(crate) fn confirmed(cause: &Cause) -> String {
    // Rounded down, so that it never reads as certain.
    let percent = cause.confidence.map(|it| (it * 1000.0).floor() / 10.0);
    percent.map_or("Confirmed".to_owned(), |it| format!("Confirmed with {it}% confidence"))
}

pub(crate) fn sides(cause: &Cause, culprit: &Culprit) -> String {
    let (they_pass, fail) =
        if cause.tests.len() == 1 { ("it passes", "fails") } else { ("they pass", "fail") };
    match culprit.summary.commit {
        Some(_) => format!("{they_pass} before this commit and {fail} with it."),
        None => format!("{they_pass} at HEAD and {fail} with these changes."),
    }
}

/// `None` if the culprit has no hunks to show.
pub(crate) fn undoing(cause: &Cause, culprit: &Culprit) -> Option<String> {
    let which = match (culprit.hunks.len(), culprit.all_hunks) {
        (0, _) => return None,
        (1, 1) => "its only hunk".to_owned(),
        (1, all) => format!("this one of its {all} hunks"),
        (2, 2) => "both of its hunks".to_owned(),
        (some, all) if some == all => format!("all {all} of its hunks"),
        (some, all) => format!("these {some} of its {all} hunks"),
    };
    let when = match culprit.mends_today {
        _ if culprit.summary.commit.is_none() => "",
        Some(true) => ", there and today",
        Some(false) => " there, though not today",
        None if !culprit.is_minimal => " there",
        None => " there; the code has changed again since",
    };
    let fewer = if culprit.is_minimal { "" } else { " (fewer may do)" };
    let them = if cause.tests.len() == 1 { "it" } else { "them" };
    Some(format!("Undoing {which}{fewer} mends {them}{when}"))
}

pub(crate) fn instruction(first: &etio_isolate::SuspectLine) -> &'static str {
    match first.outcome {
        Some(etio_isolate::Outcome::Success) => "The instruction without which the test passes",
        _ => "The most suspect instruction",
    }
}

/// What is known of a patch, after "This patch does so".
pub(crate) fn harm(patch: &etio_why::Mend) -> String {
    match patch.still_pass {
        0 => "but no other test was run with it".to_owned(),
        1 => "and 1 other test still passes with it".to_owned(),
        many => format!("and {many} other tests still pass with it"),
    }
}
