//! A copy of the project to run tests in, with copies of the places that a command may install to.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::launcher::Launcher;
use crate::{Recording, TestCommand, shelter};

/// As in `python -m tox`.
const WRAPPERS: [&str; 7] = ["hatch", "nox", "pdm", "pipenv", "poetry", "tox", "uv"];

pub struct Checkout {
    /// It has the project's layout. Builds and environments are kept beside it.
    pub(crate) root: PathBuf,
    /// What is older than this was copied there, not built.
    pub(crate) began: SystemTime,
    /// Each of the user's folders or programs, with what takes its place.
    pub(crate) stand_ins: Vec<(PathBuf, PathBuf)>,
    /// These come first on PATH.
    pub(crate) programs: Vec<PathBuf>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
}

impl Checkout {
    /// `root` must hold today's files. Asked again for the same one, this copies nothing more.
    pub fn furnish(
        root: &Path,
        command: &TestCommand,
        recording: &Recording,
        has_setup: bool,
    ) -> io::Result<Self> {
        let mut checkout = Self {
            root: root.to_owned(),
            began: began(root)?,
            stand_ins: Vec::new(),
            programs: Vec::new(),
            variables: Vec::new(),
        };
        let launcher = Launcher::of(&command.words[0]);
        let is_wrapper =
            command.words.get(2).is_some_and(|it| WRAPPERS.iter().any(|name| it == name));
        if has_setup || is_wrapper || launcher == Launcher::Other {
            shelter::python(&mut checkout, command, recording)?;
        }
        if has_setup || matches!(launcher, Launcher::Other | Launcher::Maven) {
            shelter::maven(&mut checkout, command)?;
        }
        Ok(checkout)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether the file was made for some revision in this checkout, rather than for the user's tree.
    pub fn has_built(&self, file: &Path) -> bool {
        let time = file.metadata().and_then(|file| file.modified());
        self.root.parent().is_some_and(|scratch| file.starts_with(scratch))
            && time.is_ok_and(|time| time >= self.began)
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.root.with_file_name(name)
    }

    pub(crate) fn stand_in_for(&self, path: &Path) -> PathBuf {
        let mut stand_ins = self.stand_ins.iter();
        let moved = stand_ins.find_map(|(own, copy)| Some(copy.join(path.strip_prefix(own).ok()?)));
        moved.map_or(path.to_owned(), |moved| moved.components().collect())
    }
}

/// By the clock that files get their times from.
fn began(root: &Path) -> io::Result<SystemTime> {
    let mark = root.with_file_name(".began");
    if !mark.exists() {
        std::fs::write(&mark, "")?;
    }
    mark.metadata()?.modified()
}
