//! What every format says of a cause.

use std::borrow::Cow;

use etio_core::counted;
use etio_why::{
    Answer, Cause, CommitSummary, Culprit, Place, RevertPatch, Stop, SubmoduleCommit, Verdict,
};

use super::{hunk, packages, slowdown};
use crate::terminal::short;

pub(crate) const UNCOMMITTED: &str = "your uncommitted changes";

/// Words, then a commit that each format names in its own way, and then more words.
pub(crate) struct Sentence<'a> {
    pub(crate) start: String,
    pub(crate) commit: Option<&'a CommitSummary>,
    pub(crate) end: String,
}

fn plain(words: &str) -> Sentence<'static> {
    Sentence { start: words.to_owned(), commit: None, end: String::new() }
}

fn naming<'a>(start: &str, commit: &'a CommitSummary, end: &str) -> Sentence<'a> {
    Sentence { start: start.to_owned(), commit: Some(commit), end: end.to_owned() }
}

/// A changed fixture or expectation leads the answer. A new example for an old bug does not.
fn leading_edit(cause: &Cause) -> Option<&CommitSummary> {
    let edit = cause.exposed_by.as_ref()?;
    let leads = match &cause.culprit {
        Some(culprit) => culprit.summary.commit == edit.summary.commit || !edit.only_adds,
        None => cause.verdict == Verdict::NeverPassed,
    };
    leads.then_some(&edit.summary)
}

/// The start of a sentence.
pub(crate) fn stopped(stop: Stop) -> &'static str {
    match stop {
        Stop::Interruption => "etio was interrupted",
        Stop::Budget => "The budget ran out",
    }
}

/// What leads a partial answer.
pub(crate) fn partial(answer: &Answer) -> Option<String> {
    let known = match (answer.failures.len(), answer.totals.passed) {
        _ if answer.timing.is_some() => "This is what was known by then".to_owned(),
        (0, 0) => "No test had ended by then".to_owned(),
        (0, passed) => {
            format!("By then {} had passed, and no failure was seen", counted(passed, "test"))
        }
        _ => "This is what was known by then".to_owned(),
    };
    Some(format!("{}, so the answer is partial. {known}.", stopped(answer.stopped_by?)))
}

/// The first line of an answer that has anything to tell.
pub(super) fn title(answer: &Answer) -> Option<String> {
    let causes = &answer.failures;
    let tests = counted(causes.iter().map(|cause| cause.tests.len()).sum(), "failing test");
    match (&answer.timing, causes.len()) {
        (Some(timing), _) => Some(slowdown::title(answer, timing)),
        (None, 0) => None,
        (None, 1) => Some(format!("{tests}, one cause")),
        (None, many) => Some(format!("{tests}, {many} causes")),
    }
}

/// The answer, without a full stop.
pub(crate) fn headline(cause: &Cause) -> Sentence<'_> {
    if let Some(edit) = leading_edit(cause) {
        return naming("Failing since an edit of the tests in ", edit, "");
    }
    if let Some(culprit) = &cause.culprit {
        let start = if cause.slowdown.is_some() { "Slowed down by " } else { "Broken by " };
        return naming(start, &culprit.summary, "");
    }
    if cause.slowdown.is_some() {
        return plain("It is slower, but no commit is confirmed as the cause");
    }
    if let Some(packages) = packages::culprits(cause) {
        return plain(&format!("Broken by {packages}"));
    }
    match (cause.verdict, &cause.changed_by, &cause.runs_since) {
        (Verdict::ChangedFailure, Some(commit), _) => {
            naming("It fails in this way since ", commit, "")
        }
        (Verdict::NeverPassed, _, Some(commit)) => {
            naming("Never passed since ", commit, ", and older revisions cannot run it")
        }
        (Verdict::NeverPassed, ..) => match &cause.searched_since {
            Some(good) => naming("Never passed since ", good, ", and nothing older was tried"),
            None => plain("Never passed: no commit broke this"),
        },
        (Verdict::Environment, ..) if !cause.ignored_files.is_empty() => {
            plain("The cause is a file that git ignores")
        }
        (Verdict::Environment, ..) => {
            plain("The cause seems to be in the environment, not in a commit")
        }
        (Verdict::Flaky, ..) => plain("Flaky: it does not fail every time"),
        (_, _, Some(commit)) => naming("Unconfirmed: revisions before ", commit, " cannot run it"),
        _ => plain("Unconfirmed"),
    }
}

