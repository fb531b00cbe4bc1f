//! The second tier: a copy of the tree at another path, under Landlock and seccomp.

mod mirror;
mod placement;

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use etio_process::ScratchDir;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};

use self::mirror::Mirror;
pub(crate) use self::mirror::SharedMirror;
use crate::arguments::replace_paths;
use crate::files::{self, rebased};
use crate::launch::{Confinement, Plan};
use crate::machine::{DEVICES, SHARED_MEMORY};
use crate::supervisor::{FileRules, Rules};
use crate::{Access, Project, Sandbox, Tier};

pub struct WorkingCopy {
    mirror: SharedMirror,
    /// Each real directory or program that commands must not use, with what takes its place.
    substitutes: Vec<(PathBuf, PathBuf)>,
    /// Whether there is a supervisor, which copies a file before a command writes to it.
    copies_on_write: bool,
    /// The entries of the real temporary directory that commands need.
    temporary_inputs: Vec<PathBuf>,
    dir: ScratchDir,
}

impl WorkingCopy {
    pub(crate) fn new(sandbox: &Sandbox, project: Project) -> io::Result<Self> {
        let dir = ScratchDir::new()?;
        fs::create_dir(dir.path().join("private"))?;
        let root = project.state.root.clone();
        let temporary = env::temp_dir().canonicalize()?;
        let temporary_inputs =
            project.borrowed.iter().filter(|path| path.parent() == Some(&temporary));
        let temporary_inputs = temporary_inputs.cloned().collect();
        let mirror = Mirror::new(dir.path().join("root"), project, &sandbox.policy.writable)?;
        let mut copy = Self {
            mirror: SharedMirror::new(mirror),
            substitutes: Vec::new(),
            copies_on_write: sandbox.tier == Tier::Landlock,
            temporary_inputs,
            dir,
        };
        copy.substitute(&root, &copy.path_of(&root));
        Ok(copy)
    }

    /// The place in the copy for an absolute path of the real machine.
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

    /// From the next reset on, the copy has this content in place of a real file's.
    pub fn replace_file(&mut self, original: &Path, content: Vec<u8>) {
        self.mirror.lock().replace(original, content);
    }

    /// Commands get `substitute` wherever they name `original`, even as a program or on `PATH`.
    pub fn substitute(&mut self, original: &Path, substitute: &Path) {
        self.substitutes.insert(0, (original.to_owned(), substitute.to_owned()));
    }

    /// The text, with each path in it moved that has a substitute.
    pub fn with_substitutes(&self, text: &OsStr) -> OsString {
        replace_paths(text, |path| self.substitute_for(path))
    }

    fn substitute_for(&self, path: &Path) -> Option<PathBuf> {
        let (original, substitute) = self.substitutes.iter().find(|it| path.starts_with(&it.0))?;
        // By its bytes, so that a slash at the end stays.
        let rest = path.as_os_str().as_bytes().strip_prefix(original.as_os_str().as_bytes())?;
        Some(OsStr::from_bytes(&[substitute.as_os_str().as_bytes(), rest].concat()).into())
    }

    /// Also moves the paths that a command may write to, such as a report's or the home directory's.
    fn with_writable_paths(&self, text: &OsStr) -> OsString {
        replace_paths(text, |path| {
            let nearest = path.ancestors().take(2).find(|it| it.exists())?;
            let is_program =
                path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
            let may_change = self.copies_on_write
                && nearest.parent().is_some()
                && !path.starts_with(self.dir.path())
                && (nearest.is_dir() || nearest.is_file())
                && files::is_writable(nearest)
                && !is_program;
            Some(self.path_of(path)).filter(|_| may_change)
        })
    }

    pub(crate) fn command(&self, words: &[impl AsRef<OsStr>], dir: &Path) -> Command {
        let moved = |text: &OsStr| self.with_writable_paths(&self.with_substitutes(text));
        let mut command = Command::new(self.with_substitutes(words[0].as_ref()));
        command.args(words[1..].iter().map(|word| moved(word.as_ref())));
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

/// An older revision may lack the working directory. If it cannot be made, starting the command says so.
fn make_dir(dir: &Path, top: &Path) {
    if !files::has_link_below(dir, top) {
        let _: io::Result<()> = fs::create_dir_all(dir);
    }
}

pub(crate) fn plan(
    sandbox: &Sandbox,
    copy: Option<&WorkingCopy>,
    access: Access,
) -> io::Result<Plan> {
    let (mut shared, network) = (access.shared_dirs(), sandbox.network(access.network));
    shared.extend(copy.map(|copy| copy.dir.path().to_owned()));
    let writable = [&shared[..], &sandbox.policy.writable].concat();
    let ruleset = ruleset(&writable).ok().flatten();
    let ruleset =
        ruleset.ok_or_else(|| io::Error::other("the kernel lacks it, or is older than 5.19"))?;
    let files = FileRules::Paths { writable, mirror: copy.map(|copy| copy.mirror.clone()) };
    Ok(Plan {
        confinement: Confinement::Landlock(ruleset),
        rules: Rules { files, network, shared, notes_reads: false, watched: Vec::new() },
    })
}

/// What only newer kernels can forbid is left to the supervisor on the others.
fn ruleset(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    let terminals = ["/dev/ptmx", "/dev/pts"];
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules([SHARED_MEMORY], writes))?
        .add_rules(path_beneath_rules(DEVICES.iter().chain(&terminals), AccessFs::WriteFile))?;
    Ok(ruleset.into())
}
