//! The events of `etio why`, in words.

use etio_core::{Watcher, counted};
use etio_why::{
    CommitSummary, Divergence, Event, Events, KnownCulprit, Launch, LaunchResult, Stage, Update,
    Verdict,
};

use super::{HEADLINE_WIDTH, SHOWN_TESTS, SUBJECT_WIDTH, hunk, sentences};
use crate::terminal::{clipped, escaped, short};

/// Tells a watcher of each stage, and of each launch as a detail.
pub struct Progress<'a>(pub &'a dyn Watcher);

impl Events for Progress<'_> {
    fn emit(&self, event: Event) {
        match event {
            Event::Stage(stage) => self.0.stage(title(stage)),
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
    let test = test.as_deref().unwrap_or("the run");
    let result = match result {
        LaunchResult::Passes => "passes",
        LaunchResult::Fails => "fails",
        LaunchResult::CannotRun => "cannot run",
        LaunchResult::Stopped => "was stopped",
    };
    let message = message.as_ref().map_or(String::new(), |message| format!(" ({message})"));
    let purpose = title(*purpose);
    format!("launch {number}, {seconds:.2} s: {purpose}: at {place}, {test} {result}{message}")
}

/// One line for an update that a waiting user wants to see. It is safe for a terminal.
pub fn finding(update: &Update) -> Option<String> {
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
            let (file, line) = (escaped(&first.file), first.line);
            let size = match hunk::changed_lines(&culprit.hunks) {
                0 => counted(culprit.hunks.len(), "hunk"),
                lines => counted(lines, "changed line"),
            };
            Some(format!("Narrowed to {size}, at {file}:{line}"))
        }
        Update::Patch(known) => Some(format!(
            "A patch reverts that ({})",
            sentences::other_tests(known.culprit.patch.as_ref()?)
        )),
        Update::Divergence(known) => {
            let Divergence { file, line, .. } = known.culprit.divergence.as_ref()?;
            Some(format!("The runs with and without it diverge at {}:{line}", escaped(file)))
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

fn title(stage: Stage) -> &'static str {
    match stage {
        Stage::Record => "Recording the tests",
        Stage::Mutants => "Trying mutants of the top suspects",
        Stage::CheckMutants => "Trying the mutants that fix it on passing tests",
        Stage::Rerun => "Running the failing tests again",
        Stage::ReadHistory => "Reading the history",
        Stage::Reproduce => "Reproducing the failure in the sandbox",
        Stage::FindPrerequisites => "Running it after the tests that came before it",
        Stage::MeasureRate => "Measuring how often it fails",
        Stage::Time => "Timing the good revision and today in turn",
        Stage::Bisect => "Bisecting the history",
        Stage::BisectBranch => "Bisecting the merged branch",
        Stage::CheckLaterRevisions => "Checking that no later revision passes",
        Stage::CheckOwnTests => "Running revisions with their own tests",
        Stage::Confirm => "Confirming by further runs",
        Stage::Minimize => "Narrowing the culprit to its hunks",
        Stage::CheckRevert => "Trying the revert",
        Stage::CheckIgnoredFiles => "Running it without the ignored files",
        Stage::CheckOtherTests => "Running the other tests that it may explain",
        Stage::CheckPatch => "Running the passing tests with the hunks reverted",
        Stage::Trace => "Tracing the test with and without the change",
        Stage::BisectSubmodule => "Bisecting the submodule",
        Stage::TryOlderPackages => "Trying earlier versions of packages",
        Stage::NarrowPackages => "Narrowing down the packages",
        Stage::BisectReleases => "Bisecting the package's releases",
        Stage::RecordFix => "Running the tests at the fix",
        Stage::RecordParent => "Running them at its parent",
    }
}