/// What follows the headline, and comes before the evidence for a culprit.
pub(crate) fn context(cause: &Cause) -> Vec<Sentence<'_>> {
    let mut sentences = Vec::new();
    match (leading_edit(cause), &cause.exposed_by, &cause.culprit) {
        (Some(edit), _, Some(culprit)) if edit.commit != culprit.summary.commit => {
            let start = "It passed with the tests of its day. As edited, it disagrees with ";
            sentences.push(naming(start, &culprit.summary, "."));
        }
        (Some(_), _, Some(_)) => {}
        (Some(_), _, None) => {
            sentences.push(plain(
                "It passed before that edit. As edited, it passes at no revision that can run it.",
            ));
        }
        (None, Some(edit), None) => {
            sentences.push(naming(
                "It passes with the tests as they were before ",
                &edit.summary,
                ".",
            ));
        }
        (None, Some(edit), Some(_)) => {
            sentences.push(naming(
                "It passed until an edit of the tests in ",
                &edit.summary,
                " exposed that.",
            ));
        }
        (None, None, _) => {}
    }
    if let Some(earlier) = &cause.earlier_failure {
        sentences.push(plain(&format!("Before that it failed too, with {}", earlier.headline())));
    }
    let written = cause.test_changed_by.iter().filter(|_| cause.exposed_by.is_none());
    sentences.extend(written.map(|it| naming("The test itself was last changed by ", it, ".")));
    let suspect = cause.suspect_changed_by.iter();
    sentences
        .extend(suspect.map(|it| naming("The most suspect line was last changed by ", it, ".")));
    sentences
}

/// What follows the evidence for a culprit.
pub(crate) fn aftermath<'a>(cause: &'a Cause, culprit: &'a Culprit) -> Vec<Sentence<'a>> {
    let collisions = culprit.collides_with.iter();
    let start = "One side of the merge passes by itself, and collides with ";
    let mut sentences = Vec::from_iter(collisions.map(|it| naming(start, it, " on the other.")));
    let details = slowdown::step_of(cause).into_iter().flat_map(slowdown::details);
    sentences.extend(details.map(|it| plain(&it)));
    let other = culprit.other_failure.iter().map(|it| it.headline());
    sentences
        .extend(other.map(|it| plain(&format!("The failure there differs from today's: {it}"))));
    sentences.extend(
        cause.changed_by.iter().map(|it| naming("It fails as it does today since ", it, ".")),
    );
    sentences
}

pub(crate) fn confirmed(cause: &Cause) -> String {
    // Rounded down, so that it never reads as certain.
    let percent = cause.confidence.map(|it| (it * 1000.0).floor() / 10.0);
    percent.map_or("Confirmed".to_owned(), |it| format!("Confirmed with {it}% confidence"))
}

pub(crate) fn sides(cause: &Cause, culprit: &Culprit) -> String {
    if let Some(step) = slowdown::step_of(cause) {
        return slowdown::sides(step, culprit.summary.commit.is_some());
    }
    let (they_pass, fail) =
        if cause.tests.len() == 1 { ("it passes", "fails") } else { ("they pass", "fail") };
    if let Some(base) = &culprit.applied_to {
        return format!(
            "{they_pass} at {}, and {fail} there with this commit's hunks below.",
            short(base)
        );
    }
    match culprit.summary.commit {
        Some(_) => format!("{they_pass} before this commit and {fail} with it."),
        None => format!("{they_pass} at HEAD and {fail} with these changes."),
    }
}

/// Beside hunks or a release that were confirmed, a ranking has little to add.
pub(crate) fn needs_no_suspects(cause: &Cause) -> bool {
    has_hunks(cause) || packages::is_confirmed(cause)
}

