//! The options for a runner that has no probe, but writes TAP or JUnit XML.

use std::path::PathBuf;

use crate::template::Template;

#[derive(Clone, Debug, Default)]
pub struct Reporting {
    /// The command for one test. Without it, the whole command runs for each test.
    pub template: Option<Template>,
    /// The file or directory to which the runner writes JUnit XML. Without it, etio searches the
    /// project.
    pub path: Option<PathBuf>,
    /// Whether to ignore reports, and judge the command by its exit status.
    pub is_off: bool,
}
