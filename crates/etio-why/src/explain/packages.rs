//! Adds to a diagnosis what is known of the packages: the suspects, or the one that was confirmed.

use etio_core::Watcher;
use etio_git::Id;
use etio_runs::TestRun;

use crate::dependencies::{self, Found, Known, LockCommit, LockFiles, Outcome, Reason, Suspects};
use crate::diagnose::{Diagnosis, Project, Task};
use crate::error::Result;
use crate::history::{Boundary, GitHistory, History, Overlay};
use crate::investigation::{Evidence, Finding, Reproducer};
use crate::{Culprit, Difference, Hunk, Note, Verdict};

/// All that can be said of the packages of one failure without a download.
pub(crate) struct Packages<'p, 'a> {
    known: Known,
    suspects: Suspects<'a>,
    lock_files: Option<LockFiles<'p>>,
}

impl<'p, 'a: 'p> Packages<'p, 'a> {
    /// `also_good` is a further commit at which the test has likely passed. With a commit under
    /// suspicion nothing older counts, since the test passes before that one with today's packages.
    pub(crate) fn of(
        test: &TestRun,
        also_good: Option<Id>,
        has_suspect: bool,
        project: &Project<'p, 'a>,
        history: &GitHistory,
    ) -> Result<Self> {
        let (suite, revisions) = (project.subject.suite, project.revisions);
        let manager = suite.package_manager();
        let lock_files = manager.map(|it| LockFiles::new(it, revisions, suite)).transpose()?;
        let last_pass = project.last_pass(test);
        let mut commits = Vec::from_iter(also_good);
        let last_pass = last_pass.filter(|pass| {
            let is_since =
                |commit| history.repository().first_parents_since(also_good?, &[commit]).ok();
            !has_suspect || pass.commit.and_then(is_since) == Some(0)
        });
        commits.extend(last_pass.as_ref().and_then(|it| it.commit));
        match project.good {
            _ if has_suspect => {}
            Some(good) => commits.push(good),
            None => commits.extend(history.test_written_by()?),
        }
        let versions = last_pass.map(|it| it.versions);
        let known = Known::read(versions, &commits, revisions, lock_files.as_ref())?;
        Ok(Self { suspects: Suspects::of(test, &known, suite), known, lock_files })
    }

    pub(crate) fn point_to_one(&self, test: &TestRun) -> bool {
        self.suspects.point_to_a_package(test)
    }

    /// If the finding leaves room for a package as the cause.
    pub(crate) fn after(
        finding: &Finding,
        test: &TestRun,
        project: &Project<'p, 'a>,
        history: &GitHistory,
    ) -> Result<Option<Self>> {
        let also_good = match finding {
            Finding::NoPass(no_pass) => no_pass.own_commit.map(|own| own.state.commit),
            Finding::Stopped { open: None } => None,
            Finding::GoodFails(fails) => Some(fails.good),
            Finding::Culprit(culprit) if culprit.later_upgrade.is_some() => {
                Some(culprit.boundary.commit())
            }
            Finding::Culprit(culprit) if moves_packages(culprit.boundary, project, history)? => {
                Some(culprit.boundary.before.commit)
            }
            _ => return Ok(None),
        };
        match Self::of(test, also_good, matches!(finding, Finding::Culprit(_)), project, history) {
            // Ctrl-C also reaches git.
            Err(_) if project.subject.suite.monitor.check().is_err() => Ok(None),
            packages => packages.map(Some),
        }
    }

    /// Tries other versions, if the user allows that and the failure is steady.
    pub(crate) fn search(
        &self,
        evidence: &Evidence,
        reproducer: &Reproducer<'a>,
        task: &Task<'_, 'a>,
        project: &Project<'_, 'a>,
    ) -> Result<Option<Outcome>> {
        let is_stopped = matches!(evidence.finding, Finding::Stopped { .. });
        if !project.subject.options.tries_dependencies || evidence.rate.is_some() || is_stopped {
            return Ok(None);
        }
        let others = Vec::from_iter(task.group[1..].iter().chain(&task.others).copied());
        let subject = dependencies::Subject {
            reproducer,
            others: &others,
            known: &self.known,
            suspects: &self.suspects,
            lock_files: self.lock_files.as_ref(),
            may_go_further_back: !matches!(evidence.finding, Finding::Culprit(_)),
            is_within_lock_files: evidence.finding.has_undoubted_culprit(),
        };
        dependencies::search(&subject, project).map(Some)
    }

    /// For a confirmed commit whose hunks are in a lock file, it goes on to the package.
    pub(crate) fn describe(
        &self,
        super::Outcome { evidence, reproducer, .. }: &super::Outcome<'a>,
        task: &Task<'_, 'a>,
        project: &Project<'_, 'a>,
        history: &GitHistory,
        diagnosis: &mut Diagnosis<'a>,
    ) -> Result<()> {
        let mut further = None;
        if let Some((culprit, reproducer)) =
            diagnosis.cause.culprit.as_ref().zip(reproducer.as_ref())
        {
            let manager = project.subject.suite.package_manager();
            let is_in_lock_file =
                |it: &Hunk| manager.is_some_and(|own| own.is_lock_file(it.file.as_ref()));
            if evidence.packages.is_some() || !culprit.hunks.iter().any(is_in_lock_file) {
                return Ok(());
            }
            let task = &Task { group: &task.group[..1], others: Vec::new(), ..*task };
            let is_of_another_commit = |outcome: &Outcome| match (outcome, &evidence.finding) {
                (Outcome::Found(found), Finding::Culprit(culprit)) => {
                    found.lock_commit.as_ref().map(|it| it.commit)
                        != Some(culprit.boundary.commit())
                }
                _ => false,
            };
            further = self.search(evidence, reproducer, task, project)?;
            further = further.filter(|outcome| !is_of_another_commit(outcome));
            let notes = further.iter().flat_map(Outcome::notes);
            diagnosis.notes.extend(notes.filter(|it| !matches!(it, Note::LockedBy { .. })));
        }
        let Some(Outcome::Found(found)) = further.as_ref().or(evidence.packages.as_ref()) else {
            self.describe_suspects(&evidence.finding, project, diagnosis);
            return Ok(());
        };
        diagnosis.cause.fail_only_together = found.fail_only_together;
        diagnosis.cause.differences = self.confirmed_differences(found);
        let manager = project.subject.suite.package_manager();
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

    fn describe_suspects(&self, finding: &Finding, project: &Project, diagnosis: &mut Diagnosis) {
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
            Finding::Stopped { .. } => self.known.is_committed,
            Finding::Culprit(culprit) => {
                culprit.later_upgrade.is_some() && diagnosis.cause.culprit.is_none()
            }
            _ => verdict == Verdict::Environment,
        };
        let today = &project.subject.suite.recording.runs.versions;
        let mut differences = self.suspects.differences(&self.known, today, may_guess);
        if let Some(culprit) = &diagnosis.cause.culprit {
            // Its hunks may mention the package by name, or only by its two versions.
            let lines = culprit.hunks.iter().flat_map(|it| it.added.iter().chain(&it.removed));
            let text = String::from_iter(lines.map(String::as_str));
            differences
                .retain(|it| [&it.was, &it.is].into_iter().flatten().all(|it| text.contains(it)));
        }
        let can_try = project.subject.suite.package_manager().is_some()
            && !project.subject.options.tries_dependencies;
        if can_try && (!differences.is_empty() || may_guess) {
            diagnosis.notes.push(Note::DependenciesOffered);
        }
        // Older revisions that lack the test's code say nothing of a cause outside the repository.
        if verdict == Verdict::Environment && !differences.is_empty() {
            diagnosis.notes.retain(|it| !matches!(it, Note::CannotRunAt { .. }));
        }
        diagnosis.cause.differences = differences;
    }

    fn confirmed_differences(&self, found: &Found) -> Vec<Difference> {
        let mut differences = Vec::new();
        for blamed in &found.blamed {
            differences.push(Difference {
                name: blamed.replacement.name.clone(),
                was: Some(blamed.replacement.to.clone()),
                is: blamed.replacement.from.clone(),
                first_bad: blamed.boundary.first_bad.clone(),
                last_good: Some(blamed.boundary.last_good.clone()),
                is_confirmed: true,
                reasons: self.suspects.reasons_for(&blamed.replacement),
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
}

fn moves_packages(boundary: Boundary, project: &Project, history: &GitHistory) -> Result<bool> {
    let suite = project.subject.suite;
    let Some(manager) = suite.package_manager() else { return Ok(false) };
    let Boundary { before, after, .. } = boundary;
    let changes = history.repository().changes_in_place(before.tree, after.tree)?;
    if !changes.iter().any(|change| manager.is_lock_file(change.path())) {
        return Ok(false);
    }
    let lock_files = LockFiles::new(manager, project.revisions, suite)?;
    Ok(lock_files.pins_at(before.commit) != lock_files.pins_at(after.commit))
}

/// Its hunk is the line of the lock file with the package's version.
fn lock_culprit(commit: &LockCommit, landed: Id, history: &GitHistory) -> Result<Culprit> {
    let state = |commit| history.state(commit, Overlay::TestsAndUntracked);
    let diff = history.diff(Boundary::new(state(commit.parent)?, state(commit.commit)?))?;
    let all = Vec::from_iter(0..diff.hunk_count());
    let mut hunks = diff.describe(history.repository(), &all, history.today().tree)?;
    let mentions = |lines: &[String], text: &str| lines.iter().any(|line| line.contains(text));
    hunks.retain(|hunk| {
        commit.file.as_os_str() == &*hunk.file
            && mentions(&hunk.removed, &commit.before)
            && mentions(&hunk.added, &commit.after)
    });
    let name = commit.name.replace('-', "_");
    let lacks_name =
        |lines: &[String]| !lines.concat().to_lowercase().replace('-', "_").contains(&name);
    hunks.sort_by_key(|hunk| lacks_name(&hunk.added) && lacks_name(&hunk.before));
    hunks.truncate(1);
    let summary = |commit| history.revisions.summary(commit);
    Ok(Culprit { hunks, ..Culprit::new(summary(commit.commit)?, summary(landed)?.commit, &diff) })
}
