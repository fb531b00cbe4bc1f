//! Detects culprits that may be innocent because of package versions.
//!
//! Every revision runs with the installed packages. So a commit that uses a package may fail only
//! because of a later upgrade, and may have passed with the version of its own time. Or it may need
//! an upgrade that the lock file has, but that the user has not installed.

use etio_git::Id;
use etio_record::packages::{Package, PackageManager, Version};
use etio_runs::TestRun;

use super::known_versions::KnownVersions;
use super::lock_history::LockFiles;
use super::suspects::SuspectPackages;
use super::uses;
use crate::answer::{Reason, Upgrade};
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Age, Revisions};

/// Hardly any test keeps failing for this long.
pub(crate) const LONG_FAILURE_SECONDS: i64 = 14 * 86_400;

/// The code that a commit's hunks add.
pub(crate) struct NewCode<'a> {
    pub(crate) commit: Id,
    pub(crate) added_lines: &'a str,
    /// The whole text of the files that contain the hunks.
    pub(crate) files: &'a str,
    /// Returns whether the test is as old as the commit, if that is known, and the age of the
    /// commit.
    pub(crate) age: &'a dyn Fn() -> Result<(Option<bool>, Age)>,
}

/// Finds an upgrade that could explain the failure at this commit. A test that is as old as the
/// commit has hardly been failing ever since, so any use of a package counts. For a newer test, the
/// hunks must add an import of the package.
pub(crate) fn later_upgrade(
    code: &NewCode,
    test: &TestRun,
    revisions: &Revisions,
    suite: &Suite,
) -> Result<Option<Upgrade>> {
    let Some(manager) = suite.package_manager().filter(|_| suite.setup.is_none()) else {
        return Ok(None);
    };
    let lock_files = LockFiles::new(manager, revisions, suite)?;
    let pending = pending_upgrade(code, test, manager, &lock_files, revisions, suite)?;
    if pending.is_some() || code.commit == revisions.working_tree.id {
        return Ok(pending);
    }
    let (is_as_old, age) = (code.age)()?;
    let may_be_long_red = age.is_days_old && is_as_old != Some(false);
    if !may_be_long_red && manager.imports(code.files).is_empty() {
        return Ok(None);
    }
    let package = |index: usize| &manager.installed()[index];
    let imported =
        |code| Vec::from_iter(uses::imported_by(code, manager).into_iter().map(|it| package(it.0)));
    let [at_commit, current] =
        [code.commit, revisions.working_tree.id].map(|it| lock_files.pins_at(it));
    if manager.respects_lock_file() && !at_commit.is_empty() {
        return Ok(None);
    }
    let time = revisions.commit(code.commit)?.time;
    let is_long_before = |later: i64| later - time > LONG_FAILURE_SECONDS;
    let is_long_ago = is_long_before(revisions.working_tree.time);
    let upgrade = |package: &&Package| Upgrade {
        package: package.name.clone(),
        version: Some(package.version.clone()),
        is_pending: false,
        pinned: at_commit.counterpart(package).map(str::to_owned),
        is_later_release: package.released_at > Some(time),
        is_long_ago,
    };
    let was_locked_anew = |package: &&&Package| {
        at_commit.counterpart(package).is_some() && !at_commit.has(package) && current.has(package)
    };
    let in_question = imported(if is_as_old == Some(true) { code.files } else { code.added_lines });
    if let Some(package) = in_question.iter().find(was_locked_anew) {
        return Ok(Some(upgrade(package)));
    }

    if !may_be_long_red {
        return Ok(None);
    }

    // Without a record of an upgrade, the hunks or the failure must point to the package.
    let may_be_newer = |it: &&Package| {
        let may_have_come_later = is_long_ago && it.installed_at > Some(time);
        !at_commit.has(it) && it.released_at.map_or(may_have_come_later, |released| released > time)
    };
    // If development continued long after the commit, any package that the test uses may be the
    // cause.
    let head = revisions.commit(revisions.working_tree.parents[0])?;
    let weakest = if is_long_before(head.time) {
        Reason::UsedByTheTest
    } else {
        Reason::UsedByTheFailingLine
    };
    let known = KnownVersions::read(None, &[code.commit], revisions, Some(&lock_files))?;
    let suspects = SuspectPackages::of(test, &known, suite)?;
    let in_hunks = uses::used_by(code.added_lines, code.files, manager).into_iter().map(package);
    Ok(suspects.of_product(weakest).chain(in_hunks).find(may_be_newer).as_ref().map(upgrade))
}

/// An upgrade that the working tree's lock files ask for, and that the hunks or the failure point
/// to.
fn pending_upgrade(
    code: &NewCode,
    test: &TestRun,
    manager: &dyn PackageManager,
    lock_files: &LockFiles,
    revisions: &Revisions,
    suite: &Suite,
) -> Result<Option<Upgrade>> {
    if manager.respects_lock_file() {
        return Ok(None);
    }
    let installed = manager.installed();
    let current = lock_files.pins_at(revisions.working_tree.id);
    let pending = |name: &str, version: Option<&String>, pinned: Option<&str>| Upgrade {
        package: name.to_owned(),
        version: version.cloned(),
        pinned: pinned.map(str::to_owned),
        is_pending: true,
        ..Upgrade::default()
    };
    if let Some(failure) =
        test.failure.as_ref().filter(|it| etio_record::is_setup_failure(it, true))
    {
        let parents = revisions.commit(code.commit)?.parents;
        let before = parents.first().map(|&parent| lock_files.pins_at(parent)).unwrap_or_default();
        let at_commit = lock_files.pins_at(code.commit);
        let message = failure.message.to_lowercase().replace('_', "-");
        let is_named = |name: &&str| message.split(['\'', '"']).any(|quoted| quoted == *name);
        // A package and its module may have different names.
        let came_with_commit =
            |name: &&str| before.versions(name).is_empty() && !at_commit.versions(name).is_empty();
        let absent = || current.names().filter(|&name| installed.iter().all(|it| it.name != name));
        if let Some(name) = absent().find(is_named).or_else(|| absent().find(came_with_commit)) {
            return Ok(Some(pending(
                name,
                None,
                current.versions(name).first().map(String::as_str),
            )));
        }
    }
    let is_too_old = |package: &&Package| {
        current
            .counterpart(package)
            .is_some_and(|it| Version::of(it) > Version::of(&package.version))
    };
    if !installed.iter().any(|package| is_too_old(&package)) {
        return Ok(None);
    }
    let known = KnownVersions::read(None, &[code.commit], revisions, Some(lock_files))?;
    let suspects = SuspectPackages::of(test, &known, suite)?;
    let in_hunks = uses::used_by(code.added_lines, code.files, manager).into_iter();
    let in_question = suspects.of_product(Reason::UsedByTheFailingLine);
    let found = in_question.chain(in_hunks.map(|index| &installed[index])).find(is_too_old);
    Ok(found.map(|it| pending(&it.name, Some(&it.version), current.counterpart(it))))
}
