//! A tree under test, together with all that commands change while they run on it.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::backend::Store;
use crate::copy_store::CopyStore;
use crate::files::{self, rebased};
use crate::{
    Access, InitialState, Launch, Observed, Project, Refusal, Sandbox, Tier, View, WorkingCopy,
};

/// The system keeps changing the files there, whatever the tests do.
const LIVE_DIRS: [&str; 4] = ["/dev", "/proc", "/run", "/sys"];

pub struct Workspace {
    sandbox: Sandbox,
    state: Arc<InitialState>,
    store: Box<dyn Store>,
}

impl Workspace {
    /// If the sandbox's tier cannot hold this project, the project gets the next tier.
    pub fn open(sandbox: &Sandbox, project: Project) -> io::Result<Self> {
        let state = project.state.clone();
        let store = match sandbox.backend.store_in_place(&project, &sandbox.policy) {
            Ok(Some(store)) => store,
            Ok(None) => Box::new(CopyStore {
                copy: WorkingCopy::new(project, sandbox.tier, &sandbox.policy.writable)?,
                backend: sandbox.backend.clone(),
            }),
            Err(error) => {
                return Self::open(&sandbox.next_best(&error).map_err(io::Error::other)?, project);
            }
        };
        Ok(Self { sandbox: sandbox.clone(), state, store })
    }

    pub fn tier(&self) -> Tier {
        self.sandbox.tier
    }

    /// Why the sandbox fell back to a weaker tier. `None` if the first tier that was tried works.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.sandbox.fallback_reason()
    }

    /// The copy at another path, in the tiers that have one.
    pub fn working_copy(&mut self) -> Option<&mut WorkingCopy> {
        self.store.working_copy()
    }

    /// Maps an absolute host path to the path at which commands find that file.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        self.store.path_of(original)
    }

    pub fn view(&self) -> View {
        self.store.view()
    }

    /// Must be called before the tree changes. Afterwards, an edited file that the next tree lacks
    /// would look like a file that a build generated.
    pub fn end_trial(&mut self) -> io::Result<()> {
        self.store.end_trial()
    }

    /// Begins a trial on the current tree. Only build output and the work of setup commands are
    /// kept.
    pub fn reset(&mut self) -> io::Result<()> {
        self.store.reset()
    }

    /// Treats the changes since the last reset as the work of a setup command. Later trials then
    /// keep its packages, its writes to build directories, and everything it installed outside the
    /// project.
    pub fn keep_changes(&mut self) {
        self.store.keep_changes();
    }

    /// Maps a shown path to the corresponding host path, which is the same for all workspaces of a
    /// project.
    pub fn original_of(&self, shown: &Path) -> PathBuf {
        let temporary = self.store.temporary_dirs().into_iter().map(|it| (it.shown, it.real));
        let mut dirs = temporary.chain([(self.path_of(Path::new("/")), "/".into())]);
        let holder = dirs.find(|(dir, _)| shown.starts_with(dir));
        holder.map_or(shown.to_owned(), |(dir, real)| rebased(shown, &dir, &real))
    }

    /// The files that this trial wrote and that a reset would discard, as commands see them.
    pub fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        self.store.leftovers()
    }

    /// A command that does on the tree under test what `argv` would do in the user's `dir`.
    ///
    /// # Panics
    /// If `argv` is empty.
    pub fn command(&self, argv: &[impl AsRef<OsStr>], dir: &Path) -> Command {
        let args = Vec::from_iter(argv[1..].iter().map(AsRef::as_ref));
        self.store.command(argv[0].as_ref(), &args, dir)
    }

    /// Confines a command. One launch must end before the next begins. Set the command's standard
    /// streams afterwards, because the command may be replaced by a wrapper.
    pub fn confine(&self, command: &mut Command, access: Access) -> io::Result<Launch> {
        let mut options = self.sandbox.policy.launch_options(access);
        options.notes_reads = !access.ignores_reads;
        if access.notes_lookups {
            options.watched = self.store.temporary_dirs().into_iter().map(|it| it.shown).collect();
        }
        self.store.confine(command, options)
    }

    /// The host's temporary files that a command of this trial looked for and did not create
    /// itself. They are inputs of the command, and become visible if they are added to
    /// [`Project::borrowed`].
    pub fn missing_inputs(&self, observed: &Observed) -> Vec<PathBuf> {
        let dirs = self.store.temporary_dirs();
        let input = |shown: &PathBuf| {
            let dir = dirs.iter().find(|dir| shown.parent() == Some(&dir.shown))?;
            let [real, stored] = [&dir.real, &dir.stored].map(|it| rebased(shown, &dir.shown, it));
            (!files::exists(&stored) && self.state.predates_first_run(&real)).then_some(real)
        };
        observed.lookups.iter().filter_map(input).collect()
    }

    /// Ends a launch. If the command opened a file that the first run had changed, the trial did
    /// not start from the initial state, and this is reported as a refusal.
    pub fn finish(&self, launch: Launch) -> Observed {
        let mut observed = launch.finish();
        let view = self.view();
        let top = self.path_of(Path::new("/"));
        for shown in observed.opened_files.iter().filter(|path| view.has_original_beneath(path)) {
            let path =
                if shown.starts_with(&top) { &rebased(shown, &top, Path::new("/")) } else { shown };
            let writable = self.sandbox.policy.writable.iter().map(PathBuf::as_path);
            let is_meant_to_change =
                writable.chain(LIVE_DIRS.map(Path::new)).any(|it| path.starts_with(it));
            if !is_meant_to_change && self.state.is_changed_by_first_run(path) {
                observed
                    .new_files
                    .extend(self.state.created_by_first_run(path).map(Path::to_owned));
                observed.refusals.insert(Refusal::EarlierState(path.clone()));
            }
        }
        observed
    }
}
