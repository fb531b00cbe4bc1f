//! Ranks the installed packages for a failure, with no download.

use std::collections::{BTreeMap, BTreeSet};

use etio_record::packages::{Package, Replacement, Version};
use etio_runs::TestRun;

use super::known_versions::GoodCommit;
use super::{Difference, Known, Reason, uses};
use crate::error::Result;
use crate::executor::Suite;

/// For a package that nothing ties to the failure, such as a plugin of the runner.
const MIN_WEIGHT: f64 = 0.002;
/// What a package passes on to each that it requires.
const REQUIRED_SHARE: f64 = 0.35;
const CHANGED_FACTOR: f64 = 5.0;
const NEW_MAJOR_FACTOR: f64 = 1.5;
/// For one that the test has likely passed with.
const UNCHANGED_FACTOR: f64 = 0.05;
const INSTALLED_LATER_FACTOR: f64 = 4.0;
/// Packages that came with longer pauses between them were not installed together.
const MIN_PAUSE_SECONDS: i64 = 2;
const SURE_PAUSE_SECONDS: i64 = 60;
const MAX_GUESSES: usize = 5;
const OLD_TEST_SECONDS: i64 = 365 * 86_400;

/// All installed packages, the likeliest first.
pub(crate) struct Suspects<'a>(Vec<Suspect<'a>>);

struct Suspect<'a> {
    package: &'a Package,
    weight: f64,
    was: Option<String>,
    reasons: BTreeSet<Reason>,
    /// The test has likely passed with this very version.
    is_unchanged: bool,
    /// Code outside the tests imports it, or a package that needs it.
    serves_product: bool,
}

impl<'a> Suspects<'a> {
    pub(crate) fn of(test: &TestRun, known: &Known, suite: &'a Suite) -> Result<Self> {
        let Some(manager) = suite.package_manager() else { return Ok(Self(Vec::new())) };
        let read = || Ok(uses::of(test, suite, manager));
        let uses = suite.package_memo.uses.get_or_read(test.id.clone(), read)?;
        let mut suspects = by_use(manager.installed(), uses);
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
    /// that may have. A wrong result alone is as likely the project's own, unless the test is so old
    /// that its packages have surely moved on.
    pub(crate) fn point_to_a_package(&self, test: &TestRun, known: &Known) -> bool {
        let ends = known.good.first().zip(known.good.last());
        let is_old = ends.is_some_and(|(head, oldest)| head.time - oldest.time > OLD_TEST_SECONDS);
        let is_at_the_error = |it: &Suspect| {
            it.reasons.first() <= Some(&Reason::UsedByTheFailingLine)
                && !uses::is_failed_assertion(test)
        };
        let mut involved =
            self.0.iter().filter(|it| it.is_involved() && it.serves_product && !it.is_unchanged);
        involved.any(|it| it.was.is_some() || is_old || is_at_the_error(it))
    }

    /// Those that the product's code leads to, and that have this reason or a stronger one.
    pub(super) fn of_product(&self, weakest: Reason) -> impl Iterator<Item = &'a Package> {
        let has_reason = move |it: &&Suspect| it.reasons.first().is_some_and(|&it| it <= weakest);
        self.0.iter().filter(|it| it.serves_product).filter(has_reason).map(|it| it.package)
    }

    /// With `may_guess`, it also has the likeliest of those whose earlier versions are unknown.
    pub(crate) fn differences(
        &self,
        known: &Known,
        today: &BTreeMap<String, String>,
        may_guess: bool,
    ) -> Vec<Difference> {
        let is_listed = |it: &&Suspect| match &known.of_a_pass {
            // A run knows of one version for each name.
            Some(then) if today.get(&it.package.name) == Some(&it.package.version) => {
                then.get(&it.package.name) != Some(&it.package.version)
            }
            _ => it.was.is_some() || may_guess && !it.is_unchanged && it.is_suspicious(),
        };
        let mut listed = Vec::from_iter(self.0.iter().filter(is_listed).map(Suspect::difference));
        let Some(then) = &known.of_a_pass else {
            listed.truncate(MAX_GUESSES);
            return listed;
        };
        let names = BTreeSet::from_iter(then.keys().chain(today.keys()));
        for name in names.into_iter().filter(|name| then.get(*name) != today.get(*name)) {
            if listed.iter().all(|it| it.name != *name) {
                let (was, is) = (then.get(name).cloned(), today.get(name).cloned());
                listed.push(Difference { name: name.clone(), was, is, ..Difference::default() });
            }
        }
        for it in listed.iter_mut().filter(|it| then.get(&it.name) != today.get(&it.name)) {
            it.reasons.push(Reason::DiffersFromAPassingRun);
        }
        listed
    }

