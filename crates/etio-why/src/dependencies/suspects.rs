//! Ranks the installed packages for a failure, without downloading anything.

use std::collections::{BTreeMap, BTreeSet};

use etio_record::packages::{Package, Replacement, Version};
use etio_runs::TestRun;

use super::known_versions::{GoodCommit, KnownVersions};
use super::package_use::PackageUse;
use super::uses::{self, package_uses};
use crate::answer::{Difference, Reason};
use crate::error::Result;
use crate::executor::Suite;

/// The weight of a package that has no connection to the failure, such as a plugin of the runner.
const MIN_WEIGHT: f64 = 0.002;
/// The share of its weight that a package passes on to each package that it requires.
const REQUIRED_SHARE: f64 = 0.35;
const CHANGED_FACTOR: f64 = 5.0;
const NEW_MAJOR_FACTOR: f64 = 1.5;
/// Scales the weight of a version with which the test has likely passed.
const UNCHANGED_FACTOR: f64 = 0.05;
const INSTALLED_LATER_FACTOR: f64 = 4.0;
/// Packages whose installation times are further apart than this were not installed together.
const MIN_PAUSE_SECONDS: i64 = 2;
const SURE_PAUSE_SECONDS: i64 = 60;
const MAX_GUESSES: usize = 5;
const OLD_TEST_SECONDS: i64 = 365 * 86_400;

/// All installed packages, the likeliest first.
pub(crate) struct SuspectPackages<'a>(Vec<SuspectPackage<'a>>);

struct SuspectPackage<'a> {
    package: &'a Package,
    weight: f64,
    was: Option<String>,
    reasons: BTreeSet<Reason>,
    /// The test has likely passed with exactly this version.
    is_unchanged: bool,
    /// Product code imports this package, or a package that requires it.
    serves_product: bool,
}

impl<'a> SuspectPackages<'a> {
    pub(crate) fn of(test: &TestRun, known: &KnownVersions, suite: &'a Suite) -> Result<Self> {
        let Some(manager) = suite.package_manager() else { return Ok(Self(Vec::new())) };
        let mut suspects = by_use(manager.installed(), cached_uses(test, suite)?);
        let later = installed_later(manager.installed());
        for suspect in &mut suspects {
            suspect.weigh_versions(known, &suite.recording.runs.versions);
            let is_later = |(since, _): &(i64, f64)| suspect.package.installed_at >= Some(*since);
            if let Some((_, factor)) = later.filter(is_later) {
                suspect.weight *= factor;
                suspect.reasons.insert(Reason::InstalledLater);
            }
        }
        suspects.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        Ok(Self(suspects))
    }

    /// Whether the test uses a package that is known to have changed, or fails with an error in one
    /// that may have changed. A wrong result alone is just as likely the project's own bug, unless
    /// the test is so old that its packages have surely changed.
    pub(crate) fn point_to_a_package(&self, test: &TestRun, known: &KnownVersions) -> bool {
        let ends = known.good.first().zip(known.good.last());
        let is_old = ends.is_some_and(|(head, oldest)| head.time - oldest.time > OLD_TEST_SECONDS);
        let is_at_the_error = |suspect: &SuspectPackage| {
            suspect.reasons.first() <= Some(&Reason::UsedByTheFailingLine)
                && !uses::is_failed_assertion(test)
        };
        let mut involved =
            self.0.iter().filter(|it| it.is_involved() && it.serves_product && !it.is_unchanged);
        involved.any(|it| it.was.is_some() || is_old || is_at_the_error(it))
    }

