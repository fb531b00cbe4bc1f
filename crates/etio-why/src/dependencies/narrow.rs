//! From many other versions with which a test passes, to the packages that decide it.

use etio_record::packages::Replacement;

use super::Miss;
use super::releases::{self, Boundary};
use crate::error::WhyError;
use crate::investigation::Seen;

/// The likeliest are tried by themselves first, since a large install takes long and may bring
/// problems of its own.
const GROWTH: usize = 4;
/// So many are each tried alone, since the old version of another may not run at all.
const MAX_ALONE: usize = 3;
const MAX_TRIALS: usize = 48;
/// So many packages that moved together are each tried without.
const MAX_HELD: usize = 8;
/// So many further differences are searched for one that the failure needs too.
const MAX_PARTNERS: usize = 24;

/// Runs one test, on one tree, with other versions.
pub(super) trait PackageTrials {
    fn run(&mut self, replacements: &[Replacement]) -> Result<Tried>;

    /// The same again, even if the result is known.
    fn run_again(&mut self, replacements: &[Replacement]) -> Result<Tried>;

    /// As [`PackageManager::releases`](etio_record::packages::PackageManager::releases), between
    /// the two versions of a replacement.
    fn releases(&mut self, replacement: &Replacement) -> Result<Vec<String>>;
}

#[derive(Debug)]
pub(super) enum Halt {
    Miss(Miss),
    Error(WhyError),
}

impl<E: Into<WhyError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, Halt>;

#[derive(Clone, Debug)]
pub(super) struct Tried {
    pub(super) seen: Seen,
    /// All that differed from the user's packages in that run.
    pub(super) made: Vec<Replacement>,
}

impl Tried {
    pub(super) fn passes(&self) -> bool {
        self.seen == Seen::Passes
    }

    /// Whether the package had the version that was asked for.
    pub(super) fn has(&self, wanted: &Replacement) -> bool {
        let made = self.made.iter().find(|it| it.has_target_of(wanted));
        made.map_or(wanted.changes_nothing(), |it| it.to == wanted.to)
    }
}

/// A package whose version decides the test.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blamed {
    /// To the version that the search began with.
    pub(crate) replacement: Replacement,
    pub(crate) boundary: Boundary,
}

#[derive(Debug)]
pub(super) struct Narrowed {
    pub(super) blamed: Vec<Blamed>,
    /// With these the test passes, and with the next it fails. They differ in one step of a release.
    pub(super) passing: Vec<Replacement>,
    pub(super) failing: Vec<Replacement>,
    pub(super) fail_only_together: bool,
}

