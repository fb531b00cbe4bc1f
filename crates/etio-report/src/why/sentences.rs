//! The sentences about a cause that all formats share: its verdict, the evidence, and what to do.

use std::borrow::Cow;
use std::collections::HashSet;

use etio_core::counted;
use etio_why::{
    Answer, Cause, CommitSummary, Culprit, Place, RevertPatch, Stop, SubmoduleCommit, Verdict,
};

use super::{hunk, packages, slowdown};
use crate::page::{Line, Span, commit, phrase};
use crate::terminal::short;

pub(crate) const UNCOMMITTED: &str = "your uncommitted changes";
/// A larger change is too large to say that the fault is at its first line.
const MAX_LINES_OF_NARROW_CHANGE: usize = 20;
pub(crate) const LIKELIEST_COMMITS: &str = "Likeliest commits (a ranking, not a proof)";

/// A sentence that may name one commit. The commit is kept apart from the words around it, because
/// each format shows it differently: with its age in a terminal, and as a link on a page.
pub(crate) struct Sentence<'a> {
    pub(crate) start: String,
    pub(crate) commit: Option<&'a CommitSummary>,
    pub(crate) end: String,
}

impl Sentence<'_> {
    /// The sentence as a line of a page.
    pub(crate) fn into_line(self) -> Line {
        let mut line = phrase![self.start];
        line.extend(self.commit.into_iter().flat_map(commit_with_subject));
        line.extend((!self.end.is_empty()).then(|| Span::from(self.end)));
        line
    }
}

pub(crate) fn commit_with_subject(summary: &CommitSummary) -> Line {
    match &summary.commit {
        Some(id) => phrase![commit(id), format!(" “{}”", summary.subject)],
        None => phrase![UNCOMMITTED],
    }
}

fn plain(text: &str) -> Sentence<'static> {
    Sentence { start: text.to_owned(), commit: None, end: String::new() }
}

fn with_commit<'a>(start: &str, commit: &'a CommitSummary, end: &str) -> Sentence<'a> {
    Sentence { start: start.to_owned(), commit: Some(commit), end: end.to_owned() }
}

/// The edit of the tests that the headline names, if any. A changed fixture or expectation is the
/// likely mistake, so it comes first. An edit that only adds a check has merely exposed an old bug.
fn headline_test_edit(cause: &Cause) -> Option<&CommitSummary> {
    let edit = cause.exposed_by.as_ref()?;
    let is_in_headline = match &cause.culprit {
        Some(culprit) => culprit.summary.commit == edit.summary.commit || !edit.only_adds,
        None => cause.verdict == Verdict::NeverPassed,
    };
    is_in_headline.then_some(&edit.summary)
}

/// The start of a sentence about an early stop.
pub(crate) fn stopped(stop: Stop) -> &'static str {
    match stop {
        Stop::Interruption => "etio was interrupted",
        Stop::Budget => "The time budget ran out",
    }
}

/// The first line of an answer that was stopped early.
pub(crate) fn partial(answer: &Answer) -> Option<String> {
    let stop = answer.stopped_by?;
    let known = if answer.timing.is_some() || !answer.failures.is_empty() {
        "This is what was known by then".to_owned()
    } else if answer.totals.passed == 0 {
        "No test had finished by then".to_owned()
    } else {
        let tests = counted(answer.totals.passed, "test");
        format!("By then {tests} had passed, and no failure was seen")
    };
    Some(format!("{}, so the answer is partial. {known}.", stopped(stop)))
}

/// The line above all causes. `None` if no test fails and nothing was timed.
pub(super) fn title(answer: &Answer) -> Option<String> {
    let causes = &answer.failures;
    let tests = counted(causes.iter().map(|cause| cause.tests.len()).sum(), "failing test");
    match (&answer.timing, causes.len()) {
        (Some(timing), _) => Some(slowdown::title(answer, timing)),
        (None, 0) => None,
        (None, 1) => Some(format!("{tests}, one cause")),
        (None, many) if are_distinct(causes) => Some(format!("{tests}, {many} causes")),
        (None, many) => Some(format!("{tests} in {many} groups, which may share a cause")),
    }
}

/// Whether each cause is known, and no commit is blamed twice.
fn are_distinct(causes: &[Cause]) -> bool {
    let mut blamed = HashSet::new();
    causes.iter().all(|cause| match &cause.culprit {
        Some(culprit) => blamed.insert(&culprit.summary.commit),
        None => cause.verdict != Verdict::Unconfirmed,
    })
}

