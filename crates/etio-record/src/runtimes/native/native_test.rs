//! The result of a native test, before it has its final id.

use etio_runs::TestRun;

use super::Selector;

pub(crate) struct NativeTest {
    pub(crate) run: TestRun,
    pub(crate) token: String,
    /// The token of the command that CTest or Meson started.
    pub(crate) within: String,
    /// The crate, or the test of CTest or Meson, that tells apart tests with the same name.
    pub(crate) scope: Option<String>,
    pub(crate) selector: Selector,
}

impl NativeTest {
    /// A test that no harness in a probed process reported.
    pub(crate) fn new(run: TestRun, selector: Selector) -> Self {
        Self { run, selector, token: String::new(), within: String::new(), scope: None }
    }
}
