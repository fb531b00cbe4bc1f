//! Finds the build whose tests a command runs, and repeats it in a checkout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;

use super::{C, cmake, launchers, meson};
use crate::paths::without_dots;
use crate::probe::Setting;
use crate::roles::is_native_program;
use crate::words::{option, program_name};
use crate::{Checkout, TestCommand};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "Makefile", "makefile"];

#[derive(Clone, Debug)]
pub(super) enum Build {
    Cmake(cmake::Build),
    Meson(meson::Build),
    /// The command starts a program, and there is a makefile that may have a rule for it.
    Make {
        dir: PathBuf,
        program: PathBuf,
    },
}

impl Build {
    /// Once the user's own run has ended, and has printed this.
    pub(super) fn of_run(setting: &Setting, printed: &str) -> Option<Self> {
        let command = setting.command;
        if !command.is_of(&C) && !command.may_run_anything() {
            return None;
        }
        let dirs = launchers::dirs_of_run(setting, printed);
        let logged = dirs.iter().find_map(|dir| Self::around(dir, command));
        logged.or_else(|| Self::of_command(command))
    }

    /// As far as its words tell.
    pub(super) fn of_command(command: &TestCommand) -> Option<Self> {
        Self::around(&place_of_command(command)?, command).or_else(|| Self::of_program(command))
    }

    /// The configured one that holds `path`, if it is of the project.
    fn around(path: &Path, command: &TestCommand) -> Option<Self> {
        path.canonicalize().ok()?.ancestors().find_map(|dir| {
            let cmake = cmake::Build::at(dir, command).map(Self::Cmake);
            cmake.or_else(|| meson::Build::at(dir, command.root()).map(Self::Meson))
        })
    }

    fn of_program(command: &TestCommand) -> Option<Self> {
        let program = without_dots(&command.dir.join(&command.words[0]));
        let dirs = program.ancestors().take_while(|it| it.starts_with(command.root()));
        // The user is likeliest to build where they run the tests.
        let working = Some(&*command.dir).filter(|dir| program.starts_with(dir));
        let dir = working.into_iter().chain(dirs).find(|dir| has_makefile(dir))?;
        let target = program.strip_prefix(dir).ok()?.to_owned();
        is_native_program(&program).then(|| Self::Make { dir: dir.to_owned(), program: target })
    }

    /// That of a tool which configures a build. It is within the project or beside it.
    pub(super) fn dir(&self) -> Option<&Path> {
        match self {
            Self::Cmake(build) => Some(&build.dir),
            Self::Meson(build) => Some(&build.dir),
            Self::Make { .. } => None,
        }
    }

    /// The command that configures it anew, and so fetches what it needs.
    pub(super) fn configuration(&self) -> Option<Vec<OsString>> {
        match self {
            Self::Cmake(build) => Some(build.configure.clone()),
            Self::Meson(_) | Self::Make { .. } => None,
        }
    }

    /// Whether it is known to be configured with the probe's flags.
    pub(super) fn has_probe(&self) -> bool {
        let words = self.configuration().unwrap_or_default();
        words.iter().any(|word| word.to_string_lossy().contains("libetio.so"))
    }

    /// Commands as they would run in the user's tree. Make's is only a guess, so it is made only where
    /// the probe can tell whether the program was built again.
    pub(super) fn steps(&self, checkout: &Checkout, with_probe: bool) -> Vec<Vec<OsString>> {
        match self {
            Self::Cmake(build) => build.steps(checkout, with_probe),
            Self::Meson(build) => build.steps(checkout),
            Self::Make { dir, program } if with_probe => {
                vec![vec!["make".into(), "-C".into(), dir.into(), program.into()]]
            }
            Self::Make { .. } => Vec::new(),
        }
    }
}

/// The build directory that the words name, or a program that may be in one.
pub(super) fn place_of_command(command: &TestCommand) -> Option<PathBuf> {
    let TestCommand { words, dir, .. } = command;
    let program = Path::new(&words[0]);
    let place = match program_name(words) {
        "ctest" if option(words, "--preset").is_some() => Some(option(words, "--test-dir")?),
        "ctest" => option(words, "--test-dir"),
        "meson" => directory_option(words),
        "cmake" | "gmake" | "make" | "ninja" => {
            directory_option(words).or_else(|| option(words, "--build"))
        }
        _ => dir.join(program).is_file().then(|| program.into()),
    };
    Some(without_dots(&dir.join(place.unwrap_or_default())))
}

/// The value of `-C`, which may follow it at once.
fn directory_option(words: &[OsString]) -> Option<OsString> {
    let joined = || words.iter().find_map(|word| word.to_str()?.strip_prefix("-C"));
    option(words, "-C").or_else(|| joined().map(OsString::from))
}

/// Where etio can read a file of a build directory in the checkout.
pub(super) fn locate(file: &Path, checkout: &Checkout) -> Option<PathBuf> {
    checkout.roots.locate(checkout.workspace.path_of(file)).filter(|stored| stored.is_file())
}

pub(super) fn jobs() -> OsString {
    thread::available_parallelism().map_or(1, usize::from).to_string().into()
}

pub(super) fn has_makefile(dir: &Path) -> bool {
    MAKEFILES.iter().any(|name| dir.join(name).is_file())
}