/// The verdict in one sentence, without a full stop.
pub(crate) fn headline(cause: &Cause) -> Sentence<'_> {
    if let Some(edit) = headline_test_edit(cause) {
        return with_commit("Failing since an edit of the tests in ", edit, "");
    }
    if let Some(culprit) = &cause.culprit {
        let start = if cause.slowdown.is_some() { "Slowed down by " } else { "Broken by " };
        return with_commit(start, &culprit.summary, "");
    }
    if cause.slowdown.is_some() {
        return plain("Slower, but no commit is confirmed as the cause");
    }
    if let Some(packages) = packages::culprits(cause) {
        return plain(&format!("Broken by {packages}"));
    }
    match (cause.verdict, &cause.changed_by, &cause.runs_since) {
        (Verdict::ChangedFailure, Some(commit), _) => {
            with_commit("No revision tried passes, but the failure changed with ", commit, "")
        }
        (Verdict::NeverPassed, _, Some(commit)) => {
            with_commit("Never passed since ", commit, ", and older revisions cannot run the test")
        }
        (Verdict::NeverPassed, ..) => match &cause.searched_since {
            Some(good) => {
                with_commit("Never passed since ", good, ", and no older revision was tried")
            }
            None => plain("Never passed: no commit broke this test"),
        },
        (Verdict::Environment, ..) if !cause.ignored_files.is_empty() => {
            plain("The cause is a file that git ignores")
        }
        (Verdict::Environment, ..) => {
            plain("The cause seems to be in the environment, not in a commit")
        }
        (Verdict::Flaky, ..) => plain("Flaky: the test both passes and fails on the same code"),
        (
            Verdict::Confirmed
            | Verdict::Uncommitted
            | Verdict::ChangedFailure
            | Verdict::Unconfirmed,
            _,
            runs_since,
        ) => match runs_since {
            Some(commit) => with_commit(
                "Unconfirmed: no passing revision was found back to ",
                commit,
                ", and older ones cannot run the test",
            ),
            None => plain("Unconfirmed: no commit was proved to be the cause"),
        },
    }
}

/// What is known of the test's own history. It follows the headline.
pub(crate) fn test_history(cause: &Cause) -> Vec<Sentence<'_>> {
    let mut sentences = Vec::from_iter(test_edit(cause));
    if let Some(earlier) = &cause.earlier_failure {
        let earlier = earlier.headline();
        sentences.push(plain(&format!("Before that commit the test failed with {earlier}")));
    }
    if let Some(commit) = cause.test_changed_by.as_ref().filter(|_| cause.exposed_by.is_none()) {
        sentences.push(with_commit("The test itself was last changed by ", commit, "."));
    }
    if let Some(commit) = &cause.suspect_changed_by {
        sentences.push(with_commit("The most suspect line was last changed by ", commit, "."));
    }
    sentences
}

/// What the headline leaves unsaid about an edit of the tests, before which the test passed.
fn test_edit(cause: &Cause) -> Option<Sentence<'_>> {
    let edit = &cause.exposed_by.as_ref()?.summary;
    let is_in_headline = headline_test_edit(cause).is_some();
    Some(match (is_in_headline, &cause.culprit) {
        (true, Some(culprit)) if edit.commit == culprit.summary.commit => return None,
        (true, Some(culprit)) => with_commit(
            "The test passed before that edit. The edited test fails because of an older change, ",
            &culprit.summary,
            ".",
        ),
        (true, None) => plain(
            "The test passed before that edit. The edited test fails at every revision that can \
             run it.",
        ),
        (false, None) => with_commit("The test passes with the test code from before ", edit, "."),
        (false, Some(_)) => with_commit(
            "The test passed until an edit of the tests in ",
            edit,
            " exposed the problem.",
        ),
    })
}

/// "Confirmed", with the confidence if the proof is statistical, as for a flaky failure.
pub(crate) fn confirmed(cause: &Cause) -> String {
    // The confidence is rounded down, so that it never reads as 100%.
    let percent = cause.confidence.map(|it| (it * 1000.0).floor() / 10.0);
    percent.map_or("Confirmed".to_owned(), |it| format!("Confirmed with {it}% confidence"))
}

