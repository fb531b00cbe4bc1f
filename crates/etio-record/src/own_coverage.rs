//! For a command whose own coverage would count the probe: a second recording, with that coverage off.

use etio_core::Watcher;

use crate::probe_build::first_difference;
use crate::runtimes::runtimes;
use crate::{Checkout, RecordError, Recording, Rerun, TestCommand};

impl Recording {
    /// Whether its tests have outcomes but no lines, which such a recording would give.
    pub fn needs_run_without_coverage(&self) -> bool {
        self.circumstances.has_own_coverage && self.has_probed_runner()
    }

    /// Gives way to such a recording, if the outcomes agree.
    pub fn take_run_without_coverage(&mut self, mut again: Self) {
        if !again.strays.is_empty() || first_difference(self, &again).is_some() {
            return;
        }
        let warnings = &mut again.runs.warnings;
        warnings.retain(|warning| !self.runs.warnings.contains(warning));
        warnings.append(&mut self.runs.warnings);
        *self = again;
    }
}

impl TestCommand {
    /// Whether such a recording might be needed.
    pub fn may_have_own_coverage(&self) -> bool {
        runtimes().any(|runtime| runtime.may_meet_own_coverage(self))
    }

    /// Runs all tests in a checkout of the user's tree.
    pub fn record_without_coverage(
        &self,
        earlier: &Recording,
        checkout: &Checkout,
        watcher: &dyn Watcher,
    ) -> Result<Recording, RecordError> {
        let rerun = Rerun::new(earlier, &[], checkout, self.timeout);
        let mut again = self.run(Some(rerun), &[], watcher)?;
        // Thresholds that cannot be switched off mean nothing there.
        again.ended.status = earlier.ended.status;
        self.complete(again)
    }
}
