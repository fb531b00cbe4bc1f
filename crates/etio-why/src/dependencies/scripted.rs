//! Fake packages for tests. Each is named by a letter and has releases 1 to 9, of which 9 is
//! installed.

use std::collections::BTreeMap;

use etio_record::packages::Replacement;

use super::experiments::{PackageExperiments, PackageRun, Result};
use crate::investigation::BisectOutcome;

pub(super) type Versions = BTreeMap<char, u32>;

pub(super) struct Scripted {
    test: Box<dyn FnMut(&Versions) -> BisectOutcome>,
    /// How the package manager changes other packages when it installs some.
    pub(super) resolve: fn(&mut Versions),
    pub(super) uninstallable: Vec<u32>,
}

impl Scripted {
    pub(super) fn new(test: impl FnMut(&Versions) -> BisectOutcome + 'static) -> Self {
        Self { test: Box::new(test), resolve: |_| {}, uninstallable: Vec::new() }
    }
}

pub(super) fn old_versions(names: &str) -> Vec<Replacement> {
    names.chars().map(|name| Replacement::new(&name.to_string(), Some("9"), "1")).collect()
}

impl PackageExperiments for Scripted {
    fn run(&mut self, replacements: &[Replacement]) -> Result<PackageRun> {
        let mut versions = Versions::from_iter(('a'..='z').map(|name| (name, 9)));
        for is_forced in [false, true] {
            let chosen = replacements.iter().filter(|it| it.is_forced == is_forced);
            let chosen = chosen.map(|it| (it.name.parse().unwrap(), it.to.parse().unwrap()));
            versions.extend(chosen.filter(|it: &(char, u32)| !self.uninstallable.contains(&it.1)));
            if !is_forced {
                (self.resolve)(&mut versions);
            }
        }
        let changed = versions.iter().filter(|it| *it.1 != 9);
        let replaced =
            changed.map(|it| Replacement::new(&it.0.to_string(), Some("9"), &it.1.to_string()));
        Ok(PackageRun { replaced: replaced.collect(), outcome: (self.test)(&versions) })
    }

    fn run_again(&mut self, replacements: &[Replacement]) -> Result<PackageRun> {
        self.run(replacements)
    }

    fn releases(&mut self, _: &Replacement) -> Result<Vec<String>> {
        Ok((1..=9).map(|it| it.to_string()).chain(["5a1".to_owned()]).collect())
    }
}
