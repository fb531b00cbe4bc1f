//! Installs other versions of packages in a worker's checkout before its tests run.

use etio_process::ScratchDir;
use etio_record::Checkout;
use etio_record::packages::{PackageError, PackageManager, Replacement, Shell};

use super::suite::Suite;

/// The packages that a worker installs before it runs the tests.
pub(super) struct Installation<'a> {
    pub(super) manager: &'a dyn PackageManager,
    /// Holds the package manager's caches.
    pub(super) dir: ScratchDir,
    pub(super) wanted: Vec<Replacement>,
    /// The result of the installation in the current checkout.
    pub(super) outcome: Option<std::result::Result<Vec<Replacement>, PackageError>>,
    pub(super) refusal: Option<String>,
}

impl Installation<'_> {
    /// Installs the wanted packages for a run that is about to start. Returns false if nothing
    /// could be installed, so that the tests need not run.
    pub(super) fn install(
        &mut self,
        checkout: &mut Checkout,
        is_new_checkout: bool,
        suite: &Suite,
    ) -> bool {
        let was_overwritten = self.manager.installs_from_lock_file() || suite.setup.is_some();
        if self.wanted.is_empty() {
            self.outcome = None;
            return true;
        }
        if is_new_checkout || was_overwritten || self.outcome.is_none() {
            let watcher = suite.monitor.preparation();
            let mut shell = Shell::new(checkout, self.dir.path(), &watcher);
            self.outcome = Some(self.manager.install(&self.wanted, &mut shell));
            self.refusal = shell.last_refusal;
        }
        let is_reinstall = self.wanted.iter().any(Replacement::changes_nothing);
        matches!(&self.outcome, Some(Ok(replaced)) if is_reinstall || !replaced.is_empty())
    }
}
