//! The interface through which the search runs a test with other versions of packages.

use etio_record::packages::Replacement;

use crate::answer::NoPackageReason;
use crate::error::WhyError;
use crate::investigation::BisectOutcome;

/// Runs one test, on one tree, with other versions of packages.
pub(super) trait PackageExperiments {
    fn run(&mut self, replacements: &[Replacement]) -> Result<PackageRun>;

    /// Makes a new run, even if the result is known.
    fn run_again(&mut self, replacements: &[Replacement]) -> Result<PackageRun>;

    /// Calls [`PackageManager::releases`](etio_record::packages::PackageManager::releases) for the
    /// range between the two versions of a replacement.
    fn releases(&mut self, replacement: &Replacement) -> Result<Vec<String>>;
}

/// Why the search for a package ended without one.
#[derive(Debug)]
pub(super) enum SearchError {
    Miss(NoPackageReason),
    Error(WhyError),
}

impl<E: Into<WhyError>> From<E> for SearchError {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, SearchError>;

#[derive(Clone, Debug)]
pub(super) struct PackageRun {
    pub(super) outcome: BisectOutcome,
    /// All packages that differed from the user's in this run.
    pub(super) replaced: Vec<Replacement>,
}

impl PackageRun {
    pub(super) fn passes(&self) -> bool {
        self.outcome == BisectOutcome::Passes
    }

    /// Whether the package had the version that was asked for.
    pub(super) fn has(&self, wanted: &Replacement) -> bool {
        let replaced = self.replaced.iter().find(|it| it.has_target_of(wanted));
        replaced.map_or(wanted.changes_nothing(), |it| it.to == wanted.to)
    }
}