    /// A small environment is taken whole, since a plugin is tied to nothing.
    pub(super) fn worth_resolving(&self, limit: usize) -> Vec<&'a Package> {
        let is_worth = |it: &&Suspect| self.0.len() <= limit || it.weight > MIN_WEIGHT;
        self.0.iter().filter(is_worth).map(|it| it.package).collect()
    }

    pub(crate) fn reasons_for(&self, replacement: &Replacement) -> Vec<Reason> {
        let reasons = self.place_of(replacement).map(|place| &self.0[place].reasons);
        reasons.into_iter().flatten().copied().collect()
    }

    /// The likeliest first, and last those that add a package.
    pub(super) fn sort(&self, replacements: &mut [Replacement]) {
        replacements.sort_by_cached_key(|it| self.place_of(it).unwrap_or(usize::MAX));
    }

    fn place_of(&self, replacement: &Replacement) -> Option<usize> {
        self.0.iter().position(|it| replacement.replaces(it.package))
    }
}

impl Suspect<'_> {
    fn is_involved(&self) -> bool {
        self.reasons.first().is_some_and(|&first| first <= Reason::RequiredByASuspect)
    }

    fn is_suspicious(&self) -> bool {
        self.is_involved() || self.weight > MIN_WEIGHT * INSTALLED_LATER_FACTOR
    }

    fn weigh_versions(&mut self, known: &Known, today: &BTreeMap<String, String>) {
        let package = self.package;
        let own = Version::of(&package.version);
        let of_a_pass = known.of_a_pass.as_ref().and_then(|it| it.get(&package.name));
        let of_a_pass = of_a_pass.filter(|_| today.get(&package.name) == Some(&package.version));
        let locked = Vec::from_iter(known.locked().filter_map(|it| it.counterpart(package)));
        let earlier = of_a_pass.map_or(locked, |version| vec![version]);
        if let Some(was) = earlier.iter().find(|it| Version::of(it) != own) {
            let is_major = !Version::of(was).has_major_of(&own);
            self.weight *= CHANGED_FACTOR * if is_major { NEW_MAJOR_FACTOR } else { 1.0 };
            self.was = Some((*was).to_owned());
            self.reasons.extend(of_a_pass.is_none().then_some(Reason::DiffersFromTheLockFile));
            return;
        }
        // A lock file that is newer than the test says nothing of what the test passed with.
        let oldest = known.good.last();
        let was_locked = oldest.is_some_and(|it| it.locked.counterpart(package).is_some());
        let is_before = |time: Option<i64>, good: Option<&GoodCommit>| {
            time.zip(good).is_some_and(|(time, good)| time < good.time)
        };
        self.is_unchanged =
            of_a_pass.is_some() || was_locked || is_before(package.installed_at, oldest);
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

/// A package passes some of its weight on to those that it requires.
fn by_use<'a>(packages: &'a [Package], uses: Vec<uses::Use>) -> Vec<Suspect<'a>> {
    let suspect = |(package, uses): (&'a Package, uses::Use)| {
        let (weight, reasons) = (uses.weight(), uses.reasons());
        Suspect {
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
    for (place, package) in packages.iter().enumerate() {
        by_name.entry(&package.name).or_default().push(place);
    }
    let mut inherited = vec![0.0; packages.len()];
    let mut pending = Vec::from_iter(suspects.iter().map(|it| it.weight).enumerate());
    while let Some((place, weight)) = pending.pop() {
        let (share, is_involved) = (weight * REQUIRED_SHARE, suspects[place].is_involved());
        let required = packages[place].requires.iter().filter_map(|name| by_name.get(&**name));
        for &required in required.flatten().filter(|&&it| it != place) {
            let serves_product = suspects[place].serves_product;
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

/// If a few packages came after a pause: the time of the first of them, and how much that counts.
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
