//! Each revision runs with today's packages. So a commit that uses a package may fail only because
//! of a later upgrade, and have passed with the version of its own day. Or it may need an upgrade that
//! the lock file has, and that the user has not installed.

use etio_git::Id;
use etio_record::packages::{Package, PackageManager, Version};
use etio_runs::TestRun;

use super::{Known, LockFiles, Reason, Suspects, uses};
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Age, Revisions};

/// A package that a commit did not have in the installed version, or may not have had.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Upgrade {
    pub package: String,
    /// `None` if it is not installed.
    pub version: Option<String>,
    /// What the commit's own lock file pins, if it has one.
    pub pinned: Option<String>,
    /// Today's lock file pins a later version than is installed. `pinned` is then that one.
    pub is_pending: bool,
    /// That version came out after the commit was made.
    pub is_later_release: bool,
    /// The test would have been red for long, if the commit were the cause.
    pub is_long_ago: bool,
}

/// Hardly any test stays red for so long.
pub(crate) const LONG_SECONDS: i64 = 14 * 86_400;

/// That of a commit's hunks.
pub(crate) struct NewCode<'a> {
    pub(crate) commit: Id,
    pub(crate) added_lines: &'a str,
    /// The whole of the files that they are in.
    pub(crate) files: &'a str,
    /// Whether the test is as old as the commit, if that is known, and the age of the commit.
    pub(crate) age: &'a dyn Fn() -> Result<(Option<bool>, Age)>,
}

/// A test that is as old as the commit has hardly been red since, so then any use of a package counts.
/// For a newer one, it takes an import that the hunks add.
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
    if pending.is_some() || code.commit == revisions.today.id {
        return Ok(pending);
    }
    let (is_as_old, age) = (code.age)()?;
    let may_be_long_red = age.is_days_old && is_as_old != Some(false);
    if !may_be_long_red && manager.imports(code.files).is_empty() {
        return Ok(None);
    }
    let package = |place: usize| &manager.installed()[place];
    let imported =
        |code| Vec::from_iter(uses::imported_by(code, manager).into_iter().map(|it| package(it.0)));
    let [then, today] = [code.commit, revisions.today.id].map(|it| lock_files.pins_at(it));
    if manager.respects_lock_file() && !then.is_empty() {
        return Ok(None);
    }
    let time = revisions.commit(code.commit)?.time;
    let is_long_before = |later: i64| later - time > LONG_SECONDS;
    let is_long_ago = is_long_before(revisions.today.time);
    let upgrade = |package: &&Package| Upgrade {
        package: package.name.clone(),
        version: Some(package.version.clone()),
        is_pending: false,
        pinned: then.counterpart(package).map(str::to_owned),
        is_later_release: package.released_at > Some(time),
        is_long_ago,
    };
    let was_locked_anew =
        |it: &&&Package| then.counterpart(it).is_some() && !then.has(it) && today.has(it);
    let in_question = imported(if is_as_old == Some(true) { code.files } else { code.added_lines });
    if let Some(package) = in_question.iter().find(was_locked_anew) {
        return Ok(Some(upgrade(package)));
    }

    if !may_be_long_red {
        return Ok(None);
    }

    // With no record of an upgrade, the hunks or the failure must point to the package.
    let may_be_newer = |it: &&Package| {
        let may_have_come_later = is_long_ago && it.installed_at > Some(time);
        !then.has(it) && it.released_at.map_or(may_have_come_later, |released| released > time)
    };
    // If people have gone on committing for long, any package that the test uses may be the cause.
    let head = revisions.commit(revisions.today.parents[0])?;
    let weakest = if is_long_before(head.time) {
        Reason::UsedByTheTest
    } else {
        Reason::UsedByTheFailingLine
    };
    let known = Known::read(None, &[code.commit], revisions, Some(&lock_files))?;
    let suspects = Suspects::of(test, &known, suite)?;
    let in_hunks = uses::used_by(code.added_lines, code.files, manager).into_iter().map(package);
    Ok(suspects.of_product(weakest).chain(in_hunks).find(may_be_newer).as_ref().map(upgrade))
}

/// One that today's lock files ask for, and that the hunks or the failure point to.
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
    let (installed, today) = (manager.installed(), lock_files.pins_at(revisions.today.id));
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
        let then = lock_files.pins_at(code.commit);
        let message = failure.message.to_lowercase().replace('_', "-");
        let is_named = |name: &&str| message.split(['\'', '"']).any(|quoted| quoted == *name);
        // A package and its module may have different names.
        let came_with_commit =
            |name: &&str| before.versions(name).is_empty() && !then.versions(name).is_empty();
        let absent = || today.names().filter(|&name| installed.iter().all(|it| it.name != name));
        if let Some(name) = absent().find(is_named).or_else(|| absent().find(came_with_commit)) {
            return Ok(Some(pending(name, None, today.versions(name).first().map(String::as_str))));
        }
    }
    let is_too_old = |package: &&Package| {
        today.counterpart(package).is_some_and(|it| Version::of(it) > Version::of(&package.version))
    };
    if !installed.iter().any(|package| is_too_old(&package)) {
        return Ok(None);
    }
    let known = Known::read(None, &[code.commit], revisions, Some(lock_files))?;
    let suspects = Suspects::of(test, &known, suite)?;
    let in_hunks = uses::used_by(code.added_lines, code.files, manager).into_iter();
    let in_question = suspects.of_product(Reason::UsedByTheFailingLine);
    let found = in_question.chain(in_hunks.map(|place| &installed[place])).find(is_too_old);
    Ok(found.map(|it| pending(&it.name, Some(&it.version), today.counterpart(it))))
}
