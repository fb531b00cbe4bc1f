//! A tree under trial in its sandbox, and the commands that run on it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::SystemTime;

use etio_core::Watcher;
use etio_process::Ended;
use etio_sandbox::{
    Access, InitialState, Launch, Network, Observed, Project, Role, Sandbox, Tier, Workspace,
    next_file_time,
};

use crate::adjustments::Adjustments;
use crate::paths::{on_path, without_dots};
use crate::runtimes::{listed, runtimes};
use crate::sources::Roots;
use crate::{RecordError, Recording, TestCommand, role_of};

/// Inside a git hook these name the user's own index and refs, where the tests mean the checkout's.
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

pub struct Checkout {
    pub(crate) workspace: Workspace,
    state: Arc<InitialState>,
    pub(crate) roots: Roots,
    /// The user's working directory.
    dir: PathBuf,
    /// What is older than this was there before, and was not built for a revision.
    pub(crate) began: SystemTime,
    pub(crate) adjustments: Adjustments,
    /// This trial is on the user's own tree.
    pub(crate) is_today: bool,
}

impl Checkout {
    /// `tree` holds the files under trial, and git reads the `borrowed` directories when it runs there.
    pub fn open(
        sandbox: &Sandbox,
        state: Arc<InitialState>,
        (tree, mut borrowed): (&Path, Vec<PathBuf>),
        command: &TestCommand,
        recording: &Recording,
        setup: Option<&str>,
        installs_packages: bool,
    ) -> io::Result<Self> {
        let mut probe_build_tools = Vec::new();
        for runtime in runtimes().filter(|_| recording.circumstances.has_probe_build) {
            probe_build_tools.extend(runtime.probe_build_tools()?);
        }
        borrowed.extend(etio_process::cache_dir().filter(|it| !it.starts_with(command.root())));
        let arguments = named_paths(command, recording, setup);
        let project = Project { state: state.clone(), tree: tree.to_owned(), borrowed, arguments };
        let mut workspace = Workspace::open(sandbox, project)?;
        let may_install = setup.is_some() || installs_packages;
        let mut adjustments = match workspace.working_copy() {
            Some(copy) => Adjustments::make(copy, command, recording, may_install)?,
            None => Adjustments::default(),
        };
        adjustments.programs.extend(probe_build_tools);
        // A copy is made at its first reset, and its files are not built for any revision.
        workspace.reset()?;
        let began = next_file_time()?;
        let root = workspace.path_of(command.root());
        let origin = Some(command.root().to_owned());
        let roots = Roots { root, origin, versioned: tree.to_owned(), view: workspace.view() };
        Ok(Self {
            workspace,
            state,
            roots,
            dir: command.dir.clone(),
            began,
            adjustments,
            is_today: false,
        })
    }

    pub fn tier(&self) -> Tier {
        self.workspace.tier()
    }

    /// The project's root as commands see it.
    pub fn root(&self) -> &Path {
        &self.roots.root
    }

    /// Why namespaces are not used, if they were tried.
    pub fn obstacle(&self) -> Option<&str> {
        self.workspace.obstacle()
    }

    /// To be called before the tree changes.
    pub fn end_trial(&mut self) -> io::Result<()> {
        self.workspace.end_trial()
    }

    /// Begins a trial on the tree as it is now. On the user's own it can tell its
    /// [missing inputs](Self::missing_inputs).
    pub fn reset(&mut self, is_today: bool) -> io::Result<()> {
        self.is_today = is_today;
        self.adjustments.reset()?;
        self.workspace.reset()
    }

    /// The real temporary files that this trial needed. A checkout shows those that it borrows.
    pub fn missing_inputs(&self, observed: &Observed) -> Vec<PathBuf> {
        self.workspace.missing_inputs(observed)
    }

