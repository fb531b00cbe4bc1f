//! Adds the suspected packages, or the confirmed one, to a diagnosis.

use etio_git::Id;

use super::InvestigationResult;
use super::diagnosis::Diagnosis;
use crate::answer::{Culprit, Difference, Hunk, Note, Reason, Verdict};
use crate::dependencies::{LockCommit, PackageCause, PackageOutcome, Packages};
use crate::error::Result;
use crate::history::{GitHistory, History};
use crate::investigation::Finding;
use crate::project::{Project, Task};
use crate::state::{Boundary, Overlay};

/// Adds the packages to the diagnosis. If a confirmed commit's hunks are in a lock file, it first
/// searches for the package behind them.
pub(crate) fn describe_packages<'a>(
    packages: &Packages<'_, 'a>,
    InvestigationResult { evidence, reproducer, .. }: &InvestigationResult<'a>,
    task: &Task<'_, 'a>,
    project: &Project<'_, 'a>,
    history: &GitHistory,
    diagnosis: &mut Diagnosis<'a>,
) -> Result<()> {
    let mut further = None;
    if let Some((culprit, reproducer)) = diagnosis.cause.culprit.as_ref().zip(reproducer.as_ref()) {
        let manager = project.inputs.suite.package_manager();
        let is_in_lock_file =
            |hunk: &Hunk| manager.is_some_and(|own| own.is_lock_file(hunk.file.as_ref()));
        if evidence.packages.is_some() || !culprit.hunks.iter().any(is_in_lock_file) {
            return Ok(());
        }
        let task = &Task { group: &task.group[..1], others: Vec::new(), ..*task };
        let is_of_another_commit = |outcome: &PackageOutcome| match (outcome, &evidence.finding) {
            (PackageOutcome::Found(found), Finding::Culprit(culprit)) => {
                found.lock_commit.as_ref().map(|it| it.commit) != Some(culprit.boundary.commit())
            }
            _ => false,
        };
        further = packages.search(evidence, reproducer, task, project)?;
        further = further.filter(|outcome| !is_of_another_commit(outcome));
        let notes = further.iter().flat_map(PackageOutcome::notes);
        diagnosis.notes.extend(notes.filter(|it| !matches!(it, Note::LockedBy { .. })));
    }
    let Some(PackageOutcome::Found(found)) = further.as_ref().or(evidence.packages.as_ref()) else {
        describe_suspects(packages, &evidence.finding, project, diagnosis);
        return Ok(());
    };
    diagnosis.cause.fail_only_together = found.fail_only_together;
    diagnosis.cause.differences = confirmed_differences(packages, found);
    let manager = project.inputs.suite.package_manager();
    let manager = manager.filter(|_| found.tried_at.is_none());
    diagnosis.cause.pin_command = manager.map(|it| it.pin_command(&found.fix));
    if diagnosis.cause.culprit.is_some() {
        return Ok(());
    }
    let others = task.group.iter().chain(&task.others);
    let others = others.filter(|test| found.other_tests.contains(&test.id));
    diagnosis.tests = [&task.group[0]].into_iter().chain(others).copied().collect();
    if let Some(commit) = found.lock_commit.as_ref().filter(|it| it.is_confirmed) {
        diagnosis.culprit_and_merges = history.with_merges(commit.commit)?;
        let landed = diagnosis.culprit_and_merges.last().copied().unwrap_or(commit.commit);
        diagnosis.cause.culprit = Some(lock_culprit(commit, landed, history)?);
    }
    Ok(())
}

