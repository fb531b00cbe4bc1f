//! Repeats a CMake build in a checkout, since CTest builds nothing by itself.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::build::{jobs, locate};
use super::cmake_defaults::Defaults;
use super::compilers;
use crate::words::{option, program_name};
use crate::{Checkout, TestCommand};

#[derive(Clone, Debug)]
pub(super) struct Build {
    pub(super) folder: PathBuf,
    pub(super) configure: Vec<OsString>,
    /// The one under test, for a generator that has several.
    configuration: Option<OsString>,
    defaults: Defaults,
    /// The text of the user's cache.
    cache: String,
}

impl Build {
    /// If CMake builds the command's project in this folder.
    pub(super) fn at(folder: &Path, command: &TestCommand) -> Option<Self> {
        let cache =
            String::from_utf8_lossy(&fs::read(folder.join("CMakeCache.txt")).ok()?).into_owned();
        let mut configure =
            vec!["cmake".into(), "-B".into(), folder.into(), "--no-warn-unused-cli".into()];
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
        Some(Self { folder: folder.to_owned(), configure, configuration, defaults, cache })
    }

    /// A copy of the project needs a build of its own, and later builds configure by themselves.
    pub(super) fn steps(&self, checkout: &Checkout, with_probe: bool) -> Vec<Vec<OsString>> {
        let file = |name: &str| locate(&self.folder.join(name), checkout);
        let cache = file("CMakeCache.txt").and_then(|cache| fs::read(cache).ok());
        let mut is_configured =
            cache.is_some() && file("Makefile").or(file("build.ninja")).is_some();
        let cache = String::from_utf8_lossy(&cache.unwrap_or_default()).into_owned();
        let mut configure = self.configure.clone();
        // Configuring begins with the user's values.
        let corrections = |cache| self.defaults.corrections(&checkout.roots.versioned, cache);
        configure.extend(corrections(&self.cache).into_iter().map(OsString::from));
        if with_probe && let Ok(include) = compilers::cmake_include() {
            let include = include.to_string_lossy();
            is_configured &= cache.contains(&*include);
            configure.push(format!("-DCMAKE_PROJECT_INCLUDE:FILEPATH={include}").into());
            // The network is closed, and the user's build has what it fetched.
            configure.push("-DFETCHCONTENT_UPDATES_DISCONNECTED:BOOL=ON".into());
        }
        let mut build =
            vec!["cmake".into(), "--build".into(), self.folder.clone().into(), "-j".into(), jobs()];
        build.extend(self.configuration.iter().flat_map(|name| ["--config".into(), name.clone()]));
        if !is_configured {
            return vec![configure, build];
        }
        let corrections = corrections(&cache);
        if corrections.is_empty() && !self.defaults.has_patterns {
            return vec![build];
        }
        let mut update = vec![OsString::from("cmake")];
        update.extend(corrections.into_iter().map(OsString::from));
        update.push(self.folder.clone().into());
        vec![update, build]
    }
}
