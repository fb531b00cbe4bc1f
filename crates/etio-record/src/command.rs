//! The user's test command and its options. The operations on it are in `record.rs`.

use std::ffi::OsString;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::argv::program_name;
use crate::cases::Cases;
use crate::detail::Detail;
use crate::registry::Registry;
use crate::report::Report;
use crate::reporting::Reporting;
use crate::runtime_info::{ProgramKind, RuntimeInfo};
use crate::sources::Roots;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// The command with which the user runs their tests, and the options for recording it.
#[derive(Clone, Debug)]
pub struct TestCommand {
    /// The program and its arguments. If there are `cases`, this is the command of the first.
    pub(crate) argv: Vec<OsString>,
    /// The runs of a program that stand for tests, if there is no one command for all of them.
    pub(crate) cases: Option<Cases>,
    pub(crate) dir: PathBuf,
    root: PathBuf,
    pub(crate) registry: Registry,
    /// A test that runs for longer is killed, and counts as timed out.
    pub timeout: Duration,
    /// Whether the user chose the timeout. It then also applies to a command in which no runner is
    /// seen.
    pub is_timeout_given: bool,
    pub detail: Detail,
    /// Whether to prefer a compiled probe where a runtime has a choice.
    pub is_native: bool,
    /// Whether the exit status is enough if no coverage can be recorded.
    pub may_go_unrecorded: bool,
    /// If there is a report, only its failing tests and some similar passing ones are recorded.
    pub report: Option<Report>,
    pub reporting: Reporting,
}

impl TestCommand {
    pub(crate) fn with_registry(
        argv: Vec<OsString>,
        dir: PathBuf,
        root: PathBuf,
        registry: Registry,
    ) -> Self {
        assert!(!argv.is_empty(), "a command has a program");
        Self {
            argv,
            cases: None,
            registry,
            dir,
            root,
            timeout: DEFAULT_TIMEOUT,
            is_timeout_given: false,
            detail: Detail::default(),
            is_native: true,
            may_go_unrecorded: false,
            report: None,
            reporting: Reporting::default(),
        }
    }

    /// The files of the user's working tree.
    pub(crate) fn roots(&self) -> Roots {
        Roots::at(&self.root, self.registry)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn argv(&self) -> &[OsString] {
        &self.argv
    }

    /// The directory in which the command runs.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The command's directory and its ancestors within the project.
    pub(crate) fn dirs_up_to_root(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|dir| dir.starts_with(&self.root))
    }

    /// The kind of the command's program, or `None` if no runtime knows it.
    pub(crate) fn program_kind(&self) -> Option<ProgramKind> {
        self.registry.infos().find_map(|info| (info.program_kind)(program_name(&self.argv)))
    }

    /// Whether the command's program is one of this runtime's tools.
    pub(crate) fn belongs_to(&self, runtime: &RuntimeInfo) -> bool {
        (runtime.program_kind)(program_name(&self.argv)).is_some()
    }

    /// Whether the program could start tests of any runtime, as `make` or a script can.
    pub fn may_run_anything(&self) -> bool {
        matches!(self.program_kind(), None | Some(ProgramKind::ScriptRunner))
    }

    pub(crate) fn in_working_tree(&self, argv: &[OsString]) -> Command {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(&self.dir).env("PWD", &self.dir);
        command
    }

    /// Whether the tests run where etio cannot see which files they use.
    pub fn is_in_container(&self) -> bool {
        self.program_kind() == Some(ProgramKind::Container)
    }
}
