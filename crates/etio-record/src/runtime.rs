//! What etio needs to know of a language and its tools. Each directory of `runtimes` implements it.

use std::ffi::OsString;
use std::fmt::{self, Debug};
use std::io;
use std::path::{Path, PathBuf};

use etio_process::Case;
use etio_runs::{Failure, TestRun};
use etio_sandbox::{BuildLayout, Role, View};
use etio_syntax::Node;

use crate::adjustments::Relocation;
use crate::advice::BuildAdvice;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::graft::{DirGraft, Texts};
use crate::packages::PackageManager;
use crate::probe::{Probe, Setting};
use crate::reader::Reader;
use crate::registration::Registration;
use crate::selection::{Chosen, Reported};
use crate::{Checkout, Recording, Stepping, TestCommand};

/// Finds the test that a report tells of, if it is of this runtime.
pub(crate) type ReportNames = Box<dyn Fn(&Reported) -> Option<Chosen>>;

/// Only [`Self::facts`] is required. The other methods do nothing by default.
pub(crate) trait Runtime: Sync {
    fn facts(&self) -> &'static Facts;

    /// If a command that starts with a program of this file name is of this runtime.
    fn program_kind(&self, _name: &str) -> Option<ProgramKind> {
        None
    }

    /// For one launch, if the command may need it. A probe that cannot be built is a warning.
    fn probe(&self, _: &Setting, _: &mut Assembly) -> io::Result<Option<Box<dyn Probe>>> {
        Ok(None)
    }

    /// For one launch, in case no probe sees a runner in it.
    fn reader<'a>(&self, _: &Setting<'a>) -> io::Result<Option<Box<dyn Reader + 'a>>> {
        Ok(None)
    }

    /// Adds to the recording of the user's own run what no probe tells.
    fn complete(&self, _: &TestCommand, _: &mut Recording) {}

    /// For a native test: the directory, and a run of its own program that holds only this test.
    fn program_run(&self, _earlier: &Recording, _test: &str) -> Option<(PathBuf, Case)> {
        None
    }

    fn report_names(&self, _: &TestCommand) -> Option<ReportNames> {
        None
    }

    /// Whether a build stands between the source and those of the recorded tests that are its own.
    fn is_compiled(&self, _: &Recording) -> bool {
        true
    }

    /// Commands that build a checkout, where the test command does not.
    fn build_steps(&self, _earlier: &Recording, _: &Checkout) -> Vec<Vec<OsString>> {
        Vec::new()
    }

    /// Whether its [build steps](Self::build_steps) know all the inputs of each output.
    fn has_exact_build(&self, _earlier: &Recording) -> bool {
        false
    }

    /// Whether it may be able to build the project with its probe, where the user's build has none.
    fn can_build_with_probe(&self, _: &TestCommand) -> bool {
        false
    }

    /// For such a build: a directory of programs that come first on PATH, and add the probe.
    fn probe_build_tools(&self) -> io::Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Whether its probe may find that the command [has its own coverage](crate::events::Event::OwnCoverage).
    fn may_meet_own_coverage(&self, _: &TestCommand) -> bool {
        false
    }

    /// The test of an outer runner within which this one ran.
    fn enclosing_test<'r>(&self, _: &'r Recording, _test: &str) -> Option<&'r str> {
        None
    }

    /// The tool's own command for fetching what a revision needs. It must run none of the tests.
    fn download_step(&self, _words: &[OsString], _earlier: &Recording) -> Option<Vec<OsString>> {
        None
    }

    /// If the recorded command may use packages of its kind.
    fn package_manager(&self, _: &TestCommand, _: &Recording) -> Option<Box<dyn PackageManager>> {
        None
    }

    /// Makes its tools work in a copy of the project at another path.
    fn relocate(&self, _: &mut Relocation) -> io::Result<()> {
        Ok(())
    }

    /// Of a file or directory that no revision has. `name` is the last part of the path.
    fn role_of(&self, _path: &Path, _name: &str, _: &View) -> Option<Role> {
        None
    }

    /// If one of its tools builds in this directory. A name that the layout lacks can only make builds
    /// slower, but one that tests write to must not be listed as output.
    fn build_layout(&self, _dir: &Path, _: &View) -> Option<&'static BuildLayout> {
        None
    }

    /// Whether this item of a product's file is compiled only for tests.
    fn is_for_tests(&self, _item: Node) -> bool {
        false
    }

    /// For one of its [registration files](Facts::registration_files): the older text, with what it
    /// lacks to build and run the tests. It must not bring back a change to the product's flags or
    /// sources, which could hide a culprit or fake one.
    fn register_tests(&self, _: &Registration) -> Option<String> {
        None
    }

    /// Whether this is a file of tests, of a kind that is compiled with all others in its directory.
    fn compiles_with_its_dir(&self, _path: &str) -> bool {
        false
    }

    /// As [`DirGraft::ways`], for a directory of such files.
    fn graft_dir(&self, _: &DirGraft) -> Vec<Texts> {
        Vec::new()
    }

    /// Whether a file of tests did not load, in a way that a lenient run may get past.
    fn is_import_error(&self, _: &Failure) -> bool {
        false
    }

    /// Whether a test used a name that a lenient run had let pass.
    fn is_use_of_absent_name(&self, _: &Failure) -> bool {
        false
    }

    /// What to do so that the probe sees the code that this command runs.
    fn recording_advice(&self, _: &TestCommand) -> Option<&'static str> {
        None
    }

    /// If the test fails because it cannot import the project at all, a sentence on that.
    fn import_hint(&self, _: &TestCommand, _: &TestRun) -> Option<String> {
        None
    }

    /// If this file of the project pins packages and the command does not heed it, what would.
    fn install_advice(&self, _: &TestCommand, path: &Path) -> Option<String> {
        self.facts().install_command(path)
    }
}