/// What the test runs have shown of a culprit. The text follows [`confirmed`] and a colon.
pub(crate) fn evidence(cause: &Cause, culprit: &Culprit) -> String {
    if let Some(step) = slowdown::step_of(cause) {
        return slowdown::evidence(step, culprit.summary.commit.is_some());
    }
    let newer = culprit.newer_tests.len();
    let (tests_pass, fail) = match (cause.tests.len().saturating_sub(newer), newer) {
        (1, 0) => ("the test passes".to_owned(), "fails"),
        (_, 0) => ("the tests pass".to_owned(), "fail"),
        (1, _) => ("the first test passes".to_owned(), "fails"),
        (older, _) => (format!("the first {older} tests pass"), "fail"),
    };
    let shown = match (&culprit.applied_to, &culprit.summary.commit) {
        (Some(base), _) => format!(
            "{tests_pass} at {}, and {fail} there once the hunks below are applied.",
            short(base)
        ),
        (None, Some(_)) => format!("{tests_pass} before this commit and {fail} with it."),
        (None, None) => format!("{tests_pass} at HEAD and {fail} with these changes."),
    };
    match newer {
        0 => shown,
        1 => format!("{shown} The other is too new to run before it."),
        _ => format!("{shown} The other {newer} are too new to run before it."),
    }
}

/// Further facts about a culprit. They follow its [`evidence`].
pub(crate) fn culprit_details<'a>(cause: &'a Cause, culprit: &'a Culprit) -> Vec<Sentence<'a>> {
    let mut sentences = Vec::new();
    for commit in &culprit.collides_with {
        let start = "One side of the merge passes by itself, but fails together with ";
        sentences.push(with_commit(start, commit, " from the other side."));
    }
    if let Some(step) = slowdown::step_of(cause) {
        sentences.extend(slowdown::details(step).iter().map(|text| plain(text)));
    }
    if let Some(failure) = &culprit.other_failure {
        let failure = failure.headline();
        sentences.push(plain(&format!("At that commit the test fails in another way: {failure}")));
    }
    if let Some(commit) = &cause.changed_by {
        sentences.push(with_commit("The failure that you see now began with ", commit, "."));
    }
    sentences
}

/// Once test runs have confirmed the hunks or a release, a ranking of suspects has little to add.
pub(crate) fn needs_no_suspects(cause: &Cause) -> bool {
    has_hunks(cause) || packages::is_confirmed(cause)
}

pub(crate) fn has_hunks(cause: &Cause) -> bool {
    cause.culprit.as_ref().is_some_and(|culprit| !culprit.hunks.is_empty())
}

/// Where the culprit's first hunk is in the working tree. `None` if there are several hunks and the
/// search was cut short, since the first may then be harmless.
pub(super) fn place_of_change(cause: &Cause) -> Option<&Place> {
    let culprit = cause.culprit.as_ref().filter(|it| it.is_minimal || it.hunks.len() == 1)?;
    culprit.hunks.first()?.working_tree.as_ref()
}

/// The start of a sentence, from the description of a change pattern such as "added a branch".
pub(crate) fn kind_of_change(description: &str) -> String {
    match description.strip_prefix("changed ") {
        Some(object) => format!("The change modified {object}"),
        None => format!("The change {description}"),
    }
}

