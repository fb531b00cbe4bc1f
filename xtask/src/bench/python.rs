//! Commands that run in a Python project.

use std::path::Path;
use std::process::Command;

/// The arguments for pytest. They ignore the project's own settings, which would ask for plugins
/// and turn warnings into errors.
pub(super) const PYTEST: [&str; 8] =
    ["-m", "pytest", "-q", "-c", "/dev/null", "--rootdir", ".", "-pno:cacheprovider"];

/// A program that runs in a Python project, and imports it from there.
pub(super) fn in_project(program: &Path, project: &Path) -> Command {
    let mut command = Command::new(program);
    let path = format!("{0}:{0}/src", project.display());
    command.current_dir(project).env("PYTHONPATH", path);
    command
}
