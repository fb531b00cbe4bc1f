//! Bisects the releases of a package, and confirms the last good and the first bad one.

use etio_record::packages::{Replacement, Version};

use super::experiments::{PackageExperiments, Result, SearchError};
use crate::answer::NoPackageReason;
use crate::investigation::{BisectOutcome, NextStep, WeightedBisection};

/// How many more times each side runs.
pub(super) const REPEATS: usize = 2;
/// This many later releases are also tried, since the test may have been fixed and broken again.
const MAX_LATER_CHECKS: usize = 2;
/// A release with a new major version is this many times likelier to break the test.
const NEW_MAJOR_WEIGHT: f64 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReleaseBoundary {
    pub(crate) last_good: String,
    /// `None` if the releases after the last good one cannot run the test.
    pub(crate) first_bad: Option<String>,
    /// The first bad release fails in another way than the current failure.
    pub(crate) fails_otherwise: bool,
    /// The releases between the two sides, which could not be installed or could not run the test.
    pub(crate) skipped: Vec<String>,
}

pub(super) struct ReleaseBisection {
    pub(super) boundary: ReleaseBoundary,
    /// What was installed on each side.
    pub(super) passing: Vec<Replacement>,
    pub(super) failing: Vec<Replacement>,
}

/// The packages in `unit` share their version numbers. The test passes with `unit` and `others`.
pub(super) fn bisect(
    unit: &[Replacement],
    others: &[Replacement],
    experiments: &mut dyn PackageExperiments,
) -> Result<ReleaseBisection> {
    let Some(installed) = unit[0].from.clone() else {
        let boundary = ReleaseBoundary {
            last_good: unit[0].to.clone(),
            first_bad: None,
            fails_otherwise: false,
            skipped: vec![],
        };
        let found = ReleaseBisection {
            boundary,
            passing: [unit, others].concat(),
            failing: others.to_vec(),
        };
        return confirm(found, experiments);
    };
    let releases = in_order(&installed, experiments.releases(&unit[0])?, &unit[0].to);
    // The installed version is reinstalled, in case the user's copy is damaged or modified.
    let with = |index: usize| {
        let moved = unit.iter().map(|it| {
            let is_forced = it.is_forced || index == 0;
            Replacement { to: releases[index].clone(), is_forced, ..it.clone() }
        });
        Vec::from_iter(moved.chain(others.iter().cloned()))
    };
    let weight = |pair: &[String]| {
        let is_major = !Version::of(&pair[0]).has_major_of(&Version::of(&pair[1]));
        if is_major { NEW_MAJOR_WEIGHT } else { 1.0 }
    };
    let mut search = WeightedBisection::new(releases.windows(2).map(weight).collect(), usize::MAX);
    search.note(releases.len() - 1, BisectOutcome::Passes);
    let mut uninstallable = Vec::new();
    let mut checks = 0;
    let (bad, good) = loop {
        let (bad, good) = match search.next() {
            NextStep::Try(index) => (index, index),
            NextStep::Settled(bad) => (bad, bad + 1),
            NextStep::OneOf(indexes) => (indexes.start, indexes.end),
            NextStep::NoPass => return Err(SearchError::Miss(NoPackageReason::Inconsistent)),
        };
        let index = if bad == good {
            bad
        } else {
            let untried = Vec::from_iter((1..bad).filter(|it| !search.outcomes().contains_key(it)));
            checks += 1;
            match untried.get(untried.len() / 2).filter(|_| checks <= MAX_LATER_CHECKS) {
                Some(&index) => index,
                None => break (bad, good),
            }
        };
        let replacements = with(index);
        let tried = experiments.run(&replacements)?;
        let is_installed = replacements.iter().all(|it| tried.has(it));
        uninstallable.extend((!is_installed).then_some(index));
        search.note(index, if is_installed { tried.outcome } else { BisectOutcome::CannotRun });
    };
    let is_exact = (bad + 1..good).all(|index| uninstallable.contains(&index));
    // With other old versions installed, a different failure may only be an incompatibility with
    // those.
    let is_current_failure = others.is_empty() || search.outcomes()[&bad] == BisectOutcome::Fails;
    let boundary = ReleaseBoundary {
        last_good: releases[good].clone(),
        first_bad: (is_exact && is_current_failure).then(|| releases[bad].clone()),
        fails_otherwise: search.outcomes()[&bad] == BisectOutcome::FailsOtherwise,
        skipped: releases[bad + 1..good].iter().rev().cloned().collect(),
    };
    confirm(ReleaseBisection { boundary, passing: with(good), failing: with(bad) }, experiments)
}

