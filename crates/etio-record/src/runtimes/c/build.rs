//! Finds the build whose tests a command runs, and repeats it in a checkout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::info::INFO;
use super::{cmake, ctest_log, meson};
use crate::argv::{option, program_name};
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::paths::without_dots;
use crate::registry::is_native_program;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "Makefile", "makefile"];

/// How many levels below the command's directory to search for the build directory of a preset.
const MAX_PRESET_DEPTH: usize = 3;

#[derive(Clone, Debug)]
pub(super) enum Build {
    Cmake(cmake::CmakeBuild),
    Meson(meson::MesonBuild),
    /// The command starts a program for which a makefile may have a rule.
    Make {
        dir: PathBuf,
        program: PathBuf,
    },
}

impl Build {
    /// Finds the build after the user's own run, with the help of what that run printed.
    pub(super) fn of_run(context: &LaunchContext, printed: &str) -> Option<Self> {
        let command = context.command;
        if !command.belongs_to(&INFO) && !command.may_run_anything() {
            return None;
        }
        let dirs = dirs_of_run(context, printed);
        let logged = dirs.iter().find_map(|dir| Self::around(dir, command));
        logged.or_else(|| Self::of_command(command))
    }

    /// Finds the build from the command line alone.
    pub(super) fn of_command(command: &TestCommand) -> Option<Self> {
        Self::around(&path_of_command(command)?, command).or_else(|| Self::of_program(command))
    }

    /// The configured build of this project whose directory contains `path`.
    fn around(path: &Path, command: &TestCommand) -> Option<Self> {
        path.canonicalize().ok()?.ancestors().find_map(|dir| {
            let cmake = cmake::CmakeBuild::at(dir, command).map(Self::Cmake);
            cmake.or_else(|| meson::MesonBuild::at(dir, command.root()).map(Self::Meson))
        })
    }

    fn of_program(command: &TestCommand) -> Option<Self> {
        let program = without_dots(&command.dir.join(&command.argv[0]));
        let dirs = program.ancestors().take_while(|it| it.starts_with(command.root()));
        // The user most likely builds in the directory where they run the tests, so it is tried
        // first.
        let working = Some(&*command.dir).filter(|dir| program.starts_with(dir));
        let dir = working.into_iter().chain(dirs).find(|dir| has_makefile(dir))?;
        let target = program.strip_prefix(dir).ok()?.to_owned();
        is_native_program(&program).then(|| Self::Make { dir: dir.to_owned(), program: target })
    }

    /// The build directory of CMake or Meson, which may be inside or outside the project.
    pub(super) fn dir(&self) -> Option<&Path> {
        match self {
            Self::Cmake(build) => Some(&build.dir),
            Self::Meson(build) => Some(&build.dir),
            Self::Make { .. } => None,
        }
    }

    /// The command that configures the build again, and so downloads its dependencies.
    pub(super) fn configuration(&self) -> Option<Vec<OsString>> {
        match self {
            Self::Cmake(build) => Some(build.configure.clone()),
            Self::Meson(_) | Self::Make { .. } => None,
        }
    }

    /// Whether the build is known to be configured with the probe's flags.
    pub(super) fn has_probe(&self) -> bool {
        let argv = self.configuration().unwrap_or_default();
        argv.iter().any(|arg| arg.to_string_lossy().contains("libetio.so"))
    }

    /// The build commands, as they would run in the user's tree. The `make` command is only a
    /// guess, so it is used only where the probe can tell whether the program was rebuilt.
    pub(super) fn commands(&self, checkout: &Checkout, with_probe: bool) -> Vec<Vec<OsString>> {
        match self {
            Self::Cmake(build) => build.commands(checkout, with_probe),
            Self::Meson(build) => build.commands(checkout),
            Self::Make { dir, program } if with_probe => {
                vec![vec!["make".into(), "-C".into(), dir.into(), program.into()]]
            }
            Self::Make { .. } => Vec::new(),
        }
    }
}

/// The build directory that the command line names, or else its program, which may lie in one.
pub(super) fn path_of_command(command: &TestCommand) -> Option<PathBuf> {
    let TestCommand { argv, dir, .. } = command;
    let program = Path::new(&argv[0]);
    let path = match program_name(argv) {
        "ctest" if option(argv, "--preset").is_some() => Some(option(argv, "--test-dir")?),
        "ctest" => option(argv, "--test-dir"),
        "meson" => directory_option(argv),
        "cmake" | "gmake" | "make" | "ninja" => {
            directory_option(argv).or_else(|| option(argv, "--build"))
        }
        _ => dir.join(program).is_file().then(|| program.into()),
    };
    Some(without_dots(&dir.join(path.unwrap_or_default())))
}

/// The value of `-C DIR` or `-CDIR`.
fn directory_option(argv: &[OsString]) -> Option<OsString> {
    let joined = || argv.iter().find_map(|arg| arg.to_str()?.strip_prefix("-C"));
    option(argv, "-C").or_else(|| joined().map(OsString::from))
}

pub(super) fn has_makefile(dir: &Path) -> bool {
    MAKEFILES.iter().any(|name| dir.join(name).is_file())
}

/// The build directories in which the launch may have run CTest or Meson, as the command sees them.
pub(super) fn dirs_of_run(context: &LaunchContext, printed: &str) -> Vec<PathBuf> {
    let LaunchContext { command, rerun, .. } = context;
    let mut named = Vec::from_iter(path_of_command(command).filter(|path| path.is_dir()));
    let announced = Vec::from_iter(printed.lines().filter_map(announced_dir));
    if let Some(rerun) = rerun {
        let earlier = rerun.earlier.runtime_state.get::<Build>().and_then(Build::dir);
        named.extend(earlier.map(Path::to_owned));
        named = named.iter().map(|dir| rerun.checkout.workspace.path_of(dir)).collect();
    } else if announced.is_empty() && option(&command.argv, "--preset").is_some() {
        // A preset may silence CTest, so the directory is found by its fresh logs.
        let below = WalkDir::new(&command.dir).max_depth(MAX_PRESET_DEPTH).into_iter().flatten();
        let dirs = below.filter(|it| it.file_type().is_dir()).map(|it| it.into_path());
        named.extend(dirs.filter(|dir| !ctest_log::entries(dir, context, "").is_empty()));
    }
    [announced, named].concat()
}

fn announced_dir(line: &str) -> Option<PathBuf> {
    let of_meson = || {
        let log = Path::new(line.strip_prefix("Full log written to ")?);
        log.parent()?.parent()
    };
    let dir = line.strip_prefix("Test project ").map(Path::new).or_else(of_meson)?;
    dir.is_absolute().then(|| dir.to_owned())
}
