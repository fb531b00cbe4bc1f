//! What later launches take over from the user's own run.

use std::collections::BTreeSet;

use super::copies::InstalledCopy;

#[derive(Default)]
pub(super) struct NodeState {
    /// The Mocha files that define tests, but no hooks for the tests of other files.
    pub(super) independent_files: BTreeSet<String>,
    /// Whether a compiler's output ran in place of the sources.
    pub(super) is_compiled: bool,
    /// The outputs that were built before the command began.
    pub(super) prebuilt: BTreeSet<String>,
    pub(super) copies: Vec<InstalledCopy>,
}
