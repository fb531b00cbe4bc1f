//! Decides what may be claimed. The verdict is a pure function of the evidence.

use etio_git::Id;

use super::evidence::{
    CauseCheck, ChangedFailure, CulpritEvidence, Evidence, Finding, GoodFails, NoPass, OwnCommit,
};
use super::weighted_bisection::BisectOutcome;
use crate::answer::{BuildHint, Doubt, NoPackageReason, Note, Upgrade, Verdict, VersionCheck};
use crate::dependencies::PackageOutcome;
use crate::executor::TestResult;
use crate::state::Overlay;

/// What is known about the user's command without any experiment.
#[derive(Default)]
pub(crate) struct CommandFacts {
    /// The commit that stands for the working tree.
    pub(crate) working_tree: Option<Id>,
    pub(crate) confidence: f64,
    /// A project file instead of which the tests imported an installed copy with different content.
    pub(crate) installed_copy: Option<String>,
    /// If the tests cannot import the project at all: advice on how to fix that.
    pub(crate) import_hint: Option<String>,
    /// Only the user's own run was instrumented, so the instrumentation may be what made it fail.
    pub(crate) reruns_without_probe: bool,
    /// Why a run in the sandbox may not use the revision's code.
    pub(crate) stale_code_doubt: Option<Doubt>,
    /// The command may be a script of the project that starts a known test runner.
    pub(crate) may_be_script: bool,
    pub(crate) build_hint: BuildHint,
    pub(crate) unapplied_lock_file: Option<Note>,
    /// The user has named a good revision.
    pub(crate) has_good: bool,
    pub(crate) versions: VersionCheck,
    /// The test is seen to use nothing outside the repository. It is only set if no revision passes.
    pub(crate) is_self_contained: bool,
}

pub(crate) struct Conclusion {
    pub(crate) verdict: Verdict,
    pub(crate) notes: Vec<Note>,
}

/// Decides the verdict and its notes. A confirmed package outweighs whatever the history showed.
pub(crate) fn verdict(evidence: &Evidence, facts: &CommandFacts) -> Conclusion {
    let mut conclusion = match &evidence.packages {
        Some(PackageOutcome::Found(found)) => {
            let verdict = match found.lock_commit.as_ref().filter(|it| it.is_confirmed) {
                Some(lock) if Some(lock.commit) == facts.working_tree => Verdict::Uncommitted,
                Some(_) => Verdict::Confirmed,
                None => Verdict::Environment,
            };
            Conclusion { verdict, notes: Vec::new() }
        }
        _ => verdict_from_history(evidence, facts),
    };
    let is_irrelevant = |outcome: &&PackageOutcome| {
        matches!(outcome, PackageOutcome::NotFound(_)) && conclusion.verdict == Verdict::Confirmed
    };
    let outcome = evidence.packages.as_ref().filter(|it| !is_irrelevant(it));
    conclusion.notes.extend(outcome.into_iter().flat_map(PackageOutcome::notes));
    conclusion
}