impl Debug for dyn Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.facts().name)
    }
}

impl PartialEq for dyn Runtime {
    fn eq(&self, other: &Self) -> bool {
        self.facts().name == other.facts().name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProgramKind {
    /// It runs this runtime's code at once.
    Interpreter,
    /// It builds what has changed before it runs the tests, which may take long.
    BuildTool,
    /// It starts test programs that are built already.
    TestLauncher,
    /// It runs the project's own scripts, which may start the tests of any runtime.
    ScriptRunner,
    /// It runs the tests where no probe can follow.
    Container,
}

/// The part of a runtime that is data.
pub(crate) struct Facts {
    /// Its probe uses it in `runner_began`, and as the key of events that only it understands.
    pub(crate) name: &'static str,
    /// The test runners that its probe follows, for messages.
    pub(crate) runners: &'static [&'static str],
    /// Whether its probe can change the running code.
    pub(crate) allows_trials: bool,
    /// Whether its probe heeds [`Rerun::wants_only_outcomes`](crate::Rerun::wants_only_outcomes).
    pub(crate) can_run_unrecorded: bool,
    /// Whether its probe heeds [`Rerun::stepped`](crate::Rerun::stepped).
    pub(crate) stepping: Stepping,
    /// Whether its probe tells when a program is older than its sources.
    pub(crate) knows_stale_programs: bool,
    /// The extensions of the sources whose runners its probe can see.
    pub(crate) probed_sources: &'static [&'static str],
    /// The extensions of what a build compiles. Such a file that no revision has was generated.
    pub(crate) compiled_sources: &'static [&'static str],
    /// The extensions of the sources of native programs and libraries.
    pub(crate) native_sources: &'static [&'static str],
    /// The extensions of what a build makes.
    pub(crate) built_extensions: &'static [&'static str],
    /// The files that say which tests are built.
    pub(crate) build_files: &'static [&'static str],
    /// The names of the files in which a new test may need a line. A name may begin with `*`.
    pub(crate) registration_files: &'static [&'static str],
    /// Directories of installed packages, by the end of their path.
    pub(crate) package_dirs: &'static [&'static str],
    /// A directory that holds one of these is a directory of packages, whatever its name.
    pub(crate) package_marks: &'static [&'static str],
    /// The names of further directories within a project whose code is not the project's.
    pub(crate) library_dirs: &'static [&'static str],
    /// Patterns for how its tools report code that does not build or load.
    pub(crate) load_errors: &'static [&'static str],
    /// Patterns for how a test fails that calls a function which the code does not have yet.
    pub(crate) missing_names: &'static [&'static str],
    /// Variables that no command in the sandbox gets.
    pub(crate) unset_variables: &'static [&'static str],
    /// Variables that keep its tools from trying the closed network again and again.
    pub(crate) offline_variables: &'static [(&'static str, &'static str)],
    pub(crate) builds: &'static [BuildAdvice],
    /// A file that pins packages, and the command that installs just those.
    pub(crate) lock_files: &'static [(&'static str, &'static str)],
    /// What `etio doctor` tries.
    pub(crate) samples: &'static [Sample],
}

impl Facts {
    pub(crate) fn install_command(&self, lock_file: &Path) -> Option<String> {
        let known = self.lock_files.iter().find(|(name, _)| lock_file.ends_with(name));
        known.map(|&(_, command)| command.to_owned())
    }

    pub(crate) const fn named(name: &'static str) -> Self {
        Self {
            name,
            runners: &[],
            allows_trials: false,
            can_run_unrecorded: false,
            stepping: Stepping::Never,
            knows_stale_programs: false,
            probed_sources: &[],
            compiled_sources: &[],
            native_sources: &[],
            built_extensions: &[],
            build_files: &[],
            registration_files: &[],
            package_dirs: &[],
            package_marks: &[],
            library_dirs: &[],
            load_errors: &[],
            missing_names: &[],
            unset_variables: &[],
            offline_variables: &[],
            builds: &[],
            lock_files: &[],
            samples: &[],
        }
    }
}
