//! The wording of each note. A note qualifies a verdict, or tells the user what to try next.

use std::collections::BTreeMap;
use std::path::PathBuf;

use etio_core::counted;
use etio_git::Id;
use etio_sandbox::Refusal;
use etio_why::{
    Answer, Backport, BuildHint, CommitSummary, Doubt, Note, Notes, ResultSummary, StaleArtifact,
    Stop, Upgrade, VersionCheck,
};

use super::{packages, sentences, slowdown};

const MAX_LISTED_COMMITS: usize = 8;
const LOOK_OUTSIDE: &str =
    "Look at what changed outside the repository: packages, the interpreter, data, the date.";
const GIVE_THE_RUNNER: &str = " If your command is a script, try giving the test runner itself.";

/// Turns the typed notes of each cause into sentences. Call it once on a new answer, before the
/// answer is shown or saved, because only the sentences are serialised.
pub fn put_notes_into_words(answer: &mut Answer) {
    let stop = answer.stopped_by.unwrap_or(Stop::Interruption);
    for cause in &mut answer.failures {
        let Notes { notes, commits } = std::mem::take(&mut cause.typed_notes);
        let writer = NoteWriter { commits: &commits, stop };
        cause.notes.extend(notes.iter().map(|note| writer.note(note)));
    }
}

struct NoteWriter<'a> {
    /// Every commit that the notes name.
    commits: &'a BTreeMap<Id, CommitSummary>,
    /// What stopped etio early, for the notes that report such a stop.
    stop: Stop,
}

