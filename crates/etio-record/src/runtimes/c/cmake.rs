//! Repeats a CMake build in a checkout, since CTest builds nothing by itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use crate::words::{option, program_name};
use crate::{Checkout, TestCommand};

#[derive(Clone, Debug)]
pub(crate) struct Build {
    /// Within the project or beside it.
    folder: PathBuf,
    pub(crate) configure: Vec<OsString>,
}

impl Build {
    /// The one whose tests the command runs.
    pub(crate) fn of_command(command: &TestCommand) -> Option<Self> {
        let TestCommand { words, folder, .. } = command;
        let program = Path::new(&words[0]);
        let place = if program_name(words) == "ctest" {
            option(words, "--test-dir")
        } else if !command.may_run_anything() {
            return None;
        } else if program.is_absolute() || folder.join(program).is_file() {
            Some(program.into())
        } else {
            // `make test` and `cmake --build` need a folder that is configured.
            option(words, "-C").or_else(|| option(words, "--build"))
        };
        Self::around(&folder.join(place.unwrap_or_default()), command.root())
    }

    /// The one that holds `path`, if it is of the project.
    fn around(path: &Path, root: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let mut folders = path.ancestors();
        let (folder, cache) =
            folders.find_map(|it| Some((it, fs::read(it.join("CMakeCache.txt")).ok()?)))?;
        let mut configure =
            vec!["cmake".into(), "-B".into(), folder.into(), "--no-warn-unused-cli".into()];
        for line in String::from_utf8_lossy(&cache).lines().filter(|it| !it.starts_with(['#', '/']))
        {
            match line.split_once('=') {
                Some(("CMAKE_GENERATOR:INTERNAL", name)) => {
                    configure.extend(["-G".into(), name.into()])
                }
                Some(("CMAKE_HOME_DIRECTORY:INTERNAL", source)) => {
                    let source =
                        Path::new(source).canonicalize().ok().filter(|it| it.starts_with(root))?;
                    configure.extend(["-S".into(), source.into()]);
                }
                Some((name, _)) if !name.ends_with(":INTERNAL") && !name.ends_with(":STATIC") => {
                    configure.push(format!("-D{line}").into());
                }
                _ => {}
            }
        }
        Some(Self { folder: folder.to_owned(), configure })
    }

    /// Commands as they would run in the user's tree. A copy of the project needs a build of its own,
    /// and later builds configure by themselves.
    pub(crate) fn steps(&self, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let has = |name: &str| {
            checkout.roots.is_file(checkout.workspace.path_of(&self.folder.join(name)))
        };
        let is_configured = has("CMakeCache.txt") && (has("Makefile") || has("build.ninja"));
        let jobs = thread::available_parallelism().map_or(1, usize::from).to_string();
        let build = vec![
            "cmake".into(),
            "--build".into(),
            self.folder.clone().into(),
            "-j".into(),
            jobs.into(),
        ];
        (!is_configured).then(|| self.configure.clone()).into_iter().chain([build]).collect()
    }
}
