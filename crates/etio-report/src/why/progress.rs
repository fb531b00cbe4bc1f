//! What `etio why` shows while it runs: its stages, a log of test runs, and intermediate results.

use etio_core::{Watcher, counted};
use etio_why::{
    CommitSummary, Divergence, Event, Events, KnownCulprit, Launch, LaunchResult, Stage, Update,
    Verdict,
};

use super::clipping::{HEADLINE_WIDTH, SHOWN_TESTS, SUBJECT_WIDTH};
use super::{hunk, sentences};
use crate::terminal::{clipped, escaped, short};

/// Passes each stage on to a [`Watcher`], and each launch of the test command as a detail.
pub struct Progress<'a>(pub &'a dyn Watcher);

impl Events for Progress<'_> {
    fn emit(&self, event: Event) {
        match event {
            Event::Stage(stage) => self.0.stage(stage_title(stage)),
            Event::Progress { done, total } => self.0.progress(done as u64, Some(total as u64)),
            Event::Output { launch, line } => {
                let source = launch.map_or("build".to_owned(), |number| number.to_string());
                self.0.detail(&format!("{source:>7} | {line}"));
            }
            Event::Update(update) => {
                if let Update::Run(launch) = &*update {
                    self.0.detail(&log_line(launch));
                }
            }
        }
    }
}

fn log_line(Launch { number, purpose, commit, test, result, message, seconds }: &Launch) -> String {
    let place = commit.as_deref().map_or("the working tree", short);
    let test = test.as_deref().unwrap_or("the command");
    let result = match result {
        LaunchResult::Passes => "passes",
        LaunchResult::Fails => "fails",
        LaunchResult::CannotRun => "cannot run",
        LaunchResult::Stopped => "was stopped",
    };
    let message = message.as_ref().map_or(String::new(), |message| format!(" ({message})"));
    let purpose = stage_title(*purpose);
    format!("launch {number}, {seconds:.2} s: {purpose}: at {place}, {test} {result}{message}")
}

/// One line about an intermediate result, escaped for a terminal. `None` if the update is not
/// worth showing to a user who is waiting.
pub fn update_line(update: &Update) -> Option<String> {
    match update {
        Update::Run(_) => None,
        Update::Failures { failures, .. } => {
            let first = failures.first()?;
            let test = clipped(&first.test, HEADLINE_WIDTH);
            if !first.failure.outcome.is_failure() {
                return Some(format!("Slower: {test} ({})", escaped(&first.failure.message)));
            }
            let headline = clipped(&first.failure.headline(), HEADLINE_WIDTH);
            Some(match failures.len() - 1 {
                0 => format!("Failing: {test} ({headline})"),
                more => format!("Failing: {test} ({headline}), and {more} more"),
            })
        }
        Update::Suspects { suspects, .. } => {
            let places = suspects.iter().take(SHOWN_TESTS);
            let places = places.map(|it| format!("{} ({}:{})", it.function, it.file, it.line));
            let places = Vec::from_iter(places).join(", ");
            (!places.is_empty()).then(|| format!("Suspects: {}", escaped(&places)))
        }
        Update::Culprit { summary, .. } => Some(format!("Not yet confirmed: {}", name(summary))),
        Update::Confirmed(known) => Some(format!("Confirmed: {}", name(&known.culprit.summary))),
        Update::Hunks(KnownCulprit { culprit, .. }) => {
            let first = culprit.hunks.first()?;
            let place = format!("{}:{}", escaped(&first.file), first.line);
            let size = match hunk::changed_lines(&culprit.hunks) {
                0 => counted(culprit.hunks.len(), "hunk"),
                lines => counted(lines, "changed line"),
            };
            Some(format!("Narrowed to {size}, at {place}"))
        }
        Update::Patch(known) => Some(format!(
            "Revert patch found ({})",
            sentences::other_tests(known.culprit.patch.as_ref()?)
        )),
        Update::Divergence(known) => {
            let Divergence { file, line, .. } = known.culprit.divergence.as_ref()?;
            Some(format!(
                "The runs with and without the change diverge at {}:{line}",
                escaped(file)
            ))
        }
        Update::Verdict { verdict: Verdict::Confirmed | Verdict::Uncommitted, .. } => None,
        Update::Verdict { tests, .. } => {
            Some(format!("No commit is confirmed for {}", clipped(tests.first()?, HEADLINE_WIDTH)))
        }
    }
}

fn name(CommitSummary { commit, subject, .. }: &CommitSummary) -> String {
    let Some(commit) = commit else { return sentences::UNCOMMITTED.to_owned() };
    format!("{} \"{}\"", short(commit), clipped(subject, SUBJECT_WIDTH))
}

fn stage_title(stage: Stage) -> &'static str {
    match stage {
        Stage::Record => "Running the tests with coverage",
        Stage::Mutants => "Trying mutants of the top suspects",
        Stage::CheckMutants => "Checking the mutants that fix the test against passing tests",
        Stage::Rerun => "Rerunning the failing tests",
        Stage::ReadHistory => "Reading the history",
        Stage::Reproduce => "Reproducing the failure in the sandbox",
        Stage::FindPrerequisites => "Checking whether the test is order-dependent",
        Stage::MeasureRate => "Measuring how often the test fails",
        Stage::Time => "Timing the good revision and the working tree",
        Stage::Bisect => "Bisecting the history",
        Stage::BisectBranch => "Bisecting the merged branch",
        Stage::CheckLaterRevisions => "Checking that no later revision passes",
        Stage::CheckOwnTests => "Running revisions with their own tests",
        Stage::Confirm => "Rerunning to confirm",
        Stage::Minimize => "Narrowing the commit down to its hunks",
        Stage::CheckRevert => "Testing the revert",
        Stage::CheckIgnoredFiles => "Running the test without the files that git ignores",
        Stage::CheckOtherTests => "Checking whether other failures have the same cause",
        Stage::CheckPatch => "Running the passing tests with the hunks reverted",
        Stage::Trace => "Tracing the test with and without the change",
        Stage::BisectSubmodule => "Bisecting the submodule",
        Stage::TryOlderPackages => "Trying earlier versions of packages",
        Stage::NarrowPackages => "Narrowing down the packages",
        Stage::BisectReleases => "Bisecting the package's releases",
        Stage::RecordFix => "Running the tests at the fix",
        Stage::RecordParent => "Running the tests at the parent of the fix",
    }
}