    /// The packages that product code uses, and that have this reason or a stronger one.
    pub(super) fn of_product(&self, weakest: Reason) -> impl Iterator<Item = &'a Package> {
        let has_reason =
            move |it: &&SuspectPackage| it.reasons.first().is_some_and(|&it| it <= weakest);
        self.0.iter().filter(|it| it.serves_product).filter(has_reason).map(|it| it.package)
    }

    /// The packages to list in the answer. With `may_guess`, they include the likeliest of those
    /// whose earlier versions are unknown.
    pub(crate) fn differences(
        &self,
        known: &KnownVersions,
        current: &BTreeMap<String, String>,
        may_guess: bool,
    ) -> Vec<Difference> {
        let is_listed = |it: &&SuspectPackage| match &known.passing_versions {
            // A run records only one version for each name.
            Some(earlier) if current.get(&it.package.name) == Some(&it.package.version) => {
                earlier.get(&it.package.name) != Some(&it.package.version)
            }
            _ => it.was.is_some() || may_guess && !it.is_unchanged && it.is_suspicious(),
        };
        let mut listed =
            Vec::from_iter(self.0.iter().filter(is_listed).map(SuspectPackage::difference));
        let Some(earlier) = &known.passing_versions else {
            listed.truncate(MAX_GUESSES);
            return listed;
        };
        let names = BTreeSet::from_iter(earlier.keys().chain(current.keys()));
        for name in names.into_iter().filter(|name| earlier.get(*name) != current.get(*name)) {
            if listed.iter().all(|it| it.name != *name) {
                let was = earlier.get(name).cloned();
                let is = current.get(name).cloned();
                listed.push(Difference { name: name.clone(), was, is, ..Difference::default() });
            }
        }
        for it in listed.iter_mut().filter(|it| earlier.get(&it.name) != current.get(&it.name)) {
            it.reasons.push(Reason::DiffersFromAPassingRun);
        }
        listed
    }

    /// A small environment is resolved as a whole, because a plugin has no visible link to the
    /// failure.
    pub(super) fn worth_resolving(&self, limit: usize) -> Vec<&'a Package> {
        let is_worth =
            |suspect: &&SuspectPackage| self.0.len() <= limit || suspect.weight > MIN_WEIGHT;
        self.0.iter().filter(is_worth).map(|it| it.package).collect()
    }

    pub(crate) fn reasons_for(&self, replacement: &Replacement) -> Vec<Reason> {
        let reasons = self.index_of(replacement).map(|index| &self.0[index].reasons);
        reasons.into_iter().flatten().copied().collect()
    }

    /// Sorts the likeliest first, and those that add a new package last.
    pub(super) fn sort(&self, replacements: &mut [Replacement]) {
        replacements.sort_by_cached_key(|it| self.index_of(it).unwrap_or(usize::MAX));
    }

    fn index_of(&self, replacement: &Replacement) -> Option<usize> {
        self.0.iter().position(|it| replacement.replaces(it.package))
    }
}

impl SuspectPackage<'_> {
    fn is_involved(&self) -> bool {
        self.reasons.first().is_some_and(|&first| first <= Reason::RequiredByASuspect)
    }

    fn is_suspicious(&self) -> bool {
        self.is_involved() || self.weight > MIN_WEIGHT * INSTALLED_LATER_FACTOR
    }

    fn weigh_versions(&mut self, known: &KnownVersions, current: &BTreeMap<String, String>) {
        let package = self.package;
        let own = Version::of(&package.version);
        let passing_versions = known.passing_versions.as_ref().and_then(|it| it.get(&package.name));
        let passing_versions =
            passing_versions.filter(|_| current.get(&package.name) == Some(&package.version));
        let locked = Vec::from_iter(known.locked().filter_map(|it| it.counterpart(package)));
        let earlier = passing_versions.map_or(locked, |version| vec![version]);
        if let Some(was) = earlier.iter().find(|it| Version::of(it) != own) {
            let is_major = !Version::of(was).has_major_of(&own);
            self.weight *= CHANGED_FACTOR * if is_major { NEW_MAJOR_FACTOR } else { 1.0 };
            self.was = Some((*was).to_owned());
            self.reasons
                .extend(passing_versions.is_none().then_some(Reason::DiffersFromTheLockFile));
            return;
        }
        // A lock file that is newer than the test does not tell which version the test passed with.
        let oldest = known.good.last();
        let was_locked = oldest.is_some_and(|it| it.locked.counterpart(package).is_some());
        let is_before = |time: Option<i64>, good: Option<&GoodCommit>| {
            time.zip(good).is_some_and(|(time, good)| time < good.time)
        };
        self.is_unchanged =
            passing_versions.is_some() || was_locked || is_before(package.installed_at, oldest);
        if self.is_unchanged || is_before(package.released_at, oldest) {
            self.weight *= UNCHANGED_FACTOR;
        } else if is_before(package.released_at.or(package.installed_at), known.good.first()) {
            self.weight *= UNCHANGED_FACTOR.sqrt();
        }
    }

    fn difference(&self) -> Difference {
        Difference {
            name: self.package.name.clone(),
            was: self.was.clone(),
            is: Some(self.package.version.clone()),
            reasons: self.reasons.iter().copied().collect(),
            ..Difference::default()
        }
    }
}

