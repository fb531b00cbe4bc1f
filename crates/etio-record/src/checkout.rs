//! One revision of the project in its sandbox, and the commands that run on it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::SystemTime;

use etio_core::Watcher;
use etio_process::Ended;
use etio_sandbox::{
    Access, FileRole, InitialState, Launch, Network, Observed, Tier, Workspace, next_file_time,
};

use crate::adjustments::Adjustments;
use crate::command::TestCommand;
use crate::error::RecordError;
use crate::sources::Roots;

/// Inside a git hook, these variables point to the user's index and refs. Tests must see those of
/// the checkout instead.
const GIT_LOCATIONS: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

/// One revision of the project in a sandbox. [`Self::open`] is in `open_checkout.rs`.
pub struct Checkout {
    pub(crate) workspace: Workspace,
    state: Arc<InitialState>,
    pub(crate) roots: Roots,
    /// The directory in which the user ran the command.
    dir: PathBuf,
    /// When the checkout was opened. An older file was not built for any revision.
    pub(crate) began: SystemTime,
    pub(crate) adjustments: Adjustments,
    /// Whether the current run tests the files of the user's working tree.
    pub(crate) is_working_tree: bool,
}

impl Checkout {
    /// Wraps a workspace in which the files of `tree` stand in for the project.
    pub(crate) fn new(
        mut workspace: Workspace,
        state: Arc<InitialState>,
        tree: &Path,
        command: &TestCommand,
        adjustments: Adjustments,
    ) -> io::Result<Self> {
        // The first reset makes the copy. It comes before `began`, so that copied files do not look
        // built.
        workspace.reset()?;
        let began = next_file_time()?;
        let root = workspace.path_of(command.root());
        let working_tree = Some(command.root().to_owned());
        let roots = Roots {
            root,
            working_tree,
            versioned: tree.to_owned(),
            view: workspace.view(),
            registry: command.registry,
        };
        Ok(Self {
            workspace,
            state,
            roots,
            dir: command.dir.clone(),
            began,
            adjustments,
            is_working_tree: false,
        })
    }

    /// Where etio can read a file that the user has at this absolute path, as it is in the
    /// checkout.
    pub(crate) fn locate_file(&self, original: &Path) -> Option<PathBuf> {
        self.roots.locate(self.workspace.path_of(original)).filter(|stored| stored.is_file())
    }

    pub fn tier(&self) -> Tier {
        self.workspace.tier()
    }

    /// The project's root as commands see it.
    pub fn root(&self) -> &Path {
        &self.roots.root
    }

    /// Why the sandbox does not use namespaces, if it tried to.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.workspace.fallback_reason()
    }

    /// Ends the current run. This must be called before the tree changes.
    pub fn end_trial(&mut self) -> io::Result<()> {
        self.workspace.end_trial()
    }

    /// Begins a run on the tree as it now is. A run on the working tree can afterwards tell its
    /// [missing inputs](Self::missing_inputs).
    pub fn reset(&mut self, is_working_tree: bool) -> io::Result<()> {
        self.is_working_tree = is_working_tree;
        self.adjustments.reset()?;
        self.workspace.reset()
    }

    /// The user's temporary files that this run looked for and did not find. A checkout shows such
    /// files only if they are among its borrowed paths.
    pub fn missing_inputs(&self, observed: &Observed) -> Vec<PathBuf> {
        self.workspace.missing_inputs(observed)
    }

    fn access<'a>(&self, shared: &'a [&'a Path], network: Network) -> Access<'a> {
        Access { shared, network, notes_lookups: self.is_working_tree, ignores_reads: false }
    }

    /// Runs a setup, build or download command. Later runs keep what it installed or built.
    pub fn prepare(
        &mut self,
        argv: &[OsString],
        network: Network,
        watcher: &dyn Watcher,
    ) -> Result<(Ended, Observed), RecordError> {
        self.run_preparation(self.command(argv), &[], network, watcher)
    }

    /// Like [`Self::prepare`], for a [command](Self::command) whose writes to the `shared`
    /// directories reach the real file system.
    pub(crate) fn run_preparation(
        &mut self,
        mut command: Command,
        shared: &[&Path],
        network: Network,
        watcher: &dyn Watcher,
    ) -> Result<(Ended, Observed), RecordError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let launch = self.workspace.confine(&mut command, self.access(shared, network))?;
        let child = launch.spawn(command).map_err(|cause| RecordError::Start { program, cause })?;
        let ended = child.wait(watcher)?;
        let observed = self.workspace.finish(launch);
        self.workspace.keep_changes();
        // Wait for the file clock to advance, so that what the tests write is newer than what this
        // command wrote.
        next_file_time()?;
        Ok((ended, observed))
    }

    /// A command that does in the checkout what `argv` would do in the project. It is not yet
    /// sandboxed.
    pub(crate) fn command(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.workspace.command(argv, &self.dir);
        for name in GIT_LOCATIONS.iter().chain(self.roots.registry.all(|info| info.unset_variables))
        {
            command.env_remove(name);
        }
        self.adjustments.apply(&mut command);
        command
    }

    /// Sandboxes a test run whose probes write to `probe_dir`. A timed run is observed as little as
    /// possible, and in the same way on every tree.
    pub(crate) fn confine(
        &self,
        command: &mut Command,
        probe_dir: &Path,
        is_timed: bool,
    ) -> io::Result<Launch> {
        command.envs(self.roots.registry.all(|info| info.offline_variables).copied());
        let shared = [probe_dir];
        let mut access = self.access(&shared, Network::Closed);
        if is_timed {
            access.notes_lookups = false;
            access.ignores_reads = true;
        }
        self.workspace.confine(command, access)
    }

    /// When the file was last written. The path is relative to the root, or absolute as commands
    /// see it.
    pub fn time_of(&self, file: &Path) -> Option<SystemTime> {
        self.roots.locate(file)?.metadata().ok()?.modified().ok()
    }

    /// Whether the file was written in this checkout, rather than taken from the user's tree.
    pub fn has_built(&self, file: &Path) -> bool {
        self.time_of(file).is_some_and(|time| time >= self.began)
    }

    /// Whether this project file is unversioned, and is supplied from the user's tree.
    pub fn is_supplied(&self, file: &Path) -> bool {
        self.state.supplies(file)
    }

    /// The programs that a command started and that a build of the project produces. Each path is
    /// relative to the root, or absolute if the build directory lies outside the project.
    pub fn built_programs(&self, observed: &Observed) -> Vec<PathBuf> {
        let users_root = self.roots.working_tree.as_deref().unwrap_or(self.root());
        let has_dir = |program: &Path, is_such: fn(&FileRole) -> bool| {
            let dirs = program.ancestors().skip(1).take_while(|it| !self.root().starts_with(it));
            dirs.map(|dir| self.roots.registry.role_of(dir, &self.roots.view))
                .any(|role| is_such(&role))
        };
        let built = |program: &PathBuf| {
            if has_dir(program, |role| matches!(role, FileRole::Packages { .. })) {
                return None;
            }
            match program.strip_prefix(self.root()).or(program.strip_prefix(users_root)) {
                Ok(inner) => (self.is_supplied(inner)
                    || !self.roots.versioned.join(inner).exists())
                .then(|| inner.to_owned()),
                Err(_) => has_dir(program, FileRole::is_build).then(|| program.clone()),
            }
        };
        observed.programs.iter().filter_map(built).collect()
    }
}