impl NoteWriter<'_> {
    fn name(&self, commit: &Id) -> String {
        match self.commits.get(commit) {
            Some(CommitSummary { commit: None, .. }) => sentences::UNCOMMITTED.to_owned(),
            _ => commit.short(),
        }
    }

    /// Starts a new line for each commit.
    fn commit_list(&self, commits: &[Id]) -> String {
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

    /// The sentence for a commit that bisection found, but that cannot be confirmed.
    fn bisected_but(&self, commit: &Id, objection: &str) -> String {
        format!("Bisection points to {}, but {objection}", self.name(commit))
    }

    fn note(&self, note: &Note) -> String {
        let stopped = sentences::stopped(self.stop);
        match note {
            // Why no revision was tested.
            Note::OnlyRanked => {
                "The commits are only ranked. Run without --no-confirm to bisect them.".into()
            }
            Note::NoHistory(error) => format!("No commit can be named: {error}."),
            Note::NoSandbox(error) => format!("The commits are only ranked: {error}."),
            Note::TooManyCauses(limit) => format!(
                "etio bisects at most {}. Choose this one with --test, or raise --max-causes.",
                counted(*limit, "cause")
            ),
            Note::BrokeOff(error) => format!("An error ended the search: {error}."),
            Note::PassedOnRerun => "The test passed when only the failing tests were rerun. So it \
                fails at random, or because of a test that runs before it."
                .into(),

            // How the failure shows.
            Note::NotReproduced(result) => format!(
                "The failure could not be reproduced in the sandbox, so no revision was tried. In \
                 the sandbox the test {}",
                test_result(result)
            ),
            Note::Refused(refusals) => {
                format!("While the test ran, {}", Refusal::explain(refusals).unwrap_or_default())
            }
            Note::InstalledCopy(path) => format!(
                "The tests ran an installed copy of {path} that differs from your working tree, so \
                 no commit can be blamed. Install the project again, ideally with \
                 `pip install -e .`."
            ),
            Note::BuildHint(hint) => build_hint(hint),
            Note::Seed { option, value } => {
                let option = option.replace('_', "-");
                let seed = value.trim_start_matches("default:");
                format!("All runs used the random seed of the first run: --{option}={seed}.")
            }
            Note::FailureRate { failures, runs } => format!(
                "The test fails at random: in {failures} of {} of your working tree.",
                counted(*runs, "run")
            ),
            Note::NeverFailsAgain { runs } => format!(
                "The test failed in your own run, but in none of {} in the sandbox. So it fails \
                 rarely, or only because of something that the sandbox hides, such as a port in \
                 use or an old temporary file.",
                counted(*runs, "run")
            ),
            Note::TooRareToSearch => "That is too rare to bisect.".into(),
            Note::NeverLessFlaky { tried: 0 } => "No commit changed what the test runs or reads, \
                so none was found that made it flaky."
                .into(),
            Note::NeverLessFlaky { tried } => format!(
                "It fails about as often at the {} tried, so no commit was found that made it \
                 flaky.",
                counted(*tried, "other revision")
            ),
            Note::NotFlakierFor { commit } => format!(
                "The test seemed to fail less often before {}, but more runs did not confirm \
                 that. So no commit was found that made it flaky.",
                self.name(commit)
            ),

            // Why bisection confirms no commit.
            Note::SearchStopped { tried, open, suspect } => {
                let state = match (suspect, open) {
                    (Some(commit), _) => format!("before {} could be confirmed", self.name(commit)),
                    (None, Some(open)) => {
                        format!("with {} left to bisect", counted(open.len(), "commit"))
                    }
                    (None, None) if *tried == 0 => "before any other revision was tried".to_owned(),
                    (None, None) => {
                        format!(
                            "before a good commit was found, after {}",
                            counted(*tried, "revision")
                        )
                    }
                };
                format!("{stopped} {state}.")
            }
            Note::OneOf { commits, between } => format!(
                "The culprit is one of {}. Bisection cannot tell which, because between them the \
                 test {}{}",
                counted(commits.len(), "commit"),
                test_result(between),
                self.commit_list(commits)
            ),
            Note::FailsOnlyWhenRecorded => "The test fails only while etio records coverage, and \
                passes otherwise, so it was not bisected. Check whether it measures time, memory \
                or the stack."
                .into(),
            Note::OnlySlow => "The test is slow at many revisions, and no time limit separates \
                the good ones from the bad. Set a limit with --timeout."
                .into(),
            Note::Inconsistent { commit } => self.bisected_but(
                commit,
                "reruns of the test before and after that commit did not all agree.",
            ),
            Note::RefusedSince { commit, refusals } => {
                let refused = Refusal::explain(refusals).unwrap_or_default();
                self.bisected_but(commit, &format!("from there on {refused}"))
            }
            Note::UpgradedSince { commit, upgrade } => {
                self.bisected_but(commit, &version_mismatch(upgrade))
            }
            Note::SiblingCaseFailedBefore { commit, test } => {
                let objection = format!(
                    "before that commit {test} fails in just the same way. So the commit may only \
                     have renumbered the tests. Give each test a name that says what it checks."
                );
                self.bisected_but(commit, &objection)
            }
            Note::UnsteadyElsewhere { runs } => format!(
                "The test failed in each of {} of your working tree, but both passed and failed \
                 at one other revision. So its result there may depend on what was built or run \
                 earlier.",
                counted(*runs, "run")
            ),
            Note::StaleSince { commit, build } => {
                self.bisected_but(commit, &format!("each revision {}", ran_with_old_build(build)))
            }
            Note::NoLongerTheCause { commit, suspects } => format!(
                "The test has not passed since {}, but that change is not what breaks it now.{}{}",
                self.name(commit),
                if suspects.is_empty() { "" } else { " These commits wrote the lines that do:" },
                self.commit_list(suspects)
            ),
            Note::NeedsIgnoredFiles { commit: Some(commit), files } => {
                let objection = format!(
                    "that is also where the test begins to need your working tree's {}, which git \
                     ignores. The cause may just as well be there, or in what that is generated \
                     from.",
                    joined_paths(files)
                );
                self.bisected_but(commit, &objection)
            }
            Note::PassesWithoutCache { commit, files } => {
                let objection = format!(
                    "at that commit the test passes without {}. If that is a cache, an earlier run \
                     may have filled it with a wrong result. Remove it, and run etio again.",
                    joined_paths(files)
                );
                self.bisected_but(commit, &objection)
            }
            Note::NeedsIgnoredFiles { commit: None, files } => format!(
                "No revision tried passes, but each ran with your working tree's {}, which git \
                 ignores. The cause may be there, or in what that is generated from.",
                joined_paths(files)
            ),

            // Causes outside the repository.
            Note::PassesWithoutIgnoredFiles { files, since } => {
                let since = since
                    .map(|it| format!(" With it, the test has failed since {}.", self.name(&it)));
                format!(
                    "The test passes without {}, which git ignores.{}",
                    joined_paths(files),
                    since.unwrap_or_default()
                )
            }
            Note::CannotImportProject(hint) => hint.clone(),
            Note::FailsAtGood { good, is_given, versions } => {
                let role = match is_given {
                    true => "the revision given as good",
                    false => "where etio has seen it pass",
                };
                let advice = match versions {
                    VersionCheck::NoRecord => &format!(" {LOOK_OUTSIDE}"),
                    VersionCheck::Same => {
                        " Packages and tools have the versions that were recorded then. Look at \
                         what else changed outside the repository: data, services, environment \
                         variables, the date."
                    }
                    VersionCheck::Differ => "",
                };
                format!(
                    "The test also fails at {}, {role}, even with that revision's own \
                     tests.{advice}",
                    good.short()
                )
            }
            Note::DoubtfulAtGood { good, doubt } => format!(
                "The test also fails at the good revision {}, but {}",
                good.short(),
                self.doubt(doubt)
            ),
            Note::FailsAtOwnCommit { commit } => format!(
                "The test also fails at {}, the commit that wrote it, with that commit's own \
                 tests. It probably passed back then, since a failing test is rarely left for so \
                 long. {LOOK_OUTSIDE}",
                self.name(commit)
            ),
            Note::RedSince { commit } => format!(
                "The test passes at no revision since {}, although people kept committing for two \
                 weeks or more.",
                self.name(commit)
            ),
            Note::UnheededLockFile { path, install } => format!(
                "Each revision ran with the packages that you have installed now, although {} has \
                 changed. To find a commit that changed a package's version, add --setup '{install}'.",
                path.display()
            ),

            // Other versions of packages.
            Note::DependenciesOffered => "With --dependencies, etio tries other versions of \
                packages, to find the release that broke the test."
                .into(),
            Note::NoPackageConfirmed(miss) => packages::why_none_is_confirmed(miss, stopped),
            Note::PinIsNoFix { commit } => format!(
                "The package was confirmed with the code of {}. Your working tree does not pass \
                 with the earlier version, so a pin alone is not a fix.",
                self.name(commit)
            ),
            Note::OtherFailureWith { package, release } => format!(
                "With {package} {release} the test fails in another way. The failure that you see \
                 comes with a later release."
            ),
            Note::SkippedReleases { package, releases } => format!(
                "These releases of {package} lie between the good and the bad one, and could not \
                 be installed or run: {}.",
                releases.join(", ")
            ),
            Note::LockedBy { commit, file } => {
                format!("That upgrade came into {} with {}.", file.display(), self.name(commit))
            }

            // What is known when no revision passes.
            Note::NoPassSeen(doubt) => {
                format!("No revision tried passes, but {}", self.doubt(doubt))
            }
            Note::NoPassSinceGood(good) => format!(
                "As it is written now, the test does not pass at {} either, the revision given as \
                 good. Leave out --good to search older revisions.",
                good.short()
            ),
            Note::PassesOnOtherBranch { good, fork } => format!(
                "The test passes at {}, but not at {}, where that branch forked from this one. \
                 Leave out --good to search older revisions.",
                good.short(),
                fork.short()
            ),
            Note::NoOlderCode => {
                "The code under test has not changed since the first commit.".into()
            }
            Note::NoPassAnywhere { tried: 0 } => {
                "No commit changed what the test runs or reads.".into()
            }
            Note::NoPassAnywhere { tried } => format!(
                "No pass was found in the {} tried. The other commits on this branch change \
                 nothing that the test runs or reads.",
                counted(*tried, "earlier revision")
            ),
            Note::NoPassInSample { revisions, tried } => format!(
                "No pass was found in the {} tried, out of {revisions}. If the test once passed, give \
                 --good with such a revision, or raise --max-revisions.",
                counted(*tried, "revision")
            ),
            Note::CannotRunAt { commit, count, result, may_be_script } => {
                let (advice, reason) = match result {
                    ResultSummary::CannotRun(reason) if *may_be_script => {
                        (GIVE_THE_RUNNER, &**reason)
                    }
                    ResultSummary::CannotRun(reason) | ResultSummary::Fails(reason) => {
                        ("", &**reason)
                    }
                    ResultSummary::Passes => ("", ""),
                };
                format!(
                    "The test cannot run at {count} of the revisions tried, so a good commit may \
                     have been missed.{advice} At {}: {reason}",
                    self.name(commit)
                )
            }
            Note::CannotRunAtOwnCommit { commit } => format!(
                "The test cannot run at {}, the commit that wrote it, with that commit's own \
                 tests. So it is not known whether it passed then. If it once did, give --good \
                 with such a revision.",
                self.name(commit)
            ),
            Note::RedOrEnvironment { commit } => format!(
                "The test also fails at {}, the commit that wrote it, with that commit's own \
                 tests. So it was committed failing, or something outside the repository has \
                 changed since.",
                self.name(commit)
            ),
            Note::CameWithSettings { commit, path } => format!(
                "The test came with a change to {} in {}, and older revisions ran without that \
                 change. If the test needs it, set it in the test itself or in the command, and \
                 try again.",
                path.display(),
                self.name(commit)
            ),
            Note::OlderSuspects => {
                "The bug may be older than the oldest revision that can run the \
                test. If the test uses something that was renamed, try a test with the old name."
                    .into()
            }
            Note::FailsEarlierAt { commit, headline } => format!(
                "At {} the test stops at an earlier failure, so a good commit may have been \
                 missed: {headline}",
                self.name(commit)
            ),

            // What the user should know about a culprit.
            Note::WholeMerge => "No single commit of the merged branch could be shown to break \
                the test, so the merge as a whole is blamed."
                .into(),
            Note::OwnTests => "No earlier first-parent commit passes with the test code from your \
                working tree, so each ran with its own tests."
                .into(),
            Note::LaterRevisionsLeftOut(count) => format!(
                "The test was not run at {}, none of which edits these lines. Raise \
                 --max-revisions to check more.",
                counted(*count, "later revision")
            ),
            Note::StubbedImports => "The test file imports names that older revisions lack. etio \
                left those imports out, since this test does not use them."
                .into(),
            Note::Backported(backport) => format!(
                "Not all of your current tests compile with older code, so only {} backported to \
                 the older revision.",
                match backport {
                    Backport::Everything | Backport::Files => "the files that this test runs were",
                    Backport::Functions | Backport::OlderFunctions => "this test's function was",
                }
            ),
            Note::FixedByTheSameRevert { test, others: 0 } => format!(
                "{test} cannot run before this commit and has never passed, but reverting the same \
                 hunks fixes it in your working tree."
            ),
            Note::FixedByTheSameRevert { test, others } => format!(
                "{test} and {} cannot run before this commit and have never passed, but reverting \
                 the same hunks fixes them in your working tree.",
                counted(*others, "other test")
            ),
            Note::StoppedBeforeHunks => format!("{stopped} before the hunks were narrowed down."),
            Note::NoDivergence(error) => {
                format!("etio could not trace how the change breaks the test: {error}")
            }
            Note::StoppedBeforePatch => format!("{stopped} before a revert patch was checked."),
            Note::CanResume => "Run the same command again to resume.".into(),
            Note::RevertConflicts => "These hunks cannot be reverted in your working tree, since \
                that code has changed again."
                .into(),
            Note::PatchOnRequest => "With --patch FILE, etio saves a revert patch if the other \
                tests still pass with it."
                .into(),
            Note::PatchBreaks { test, count } => format!(
                "Reverting the change also breaks {}, such as `{test}`, so there is no revert patch.",
                counted(*count, "other test")
            ),

            Note::Slowdown(note) => slowdown::note(note),

            // Finding the instruction behind a native crash.
            Note::IsolationOffered => {
                "With --isolate, etio also finds the machine instruction that causes the crash."
                    .into()
            }
            Note::UnfitToIsolate => "--isolate named no instruction: it needs a native program \
                that can run this test alone, and a passing test in the same program."
                .into(),
            Note::NothingIsolated(error) => {
                let reason =
                    error.as_deref().unwrap_or("none outside the tests leads to the failure");
                format!("--isolate named no instruction: {}.", reason.trim_end_matches('.'))
            }
        }
    }

    /// Why a failure at another revision proves nothing. The text follows the word "but".
    fn doubt(&self, doubt: &Doubt) -> String {
        match doubt {
            Doubt::Invalid { commit, reason } => {
                format!("some runs gave no valid result. At {}, {reason}", self.name(commit))
            }
            Doubt::Refused(refusals) => Refusal::explain(refusals).unwrap_or_default(),
            Doubt::OldBuild(build) => format!("the test {}", ran_with_old_build(build)),
            Doubt::Shallow => {
                "this clone is shallow. Run `git fetch --unshallow` to get the older commits."
                    .into()
            }
            Doubt::NoProjectCode => "the tests ran none of this repository's code. If they use an \
                installed copy of it, install it in editable mode or put it on PYTHONPATH."
                .into(),
            Doubt::Container => "the container may hold your current code instead of each \
                revision's. Mount the working directory into it, or build its image with --setup."
                .into(),
            Doubt::Daemon => "a daemon that the command uses, such as Docker's, sees your working \
                tree instead of the revision. Set ETIO_SANDBOX=landlock to give each revision a \
                path of its own."
                .into(),
            Doubt::TimesOut { had_full_time: true } => {
                "the test may only be slow. Give it more time with --timeout.".into()
            }
            Doubt::TimesOut { had_full_time: false } => "each run was stopped early because it \
                seemed to hang. Use --timeout to set how long each may take."
                .into(),
        }
    }
}