fn verdict_from_history(evidence: &Evidence, facts: &CommandFacts) -> Conclusion {
    use Verdict::{Environment, Flaky, Unconfirmed};
    let build_hint = || Note::BuildHint(facts.build_hint.clone());
    let (verdict, mut notes) = match (&evidence.finding, &facts.installed_copy) {
        (
            Finding::NotReproduced(TestResult::Passed | TestResult::Failed(_))
            | Finding::TooRare { .. },
            Some(path),
        ) => (Unconfirmed, vec![Note::InstalledCopy(path.clone())]),
        (Finding::NotReproduced(result), _) => {
            let refusals = &evidence.refused_in_working_tree;
            let cause =
                if refusals.is_empty() { build_hint() } else { Note::Refused(refusals.clone()) };
            (Unconfirmed, vec![Note::NotReproduced(result.summary()), cause])
        }
        (Finding::TooRare { rate }, None) if rate.failures == 0 => {
            // In a copy at another path, the failure may also have depended on the project's path.
            let verdict = if evidence.is_at_own_path && !facts.reruns_without_probe {
                Flaky
            } else {
                Unconfirmed
            };
            return Conclusion {
                verdict,
                notes: vec![Note::NeverFailsAgain { runs: rate.runs() }],
            };
        }
        (Finding::TooRare { .. }, None) => (Flaky, vec![Note::TooRareToSearch]),
        (Finding::Stopped { open }, _) => {
            let tried = evidence.tried;
            let open = open.clone();
            (Unconfirmed, vec![Note::SearchStopped { tried, open, suspect: None }])
        }
        (Finding::OnlyWhenRecorded, _) => (Unconfirmed, vec![Note::FailsOnlyWhenRecorded]),
        (Finding::SlowNotHanging, _) => (Unconfirmed, vec![Note::OnlySlow]),
        (Finding::OneOf(range), _)
            if range.sides.as_ref().is_none_or(|it| !it.hold(facts.confidence)) =>
        {
            refuted(range.ends.commit(), evidence)
        }
        (Finding::OneOf(range), _) => {
            let commits = range.commits.clone();
            let mut notes = vec![Note::OneOf { commits, between: range.between.summary() }];
            notes.extend(matches!(range.between, TestResult::RanOtherCode(_)).then(build_hint));
            (Unconfirmed, notes)
        }
        (Finding::IgnoredFiles { files, since }, _) => {
            let since = since.filter(|&commit| Some(commit) != facts.working_tree);
            (Environment, vec![Note::PassesWithoutIgnoredFiles { files: files.clone(), since }])
        }
        (Finding::GoodFails(GoodFails { good, doubt: Some(doubt) }), _) => {
            let mut notes = vec![Note::DoubtfulAtGood { good: *good, doubt: doubt.clone() }];
            notes.extend(matches!(doubt, Doubt::OldBuild(_)).then(build_hint));
            (Unconfirmed, notes)
        }
        (Finding::GoodFails(GoodFails { good, doubt: None }), _) => {
            let fails = Note::FailsAtGood {
                good: *good,
                is_given: facts.has_good,
                versions: facts.versions,
            };
            (Environment, facts.unapplied_lock_file.iter().cloned().chain([fails]).collect())
        }
        (Finding::Culprit(culprit), _) => verdict_for_culprit(culprit, evidence, facts),
        (Finding::NoPass(no_pass), _) => verdict_for_no_pass(no_pass, evidence, facts),
    };
    if let Some(rate) = evidence.rate {
        if verdict == Flaky && rate.passes == 0 {
            let notes = vec![Note::UnsteadyElsewhere { runs: rate.runs() }, build_hint()];
            return Conclusion { verdict: Unconfirmed, notes };
        }
        notes.insert(0, Note::FailureRate { failures: rate.failures, runs: rate.runs() });
    }
    Conclusion { verdict, notes }
}

/// A commit is confirmed if the test passes before it and fails with it in fresh runs, if nothing
/// else can explain that, and if its change causes the current failure.
fn verdict_for_culprit(
    culprit: &CulpritEvidence,
    evidence: &Evidence,
    facts: &CommandFacts,
) -> (Verdict, Vec<Note>) {
    let commit = culprit.boundary.commit();
    let unconfirmed = |note| (Verdict::Unconfirmed, vec![note]);
    let with_build_hint =
        |note| (Verdict::Unconfirmed, vec![note, Note::BuildHint(facts.build_hint.clone())]);
    for sides in &culprit.sides {
        let commit = sides.boundary.commit();
        if !sides.hold(facts.confidence) {
            return refuted(commit, evidence);
        }
        // A commit that begins to use a server fails in the sandbox, whether or not it has a bug.
        if !sides.refused_only_after.is_empty() {
            let refusals = sides.refused_only_after.clone();
            return unconfirmed(Note::RefusedSince { commit, refusals });
        }
        if let Some(build) = sides.stale_artifact.clone() {
            return with_build_hint(Note::StaleSince { commit, build });
        }
    }
    match &culprit.cause_check {
        CauseCheck::Holds if culprit.unchecked == 0 || culprit.has_checked_its_edits => {}
        CauseCheck::Broken { suspects } => {
            return unconfirmed(Note::NoLongerTheCause { commit, suspects: suspects.clone() });
        }
        CauseCheck::Holds | CauseCheck::OtherCause(_) => {
            return unconfirmed(Note::NoLongerTheCause { commit, suspects: Vec::new() });
        }
    }
    if !culprit.ignored_only_after.is_empty() {
        let files = culprit.ignored_only_after.clone();
        return with_build_hint(Note::NeedsIgnoredFiles { commit: Some(commit), files });
    }
    if !culprit.passes_without.is_empty() {
        return unconfirmed(Note::PassesWithoutCache {
            commit,
            files: culprit.passes_without.clone(),
        });
    }
    let is_cleared = |upgrade: &Upgrade| match &evidence.packages {
        Some(PackageOutcome::NotFound(NoPackageReason::NoPass { cleared, .. })) => {
            cleared.contains(&upgrade.package)
        }
        _ => false,
    };
    if let Some(upgrade) = culprit.later_upgrade.clone().filter(|it| !is_cleared(it)) {
        let is_outside = upgrade.is_later_release && upgrade.is_long_ago;
        let verdict = if is_outside { Verdict::Environment } else { Verdict::Unconfirmed };
        return (verdict, vec![Note::UpgradedSince { commit, upgrade }]);
    }
    if let Some(test) = culprit.earlier_sibling_case.clone() {
        return unconfirmed(Note::SiblingCaseFailedBefore { commit, test });
    }
    let notes = [
        (culprit.is_merge && culprit.collides_with.is_empty()).then_some(Note::WholeMerge),
        (culprit.boundary.after.overlay == Overlay::OwnTests).then_some(Note::OwnTests),
        (culprit.unchecked > 0).then_some(Note::LaterRevisionsLeftOut(culprit.unchecked)),
    ];
    let is_uncommitted = Some(commit) == facts.working_tree;
    let verdict = if is_uncommitted { Verdict::Uncommitted } else { Verdict::Confirmed };
    (verdict, notes.into_iter().flatten().collect())
}