fn describe_suspects(
    packages: &Packages,
    finding: &Finding,
    project: &Project,
    diagnosis: &mut Diagnosis,
) {
    let verdict = diagnosis.cause.verdict;
    let may_guess = match finding {
        _ if diagnosis.notes.iter().any(|it| matches!(it, Note::CannotImportProject(_))) => {
            return;
        }
        Finding::NoPass(no_pass) => {
            let is_old = no_pass.own_commit.is_some_and(|own| own.age.is_days_old);
            verdict == Verdict::Environment
                || verdict == Verdict::Unconfirmed && (is_old || no_pass.is_shallow)
        }
        Finding::Stopped { .. } => packages.known.is_committed,
        Finding::Culprit(culprit) => {
            culprit.later_upgrade.is_some() && diagnosis.cause.culprit.is_none()
        }
        _ => verdict == Verdict::Environment,
    };
    let current = &project.inputs.suite.recording.runs.versions;
    let mut differences = packages.suspects.differences(&packages.known, current, may_guess);
    if let Some(culprit) = &diagnosis.cause.culprit {
        // The hunks may not contain the package's name, so match them by its two versions.
        let lines = culprit.hunks.iter().flat_map(|it| it.added.iter().chain(&it.removed));
        let text = String::from_iter(lines.map(String::as_str));
        differences
            .retain(|it| [&it.was, &it.is].into_iter().flatten().all(|it| text.contains(it)));
    }
    let can_try = project.inputs.suite.package_manager().is_some()
        && !project.inputs.options.tries_dependencies;
    if can_try && (!differences.is_empty() || may_guess) {
        diagnosis.notes.push(Note::DependenciesOffered);
    }
    // It is irrelevant to an external cause that older revisions cannot run the test.
    if verdict == Verdict::Environment && !differences.is_empty() {
        diagnosis.notes.retain(|it| !matches!(it, Note::CannotRunAt { .. }));
    }
    diagnosis.cause.differences = differences;
}

fn confirmed_differences(packages: &Packages, found: &PackageCause) -> Vec<Difference> {
    let mut differences = Vec::new();
    for blamed in &found.blamed {
        differences.push(Difference {
            name: blamed.replacement.name.clone(),
            was: Some(blamed.replacement.to.clone()),
            is: blamed.replacement.from.clone(),
            first_bad: blamed.boundary.first_bad.clone(),
            last_good: Some(blamed.boundary.last_good.clone()),
            is_confirmed: true,
            reasons: packages.suspects.reasons_for(&blamed.replacement),
        });
    }
    let is_blamed = |it| found.blamed.iter().any(|own| own.replacement.has_target_of(it));
    differences.extend(found.fix.iter().filter(|it| !is_blamed(it)).map(|it| Difference {
        name: it.name.clone(),
        was: Some(it.to.clone()),
        is: it.from.clone(),
        reasons: vec![Reason::MustBePinnedToo],
        ..Difference::default()
    }));
    differences
}

/// The culprit for a commit that changed a lock file. Its hunk is the line with the package's
/// version.
fn lock_culprit(commit: &LockCommit, landed: Id, history: &GitHistory) -> Result<Culprit> {
    let state = |commit| history.state(commit, Overlay::TestsAndUntracked);
    let diff = history.diff(Boundary::new(state(commit.parent)?, state(commit.commit)?))?;
    let all = Vec::from_iter(0..diff.hunk_count());
    let mut hunks = diff.describe(history.repository(), &all, history.working_tree().tree)?;
    let mentions = |lines: &[String], text: &str| lines.iter().any(|line| line.contains(text));
    hunks.retain(|it| commit.file.as_os_str() == &*it.file && mentions(&it.added, &commit.after));
    let name = commit.name.replace('-', "_");
    let lacks_name =
        |lines: &[String]| !lines.concat().to_lowercase().replace('-', "_").contains(&name);
    // Among similar entries, the diff may match the new entry with that of another package.
    hunks.sort_by_key(|hunk| {
        let is_unnamed = lacks_name(&hunk.added) && lacks_name(&hunk.before);
        (is_unnamed, !mentions(&hunk.removed, &commit.before))
    });
    hunks.truncate(1);
    let summary = |commit| history.revisions.summary(commit);
    let culprit = Culprit::new(
        summary(commit.commit)?,
        summary(landed)?.commit,
        diff.hunk_count(),
        diff.line_count(),
    );
    Ok(Culprit { hunks, ..culprit })
}
