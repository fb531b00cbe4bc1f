//! The part of a runtime that needs no command: its name, its file types and its directories.

use std::fmt::{self, Debug};
use std::path::Path;

use etio_sandbox::{BuildLayout, FileRole, View};
use etio_syntax::Node;

use crate::runtime_state::RuntimeState;
use crate::steps::Stepping;
use crate::toolchain::ToolchainError;

/// Data and pure functions that describe a runtime. [`Self::named`] gives the defaults.
pub(crate) struct RuntimeInfo {
    /// The probe sends this name in `runner_began`, and as the key of events that only this runtime
    /// handles.
    pub(crate) name: &'static str,
    /// The names of the supported test runners. They are only used in messages, and enable nothing.
    pub(crate) runners: &'static [&'static str],
    /// Whether the probe can run mutants.
    pub(crate) supports_mutation: bool,
    /// Whether the probe obeys [`Rerun::wants_only_outcomes`](crate::Rerun::wants_only_outcomes).
    pub(crate) can_run_unrecorded: bool,
    /// How the probe supports [`Rerun::stepped`](crate::Rerun::stepped).
    pub(crate) stepping: Stepping,
    /// Whether the probe reports a program that is older than its sources.
    pub(crate) knows_stale_programs: bool,
    /// The extensions of the source files whose runners the probe can see.
    pub(crate) probed_sources: &'static [&'static str],
    /// The extensions of the files that a build compiles. An unversioned file of this kind was
    /// generated.
    pub(crate) compiled_sources: &'static [&'static str],
    /// The extensions of the sources of native programs and libraries.
    pub(crate) native_sources: &'static [&'static str],
    /// The extensions of build output.
    pub(crate) built_extensions: &'static [&'static str],
    /// The files that say which tests are built.
    pub(crate) build_files: &'static [&'static str],
    /// The names of the files in which a new test may need to be registered. A name may begin with
    /// `*`.
    pub(crate) registration_files: &'static [&'static str],
    /// The names of the files that define the scripts with which a command starts the tests.
    pub(crate) script_files: &'static [&'static str],
    /// The path suffixes of directories that hold installed packages.
    pub(crate) package_dirs: &'static [&'static str],
    /// A directory that contains one of these marker files holds packages, whatever its name.
    pub(crate) package_marker_files: &'static [&'static str],
    /// The names of other directories that hold third-party code within a project.
    pub(crate) library_dirs: &'static [&'static str],
    /// Regular expressions for the errors of code that does not build or load.
    pub(crate) load_errors: &'static [&'static str],
    /// Regular expressions for the failure of a test that calls a function which does not exist
    /// yet.
    pub(crate) missing_names: &'static [&'static str],
    /// Environment variables that are removed for every command in the sandbox.
    pub(crate) unset_variables: &'static [&'static str],
    /// Environment variables that keep the runtime's tools from retrying while the network is
    /// closed.
    pub(crate) offline_variables: &'static [(&'static str, &'static str)],
    pub(crate) builds: &'static [BuildAdvice],
    /// The name of each lock file, with the command that installs exactly its versions.
    pub(crate) lock_files: &'static [(&'static str, &'static str)],
    /// The projects that `etio doctor` tries.
    pub(crate) samples: &'static [SampleProject],
    /// Classifies a program by its file name. It returns `None` for a program of another runtime.
    pub(crate) program_kind: fn(name: &str) -> Option<ProgramKind>,
    /// Classifies an unversioned file or directory. `name` is the last component of `path`.
    pub(crate) role_of: fn(path: &Path, name: &str, view: &View) -> Option<FileRole>,
    /// Recognises a directory in which one of the runtime's tools builds. A name that is missing
    /// from the layout only makes builds slower, but a file that tests write must not be listed as
    /// output.
    pub(crate) build_layout: fn(dir: &Path, view: &View) -> Option<&'static BuildLayout>,
    /// Whether an item in a production source file is compiled only for tests.
    pub(crate) is_test_item: fn(item: Node) -> bool,
    /// Whether a build stands between the sources and the runtime's tests, judging by the state
    /// that its probe saved in a recording.
    pub(crate) is_compiled: fn(state: &RuntimeState) -> bool,
}

impl RuntimeInfo {
    pub(crate) fn install_command(&self, lock_file: &Path) -> Option<String> {
        let known = self.lock_files.iter().find(|(name, _)| lock_file.ends_with(name));
        known.map(|&(_, command)| command.to_owned())
    }

    pub(crate) const fn named(name: &'static str) -> Self {
        Self {
            name,
            runners: &[],
            supports_mutation: false,
            can_run_unrecorded: false,
            stepping: Stepping::Never,
            knows_stale_programs: false,
            probed_sources: &[],
            compiled_sources: &[],
            native_sources: &[],
            built_extensions: &[],
            build_files: &[],
            registration_files: &[],
            script_files: &[],
            package_dirs: &[],
            package_marker_files: &[],
            library_dirs: &[],
            load_errors: &[],
            missing_names: &[],
            unset_variables: &[],
            offline_variables: &[],
            builds: &[],
            lock_files: &[],
            samples: &[],
            program_kind: |_| None,
            role_of: |_, _, _| None,
            build_layout: |_, _| None,
            is_test_item: |_| false,
            is_compiled: |_| true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProgramKind {
    /// The program runs the runtime's code directly.
    Interpreter,
    /// The program builds what has changed before it runs the tests, which may take long.
    BuildTool,
    /// The program starts test programs that are already built.
    TestLauncher,
    /// The program runs the project's scripts, which may start tests of any runtime.
    ScriptRunner,
    /// The program runs the tests where no probe can reach them.
    Container,
}

/// The command to suggest for building a project that has a certain file.
pub(crate) struct BuildAdvice {
    pub(crate) file: &'static str,
    /// The advice applies only if the file contains this text.
    pub(crate) text: &'static str,
    pub(crate) command: &'static str,
    /// If several pieces of advice apply to one directory, the lowest rank wins. Ranks are compared
    /// across runtimes, and run from 0 (`mvn install`) over 1 (Python extensions), 2 (`make`) and 3
    /// (`pip install`) to 4 (CMake, `npm run build`).
    pub(crate) rank: u8,
    /// Whether the build must run in the outermost of the nested directories that have the file.
    pub(crate) is_nested: bool,
}

impl BuildAdvice {
    pub(crate) const fn new(rank: u8, file: &'static str, command: &'static str) -> Self {
        Self { file, text: "", command, rank, is_nested: false }
    }

    pub(crate) fn fits(&self, dir: &Path) -> bool {
        let bytes = std::fs::read(dir.join(self.file));
        bytes.is_ok_and(|bytes| etio_text::decode(&bytes).contains(self.text))
    }
}

/// A tiny project with one passing test.
pub(crate) struct SampleProject {
    pub(crate) subject: &'static str,
    /// A command whose first line of output names the tool and its version.
    pub(crate) version: [&'static str; 2],
    pub(crate) files: &'static [(&'static str, &'static str)],
    /// The shell script that runs the test.
    pub(crate) script: &'static str,
    pub(crate) arguments: Option<ScriptArguments>,
    pub(crate) advice: &'static str,
}

type ScriptArguments = fn() -> Result<Vec<String>, ToolchainError>;

impl Debug for RuntimeInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl PartialEq for RuntimeInfo {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