/// One or the first few of the candidates with which the test passes, if there are any.
pub(super) fn first_passing(
    candidates: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<Option<Vec<Replacement>>> {
    let sizes = std::iter::successors(Some(1), |&size| {
        (size < candidates.len()).then(|| candidates.len().min(size * GROWTH))
    });
    let together = sizes.skip(1).map(|size| &candidates[..size]);
    for some in candidates.chunks(1).take(MAX_ALONE).chain(together) {
        if trials.run(some)?.passes() {
            return Ok(Some(some.to_vec()));
        }
    }
    Ok(None)
}

/// `passing` is what [`first_passing`] made of the `candidates`.
pub(super) fn narrow(
    passing: Vec<Replacement>,
    candidates: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<Narrowed> {
    let mut narrowed = narrow_beside(passing, &[], trials)?;
    let [blamed] = &narrowed.blamed[..] else { return Ok(narrowed) };

    // If the same upgrade is harmless among the other old versions, one of them matters too.
    let held = [hold(&blamed.replacement)];
    let is_other = |it: &&Replacement| !narrowed.passing.iter().any(|own| own.has_target_of(it));
    let others = Vec::from_iter(candidates.iter().filter(is_other).take(MAX_PARTNERS).cloned());
    let mut find_partners = || {
        if others.is_empty() || trials.run(&[&others[..], &held].concat())?.seen == Seen::Fails {
            return Ok(None);
        }
        // One of them may keep the test from running.
        for some in [&others[..]].into_iter().chain(others.chunks(1).take(MAX_ALONE)) {
            if passes_beside(some, &held, trials)? {
                return narrow_beside(some.to_vec(), &held, trials).map(Some);
            }
        }
        Ok(None)
    };
    // What is confirmed stands, whatever ends this search.
    if let Ok(Some(partners)) = find_partners() {
        narrowed.blamed.extend(partners.blamed);
        narrowed.fail_only_together = true;
    }
    Ok(narrowed)
}

/// Keeps the installed version, whatever the other replacements require.
fn hold(replacement: &Replacement) -> Replacement {
    let to = replacement.from.clone().unwrap_or_default();
    Replacement { to, is_forced: true, ..replacement.clone() }
}

fn passes_beside(
    some: &[Replacement],
    held: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<bool> {
    let tried = trials.run(&[some, held].concat())?;
    Ok(tried.passes() && held.iter().all(|it| tried.has(it)))
}

fn narrow_beside(
    passing: Vec<Replacement>,
    held: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<Narrowed> {
    let fewest = etio_core::minimize(passing, MAX_TRIALS, |it| passes_beside(it, held, trials))?;
    if !fewest.is_minimal {
        return Err(Halt::Miss(Miss::Inconsistent));
    }
    let (mut fix, causes) = causes_among(fewest.items, held, trials)?;
    let (mut blamed, mut failing) = (Vec::new(), Vec::new());
    for unit in &causes {
        let is_in_unit = |it: &Replacement| unit.iter().any(|own| own.has_target_of(it));
        let mut others = Vec::from_iter(fix.iter().filter(|it| !is_in_unit(it)).cloned());
        // Beside other old versions, a release is tried even if they do not allow it.
        let is_forced = !others.is_empty();
        others.extend_from_slice(held);
        let unit = Vec::from_iter(unit.iter().map(|it| Replacement { is_forced, ..it.clone() }));
        let found = releases::bisect(&unit, &others, trials)?;
        let boundary = || found.boundary.clone();
        blamed.extend(unit.into_iter().map(|it| Blamed { replacement: it, boundary: boundary() }));
        fix = found.passing;
        fix.retain(|it| !held.contains(it));
        failing = found.failing;
    }
    Ok(Narrowed { blamed, passing: fix, failing, fail_only_together: false })
}

/// An old version may bring others along, and may need others only in order to run. So a package is
/// a cause if the test fails as it does today with it alone held back. Packages that only move
/// together are one unit. This also gives the replacements that it takes to pass.
fn causes_among(
    mut fix: Vec<Replacement>,
    held: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<(Vec<Replacement>, Vec<Vec<Replacement>>)> {
    let mut moved = trials.run(&[&fix, held].concat())?.made;
    moved.retain(|it| it.from.is_some() || fix.iter().any(|own| own.has_target_of(it)));
    moved.sort_by_key(|it| !fix.iter().any(|own| own.has_target_of(it)));
    // The test has passed although nothing was installed.
    if moved.is_empty() {
        return Err(Halt::Miss(Miss::Inconsistent));
    }
    let mut causes = Vec::new();
    for candidate in moved.iter().take(MAX_HELD).filter(|_| moved.len() > 1) {
        let mut others = Vec::from_iter(moved.iter().filter(|it| *it != candidate).cloned());
        others.extend(candidate.from.is_some().then(|| hold(candidate)));
        others.extend_from_slice(held);
        let tried = trials.run(&others)?;
        if tried.seen == Seen::Fails && others.iter().all(|it| tried.has(it)) {
            causes.push(candidate.clone());
        }
    }
    if causes.is_empty() {
        let is_in_step = fix.iter().all(|it| (&it.from, &it.to) == (&fix[0].from, &fix[0].to));
        if !is_in_step {
            let pins = fix.iter().map(|it| format!("{} {}", it.name, it.to));
            return Err(Halt::Miss(Miss::OnlyAsAGroup(pins.collect())));
        }
        return Ok((fix.clone(), vec![fix]));
    }
    if causes.iter().any(|it| !fix.iter().any(|own| own.has_target_of(it))) {
        let is_enough = passes_beside(&causes, held, trials)?;
        fix = if is_enough { causes.clone() } else { moved };
    }
    Ok((fix, causes.into_iter().map(|it| vec![it]).collect()))
}

#[cfg(test)]
mod tests {
    use super::super::scripted::{Scripted, Versions, old_versions};
    use super::*;

    /// Each blamed package with its last good and first bad release, and the packages to pin.
    fn blame(mut trials: Scripted) -> (Vec<String>, String, bool) {
        let candidates = old_versions("abcdefghijklmnopqrst");
        let passing = first_passing(&candidates, &mut trials).unwrap().unwrap();
        let narrowed = narrow(passing, &candidates, &mut trials).unwrap();
        let show = |Blamed { replacement, boundary }: &Blamed| {
            let bad = boundary.first_bad.as_deref().unwrap_or("?");
            format!("{} {}-{bad}", replacement.name, boundary.last_good)
        };
        let mut pinned = Vec::from_iter(narrowed.passing.iter().map(|it| &*it.name));
        pinned.sort_unstable();
        (narrowed.blamed.iter().map(show).collect(), pinned.concat(), narrowed.fail_only_together)
    }

    fn fails_if(condition: bool) -> Seen {
        if condition { Seen::Fails } else { Seen::Passes }
    }

    #[test]
    fn one_package_is_found_among_many() {
        let trials = Scripted::new(|versions| fails_if(versions[&'k'] >= 4));
        assert_eq!(blame(trials), (vec!["k 3-4".into()], "k".into(), false));
    }

    #[test]
    fn an_old_version_that_cannot_run_does_not_hide_the_next_suspect() {
        let trials = Scripted::new(|versions| match versions[&'a'] {
            9 => fails_if(versions[&'b'] >= 4),
            _ => Seen::CannotRun,
        });
        assert_eq!(blame(trials), (vec!["b 3-4".into()], "b".into(), false));
    }

    #[test]
    fn two_that_only_fail_together_are_both_named() {
        let trials = Scripted::new(|versions| fails_if(versions[&'a'] >= 4 && versions[&'m'] >= 7));
        assert_eq!(blame(trials), (vec!["a 3-4".into(), "m 6-7".into()], "a".into(), true));
    }

    #[test]
    fn also_if_a_third_cannot_run_in_its_old_version() {
        let trials = Scripted::new(|versions| match versions[&'t'] {
            9 => fails_if(versions[&'a'] >= 4 && versions[&'c'] >= 7),
            _ => Seen::CannotRun,
        });
        assert_eq!(blame(trials), (vec!["a 3-4".into(), "c 6-7".into()], "a".into(), true));
    }

    #[test]
    fn two_that_each_break_it_are_both_pinned() {
        let trials = Scripted::new(|versions| fails_if(versions[&'a'] >= 4 || versions[&'c'] >= 7));
        assert_eq!(blame(trials), (vec!["a 3-4".into(), "c 6-7".into()], "ac".into(), false));
    }

    #[test]
    fn a_package_that_only_brings_the_cause_along_is_not_blamed() {
        let mut trials = Scripted::new(|versions| fails_if(versions[&'r'] >= 5));
        trials.resolve = |versions: &mut Versions| {
            if versions[&'a'] < 3 {
                versions.insert('r', 1);
            }
        };
        assert_eq!(blame(trials), (vec!["r 4-5".into()], "r".into(), false));
    }

    #[test]
    fn nor_is_one_that_cannot_run_beside_the_old_release_of_the_cause() {
        let trials = Scripted::new(|versions| match versions[&'b'] {
            5.. => Seen::Fails,
            _ if versions[&'a'] > 5 => Seen::FailsOtherwise,
            _ => Seen::Passes,
        });
        assert_eq!(blame(trials), (vec!["b 4-5".into()], "ab".into(), false));
    }

    #[test]
    fn packages_that_must_have_one_version_move_in_step() {
        let trials = Scripted::new(|versions| match versions[&'a'] == versions[&'b'] {
            true => fails_if(versions[&'a'] >= 6),
            false => Seen::FailsOtherwise,
        });
        assert_eq!(blame(trials), (vec!["a 5-6".into(), "b 5-6".into()], "ab".into(), false));
    }
}
