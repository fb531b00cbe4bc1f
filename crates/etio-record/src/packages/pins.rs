//! The package versions in a lock file, a resolution or an earlier run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Package, Replacement, Version};

/// Versions by package name. One name may have several versions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins {
    versions: BTreeMap<String, Vec<String>>,
    /// The names whose first version is known to be the one that the project's own code imports.
    direct_first: BTreeSet<String>,
}

impl Pins {
    pub fn of_packages(packages: &[Package]) -> Self {
        let (direct, indirect): (Vec<_>, Vec<_>) = packages.iter().partition(|it| it.is_direct);
        let is_only = |name: &&String| direct.iter().filter(|it| it.name == **name).count() == 1;
        let direct_first = direct.iter().map(|it| &it.name).filter(is_only).cloned().collect();
        let all = direct.iter().chain(&indirect).map(|it| (&it.name, &it.version));
        Self { direct_first, ..all.collect() }
    }

    /// Declares that each name's first version is the one that the project's own code imports.
    pub(crate) fn with_direct_first(self) -> Self {
        Self { direct_first: self.versions.keys().cloned().collect(), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.versions.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.versions.keys().map(String::as_str)
    }

    pub fn versions(&self, name: &str) -> &[String] {
        self.versions.get(name).map_or(&[], Vec::as_slice)
    }

    /// Adds the pins of `other` for the names that have none here.
    pub fn fill_from(&mut self, mut other: Self) {
        other.direct_first.retain(|name| !self.versions.contains_key(name));
        self.direct_first.append(&mut other.direct_first);
        for (name, versions) in other.versions {
            self.versions.entry(name).or_insert(versions);
        }
    }

    /// Whether the installed version of the package is the pinned one.
    pub fn has(&self, package: &Package) -> bool {
        self.counterpart(package).is_some_and(|it| Version::of(it) == Version::of(&package.version))
    }

    /// The pinned version that corresponds to an installed package.
    pub fn counterpart(&self, package: &Package) -> Option<&str> {
        let versions = self.versions(&package.name);
        if package.is_direct && self.direct_first.contains(&package.name) {
            return versions.first().map(String::as_str);
        }
        let installed = Version::of(&package.version);
        let similarity = |version: &&String| {
            let version = Version::of(version);
            let is_older = version < installed;
            (
                version == installed,
                version.has_major_of(&installed),
                is_older,
                is_older.then_some(version),
            )
        };
        versions.iter().max_by_key(similarity).map(String::as_str)
    }

    /// The replacements that bring the installed packages to their pinned versions.
    pub fn replacing(&self, installed: &[Package]) -> Vec<Replacement> {
        let replacement = |package: &Package| {
            let version = self.counterpart(package)?;
            (!self.has(package))
                .then(|| Replacement::new(&package.name, Some(&package.version), version))
        };
        installed.iter().filter_map(replacement).collect()
    }

    /// The replacements that install the packages which are pinned here but not in `other`.
    pub fn adding_to(&self, other: &Self) -> Vec<Replacement> {
        let new = self.versions.iter().filter(|(name, _)| other.versions(name).is_empty());
        new.map(|(name, versions)| Replacement::new(name, None, &versions[0])).collect()
    }
}

/// Names and versions become arguments of a client, so only plain ones are accepted. This also
/// leaves out packages that come from a path or a URL.
impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Pins {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let is_plain = |text: &str, punctuation: &str| {
            text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
        };
        let mut pins = Self::default();
        for (name, version) in pairs {
            let name = name.as_ref();
            let version = version.as_ref();
            if name.starts_with(|it: char| it.is_ascii_alphanumeric() || "@_".contains(it))
                && is_plain(name, "@/._-")
                && version.starts_with(|it: char| it.is_ascii_digit())
                && is_plain(version, ".+!-")
                && !pins.versions(name).iter().any(|known| known == version)
            {
                pins.versions.entry(name.to_owned()).or_default().push(version.to_owned());
            }
        }
        pins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(version: &str, is_direct: bool) -> Package {
        Package { name: "a".into(), version: version.into(), is_direct, ..Package::default() }
    }

    #[test]
    fn each_installed_version_gets_the_likeliest_of_several() {
        let pins = Pins::from_iter(["4.1.0", "2.3.0", "5.0.0", "7.0.0"].map(|it| ("a", it)));
        assert!(pins.has(&installed("5.0.0", true)));
        let pins = pins.with_direct_first();
        for (version, is_direct, expected) in [
            ("5.0.0", true, "4.1.0"),
            ("5.0.0", false, "5.0.0"),
            ("2.9.0", false, "2.3.0"),
            ("6.0.0", false, "5.0.0"),
        ] {
            assert_eq!(pins.counterpart(&installed(version, is_direct)), Some(expected));
        }
        assert_eq!(pins.replacing(&[installed("5.0", false)]), []);
    }

    #[test]
    fn what_could_pass_for_an_option_or_an_address_is_left_out() {
        let pairs = [("--index-url", "1"), ("a", "file:../a"), ("b", "1 --pre"), ("@c/d", "1.0")];
        assert_eq!(Vec::from_iter(Pins::from_iter(pairs).names()), ["@c/d"]);
    }
}
