//! Runs commands in the copy, by redirecting the paths in their arguments and environment to it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use etio_process::ScratchDir;

use super::mirror::{Mirror, SharedMirror};
use super::placement::Placement;
use crate::arguments::{paths_in, replace_paths};
use crate::files::{self, rebased};
use crate::state_dirs::state_dirs;
use crate::{Project, Tier};

pub struct WorkingCopy {
    mirror: SharedMirror,
    /// Each host directory or program that commands must not use, with what takes its place.
    substitutes: Vec<(PathBuf, PathBuf)>,
    tier: Tier,
    /// The entries of the host temporary directory that commands need.
    temporary_inputs: Vec<PathBuf>,
    dir: ScratchDir,
}

impl WorkingCopy {
    pub(crate) fn new(project: Project, tier: Tier, writable: &[PathBuf]) -> io::Result<Self> {
        // The path of a socket must fit into 103 bytes, and the temporary directory of macOS is so
        // deep that one more level would leave no room.
        let dir = match tier {
            Tier::Seatbelt => ScratchDir::within(Path::new("/tmp"))?,
            _ => ScratchDir::new()?,
        };
        fs::create_dir(dir.path().join("private"))?;
        let root = project.state.visible.root.clone();
        let temporary = env::temp_dir().canonicalize()?;
        let temporary_inputs =
            project.borrowed.iter().filter(|path| path.parent() == Some(&temporary));
        let temporary_inputs = temporary_inputs.cloned().collect();
        // Seatbelt cannot have a link replaced when a command is about to write through it.
        let has_fixed_links = tier == Tier::Seatbelt;
        let unlinked = if has_fixed_links { likely_written(&project) } else { Vec::new() };
        let placement = Placement::new(project, writable, has_fixed_links);
        let mirror = Mirror::new(dir.path().join("root"), placement, unlinked)?;
        let mut copy = Self {
            mirror: SharedMirror::new(mirror),
            substitutes: Vec::new(),
            tier,
            temporary_inputs,
            dir,
        };
        copy.substitute(&root, &copy.path_of(&root));
        Ok(copy)
    }

    pub fn tier(&self) -> Tier {
        self.tier
    }

    /// The directory that contains the mirror, the private directory and the temporary directory.
    pub(crate) fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn mirror(&self) -> &SharedMirror {
        &self.mirror
    }

    /// Maps an absolute host path to its path in the copy.
    pub fn path_of(&self, original: &Path) -> PathBuf {
        rebased(original, Path::new("/"), &self.dir.path().join("root"))
    }

    /// A directory that commands may write to, and that is never reset.
    pub fn private_dir(&self) -> PathBuf {
        self.dir.path().join("private")
    }

    pub fn temporary_dir(&self) -> PathBuf {
        self.dir.path().join("tmp")
    }

    /// From the next reset on, the copy has this content in place of a host file's.
    pub fn replace_file(&mut self, original: &Path, content: Vec<u8>) {
        self.mirror.lock().replace(original, content);
    }

    /// Commands get `substitute` wherever they name `original`, even as a program or on `PATH`.
    pub fn substitute(&mut self, original: &Path, substitute: &Path) {
        self.substitutes.insert(0, (original.to_owned(), substitute.to_owned()));
    }

    /// Replaces each path in the text that has a substitute.
    pub fn with_substitutes(&self, text: &OsStr) -> OsString {
        replace_paths(text, |path| self.substitute_for(path))
    }

    fn substitute_for(&self, path: &Path) -> Option<PathBuf> {
        let (original, substitute) = self.substitutes.iter().find(|it| path.starts_with(&it.0))?;
        // Compare bytes and not components, so that a trailing slash is kept.
        let rest = path.as_os_str().as_bytes().strip_prefix(original.as_os_str().as_bytes())?;
        Some(OsStr::from_bytes(&[substitute.as_os_str().as_bytes(), rest].concat()).into())
    }

    /// Redirects to the copy each path in the text that a command may write to, such as a report
    /// file or the home directory.
    fn with_writable_paths(&self, text: &OsStr) -> OsString {
        replace_paths(text, |path| {
            let nearest = path.ancestors().take(2).find(|it| it.exists())?;
            let is_program =
                path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
            let may_change = self.tier != Tier::Unconfined
                && nearest.parent().is_some()
                && !path.starts_with(self.dir.path())
                && (nearest.is_dir() || nearest.is_file())
                && files::is_writable(nearest)
                && !is_program;
            Some(self.path_of(path)).filter(|_| may_change)
        })
    }

    pub(crate) fn command(&self, program: &OsStr, args: &[&OsStr], dir: &Path) -> Command {
        let moved = |text: &OsStr| self.with_writable_paths(&self.with_substitutes(text));
        let mut command = Command::new(self.with_substitutes(program));
        command.args(args.iter().map(|arg| moved(arg)));
        for (name, value) in env::vars_os() {
            let is_search_path = name.as_bytes().ends_with(b"PATH") && !Path::new(&value).is_file();
            command.env(
                name,
                if is_search_path { self.with_substitutes(&value) } else { moved(&value) },
            );
        }
        let dir = self.path_of(dir);
        make_dir(&dir, self.dir.path());
        command.env("TMPDIR", self.temporary_dir()).env("PWD", &dir).current_dir(dir);
        command
    }

    pub(crate) fn reset(&mut self) -> io::Result<()> {
        files::remove(&self.temporary_dir())?;
        fs::create_dir(self.temporary_dir())?;
        for input in &self.temporary_inputs {
            let link = self.temporary_dir().join(input.file_name().unwrap_or_default());
            std::os::unix::fs::symlink(self.path_of(input), link)?;
        }
        self.mirror.lock().reset()
    }

    pub(crate) fn keep_changes(&mut self) {
        self.mirror.lock().keep_changes();
    }

    pub(crate) fn leftovers(&self) -> io::Result<Vec<PathBuf>> {
        let mut leftovers = self.mirror.lock().leftovers()?;
        leftovers.extend(files::all_below(&self.temporary_dir()));
        Ok(leftovers)
    }
}

/// The host directories outside the project in which commands are likely to create files.
fn likely_written(project: &Project) -> Vec<PathBuf> {
    // An argument that names a new file, such as a report, needs its directory.
    let arguments = project.arguments.iter().flat_map(|argument| paths_in(argument));
    let parents =
        arguments.filter(|path| !path.exists()).flat_map(|it| it.parent().map(Path::to_owned));
    let dirs = env::home_dir().into_iter().chain(parents).filter_map(|it| it.canonicalize().ok());
    dirs.chain(state_dirs()).collect()
}

/// Creates the working directory, which an older revision may lack. Errors are ignored, because
/// starting the command then reports one.
fn make_dir(dir: &Path, top: &Path) {
    if !files::has_link_below(dir, top) {
        let _: io::Result<()> = fs::create_dir_all(dir);
    }
}