pub(crate) fn has_hunks(cause: &Cause) -> bool {
    cause.culprit.as_ref().is_some_and(|culprit| !culprit.hunks.is_empty())
}

/// Where the first hunk stands today.
pub(super) fn place_of_change(cause: &Cause) -> Option<&Place> {
    cause.culprit.as_ref()?.hunks.first()?.working_tree.as_ref()
}

/// What stands above the hunks. `None` if the culprit has none to show.
pub(crate) fn revert(cause: &Cause, culprit: &Culprit) -> Option<String> {
    let Culprit { hunks, all_lines, fixes_working_tree: mends_today, is_minimal, .. } = culprit;
    if hunks.is_empty() {
        return None;
    }
    // No revert was tried there.
    if packages::is_confirmed(cause) && mends_today.is_none() && !is_minimal {
        return Some("It is moved here".to_owned());
    }
    let is_committed = culprit.summary.commit.is_some();
    // A moved, binary or private file has no lines to count.
    let has_lines = hunks.iter().all(|it| !it.removed.is_empty() || !it.added.is_empty());
    let which = match hunk::changed_lines(hunks) {
        lines if has_lines && lines < *all_lines => {
            let whose = if is_committed { "the commit's" } else { "your" };
            format!("{lines} of {whose} {all_lines} changed lines")
        }
        _ if hunks.len() == 1 => "this change".to_owned(),
        _ => format!("these {} changes", hunks.len()),
    };
    let fewer = if *is_minimal { "" } else { " (fewer may do)" };
    let effect = match cause.tests.len() {
        _ if cause.slowdown.is_some() => "makes it quicker",
        1 => "fixes the test",
        _ => "fixes the tests",
    };
    let when = match mends_today {
        _ if !is_committed => "",
        Some(true) => ", at that commit and in your working tree",
        Some(false) => " at that commit, but not in your working tree",
        None => " at that commit",
    };
    Some(format!("Reverting {which}{fewer} {effect}{when}"))
}

pub(super) struct NextStep {
    /// To follow "Next,".
    pub(super) advice: String,
    /// For a shell.
    pub(super) command: String,
}

/// For a confirmed commit or package. The notes tell it for the other verdicts.
pub(super) fn next_step(cause: &Cause) -> Option<NextStep> {
    if let Some(command) = &cause.pin_command {
        return Some(NextStep { advice: "pin the package".to_owned(), command: command.clone() });
    }
    let culprit = cause.culprit.as_ref()?;
    let patch = culprit.patch.as_ref().and_then(|patch| Some((patch, patch.file.as_ref()?)));
    let (offer, command) = match (patch, &culprit.summary.commit) {
        (Some((patch, file)), _) => (
            format!("apply the revert patch ({})", other_tests(patch)),
            format!("git apply {}", quoted(file)),
        ),
        (None, Some(commit)) => {
            ("read the whole commit".to_owned(), format!("git show {}", quoted(short(commit))))
        }
        (None, None) => ("read all your changes".to_owned(), "git diff HEAD".to_owned()),
    };
    let advice = match place_of_change(cause) {
        Some(Place { file, line }) => format!("review the change at {file}:{line}, or {offer}"),
        None => offer,
    };
    Some(NextStep { advice, command })
}

fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

pub(crate) fn submodule(inner: &SubmoduleCommit) -> Sentence<'_> {
    let start = format!("Within the submodule {}, it is broken by ", inner.path);
    naming(&start, &inner.summary, ".")
}

pub(crate) fn instruction(first: &etio_isolate::SuspectLine) -> &'static str {
    match first.outcome {
        Some(etio_isolate::Outcome::Success) => "The instruction without which the test passes",
        _ => "The most suspect instruction",
    }
}

/// What is known of the harm that a patch does.
pub(crate) fn other_tests(patch: &RevertPatch) -> String {
    match patch.still_pass {
        0 => "no other test was run with it".to_owned(),
        1 => "1 other test still passes".to_owned(),
        many => format!("{many} other tests still pass"),
    }
}
