//! Questions about a command or a recording that are passed on to each runtime in turn.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use etio_process::Case;
use etio_runs::TestRun;

use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::packages::PackageManager;
use crate::recording::Recording;
use crate::runtime_info::RuntimeInfo;
use crate::runtimes::{registry, runtimes};

impl TestCommand {
    /// Guesses the shell command that builds the project in a checkout.
    pub fn likely_build(&self) -> Option<String> {
        let dirs = self.dirs_up_to_root();
        let mut found = dirs.enumerate().filter_map(|(depth, dir)| {
            let fitting = registry().all(|info| info.builds).filter(|advice| advice.fits(dir));
            Some((depth, fitting.min_by_key(|advice| advice.rank)?))
        });
        let (depth, advice) = found.next()?;
        let outermost =
            found.filter(|(_, outer)| advice.is_nested && outer.file == advice.file).last();
        Some(match outermost.map_or(depth, |(depth, _)| depth) {
            0 => advice.command.to_owned(),
            depth => format!("cd {} && {}", vec![".."; depth].join("/"), advice.command),
        })
    }

    /// A hint for the user, if the test fails because it cannot import the project at all.
    pub fn import_hint(&self, test: &TestRun) -> Option<String> {
        runtimes().find_map(|runtime| runtime.import_hint(self, test))
    }

    /// If this project file pins packages and the command ignores it, the command that would
    /// install them.
    pub fn likely_install(&self, path: &Path) -> Option<String> {
        runtimes().find_map(|runtime| runtime.install_advice(self, path))
    }

    /// For a native test, returns a directory and a run of the test program that executes only this
    /// test.
    pub fn single_test_case(&self, earlier: &Recording, test: &str) -> Option<(PathBuf, Case)> {
        if let Some(cases) = self.cases.as_ref().filter(|_| earlier.was_probed) {
            let case = cases.cases.iter().find(|case| case.name == test)?;
            return Some((self.dir.clone(), case.clone()));
        }
        runtimes().find_map(|runtime| runtime.program_run(earlier, test))
    }

    /// The commands that build a checkout, if the test command does not build and etio knows how.
    pub fn build_commands(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        runtimes().flat_map(|runtime| runtime.build_commands(earlier, checkout)).collect()
    }

    /// The command that downloads a revision's dependencies, if the test command's tool has one.
    pub fn download_command(&self, earlier: &Recording) -> Option<Vec<OsString>> {
        runtimes().find_map(|runtime| runtime.download_command(&self.argv, earlier))
    }

    /// The package manager of the runner's runtime, or else of any runtime whose packages the
    /// command may use.
    pub fn package_manager(&self, recording: &Recording) -> Option<Box<dyn PackageManager>> {
        let runtime_of = |info: &&RuntimeInfo| runtimes().find(|runtime| runtime.info() == *info);
        let mut candidates = recording.runtimes.iter().filter_map(runtime_of).chain(runtimes());
        candidates.find_map(|runtime| runtime.package_manager(self, recording))
    }
}

impl Recording {
    /// Whether some tests failed to load in a way that stubbing missing imports may fix.
    pub fn lacks_imports(&self) -> bool {
        let mut failures = self.runs.failing().filter_map(|test| test.failure.as_ref());
        failures.any(|failure| runtimes().any(|runtime| runtime.is_import_error(failure)))
    }

    /// Whether the test failed because it used an import that was missing and had been stubbed.
    pub fn used_absent_name(test: &TestRun) -> bool {
        let failure = test.failure.as_ref();
        failure.is_some_and(|failure| runtimes().any(|it| it.is_use_of_absent_name(failure)))
    }
}
