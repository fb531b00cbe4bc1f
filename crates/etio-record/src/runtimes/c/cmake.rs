//! Repeats a CMake build in a checkout, since CTest builds nothing by itself.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::build::{jobs, locate};
use super::cmake_defaults::Defaults;
use super::compilers;
use crate::words::{option, program_name};
use crate::{Checkout, TestCommand};

/// It takes the build directory and a command that configures it. That may fail without the user's
/// choices, and the cache then has the defaults up to the error.
const FIND_DEFAULTS: &str = r#""$@"; cp "$0/CMakeCache.txt" "$0/CMakeFiles/etio-defaults"; true"#;

#[derive(Clone, Debug)]
pub(super) struct Build {
    pub(super) dir: PathBuf,
    pub(super) configure: Vec<OsString>,
    /// The one under test, for a generator that has several.
    configuration: Option<OsString>,
    defaults: Defaults,
}

impl Build {
    /// If CMake builds the command's project in this directory.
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
        let words = &command.words;
        let configuration = match program_name(words) {
            "ctest" => option(words, "-C").or_else(|| option(words, "--build-config")),
            _ => option(words, "--config"),
        };
        let defaults = Defaults::of(command.root(), &cache);
        Some(Self { dir: dir.to_owned(), configure, configuration, defaults })
    }

    /// Each revision is configured, since CMake does not know of all the files that it reads then.
    pub(super) fn steps(&self, checkout: &Checkout, with_probe: bool) -> Vec<Vec<OsString>> {
        let mut configure = self.configure.clone();
        if with_probe && let Ok(include) = compilers::cmake_include() {
            let include = include.to_string_lossy();
            configure.push(format!("-DCMAKE_PROJECT_INCLUDE:FILEPATH={include}").into());
        }
        // The network is closed, and the user's build has what it fetched.
        configure.push("-DFETCHCONTENT_UPDATES_DISCONNECTED:BOOL=ON".into());
        let mut steps = Vec::new();
        match self.defaults.names() {
            Some(names) => configure.extend(names.iter().flat_map(unset)),
            None if checkout.is_today => {
                let mut step = ["/bin/sh", "-c", FIND_DEFAULTS].map(OsString::from).to_vec();
                step.push(self.dir.clone().into());
                step.extend(configure.iter().cloned());
                step.extend(self.defaults.options().flat_map(unset));
                steps.push(step);
            }
            None => {}
        }
        let mut build =
            vec!["cmake".into(), "--build".into(), self.dir.clone().into(), "-j".into(), jobs()];
        build.extend(self.configuration.iter().flat_map(|name| ["--config".into(), name.clone()]));
        steps.extend([configure, build]);
        steps
    }

    /// After a trial, in case its steps have looked for the defaults.
    pub(super) fn learn_defaults(&self, checkout: &Checkout) {
        let file = locate(&self.dir.join("CMakeFiles/etio-defaults"), checkout);
        if let Some(cache) = file.and_then(|file| fs::read(file).ok()) {
            self.defaults.learn(&String::from_utf8_lossy(&cache));
        }
    }
}

fn unset(name: &String) -> [OsString; 2] {
    ["-U".into(), name.into()]
}
