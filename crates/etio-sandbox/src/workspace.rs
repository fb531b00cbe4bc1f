//! A tree under trial, together with all that commands change while they run on it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, io};

use crate::copy::WorkingCopy;
use crate::files::{self, rebased};
use crate::launch::{self, Launch};
use crate::overlay::Overlays;
use crate::{InitialState, Network, Observed, Refusal, Sandbox, Tier, View};

/// The system keeps changing the files there, whatever the tests do.
const LIVE_DIRS: [&str; 4] = ["/dev", "/proc", "/run", "/sys"];

/// All paths are absolute.
#[derive(Clone, Debug)]
pub struct Project {
    pub state: Arc<InitialState>,
    /// The directory with the files under trial. Commands never change it. The caller may, before a
    /// [`Workspace::reset`].
    pub tree: PathBuf,
    /// Directories that commands must be able to read at their real paths, even within the project.
    pub borrowed: Vec<PathBuf>,
    /// The arguments of the commands, and any other text that names paths which they need.
    pub arguments: Vec<OsString>,
}

/// What one command may do.
#[derive(Clone, Copy, Default)]
pub struct Access<'a> {
    /// The directories that it can really change.
    pub shared: &'a [&'a Path],
    pub network: Network,
    /// Whether to note what it looks for in the temporary directories, which slows it a little.
    pub notes_lookups: bool,
    /// The files that it only reads are not noted, since each would wait for the supervisor.
    pub ignores_reads: bool,
}

impl Access<'_> {
    pub(crate) fn shared_dirs(&self) -> Vec<PathBuf> {
        self.shared.iter().map(|&dir| dir.to_owned()).collect()
    }
}

pub struct Workspace {
    sandbox: Sandbox,
    state: Arc<InitialState>,
    store: Store,
}

enum Store {
    Overlays(Box<Overlays>),
    Copy(WorkingCopy),
}

impl Workspace {
    /// If this project cannot lie beneath an overlay, it gets the next tier.
    pub fn open(sandbox: &Sandbox, project: Project) -> io::Result<Self> {
        let mut sandbox = sandbox.clone();
        if sandbox.tier == Tier::Namespaces {
            match Self::with_overlays(&sandbox, project.clone()) {
                Ok(workspace) => return Ok(workspace),
                Err(error) => {
                    sandbox = sandbox.without_namespaces(&error).map_err(io::Error::other)?;
                }
            }
        }
        let state = project.state.clone();
        let store = Store::Copy(WorkingCopy::new(&sandbox, project)?);
        Ok(Self { sandbox, state, store })
    }

    fn with_overlays(sandbox: &Sandbox, project: Project) -> io::Result<Self> {
        let state = project.state.clone();
        let store = Store::Overlays(Box::new(Overlays::new(sandbox, project)?));
        let mut workspace = Self { sandbox: sandbox.clone(), state, store };
        workspace.reset()?;
        launch::try_out(|shell| workspace.confine(shell, Access::default()))?;
        Ok(workspace)
    }

    pub fn tier(&self) -> Tier {
        self.sandbox.tier
    }

    /// Why namespaces are not used, if they were tried.
    pub fn obstacle(&self) -> Option<&str> {
        self.sandbox.obstacle()
    }

    /// The copy at another path, in the tiers that have one.
    pub fn working_copy(&mut self) -> Option<&mut WorkingCopy> {
        match &mut self.store {
            Store::Overlays(_) => None,
            Store::Copy(copy) => Some(copy),
        }
    }