/// The text follows the words "the test".
fn test_result(result: &ResultSummary) -> String {
    match result {
        ResultSummary::Passes => "passes".to_owned(),
        ResultSummary::Fails(headline) => format!("fails ({headline})"),
        ResultSummary::CannotRun(reason) => format!("cannot run: {reason}"),
    }
}

/// Why a package, and not the commit, may be at fault. The text follows the word "but".
fn version_mismatch(upgrade: &Upgrade) -> String {
    let Upgrade { package, version, pinned, .. } = upgrade;
    if upgrade.is_pending {
        let pinned = pinned.as_deref().unwrap_or_default();
        let installed = match version {
            Some(version) => format!("you have {version}"),
            None => "it is not installed".to_owned(),
        };
        return format!(
            "the project pins {package} {pinned}, and {installed}. Install the pinned versions, \
             and run the tests again."
        );
    }
    let version = version.as_deref().unwrap_or_default();
    let mismatch = match pinned {
        Some(pinned) => format!("and its own lock file pins {pinned}"),
        None if upgrade.is_later_release => "which was released after it".to_owned(),
        None => "and may have been written for an earlier release".to_owned(),
    };
    format!(
        "that commit ran with your installed {package} {version}, {mismatch}. The later upgrade \
         may be the cause."
    )
}

fn ran_with_old_build(StaleArtifact { path, changed_source }: &StaleArtifact) -> String {
    let source =
        changed_source.as_ref().map(|it| format!(", although {} has changed since", it.display()));
    format!(
        "ran with the prebuilt file {} of your working tree{}.",
        path.display(),
        source.unwrap_or_default()
    )
}

fn build_hint(hint: &BuildHint) -> String {
    match hint {
        BuildHint { has_setup: true, .. } => "Make sure that your --setup command builds \
            everything that the tests run, with a forced rebuild if necessary."
            .to_owned(),
        BuildHint { command: Some(command), .. } => format!(
            "If the project must be built first, build each revision with --setup '{command}'."
        ),
        _ => "If the project must be built first, give the build command with --setup.".to_owned(),
    }
}

fn joined_paths(files: &[PathBuf]) -> String {
    Vec::from_iter(files.iter().map(|path| path.to_string_lossy())).join(", ")
}
