//! Bisects the releases of a package, and confirms the two that it ends at.

use etio_record::packages::{Replacement, Version};

use super::Miss;
use super::narrow::{Halt, PackageTrials, Result};
use crate::investigation::{Next, Search, Seen};

/// How many more times each side runs.
pub(super) const REPEATS: usize = 2;
/// So many of the later releases are tried too, since a break may have been fixed and made again.
const MAX_LATER_CHECKS: usize = 2;
/// A release that may break things by its number is so much likelier to.
const NEW_MAJOR_WEIGHT: f64 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Boundary {
    pub(crate) last_good: String,
    /// `None` if releases next to the last good one cannot run the test.
    pub(crate) first_bad: Option<String>,
    /// The first bad one fails, but not as today's does.
    pub(crate) fails_otherwise: bool,
    /// Those between the two sides, which could not be installed or could not run the test.
    pub(crate) skipped: Vec<String>,
}

pub(super) struct Found {
    pub(super) boundary: Boundary,
    /// What was installed on each side.
    pub(super) passing: Vec<Replacement>,
    pub(super) failing: Vec<Replacement>,
}

/// The packages of `unit` share their versions. The test passes with it and the `others`.
pub(super) fn bisect(
    unit: &[Replacement],
    others: &[Replacement],
    trials: &mut dyn PackageTrials,
) -> Result<Found> {
    let Some(installed) = unit[0].from.clone() else {
        let boundary = Boundary {
            last_good: unit[0].to.clone(),
            first_bad: None,
            fails_otherwise: false,
            skipped: vec![],
        };
        let found = Found { boundary, passing: [unit, others].concat(), failing: others.to_vec() };
        return confirm(found, trials);
    };
    let releases = in_order(&installed, trials.releases(&unit[0])?, &unit[0].to);
    // The installed version is installed anew, in case the user's copy is not what it says.
    let with = |place: usize| {
        let moved = unit.iter().map(|it| {
            let is_forced = it.is_forced || place == 0;
            Replacement { to: releases[place].clone(), is_forced, ..it.clone() }
        });
        Vec::from_iter(moved.chain(others.iter().cloned()))
    };
    let weight = |pair: &[String]| {
        let is_major = !Version::of(&pair[0]).has_major_of(&Version::of(&pair[1]));
        if is_major { NEW_MAJOR_WEIGHT } else { 1.0 }
    };
    let mut search = Search::new(releases.windows(2).map(weight).collect(), usize::MAX);
    search.note(releases.len() - 1, Seen::Passes);
    let mut uninstallable = Vec::new();
    let mut checks = 0;
    let (bad, good) = loop {
        let (bad, good) = match search.next() {
            Next::Try(place) => (place, place),
            Next::Settled(bad) => (bad, bad + 1),
            Next::Among(places) => (places.start, places.end),
            Next::NoPass => return Err(Halt::Miss(Miss::Inconsistent)),
        };
        let place = if bad == good {
            bad
        } else {
            let untried = Vec::from_iter((1..bad).filter(|it| !search.seen().contains_key(it)));
            checks += 1;
            match untried.get(untried.len() / 2).filter(|_| checks <= MAX_LATER_CHECKS) {
                Some(&place) => place,
                None => break (bad, good),
            }
        };
        let replacements = with(place);
        let tried = trials.run(&replacements)?;
        let is_installed = replacements.iter().all(|it| tried.has(it));
        uninstallable.extend((!is_installed).then_some(place));
        search.note(place, if is_installed { tried.seen } else { Seen::CannotRun });
    };
    let is_exact = (bad + 1..good).all(|place| uninstallable.contains(&place));
    // Beside other old versions, another kind of failure may only be a mismatch with them.
    let is_todays = others.is_empty() || search.seen()[&bad] == Seen::Fails;
    let boundary = Boundary {
        last_good: releases[good].clone(),
        first_bad: (is_exact && is_todays).then(|| releases[bad].clone()),
        fails_otherwise: search.seen()[&bad] == Seen::FailsOtherwise,
        skipped: releases[bad + 1..good].iter().rev().cloned().collect(),
    };
    confirm(Found { boundary, passing: with(good), failing: with(bad) }, trials)
}

/// From the installed version to the good one, which may be the higher.
fn in_order(installed: &str, mut releases: Vec<String>, good: &str) -> Vec<String> {
    let [from, to] = [installed, good].map(Version::of);
    let (lowest, highest) = ((&from).min(&to), (&from).max(&to));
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

fn confirm(found: Found, trials: &mut dyn PackageTrials) -> Result<Found> {
    for turn in 0..REPEATS {
        let tried = trials.run_again(&found.failing)?;
        if let [reinstalled] = &found.failing[..]
            && reinstalled.changes_nothing()
            && turn == 0
            && tried.passes()
            && trials.run_again(&found.failing)?.passes()
        {
            return Err(Halt::Miss(Miss::DamagedInstall(reinstalled.name.clone())));
        }
        if !(tried.seen.is_failure() && found.failing.iter().all(|it| tried.has(it))) {
            return Err(Halt::Miss(Miss::Inconsistent));
        }
    }
    for _ in 0..=REPEATS {
        if !trials.run_again(&found.passing)?.passes() {
            return Err(Halt::Miss(Miss::Inconsistent));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::super::scripted::{Scripted, old_versions};
    use super::*;

    /// A letter for each release from 1 to 9: Passes, Fails, fails Otherwise, cannot run (x), or will
    /// not install (-).
    fn boundary(history: &'static str) -> Result<(String, Option<String>, usize)> {
        let letter = |release: u32| history.as_bytes()[release as usize - 1];
        let mut trials = Scripted::new(move |versions| match letter(versions[&'a']) {
            b'P' => Seen::Passes,
            b'F' => Seen::Fails,
            b'O' => Seen::FailsOtherwise,
            _ => Seen::CannotRun,
        });
        trials.uninstallable = (1..=9).filter(|&release| letter(release) == b'-').collect();
        let found = bisect(&old_versions("a"), &[], &mut trials)?.boundary;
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
        assert!(matches!(boundary("PPPPPPPPP"), Err(Halt::Miss(Miss::DamagedInstall(_)))));
    }

    #[test]
    fn a_pass_by_luck_confirms_nothing() {
        let mut runs = 0;
        let mut trials = Scripted::new(move |_| {
            runs += 1;
            if runs % 5 == 1 { Seen::Passes } else { Seen::Fails }
        });
        let found = bisect(&old_versions("a"), &[], &mut trials);
        assert!(matches!(found, Err(Halt::Miss(Miss::Inconsistent))));
    }

    #[test]
    fn an_installed_version_may_also_be_too_old() {
        let releases = ["1.0", "1.1", "1.2rc1", "1.2", "2.0", "3.0"].map(str::to_owned).to_vec();
        assert_eq!(in_order("1.0", releases, "2.0"), ["1.0", "1.1", "1.2", "2.0"]);
    }
}
