//! Narrows a set of other versions with which a test passes to the packages that matter.

use etio_record::packages::Replacement;

use super::experiments::{PackageExperiments, Result, SearchError};
use super::releases::{self, ReleaseBoundary};
use crate::answer::NoPackageReason;
use crate::investigation::BisectOutcome;

/// Each batch of packages is this many times larger than the last. The likeliest are tried first,
/// because a large installation is slow and may cause problems of its own.
const BATCH_GROWTH: usize = 4;
/// This many packages are each tried alone, because the old version of another may not run at all.
const MAX_ALONE: usize = 3;
const MAX_RUNS: usize = 48;
/// Of the packages that changed together, this many are each held at their installed version in
/// turn.
const MAX_HELD: usize = 8;
/// At most this many other packages are searched for a co-cause: a second upgrade without which the
/// test would not fail.
const MAX_CO_CAUSES: usize = 24;

/// A package whose version decides whether the test passes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BlamedPackage {
    /// The replacement with which the search began.
    pub(crate) replacement: Replacement,
    pub(crate) boundary: ReleaseBoundary,
}

#[derive(Debug)]
pub(super) struct NarrowedPackages {
    pub(super) blamed: Vec<BlamedPackage>,
    /// The test passes with `passing` and fails with `failing`, which differ by one release.
    pub(super) passing: Vec<Replacement>,
    pub(super) failing: Vec<Replacement>,
    pub(super) fail_only_together: bool,
}

