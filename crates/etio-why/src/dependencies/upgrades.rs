//! Each revision runs with today's packages. So a commit that uses a package may fail only because
//! of a later upgrade, and have passed with the version of its own day.

use etio_git::Id;
use etio_record::packages::Package;
use etio_runs::TestRun;

use super::{Known, LockFiles, Reason, Suspects, uses};
use crate::error::Result;
use crate::executor::Suite;
use crate::history::{Age, Revisions};

/// An installed package that a commit did not have in this version, or may not have had.
#[derive(Clone, Debug, PartialEq)]
pub struct Upgrade {
    pub package: String,
    pub version: String,
    /// What the commit's own lock file pins, if it has one.
    pub pinned: Option<String>,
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
    if code.commit == revisions.today.id {
        return Ok(None);
    }
    let (is_as_old, age) = (code.age)()?;
    let may_be_long_red = age.is_days_old && is_as_old != Some(false);
    if !may_be_long_red && manager.imports(code.files).is_empty() {
        return Ok(None);
    }
    let package = |place: usize| &manager.installed()[place];
    let imported =
        |code| Vec::from_iter(uses::imported_by(code, manager).into_iter().map(|it| package(it.0)));
    let lock_files = LockFiles::new(manager, revisions, suite)?;
    let [then, today] = [code.commit, revisions.today.id].map(|it| lock_files.pins_at(it));
    if manager.heeds_lock_file() && !then.is_empty() {
        return Ok(None);
    }
    let time = revisions.commit(code.commit)?.time;
    let is_long_before = |later: i64| later - time > LONG_SECONDS;
    let is_long_ago = is_long_before(revisions.today.time);
    let upgrade = |package: &&Package| Upgrade {
        package: package.name.clone(),
        version: package.version.clone(),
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