    fn access<'a>(&self, shared: &'a [&'a Path], network: Network) -> Access<'a> {
        Access { shared, network, notes_lookups: self.is_today, ignores_reads: false }
    }

    /// Runs a set-up, a build or a download. Later trials get what it installed or built.
    pub fn prepare(
        &mut self,
        words: &[OsString],
        network: Network,
        watcher: &dyn Watcher,
    ) -> Result<(Ended, Observed), RecordError> {
        self.run_step(self.command(words), &[], network, watcher)
    }

    /// The same for a [command](Self::command) that may really change the `shared` directories.
    pub(crate) fn run_step(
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
        // What the tests write must have a later time than what this step wrote.
        next_file_time()?;
        Ok((ended, observed))
    }

    /// It does on the tree under trial what `words` would do in the project. It is not yet confined.
    pub(crate) fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.workspace.command(words, &self.dir);
        for name in GIT_LOCATIONS.iter().chain(listed(|facts| facts.unset_variables)) {
            command.env_remove(name);
        }
        self.adjustments.apply(&mut command);
        command
    }

    /// For a run of the tests, whose probes write to `probe_dir`. A timed one is watched as little
    /// as can be, and alike on every tree.
    pub(crate) fn confine(
        &self,
        command: &mut Command,
        probe_dir: &Path,
        is_timed: bool,
    ) -> io::Result<Launch> {
        command.envs(listed(|facts| facts.offline_variables).copied());
        let shared = [probe_dir];
        let mut access = self.access(&shared, Network::Closed);
        if is_timed {
            (access.notes_lookups, access.ignores_reads) = (false, true);
        }
        self.workspace.confine(command, access)
    }

    /// When the file was last written. The path is from the root, or absolute as commands see it.
    pub fn time_of(&self, file: &Path) -> Option<SystemTime> {
        self.roots.locate(file)?.metadata().ok()?.modified().ok()
    }

    /// Whether the file was made for some revision under trial, rather than for the user's tree.
    pub fn has_built(&self, file: &Path) -> bool {
        self.time_of(file).is_some_and(|time| time >= self.began)
    }

    /// Whether this file of the project is in no revision, and comes from the user's tree.
    pub fn is_supplied(&self, file: &Path) -> bool {
        self.state.supplies(file)
    }

    /// Of the programs that a command started, those that a build of the project makes. Each is
    /// from the root, or absolute in a build directory beside it.
    pub fn built_programs(&self, observed: &Observed) -> Vec<PathBuf> {
        let users_root = self.roots.origin.as_deref().unwrap_or(self.root());
        let has_dir = |program: &Path, is_such: fn(&Role) -> bool| {
            let dirs = program.ancestors().skip(1).take_while(|it| !self.root().starts_with(it));
            dirs.map(|dir| role_of(dir, &self.roots.view)).any(|role| is_such(&role))
        };
        let built = |program: &PathBuf| {
            if has_dir(program, |role| matches!(role, Role::Packages { .. })) {
                return None;
            }
            match program.strip_prefix(self.root()).or(program.strip_prefix(users_root)) {
                Ok(inner) => (self.is_supplied(inner)
                    || !self.roots.versioned.join(inner).exists())
                .then(|| inner.to_owned()),
                Err(_) => has_dir(program, Role::is_build).then(|| program.clone()),
            }
        };
        observed.programs.iter().filter_map(built).collect()
    }
}

/// All that names a path which the tests need. A relative one may lead out of the project.
fn named_paths(command: &TestCommand, recording: &Recording, setup: Option<&str>) -> Vec<OsString> {
    let cases = command.driver.iter().flat_map(|driver| driver.cases());
    let mut words = command.words.clone();
    words.extend(
        cases.flat_map(|case| &case.command).map(String::as_str).chain(setup).map(OsString::from),
    );
    let relative = words.iter().filter(|word| word.as_encoded_bytes().starts_with(b".."));
    let mut paths = Vec::from_iter(relative.map(|word| without_dots(&command.dir.join(word))));
    paths.extend(command.words[0].to_str().and_then(on_path));
    paths.extend(recording.circumstances.interpreter.clone());
    paths.extend(recording.circumstances.class_path.iter().cloned());
    words.extend(paths.into_iter().map(OsString::from));
    words
}