/// Whether the failure involves an installed package that product code imports.
pub(crate) fn product_uses_a_package(test: &TestRun, suite: &Suite) -> Result<bool> {
    let uses = cached_uses(test, suite)?;
    Ok(uses.iter().any(|it| it.is_imported_by_product && !it.reasons().is_empty()))
}

fn cached_uses(test: &TestRun, suite: &Suite) -> Result<Vec<PackageUse>> {
    let Some(manager) = suite.package_manager() else { return Ok(Vec::new()) };
    suite.package_cache.uses.get_or_read(test.id.clone(), || Ok(package_uses(test, suite, manager)))
}

/// Weights each package by its use, and passes some of that weight on to the packages that it
/// requires.
fn by_use<'a>(packages: &'a [Package], uses: Vec<PackageUse>) -> Vec<SuspectPackage<'a>> {
    let suspect = |(package, uses): (&'a Package, PackageUse)| {
        let weight = uses.weight();
        let reasons = uses.reasons();
        SuspectPackage {
            package,
            weight,
            was: None,
            reasons,
            is_unchanged: false,
            serves_product: uses.is_imported_by_product,
        }
    };
    let mut suspects = Vec::from_iter(packages.iter().zip(uses).map(suspect));
    let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, package) in packages.iter().enumerate() {
        by_name.entry(&package.name).or_default().push(index);
    }
    let mut inherited = vec![0.0; packages.len()];
    let mut pending = Vec::from_iter(suspects.iter().map(|it| it.weight).enumerate());
    while let Some((index, weight)) = pending.pop() {
        let share = weight * REQUIRED_SHARE;
        let is_involved = suspects[index].is_involved();
        let required = packages[index].requires.iter().filter_map(|name| by_name.get(&**name));
        for &required in required.flatten().filter(|&&it| it != index) {
            let serves_product = suspects[index].serves_product;
            if share > inherited[required] || serves_product && !suspects[required].serves_product {
                inherited[required] = share.max(inherited[required]);
                suspects[required].serves_product |= serves_product;
                if is_involved && !suspects[required].is_involved() {
                    suspects[required].reasons.insert(Reason::RequiredByASuspect);
                }
                pending.push((required, share));
            }
        }
    }
    for (suspect, inherited) in suspects.iter_mut().zip(inherited) {
        suspect.weight += inherited + MIN_WEIGHT;
    }
    suspects
}

/// If a few packages were installed after a pause: the time of the first, and the factor for their
/// weight.
fn installed_later(packages: &[Package]) -> Option<(i64, f64)> {
    let mut times = Vec::from_iter(packages.iter().filter_map(|it| it.installed_at));
    times.sort_unstable();
    let later_half = &times[times.len().saturating_sub(1) / 2..];
    let pauses = later_half.windows(2).map(|pair| (pair[1] - pair[0], pair[1]));
    let (pause, since) = pauses.max().filter(|it| it.0 >= MIN_PAUSE_SECONDS)?;
    let factor = INSTALLED_LATER_FACTOR;
    Some((since, if pause >= SURE_PAUSE_SECONDS { factor } else { factor.sqrt() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_few_packages_after_a_pause_count_as_installed_later() {
        let later = |times: &[i64]| {
            let package = |&time| Package { installed_at: Some(time), ..Package::default() };
            installed_later(&Vec::from_iter(times.iter().map(package))).map(|it| it.0)
        };
        assert_eq!(later(&[0, 1, 1, 2, 900, 901]), Some(900));
        assert_eq!(later(&[0, 900, 901, 901, 902]), None);
        assert_eq!(later(&[]), None);
    }
}