/// The verdict for a commit whose two sides gave different results when they ran again.
fn refuted(commit: Id, evidence: &Evidence) -> (Verdict, Vec<Note>) {
    match evidence.rate {
        Some(_) => (Verdict::Flaky, vec![Note::NotFlakierFor { commit }]),
        None => (Verdict::Unconfirmed, vec![Note::Inconsistent { commit }]),
    }
}

/// The verdict is "never passed" only if every revision that can run the test has failed, in a run
/// or by inference, and if nothing else explains that.
fn verdict_for_no_pass(
    no_pass: &NoPass,
    evidence: &Evidence,
    facts: &CommandFacts,
) -> (Verdict, Vec<Note>) {
    let revisions = no_pass.revisions;
    let tried = evidence.tried;
    if let Some(hint) = &facts.import_hint {
        let notes = [
            Some(Note::CannotImportProject(hint.clone())),
            no_pass.is_shallow.then_some(Note::NoPassSeen(Doubt::Shallow)),
            (no_pass.unknown > 0).then_some(Note::NoPassInSample { revisions, tried }),
        ];
        return (Verdict::Environment, notes.into_iter().flatten().collect());
    }
    if evidence.rate.is_some() {
        return (Verdict::Flaky, vec![Note::NeverLessFlaky { tried }]);
    }
    if let Some((good, fork)) = no_pass.good.zip(no_pass.good_branch_fork) {
        return (Verdict::Unconfirmed, vec![Note::PassesOnOtherBranch { good, fork }]);
    }
    let changed_failure = no_pass.changed_failure.as_ref();
    if let Some(notes) = doubts(no_pass, changed_failure, evidence, facts) {
        return (Verdict::Unconfirmed, notes);
    }
    let mut notes = vec![match (no_pass.good, no_pass.unknown) {
        (_, 1..) => Note::NoPassInSample { revisions, tried },
        (Some(good), _) => Note::NoPassSinceGood(good),
        (None, _) if revisions == 0 => Note::NoOlderCode,
        (None, _) => Note::NoPassAnywhere { tried },
    }];
    notes.splice(..0, no_pass.failing_since.map(|commit| Note::RedSince { commit }));
    if let Some((commit, result)) = no_pass.unrunnable.first() {
        let count = no_pass.unrunnable.len();
        let may_be_script = facts.may_be_script;
        notes.push(Note::CannotRunAt {
            commit: *commit,
            count,
            result: result.summary(),
            may_be_script,
        });
    }
    notes.extend(facts.unapplied_lock_file.clone());

    // A test may be committed while it fails, but it hardly stays so while people keep committing.
    // If it passed before an edit of the test code, that edit was more likely a mistake.
    let is_long_committed = |own: &OwnCommit| {
        own.age.is_days_old && (no_pass.exposed_by.is_none() || own.age.is_many_commits_back)
    };
    let has_all_outcomes = no_pass.unknown == 0 && changed_failure.is_none();
    if let Some(own) = no_pass.own_commit.filter(is_long_committed)
        && (own.outcome == BisectOutcome::Fails || own.outcome.is_failure() && has_all_outcomes)
    {
        let commit = own.state.commit;
        // A revision without an outcome may pass, and then a later commit is at fault. A revision
        // that fails in a different way may hide a pass too.
        let may_hide_a_pass = no_pass.unknown > 0 && no_pass.failing_since.is_none()
            || own.outcome != BisectOutcome::Fails;
        let has_later_work = own.age.is_many_commits_back || own.age.is_weeks_before_head;
        let points_outside =
            no_pass.points_to_package || has_later_work && !facts.is_self_contained;
        if may_hide_a_pass || !points_outside {
            notes.insert(0, Note::RedOrEnvironment { commit });
            let earlier = no_pass.fails_earlier.clone();
            notes.extend(
                earlier.map(|(commit, headline)| Note::FailsEarlierAt { commit, headline }),
            );
            return (Verdict::Unconfirmed, notes);
        }
        notes.insert(0, Note::FailsAtOwnCommit { commit });
        return (Verdict::Environment, notes);
    }
    if changed_failure.is_some() {
        return (Verdict::ChangedFailure, notes);
    }
    if let Some((commit, headline)) = no_pass.fails_earlier.clone() {
        notes.push(Note::FailsEarlierAt { commit, headline });
        return (Verdict::Unconfirmed, notes);
    }
    let doubt = match no_pass.own_commit {
        Some(own) if own.outcome == BisectOutcome::CannotRun => {
            Some(Note::CannotRunAtOwnCommit { commit: own.state.commit })
        }
        Some(own) if own.age.is_many_commits_back && no_pass.exposed_by.is_none() => {
            Some(Note::RedOrEnvironment { commit: own.state.commit })
        }
        _ if no_pass.has_older_suspects => Some(Note::OlderSuspects),
        _ => no_pass
            .changed_settings
            .clone()
            .map(|(commit, path)| Note::CameWithSettings { commit, path }),
    };
    let is_proved =
        doubt.is_none() && no_pass.unknown == 0 && (no_pass.has_run_elsewhere || revisions == 0);
    notes.extend(doubt);
    (if is_proved { Verdict::NeverPassed } else { Verdict::Unconfirmed }, notes)
}