    /// Where commands find what the user has at this absolute path.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        match &self.store {
            Store::Overlays(_) => original.to_owned(),
            Store::Copy(copy) => copy.path_of(original),
        }
    }

    pub fn view(&self) -> View {
        match &self.store {
            Store::Overlays(overlays) => overlays.view().clone(),
            Store::Copy(_) => View::default(),
        }
    }

    /// To be called before the tree changes. Afterwards, an edit of a file that the next tree lacks
    /// could not be told from a file that a build has generated.
    pub fn end_trial(&mut self) -> io::Result<()> {
        match &mut self.store {
            Store::Overlays(overlays) => overlays.discard_changes_to_project(),
            // It knows which of its files came from a tree.
            Store::Copy(_) => Ok(()),
        }
    }

    /// Begins a trial on the tree as it is now. Only build output and what set-ups made stay.
    pub fn reset(&mut self) -> io::Result<()> {
        match &mut self.store {
            Store::Overlays(overlays) => overlays.reset(),
            Store::Copy(copy) => copy.reset(),
        }
    }

    /// Takes the changes since the last reset for those of a set-up, so that later trials get its
    /// packages, what it wrote to build directories, and all that it installed outside the project.
    pub fn keep_changes(&mut self) {
        match &mut self.store {
            Store::Overlays(overlays) => overlays.keep_changes(),
            Store::Copy(copy) => copy.keep_changes(),
        }
    }

    /// A name for a file that commands see, which is the same in all workspaces of a project.
    pub fn original_of(&self, shown: &Path) -> PathBuf {
        let temporary = self.temporary_dirs().into_iter().map(|it| (it.shown, it.real));
        let mut dirs = temporary.chain([(self.path_of(Path::new("/")), "/".into())]);
        let holder = dirs.find(|(dir, _)| shown.starts_with(dir));
        holder.map_or(shown.to_owned(), |(dir, real)| rebased(shown, &dir, &real))
    }

    /// The files that this trial wrote and that a reset would discard, as commands see them.
    pub fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        match &self.store {
            Store::Overlays(overlays) => overlays.leftovers(),
            Store::Copy(copy) => copy.leftovers(),
        }
    }

    /// A command that does on the tree under trial what `words` would do in the user's `dir`.
    ///
    /// # Panics
    /// If `words` is empty.
    pub fn command(&self, words: &[impl AsRef<OsStr>], dir: &Path) -> Command {
        match &self.store {
            Store::Overlays(_) => {
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]).current_dir(dir).env("PWD", dir);
                command
            }
            Store::Copy(copy) => copy.command(words, dir),
        }
    }

    /// One launch must end before the next.
    pub fn confine(&self, command: &mut Command, access: Access) -> io::Result<Launch> {
        let mut plan = match &self.store {
            Store::Overlays(overlays) => overlays.plan(&self.sandbox, access)?,
            Store::Copy(_) if self.tier() == Tier::Unconfined => return Ok(Launch::unconfined()),
            Store::Copy(copy) => crate::copy::plan(&self.sandbox, Some(copy), access)?,
        };
        plan.rules.notes_reads = !access.ignores_reads;
        if access.notes_lookups {
            plan.rules.watched = self.temporary_dirs().into_iter().map(|it| it.shown).collect();
        }
        Launch::prepare(command, plan)
    }

    fn temporary_dirs(&self) -> Vec<TemporaryDir> {
        match &self.store {
            Store::Overlays(overlays) => {
                let dirs = overlays.temporary_dirs().iter().cloned();
                dirs.map(|(real, stored)| TemporaryDir { shown: real.clone(), real, stored })
                    .collect()
            }
            Store::Copy(copy) => {
                let (shown, stored) = (copy.temporary_dir(), copy.temporary_dir());
                let real = env::temp_dir().canonicalize();
                Vec::from_iter(real.map(|real| TemporaryDir { real, shown, stored }))
            }
        }
    }

    /// The real temporary files that a command of this trial looked for, and did not make for itself.
    /// They are its inputs, and a workspace shows them if its project borrows them.
    pub fn missing_inputs(&self, observed: &Observed) -> Vec<PathBuf> {
        let dirs = self.temporary_dirs();
        let input = |shown: &PathBuf| {
            let dir = dirs.iter().find(|dir| shown.parent() == Some(&dir.shown))?;
            let [real, stored] = [&dir.real, &dir.stored].map(|it| rebased(shown, &dir.shown, it));
            (!files::exists(&stored) && self.state.predates_first_run(&real)).then_some(real)
        };
        observed.lookups.iter().filter_map(input).collect()
    }

    /// Ends a launch. Where the command used a file as the user's own run had left it, the trial did
    /// not start from the initial state, which counts as a refusal.
    pub fn finish(&self, launch: Launch) -> Observed {
        let mut observed = launch.finish();
        let (view, top) = (self.view(), self.path_of(Path::new("/")));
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

struct TemporaryDir {
    real: PathBuf,
    /// Where commands see the one that stands in for it.
    shown: PathBuf,
    stored: PathBuf,
}