/// The releases from the installed version to the good one, which may also be the higher version.
fn in_order(installed: &str, mut releases: Vec<String>, good: &str) -> Vec<String> {
    let [from, to] = [installed, good].map(Version::of);
    let lowest = (&from).min(&to);
    let highest = (&from).max(&to);
    releases.retain(|release| {
        let version = Version::of(release);
        !version.is_pre_release() && *lowest < version && version < *highest
    });
    releases.sort_by_cached_key(|release| Version::of(release));
    releases.dedup();
    if from > to {
        releases.reverse();
    }
    [vec![installed.to_owned()], releases, vec![good.to_owned()]].concat()
}

fn confirm(
    found: ReleaseBisection,
    experiments: &mut dyn PackageExperiments,
) -> Result<ReleaseBisection> {
    for turn in 0..REPEATS {
        let tried = experiments.run_again(&found.failing)?;
        if let [reinstalled] = &found.failing[..]
            && reinstalled.changes_nothing()
            && turn == 0
            && tried.passes()
            && experiments.run_again(&found.failing)?.passes()
        {
            return Err(SearchError::Miss(NoPackageReason::DamagedInstall(
                reinstalled.name.clone(),
            )));
        }
        if !(tried.outcome.is_failure() && found.failing.iter().all(|it| tried.has(it))) {
            return Err(SearchError::Miss(NoPackageReason::Inconsistent));
        }
    }
    for _ in 0..=REPEATS {
        if !experiments.run_again(&found.passing)?.passes() {
            return Err(SearchError::Miss(NoPackageReason::Inconsistent));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::super::scripted::{Scripted, old_versions};
    use super::*;

    /// A letter for each release from 1 to 9: Passes, Fails, fails Otherwise, cannot run (x), or
    /// will not install (-).
    fn boundary(history: &'static str) -> Result<(String, Option<String>, usize)> {
        let letter = |release: u32| history.as_bytes()[release as usize - 1];
        let mut experiments = Scripted::new(move |versions| match letter(versions[&'a']) {
            b'P' => BisectOutcome::Passes,
            b'F' => BisectOutcome::Fails,
            b'O' => BisectOutcome::FailsOtherwise,
            _ => BisectOutcome::CannotRun,
        });
        experiments.uninstallable = (1..=9).filter(|&release| letter(release) == b'-').collect();
        let found = bisect(&old_versions("a"), &[], &mut experiments)?.boundary;
        Ok((found.last_good, found.first_bad, found.skipped.len()))
    }

    #[test]
    fn the_first_bad_release_follows_the_newest_good_one() {
        for (history, good, bad, skipped) in [
            ("PPPPPPPPF", "8", Some("9"), 0),
            ("PPOOFFFFF", "2", Some("3"), 0),
            ("PPP--FFFF", "3", Some("6"), 2),
            ("PPPxFFFFF", "3", None, 1),
            ("PFFFFFPFF", "7", Some("8"), 0),
        ] {
            let expected = (good.to_owned(), bad.map(str::to_owned), skipped);
            assert_eq!(boundary(history).unwrap(), expected, "{history}");
        }
    }

    #[test]
    fn a_version_that_passes_once_it_is_installed_anew_is_not_blamed() {
        assert!(matches!(
            boundary("PPPPPPPPP"),
            Err(SearchError::Miss(NoPackageReason::DamagedInstall(_)))
        ));
    }

    #[test]
    fn a_pass_by_luck_confirms_nothing() {
        let mut runs = 0;
        let mut experiments = Scripted::new(move |_| {
            runs += 1;
            if runs % 5 == 1 { BisectOutcome::Passes } else { BisectOutcome::Fails }
        });
        let found = bisect(&old_versions("a"), &[], &mut experiments);
        assert!(matches!(found, Err(SearchError::Miss(NoPackageReason::Inconsistent))));
    }

    #[test]
    fn an_installed_version_may_also_be_too_old() {
        let releases = ["1.0", "1.1", "1.2rc1", "1.2", "2.0", "3.0"].map(str::to_owned).to_vec();
        assert_eq!(in_order("1.0", releases, "2.0"), ["1.0", "1.1", "1.2", "2.0"]);
    }
}
