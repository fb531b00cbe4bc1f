//! The notes of a cause, in words.

use std::collections::BTreeMap;
use std::path::PathBuf;

use etio_core::counted;
use etio_git::Id;
use etio_sandbox::Refusal;
use etio_why::{
    Answer, Backport, BuildHint, CommitSummary, Doubt, Note, Notes, ResultSummary, StaleArtifact,
    Stop, VersionCheck,
};

use super::{packages, sentences};

const MAX_LISTED_COMMITS: usize = 8;

/// To be called on a fresh answer, before it is shown or saved.
pub fn put_notes_into_words(answer: &mut Answer) {
    let stop = answer.stopped_by.unwrap_or(Stop::Interruption);
    for cause in &mut answer.failures {
        let Notes { notes, commits } = std::mem::take(&mut cause.typed_notes);
        cause.notes.extend(notes.iter().map(|note| Wording { commits: &commits, stop }.note(note)));
    }
}

/// To follow "the test".
fn result(result: &ResultSummary) -> String {
    match result {
        ResultSummary::Passes => "passes".to_owned(),
        ResultSummary::Fails(headline) => format!("fails ({headline})"),
        ResultSummary::CannotRun(reason) => format!("cannot run: {reason}"),
    }
}

struct Wording<'a> {
    commits: &'a BTreeMap<Id, CommitSummary>,
    /// For the notes that tell of one.
    stop: Stop,
}