/// The sentence above the hunks. `None` if the culprit has no hunks to show.
pub(crate) fn revert(cause: &Cause, culprit: &Culprit) -> Option<String> {
    let Culprit { hunks, all_lines, is_minimal, .. } = culprit;
    let fixes_working_tree = culprit.fixes_working_tree;
    if hunks.is_empty() {
        return None;
    }
    // The commit upgrades a confirmed package, and no revert of its hunks was tried.
    if packages::is_confirmed(cause) && fixes_working_tree.is_none() && !is_minimal {
        return Some("The package's version changes here".to_owned());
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
    let caveat = if *is_minimal { "" } else { " (less may be enough)" };
    let effect = match cause.tests.len() {
        _ if cause.slowdown.is_some() => "makes it faster",
        1 => "fixes the test",
        _ => "fixes the tests",
    };
    let scope = match fixes_working_tree {
        _ if !is_committed => "",
        Some(true) if !culprit.newer_tests.is_empty() => " in your working tree",
        Some(true) => ", at that commit and in your working tree",
        Some(false) => " at that commit, but not in your working tree",
        None => " at that commit",
    };
    Some(format!("Reverting {which}{caveat} {effect}{scope}"))
}

pub(crate) struct NextStep {
    /// The text follows "Next,", and has no full stop.
    pub(crate) advice: String,
    /// A shell command that carries out the advice.
    pub(crate) command: Option<String>,
}

/// `None` if only the notes can tell what to do.
pub(crate) fn next_step(cause: &Cause) -> Option<NextStep> {
    if let Some(command) = &cause.pin_command {
        let advice = "pin the package".to_owned();
        return Some(NextStep { advice, command: Some(command.clone()) });
    }
    match &cause.culprit {
        Some(culprit) => Some(next_step_for_culprit(cause, culprit)),
        None => next_step_without_culprit(cause),
    }
}

fn next_step_for_culprit(cause: &Cause, culprit: &Culprit) -> NextStep {
    let patch = culprit.patch.as_ref().and_then(|patch| Some((patch, patch.file.as_ref()?)));
    let (offer, command) = match (patch, &culprit.summary.commit) {
        (Some((patch, file)), _) => (
            format!("apply the revert patch ({})", other_tests(patch)),
            format!("git apply {}", shell_quoted(file)),
        ),
        (None, Some(_)) => ("read the whole commit".to_owned(), git_show(&culprit.summary)),
        (None, None) => ("read all your changes".to_owned(), git_show(&culprit.summary)),
    };
    let advice = match place_of_change(cause) {
        Some(Place { file, line })
            if hunk::changed_lines(&culprit.hunks) > MAX_LINES_OF_NARROW_CHANGE =>
        {
            format!(
                "review the whole change, which starts at {file}:{line}, and the code that it calls, or {offer}"
            )
        }
        Some(Place { file, line }) => format!("review the change at {file}:{line}, or {offer}"),
        None if !culprit.is_minimal && culprit.hunks.len() > 1 => {
            format!("{offer}, since the cause was not narrowed down to one place")
        }
        None => offer,
    };
    NextStep { advice, command: Some(command) }
}

fn next_step_without_culprit(cause: &Cause) -> Option<NextStep> {
    let (advice, commit) = match cause.verdict {
        Verdict::NeverPassed => match headline_test_edit(cause) {
            Some(edit) => (
                "check whether that edit of the tests is right. If it is, it has exposed an older bug",
                Some(edit),
            ),
            None => {
                ("check what the test expects. If that is right, fix the code under test", None)
            }
        },
        Verdict::ChangedFailure => {
            ("review the commit that changed the failure", Some(cause.changed_by.as_ref()?))
        }
        Verdict::Environment if !cause.ignored_files.is_empty() => {
            ("check that ignored file, or move it out of the way", None)
        }
        Verdict::Environment if packages::is_confirmed(cause) => return None,
        Verdict::Environment => (
            "find out whether the test passes on another machine. If it does, compare the two, and \
             if not, read the suspects",
            None,
        ),
        Verdict::Flaky => {
            ("look for what varies between runs, such as timing, random values or test order", None)
        }
        Verdict::Unconfirmed => match (cause.suspects.is_empty(), cause.commits.first()) {
            (false, Some(likeliest)) => (
                "follow any advice above, read the suspect lines below, or review the commit that \
                 is ranked first",
                Some(&likeliest.summary),
            ),
            (true, likeliest) => (
                "follow any advice above, or review the commit that is ranked first",
                Some(&likeliest?.summary),
            ),
            (false, None) => ("follow any advice above, or read the suspect lines below", None),
        },
        Verdict::Confirmed | Verdict::Uncommitted => return None,
    };
    Some(NextStep { advice: advice.to_owned(), command: commit.map(git_show) })
}

/// The command that shows a commit, or the uncommitted changes.
fn git_show(summary: &CommitSummary) -> String {
    match &summary.commit {
        Some(commit) => format!("git show {}", shell_quoted(short(commit))),
        None => "git diff HEAD".to_owned(),
    }
}

fn shell_quoted(argument: &str) -> Cow<'_, str> {
    shlex::try_quote(argument).unwrap_or_default()
}

pub(crate) fn submodule(inner: &SubmoduleCommit) -> Sentence<'_> {
    let start = format!("Within the submodule {}, the culprit is ", inner.path);
    with_commit(&start, &inner.summary, ".")
}

/// The heading above the instruction that `--isolate` ranks first.
pub(crate) fn instruction_title(first: &etio_isolate::SuspectLine) -> &'static str {
    match first.outcome {
        Some(etio_isolate::Outcome::Success) => "Skipping this instruction makes the test pass",
        _ => "The most suspect instruction",
    }
}

/// How many other tests are known to pass with a revert patch.
pub(crate) fn other_tests(patch: &RevertPatch) -> String {
    match patch.still_pass {
        0 => "no other test was run with it".to_owned(),
        1 => "1 other test still passes".to_owned(),
        many => format!("{many} other tests still pass"),
    }
}
