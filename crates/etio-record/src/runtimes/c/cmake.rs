//! Repeats a CMake build in a checkout, since CTest builds nothing by itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use super::cmake_defaults::Defaults;
use super::compilers;
use crate::argv::{option, program_name};
use crate::checkout::Checkout;
use crate::command::TestCommand;

/// A script that takes the build directory and a configure command, and saves the resulting cache.
/// The command may fail without the user's options, and the cache then has the defaults up to the
/// error.
const FIND_DEFAULTS: &str = r#""$@"; cp "$0/CMakeCache.txt" "$0/CMakeFiles/etio-defaults"; true"#;

#[derive(Clone, Debug)]
pub(super) struct CmakeBuild {
    pub(super) dir: PathBuf,
    pub(super) configure: Vec<OsString>,
    /// The configuration under test, for a multi-configuration generator.
    configuration: Option<OsString>,
    defaults: Defaults,
}

impl CmakeBuild {
    /// Reads the build in this directory, if CMake builds the command's project there.
    pub(super) fn at(dir: &Path, command: &TestCommand) -> Option<Self> {
        let cache =
            String::from_utf8_lossy(&fs::read(dir.join("CMakeCache.txt")).ok()?).into_owned();
        let mut configure =
            vec!["cmake".into(), "-B".into(), dir.into(), "--no-warn-unused-cli".into()];
        for line in cache.lines().filter(|it| !it.starts_with(['#', '/'])) {
            match line.split_once('=') {
                Some(("CMAKE_GENERATOR:INTERNAL", name)) => {
                    configure.extend(["-G".into(), name.into()])
                }
                Some(("CMAKE_HOME_DIRECTORY:INTERNAL", source)) => {
                    let source = Path::new(source).canonicalize().ok();
                    let source = source.filter(|it| it.starts_with(command.root()))?;
                    configure.extend(["-S".into(), source.into()]);
                }
                Some((name, _)) if !name.ends_with(":INTERNAL") && !name.ends_with(":STATIC") => {
                    configure.push(format!("-D{line}").into());
                }
                _ => {}
            }
        }
        let argv = &command.argv;
        let configuration = match program_name(argv) {
            "ctest" => option(argv, "-C").or_else(|| option(argv, "--build-config")),
            _ => option(argv, "--config"),
        };
        let defaults = Defaults::of(&command.roots(), &cache);
        Some(Self { dir: dir.to_owned(), configure, configuration, defaults })
    }

    /// The commands that configure and build a checkout. Every revision is configured, since CMake
    /// does not track all the files that it reads while configuring.
    pub(super) fn commands(&self, checkout: &Checkout, with_probe: bool) -> Vec<Vec<OsString>> {
        let mut configure = self.configure.clone();
        if with_probe && let Ok(include) = compilers::cmake_include() {
            let include = include.to_string_lossy();
            configure.push(format!("-DCMAKE_PROJECT_INCLUDE:FILEPATH={include}").into());
        }
        // The network is closed, and the user's build already has the downloads.
        configure.push("-DFETCHCONTENT_UPDATES_DISCONNECTED:BOOL=ON".into());
        let mut commands = Vec::new();
        match self.defaults.names() {
            Some(names) => configure.extend(names.iter().flat_map(unset)),
            None if checkout.is_working_tree => {
                let mut command_line =
                    ["/bin/sh", "-c", FIND_DEFAULTS].map(OsString::from).to_vec();
                command_line.push(self.dir.clone().into());
                command_line.extend(configure.iter().cloned());
                command_line.extend(self.defaults.options().flat_map(unset));
                commands.push(command_line);
            }
            None => {}
        }
        let mut build =
            vec!["cmake".into(), "--build".into(), self.dir.clone().into(), "-j".into(), jobs()];
        build.extend(self.configuration.iter().flat_map(|name| ["--config".into(), name.clone()]));
        commands.extend([configure, build]);
        commands
    }

    /// Reads the default options after a run, in case its build commands have determined them.
    pub(super) fn learn_defaults(&self, checkout: &Checkout) {
        let file = checkout.locate_file(&self.dir.join("CMakeFiles/etio-defaults"));
        if let Some(cache) = file.and_then(|file| fs::read(file).ok()) {
            self.defaults.learn(&String::from_utf8_lossy(&cache));
        }
    }
}

fn unset(name: &String) -> [OsString; 2] {
    ["-U".into(), name.into()]
}

fn jobs() -> OsString {
    thread::available_parallelism().map_or(1, usize::from).to_string().into()
}