impl Wording<'_> {
    fn name(&self, commit: &Id) -> String {
        match self.commits.get(commit) {
            Some(CommitSummary { commit: None, .. }) => "your uncommitted changes".to_owned(),
            _ => commit.short(),
        }
    }

    /// Each on a line of its own.
    fn list(&self, commits: &[Id]) -> String {
        let line = |id: &Id| match self.commits.get(id) {
            Some(CommitSummary { commit: Some(_), subject, .. }) => {
                format!("\n  {} {subject}", id.short())
            }
            _ => format!("\n  {}", self.name(id)),
        };
        let mut text = String::from_iter(commits.iter().take(MAX_LISTED_COMMITS).map(line));
        if let Some(oldest) = commits.get(MAX_LISTED_COMMITS..).and_then(<[Id]>::last) {
            text += &format!("\n  and so on, back to {}", oldest.short());
        }
        text
    }

    fn note(&self, note: &Note) -> String {
        let stopped = sentences::stopped(self.stop);
        match note {
            Note::OnlyRanked => "Without --no-confirm, experiments settle the commit.".into(),
            Note::NoHistory(error) => format!("No commit can be named: {error}."),
            Note::NoSandbox(error) => format!("The commits are only ranked: {error}."),
            Note::TooManyCauses(limit) => {
                format!(
                    "Experiments stop after {}; see --test and --max-causes.",
                    counted(*limit, "cause")
                )
            }
            Note::BrokeOff(error) => format!("The experiments broke off: {error}."),
            Note::PassedOnRerun => {
                "It passed when only the failing tests ran again. So it fails by \
                chance, or because of a test that runs before it."
                    .into()
            }

            Note::NotReproduced(there) => format!(
                "Today's failure does not show in the sandbox, so no revision was tried. There the test {}",
                result(there)
            ),
            Note::Refused(refusals) => {
                format!("As it ran, {}", Refusal::explain(refusals).unwrap_or_default())
            }
            Note::InstalledCopy(path) => format!(
                "The tests ran an installed copy of {path} that differs from your tree, so no commit \
                 can be blamed. Install the project again, best with `pip install -e .`."
            ),
            Note::BuildHint(hint) => build_hint(hint),
            Note::Seed { option, value } => {
                let (option, seed) =
                    (option.replace('_', "-"), value.trim_start_matches("default:"));
                format!("All runs had the seed of the first: --{option}={seed}.")
            }
            Note::FailureRate { failures, runs } => {
                format!("It fails by chance: today in {failures} of {}.", counted(*runs, "run"))
            }
            Note::NeverFailsAgain { runs } => format!(
                "It failed in your own run, and in none of {} in the sandbox. So it fails seldom, or \
                 only with something that the sandbox keeps from it, such as a port that is taken or \
                 an old temporary file.",
                counted(*runs, "run")
            ),
            Note::TooRareToSearch => "That is too seldom to search the history for.".into(),
            Note::NeverLessFlaky { tried: 0 } => {
                "No commit changed what it runs or reads, so none was found that made it flaky."
                    .into()
            }
            Note::NeverLessFlaky { tried } => format!(
                "It fails about as often at {} tried, so no commit was found that made it flaky.",
                counted(*tried, "other revision")
            ),
            Note::NotFlakierFor { commit } => format!(
                "It seemed to fail less often before {}, but further runs did not bear that out. So \
                 no commit was found that made it flaky.",
                self.name(commit)
            ),

            Note::SearchStopped { tried, open, suspect } => {
                let state = match (suspect, open) {
                    (Some(commit), _) => format!("before {} could be confirmed", self.name(commit)),
                    (None, Some(open)) => {
                        format!("with {} left in question", counted(open.len(), "commit"))
                    }
                    (None, None) if *tried == 0 => "before any other revision was tried".to_owned(),
                    (None, None) => {
                        format!("with no pass at {} tried", counted(*tried, "revision"))
                    }
                };
                format!("{stopped} {state}.")
            }
            Note::OneOf { commits, between } => format!(
                "The culprit is one of {}, between which the test {}{}",
                counted(commits.len(), "commit"),
                result(between),
                self.list(commits)
            ),
            Note::FailsOnlyWhenRecorded => {
                "It fails only while etio records the lines that it runs, and passes otherwise. So \
                 it is set aside. It may measure time, memory or the stack."
                    .into()
            }
            Note::OnlySlow => {
                "It is slow at many revisions, and no limit tells them apart; see --timeout.".into()
            }
            Note::Inconsistent { commit } => format!(
                "The search leads to {}, but further runs before and after it did not all agree.",
                self.name(commit)
            ),
            Note::RefusedSince { commit, refusals } => format!(
                "The search leads to {}, but from there on {}",
                self.name(commit),
                Refusal::explain(refusals).unwrap_or_default()
            ),
            Note::UpgradedSince { commit, upgrade } if upgrade.is_pending => format!(
                "The search leads to {}, but the project pins {} {}, and {}. Install the pinned \
                 versions, and run the tests again.",
                self.name(commit),
                upgrade.package,
                upgrade.pinned.as_deref().unwrap_or_default(),
                match &upgrade.version {
                    Some(version) => format!("you have {version}"),
                    None => "it is not installed".to_owned(),
                }
            ),
            Note::UpgradedSince { commit, upgrade } => format!(
                "The search leads to {}, but that commit ran with today's {} {}, and {}. The later \
                 upgrade may be the cause.",
                self.name(commit),
                upgrade.package,
                upgrade.version.as_deref().unwrap_or_default(),
                match &upgrade.pinned {
                    Some(version) => format!("its own lock file pins {version}"),
                    None if upgrade.is_later_release => "that came out later".to_owned(),
                    None => "may have been written for an earlier release".to_owned(),
                }
            ),
            Note::SiblingCaseFailedBefore { commit, test } => format!(
                "The search leads to {}, but before it {test} fails in just the same way. So that \
                 commit may only have renumbered the tests. Give each a name that says what it checks.",
                self.name(commit)
            ),
            Note::UnsteadyElsewhere { runs } => format!(
                "It failed in each of {} today, but both passed and failed at one other revision. So \
                 a result there may depend on what was built or run before it.",
                counted(*runs, "run")
            ),
            Note::StaleSince { commit, build } => {
                format!(
                    "The search leads to {}, but each revision {}",
                    self.name(commit),
                    old_build(build)
                )
            }
            Note::NoLongerTheCause { commit, suspects } => format!(
                "It has not passed since {}, but that change is not what breaks it today.{}{}",
                self.name(commit),
                if suspects.is_empty() { "" } else { " These wrote the lines that do:" },
                self.list(suspects)
            ),
            Note::NeedsIgnoredFiles { commit: Some(commit), files } => format!(
                "The search leads to {}, but that is where the test begins to need today's {}, which \
                 git ignores. The cause may as well be in there, or in what it is generated from.",
                self.name(commit),
                paths(files)
            ),
            Note::NeedsIgnoredFiles { commit: None, files } => format!(
                "No revision was seen to pass, but each ran with today's {}, which git ignores. The \
                 cause may be in there, or in what it is generated from.",
                paths(files)
            ),

            Note::PassesWithoutIgnoredFiles { files, since } => {
                let since =
                    since.map(|it| format!(" With it, the test fails since {}.", self.name(&it)));
                format!(
                    "It passes without {}, which git ignores.{}",
                    paths(files),
                    since.unwrap_or_default()
                )
            }
            Note::CannotImportProject(hint) => hint.clone(),
            Note::FailsAtGood { good, is_given, versions } => format!(
                "It fails at {} too, {}, with that revision's own tests.{}",
                good.short(),
                if *is_given {
                    "the revision given as good"
                } else {
                    "where etio has seen it pass"
                },
                match versions {
                    VersionCheck::NoRecord => LOOK_OUTSIDE,
                    VersionCheck::Same =>
                        " No version differs from those recorded then. Look at what \
                        else changed outside the repository: data, services, variables, the date.",
                    VersionCheck::Differ => "",
                }
            ),
            Note::DoubtfulAtGood { good, doubt } => {
                format!("It fails at {} too, but {}", good.short(), self.doubt(doubt))
            }
            Note::FailsAtOwnCommit { commit } => format!(
                "It fails at {} too, with that commit's own tests, and hardly stayed red for so long.{LOOK_OUTSIDE}",
                self.name(commit)
            ),
            Note::RedSince { commit } => format!(
                "It passes at no revision since {}, although people went on committing for two weeks \
                 or more.",
                self.name(commit)
            ),
            Note::UnheededLockFile { path, install } => format!(
                "Each revision ran with today's packages, although {} has changed. With --setup \
                 '{install}', such a commit can be found too.",
                path.display()
            ),

            Note::DependenciesOffered => {
                "With --dependencies, etio tries other versions and names the release.".into()
            }
            Note::NoPackageConfirmed(miss) => packages::miss(miss, stopped),
            Note::PinIsNoFix { commit } => format!(
                "That was shown with the code of {}. Today's code does not pass with that version.",
                self.name(commit)
            ),
            Note::OtherFailureWith { package, release } => format!(
                "With {package} {release} it fails in another way. Today's failure comes with a later release."
            ),
            Note::SkippedReleases { package, releases } => format!(
                "These releases of {package} lie between, and could not be installed or run: {}.",
                releases.join(", ")
            ),
            Note::LockedBy { commit, file } => {
                format!("That upgrade came into {} with {}.", file.display(), self.name(commit))
            }

            Note::NoPassSeen(doubt) => {
                format!("No revision was seen to pass, but {}", self.doubt(doubt))
            }
            Note::NoPassSinceGood(good) => format!(
                "As it is written today, it does not pass at {} either, the revision given as good. \
                 Without --good, older ones are searched.",
                good.short()
            ),
            Note::PassesOnOtherBranch { good, fork } => format!(
                "It passes at {}, but not at {}, where that branch left this one. Without --good, \
                 older revisions are searched.",
                good.short(),
                fork.short()
            ),
            Note::NoOlderCode => {
                "The code under test has not changed since the first commit.".into()
            }
            Note::NoPassAnywhere { tried: 0 } => "No commit changed what it runs or reads.".into(),
            Note::NoPassAnywhere { tried } => format!(
                "It does not pass at the {} tried. The other commits of the main line change nothing \
                 that it runs or reads.",
                counted(*tried, "earlier revision")
            ),
            Note::NoPassInSample { revisions, tried } => format!(
                "It passes at none of {} tried, out of {revisions}. If it once did, give --good, or \
                 let --max-revisions try more.",
                counted(*tried, "revision")
            ),
            Note::CannotRunAt { commit, count, result } => format!(
                "It cannot run at {} tried, which may hide a pass. At {}: {}",
                counted(*count, "revision"),
                self.name(commit),
                match result {
                    ResultSummary::Fails(reason) | ResultSummary::CannotRun(reason) => reason,
                    ResultSummary::Passes => "",
                }
            ),
            Note::CannotRunAtOwnCommit { commit } => format!(
                "It cannot run at {} with that commit's own tests, so it is not known whether it \
                 passed then. If it once did, give --good.",
                self.name(commit)
            ),
            Note::RedOrEnvironment { commit } => format!(
                "It fails at {} too, with that commit's own tests. So it was committed failing, or \
                 something outside the repository has changed since.",
                self.name(commit)
            ),
            Note::CameWithSettings { commit, path } => format!(
                "The test came with a change to {} in {}, which older revisions ran without. If the \
                 test needs that change, make it in the test itself or in the command, and try again.",
                path.display(),
                self.name(commit)
            ),
            Note::OlderSuspects => "The most suspect lines are older than the names that the test \
                uses, so the bug may be too. A test in the old names could find its commit."
                .into(),
            Note::FailsEarlierAt { commit, headline } => {
                format!(
                    "At {} another failure comes first, and may hide a pass: {headline}",
                    self.name(commit)
                )
            }

            Note::WholeMerge => {
                "No single commit of the merged branch could be shown to break it, so \
                the merge as a whole is the answer."
                    .into()
            }
            Note::OwnTests => {
                "No earlier revision of the main line passes with today's test code, so \
                each ran with its own."
                    .into()
            }
            Note::LaterRevisionsLeftOut(count) => format!(
                "The test was not run at {}, none of which edits these lines. \
                 --max-revisions runs more.",
                counted(*count, "later revision")
            ),
            Note::StubbedImports => {
                "Today's test file imports names that did not exist then. They \
                were left out, since this test does not use them."
                    .into()
            }
            Note::Backported(backport) => format!(
                "Today's tests do not all compile with older code, so only {} laid over that revision's own.",
                match backport {
                    Backport::Everything | Backport::Files => "the files that this test runs were",
                    Backport::Functions | Backport::OlderFunctions => "this test's function was",
                }
            ),
            Note::FixedByTheSameRevert { test, others: 0 } => {
                format!(
                    "{test} cannot run before this commit, but reverting the same hunks fixes it today."
                )
            }
            Note::FixedByTheSameRevert { test, others } => format!(
                "{test} and {} cannot run before this commit, but reverting the same hunks fixes them today.",
                counted(*others, "other test")
            ),
            Note::StoppedBeforeHunks => format!("{stopped} before the hunks were narrowed."),
            Note::NoDivergence(error) => format!("The test could not be traced: {error}"),
            Note::StoppedBeforePatch => format!("{stopped} before a patch was checked."),
            Note::CanResume => "The same command goes on from there.".into(),
            Note::RevertConflicts => {
                "These hunks cannot be reverted today, since the code has changed again.".into()
            }
            Note::PatchOnRequest => {
                "--patch FILE saves the revert as a patch, once the other tests pass with it."
                    .into()
            }
            Note::PatchBreaks { test, count } => format!(
                "Reverting the change is no fix, since it breaks {}, such as {test}.",
                counted(*count, "other test")
            ),

            Note::Slowdown(note) => super::slowdown::note(note),

            Note::IsolationOffered => {
                "With --isolate, etio also finds the instruction that causes the crash.".into()
            }
            Note::UnfitToIsolate => {
                "No instruction was isolated: that takes a native program that can \
                run this test alone, and a passing test in that same program."
                    .into()
            }
            Note::NothingIsolated(error) => format!(
                "No instruction was isolated: {}.",
                error
                    .as_deref()
                    .unwrap_or("none outside the tests leads to the failure")
                    .trim_end_matches('.')
            ),
        }
    }

    /// To follow "but".
    fn doubt(&self, doubt: &Doubt) -> String {
        match doubt {
            Doubt::Invalid { commit, reason } => {
                format!("some could not be tried. At {}, {reason}", self.name(commit))
            }
            Doubt::Refused(refusals) => Refusal::explain(refusals).unwrap_or_default(),
            Doubt::OldBuild(build) => format!("the test {}", old_build(build)),
            Doubt::Shallow => {
                "this clone is shallow. `git fetch --unshallow` brings the older ones.".into()
            }
            Doubt::NoProjectCode => "the tests ran none of this repository's code. If they use an \
                installed copy of it, install it in editable mode or put it on PYTHONPATH."
                .into(),
            Doubt::Container => {
                "the container may hold today's code. Mount the working directory into \
                it, or build its image with --setup."
                    .into()
            }
            Doubt::Daemon => {
                "a daemon that the command uses, such as Docker's, sees your own tree and \
                not the revision. With ETIO_SANDBOX=landlock, each revision has a path of its own."
                    .into()
            }
            Doubt::TimesOut { had_full_time: true } => {
                "the test may only be slow. --timeout gives it longer.".into()
            }
            Doubt::TimesOut { had_full_time: false } => {
                "each was stopped early, as one that hangs. With --timeout, each gets that long."
                    .into()
            }
        }
    }
}

const LOOK_OUTSIDE: &str =
    " Look at what changed outside the repository: packages, the interpreter, data, the date.";

fn old_build(StaleArtifact { path, changed_source }: &StaleArtifact) -> String {
    let source =
        changed_source.as_ref().map(|it| format!(", although {} has changed since", it.display()));
    format!("ran with today's {}{}.", path.display(), source.unwrap_or_default())
}

fn build_hint(hint: &BuildHint) -> String {
    match hint {
        BuildHint { has_setup: true, .. } => {
            "Your --setup must build all that the tests run, if need be by force.".to_owned()
        }
        BuildHint { command: Some(command), .. } => {
            format!(
                "If the project must be built first, --setup can build each revision: try --setup '{command}'."
            )
        }
        _ => "If the project must be built first, --setup can build each revision.".to_owned(),
    }
}

fn paths(files: &[PathBuf]) -> String {
    Vec::from_iter(files.iter().map(|path| path.to_string_lossy())).join(", ")
}
