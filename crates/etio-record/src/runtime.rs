//! The trait that each directory of `runtimes` implements for its language and tools.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use etio_process::Case;
use etio_runs::{Failure, TestRun};

use crate::adjustments::Relocation;
use crate::aggregator::Aggregator;
use crate::backport_request::{DirBackport, FileTexts, Registration};
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::packages::PackageManager;
use crate::probe::Probe;
use crate::reader::OutcomeReader;
use crate::recording::Recording;
use crate::registry::Registry;
use crate::runtime_info::RuntimeInfo;
use crate::selection::{JunitName, SelectedTest};

/// Finds the test that a JUnit report names, if the test belongs to the runtime.
pub(crate) type JunitNameResolver = Box<dyn Fn(&JunitName) -> Option<SelectedTest>>;

/// Only [`Self::info`] is required. The other methods do nothing by default.
pub(crate) trait Runtime: Sync {
    fn info(&self) -> &'static RuntimeInfo;

    /// The probe for one launch, if the command may need it. If the probe cannot be built, this
    /// adds a warning and returns `None`.
    fn probe(&self, _: &LaunchContext, _: &mut Aggregator) -> io::Result<Option<Box<dyn Probe>>> {
        Ok(None)
    }

    /// A reader of outcomes for one launch, in case no probe sees a runner.
    fn reader<'a>(&self, _: &LaunchContext<'a>) -> io::Result<Option<Box<dyn OutcomeReader + 'a>>> {
        Ok(None)
    }

    /// Called after the user's own run, to add to its recording whatever no probe reports.
    fn finish_recording(&self, _: &TestCommand, _: &mut Recording) {}

    /// For a native test, returns a directory and a run of the test program that executes only this
    /// test.
    fn program_run(&self, _earlier: &Recording, _test: &str) -> Option<(PathBuf, Case)> {
        None
    }

    fn junit_name_resolver(&self, _: &TestCommand) -> Option<JunitNameResolver> {
        None
    }

    /// The commands that build a checkout, if the test command does not build.
    fn build_commands(&self, _earlier: &Recording, _: &Checkout) -> Vec<Vec<OsString>> {
        Vec::new()
    }

    /// Whether the [build commands](Self::build_commands) track all inputs of each output.
    fn has_exact_build(&self, _earlier: &Recording) -> bool {
        false
    }

    /// Whether the runtime may be able to build the project with its probe, if the user's build has
    /// none.
    fn can_build_with_probe(&self, _: &TestCommand) -> bool {
        false
    }

    /// A directory of compiler wrappers that add the probe. It comes first on PATH in an
    /// instrumented build.
    fn probe_build_tools(&self) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Whether the probe may find that the command [measures
    /// coverage](crate::events::Event::OwnCoverage).
    fn may_have_own_coverage(&self, _: &TestCommand) -> bool {
        false
    }

    /// The id of the outer runner's test within which this test ran.
    fn enclosing_test<'r>(&self, _: &'r Recording, _test: &str) -> Option<&'r str> {
        None
    }

    /// The command that downloads a revision's dependencies. It must not run any tests.
    fn download_command(&self, _argv: &[OsString], _earlier: &Recording) -> Option<Vec<OsString>> {
        None
    }

    /// The runtime's package manager, if the recorded command may use its packages.
    fn package_manager(&self, _: &TestCommand, _: &Recording) -> Option<Box<dyn PackageManager>> {
        None
    }

    /// Makes the runtime's tools work in a copy of the project at another path.
    fn relocate(&self, _: &mut Relocation) -> io::Result<()> {
        Ok(())
    }

    /// Returns the older text of a [registration file](RuntimeInfo::registration_files), with what
    /// it lacks to build and run the tests. This must not backport a change to the product's flags
    /// or sources, which could hide the first bad commit or make a good one look bad.
    fn register_tests(&self, _: &Registration, _: Registry) -> Option<String> {
        None
    }

    /// Returns the older text of a [script file](RuntimeInfo::script_files) with the scripts of the
    /// working tree, or `None` if they are the same.
    fn backport_scripts(&self, _working_tree: &str, _older: &str) -> Option<String> {
        None
    }

    /// Whether this is a test file that is compiled together with the others in its directory.
    fn compiles_with_its_dir(&self, _path: &str) -> bool {
        false
    }

    /// Implements [`DirBackport::variants`] for a directory of such files.
    fn backport_dir(&self, _: &DirBackport) -> Vec<FileTexts> {
        Vec::new()
    }

    /// Whether a test file failed to load in a way that stubbing missing imports may fix.
    fn is_import_error(&self, _: &Failure) -> bool {
        false
    }

    /// Whether a test used an import that was missing and had been stubbed.
    fn is_use_of_absent_name(&self, _: &Failure) -> bool {
        false
    }

    /// What the user can do so that the probe gets coverage from this command.
    fn recording_advice(&self, _: &TestCommand) -> Option<&'static str> {
        None
    }

    /// A hint for the user, if the test fails because it cannot import the project at all.
    fn import_hint(&self, _: &TestCommand, _: &TestRun) -> Option<String> {
        None
    }

    /// If this project file pins packages and the command ignores it, the command that would
    /// install them.
    fn install_advice(&self, _: &TestCommand, path: &Path) -> Option<String> {
        self.info().install_command(path)
    }
}