/// A single candidate, or the first few, with which the test passes.
pub(super) fn first_passing(
    candidates: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<Option<Vec<Replacement>>> {
    let sizes = std::iter::successors(Some(1), |&size| {
        (size < candidates.len()).then(|| candidates.len().min(size * BATCH_GROWTH))
    });
    let together = sizes.skip(1).map(|size| &candidates[..size]);
    for batch in candidates.chunks(1).take(MAX_ALONE).chain(together) {
        if experiments.run(batch)?.passes() {
            return Ok(Some(batch.to_vec()));
        }
    }
    Ok(None)
}

/// `passing` is the result of [`first_passing`] for the `candidates`.
pub(super) fn narrow(
    passing: Vec<Replacement>,
    candidates: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<NarrowedPackages> {
    let mut narrowed = narrow_while_holding(passing, &[], experiments)?;
    let [blamed] = &narrowed.blamed[..] else { return Ok(narrowed) };

    // If the same upgrade is harmless together with the other old versions, one of those matters
    // too.
    let held = [hold(&blamed.replacement)];
    let is_other = |replacement: &&Replacement| {
        !narrowed.passing.iter().any(|own| own.has_target_of(replacement))
    };
    let others = Vec::from_iter(candidates.iter().filter(is_other).take(MAX_CO_CAUSES).cloned());
    let mut find_co_causes = || {
        if others.is_empty()
            || experiments.run(&[&others[..], &held].concat())?.outcome == BisectOutcome::Fails
        {
            return Ok(None);
        }
        // One of the old versions may keep the test from running, so also try them alone.
        for batch in [&others[..]].into_iter().chain(others.chunks(1).take(MAX_ALONE)) {
            if passes_while_holding(batch, &held, experiments)? {
                return narrow_while_holding(batch.to_vec(), &held, experiments).map(Some);
            }
        }
        Ok(None)
    };
    // The confirmed package stays confirmed, even if this further search fails.
    if let Ok(Some(co_causes)) = find_co_causes() {
        narrowed.blamed.extend(co_causes.blamed);
        narrowed.fail_only_together = true;
    }
    Ok(narrowed)
}

/// A replacement that keeps the installed version, whatever the other replacements require.
fn hold(replacement: &Replacement) -> Replacement {
    let to = replacement.from.clone().unwrap_or_default();
    Replacement { to, is_forced: true, ..replacement.clone() }
}

/// Whether the test passes with the replacements in `batch`, while the `held` packages stay at
/// their installed versions.
fn passes_while_holding(
    batch: &[Replacement],
    held: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<bool> {
    let tried = experiments.run(&[batch, held].concat())?;
    Ok(tried.passes() && held.iter().all(|it| tried.has(it)))
}

/// Minimizes `passing` and bisects the releases of each package that remains. The `held` packages
/// stay at their installed versions in every run.
fn narrow_while_holding(
    passing: Vec<Replacement>,
    held: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<NarrowedPackages> {
    let fewest =
        etio_core::minimize(passing, MAX_RUNS, |it| passes_while_holding(it, held, experiments))?;
    if !fewest.is_minimal {
        return Err(SearchError::Miss(NoPackageReason::Inconsistent));
    }
    let (mut fix, causes) = causes_among(fewest.items, held, experiments)?;
    let mut blamed = Vec::new();
    let mut failing = Vec::new();
    for unit in &causes {
        let is_in_unit =
            |replacement: &Replacement| unit.iter().any(|own| own.has_target_of(replacement));
        let mut others = Vec::from_iter(fix.iter().filter(|it| !is_in_unit(it)).cloned());
        // If other old versions are installed too, force each release even if they do not allow it.
        let is_forced = !others.is_empty();
        others.extend_from_slice(held);
        let unit = Vec::from_iter(unit.iter().map(|it| Replacement { is_forced, ..it.clone() }));
        let found = releases::bisect(&unit, &others, experiments)?;
        let boundary = || found.boundary.clone();
        blamed.extend(
            unit.into_iter().map(|it| BlamedPackage { replacement: it, boundary: boundary() }),
        );
        fix = found.passing;
        fix.retain(|it| !held.contains(it));
        failing = found.failing;
    }
    Ok(NarrowedPackages { blamed, passing: fix, failing, fail_only_together: false })
}

/// Installing an old version may change other packages too, and may need others just in order to
/// run. So a package is a cause if holding back only that package brings back the current failure.
/// Packages that can only change together form one unit. Returns the replacements that are needed
/// to pass, and the units.
fn causes_among(
    mut fix: Vec<Replacement>,
    held: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<(Vec<Replacement>, Vec<Vec<Replacement>>)> {
    let mut changed_packages = experiments.run(&[&fix, held].concat())?.replaced;
    changed_packages.retain(|it| it.from.is_some() || fix.iter().any(|own| own.has_target_of(it)));
    changed_packages.sort_by_key(|it| !fix.iter().any(|own| own.has_target_of(it)));
    // The test passed although nothing was installed.
    if changed_packages.is_empty() {
        return Err(SearchError::Miss(NoPackageReason::Inconsistent));
    }
    let mut causes = Vec::new();
    for candidate in changed_packages.iter().take(MAX_HELD).filter(|_| changed_packages.len() > 1) {
        let mut others =
            Vec::from_iter(changed_packages.iter().filter(|it| *it != candidate).cloned());
        others.extend(candidate.from.is_some().then(|| hold(candidate)));
        others.extend_from_slice(held);
        let tried = experiments.run(&others)?;
        if tried.outcome == BisectOutcome::Fails && others.iter().all(|it| tried.has(it)) {
            causes.push(candidate.clone());
        }
    }
    if causes.is_empty() {
        let share_versions = fix.iter().all(|it| (&it.from, &it.to) == (&fix[0].from, &fix[0].to));
        if !share_versions {
            let pins = fix.iter().map(|it| format!("{} {}", it.name, it.to));
            return Err(SearchError::Miss(NoPackageReason::OnlyAsAGroup(pins.collect())));
        }
        return Ok((fix.clone(), vec![fix]));
    }
    if causes.iter().any(|it| !fix.iter().any(|own| own.has_target_of(it))) {
        let is_enough = passes_while_holding(&causes, held, experiments)?;
        fix = if is_enough { causes.clone() } else { changed_packages };
    }
    Ok((fix, causes.into_iter().map(|it| vec![it]).collect()))
}

#[cfg(test)]
mod tests {
    use super::super::scripted::{Scripted, Versions, old_versions};
    use super::*;

    /// Each blamed package with its last good and first bad release, and the packages to pin.
    fn blame(mut experiments: Scripted) -> (Vec<String>, String, bool) {
        let candidates = old_versions("abcdefghijklmnopqrst");
        let passing = first_passing(&candidates, &mut experiments).unwrap().unwrap();
        let narrowed = narrow(passing, &candidates, &mut experiments).unwrap();
        let show = |BlamedPackage { replacement, boundary }: &BlamedPackage| {
            let bad = boundary.first_bad.as_deref().unwrap_or("?");
            format!("{} {}-{bad}", replacement.name, boundary.last_good)
        };
        let mut pinned = Vec::from_iter(narrowed.passing.iter().map(|it| &*it.name));
        pinned.sort_unstable();
        (narrowed.blamed.iter().map(show).collect(), pinned.concat(), narrowed.fail_only_together)
    }

    fn fails_if(condition: bool) -> BisectOutcome {
        if condition { BisectOutcome::Fails } else { BisectOutcome::Passes }
    }

    #[test]
    fn one_package_is_found_among_many() {
        let experiments = Scripted::new(|versions| fails_if(versions[&'k'] >= 4));
        assert_eq!(blame(experiments), (vec!["k 3-4".into()], "k".into(), false));
    }

    #[test]
    fn an_old_version_that_cannot_run_does_not_hide_the_next_suspect() {
        let experiments = Scripted::new(|versions| match versions[&'a'] {
            9 => fails_if(versions[&'b'] >= 4),
            _ => BisectOutcome::CannotRun,
        });
        assert_eq!(blame(experiments), (vec!["b 3-4".into()], "b".into(), false));
    }

    #[test]
    fn two_that_only_fail_together_are_both_named() {
        let experiments =
            Scripted::new(|versions| fails_if(versions[&'a'] >= 4 && versions[&'m'] >= 7));
        assert_eq!(blame(experiments), (vec!["a 3-4".into(), "m 6-7".into()], "a".into(), true));
    }

    #[test]
    fn two_that_only_fail_together_are_found_beside_an_unrunnable_third() {
        let experiments = Scripted::new(|versions| match versions[&'t'] {
            9 => fails_if(versions[&'a'] >= 4 && versions[&'c'] >= 7),
            _ => BisectOutcome::CannotRun,
        });
        assert_eq!(blame(experiments), (vec!["a 3-4".into(), "c 6-7".into()], "a".into(), true));
    }

    #[test]
    fn two_that_each_break_it_are_both_pinned() {
        let experiments =
            Scripted::new(|versions| fails_if(versions[&'a'] >= 4 || versions[&'c'] >= 7));
        assert_eq!(blame(experiments), (vec!["a 3-4".into(), "c 6-7".into()], "ac".into(), false));
    }

    #[test]
    fn a_package_that_only_brings_the_cause_along_is_not_blamed() {
        let mut experiments = Scripted::new(|versions| fails_if(versions[&'r'] >= 5));
        experiments.resolve = |versions: &mut Versions| {
            if versions[&'a'] < 3 {
                versions.insert('r', 1);
            }
        };
        assert_eq!(blame(experiments), (vec!["r 4-5".into()], "r".into(), false));
    }

    #[test]
    fn a_package_that_is_incompatible_with_the_good_release_is_not_blamed() {
        let experiments = Scripted::new(|versions| match versions[&'b'] {
            5.. => BisectOutcome::Fails,
            _ if versions[&'a'] > 5 => BisectOutcome::FailsOtherwise,
            _ => BisectOutcome::Passes,
        });
        assert_eq!(blame(experiments), (vec!["b 4-5".into()], "ab".into(), false));
    }

    #[test]
    fn packages_that_must_have_one_version_move_in_step() {
        let experiments = Scripted::new(|versions| match versions[&'a'] == versions[&'b'] {
            true => fails_if(versions[&'a'] >= 6),
            false => BisectOutcome::FailsOtherwise,
        });
        assert_eq!(blame(experiments), (vec!["a 5-6".into(), "b 5-6".into()], "ab".into(), false));
    }
}