/// The reasons why the failures at other revisions prove nothing, if there are any.
fn doubts(
    no_pass: &NoPass,
    changed_failure: Option<&ChangedFailure>,
    evidence: &Evidence,
    facts: &CommandFacts,
) -> Option<Vec<Note>> {
    let build_hint = Note::BuildHint(facts.build_hint.clone());
    let doubt = |doubt| Some(vec![Note::NoPassSeen(doubt)]);
    if let Some((commit, result)) = &no_pass.invalid {
        let reason = result.invalid_reason().unwrap_or_default().to_owned();
        let mut notes = vec![Note::NoPassSeen(Doubt::Invalid { commit: *commit, reason })];
        notes.extend(matches!(result, TestResult::RanOtherCode(_)).then_some(build_hint));
        return Some(notes);
    }
    if !evidence.refused_in_working_tree.is_empty() {
        return doubt(Doubt::Refused(evidence.refused_in_working_tree.clone()));
    }
    if let Some(build) = no_pass.stale_artifact.clone() {
        return Some(vec![Note::NoPassSeen(Doubt::OldBuild(build)), build_hint]);
    }
    if !no_pass.needed_ignored_files.is_empty() {
        let files = no_pass.needed_ignored_files.clone();
        return Some(vec![Note::NeedsIgnoredFiles { commit: None, files }, build_hint]);
    }
    // If the failure changes with a commit, the runs evidently use each revision's code.
    if changed_failure.is_some() {
        return None;
    }
    if no_pass.is_shallow {
        return doubt(Doubt::Shallow);
    }
    if let Some(stale_code_doubt) = &facts.stale_code_doubt
        && (*stale_code_doubt != Doubt::Daemon || evidence.is_at_own_path)
    {
        return doubt(stale_code_doubt.clone());
    }
    evidence.is_time_out.then(|| doubt(Doubt::TimesOut { had_full_time: no_pass.had_full_time }))?
}
