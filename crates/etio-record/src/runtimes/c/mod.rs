//! C and C++: CMake, Meson and Make, with CTest and GoogleTest. The probe is that of `native`.

mod build;
mod cmake;
mod cmake_defaults;
mod compilers;
mod ctest;
mod dirs;
mod entry;
pub(super) mod googletest;
pub(super) mod launchers;
mod meson;
mod meson_test;
mod registration;
mod selection;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use etio_sandbox::{BuildLayout, Role, View};

use self::build::{Build, has_makefile};
use self::selection::Selection;
use super::c_flags;
use super::cargo::Cargo;
use super::native::{Native, Selector};
use crate::advice::BuildAdvice;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::probe::{Probe, Setting};
use crate::roles::is_native_program;
use crate::runtime::{Facts, ProgramKind, Runtime};
use crate::sources::Roots;
use crate::surroundings::add_compiler_version;
use crate::{Checkout, Recording, Registration, TestCommand};

const SAMPLE_FILES: &[(&str, &str)] = &[("trial.c", "int main(void) { return 0; }")];

const FACTS: Facts = Facts {
    runners: &["C or C++ under CMake, Meson or Make"],
    probed_sources: &["c", "cc", "cpp"],
    compiled_sources: &["S", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "inc"],
    native_sources: &["c", "cc", "cpp", "cu", "cxx", "h", "hh", "hpp", "i"],
    // Without the lists of headers, `make` would take the objects for fresh.
    built_extensions: &["P", "Plo", "Po", "d", "dep", "gch", "la", "lo"],
    build_files: &["CMakeLists.txt", "Makefile", "Makefile.am", "meson.build"],
    registration_files: &[
        "CMakeLists.txt",
        "GNUmakefile",
        "Makefile",
        "Makefile.am",
        "makefile",
        "meson.build",
    ],
    package_dirs: &[".conan2"],
    library_dirs: &["_deps"],
    load_errors: &[r"\.\w+:\d+:\d+: (fatal )?error\b", r"No rule to make target|CMake Error"],
    builds: &[
        BuildAdvice::new(2, "Makefile", "make"),
        BuildAdvice::new(4, "CMakeLists.txt", "cmake -B build && cmake --build build"),
    ],
    samples: &[
        Sample {
            subject: "C and C++ with gcc",
            version: ["gcc", "--version"],
            files: SAMPLE_FILES,
            script: r#"gcc "$@" trial.c && ./a.out"#,
            arguments: Some(c_flags),
            advice: "install gcc 6 or later, unless you use clang",
        },
        Sample {
            subject: "C and C++ with clang",
            version: ["clang", "--version"],
            files: SAMPLE_FILES,
            script: r#"clang "$@" trial.c && ./a.out"#,
            arguments: Some(c_flags),
            advice: "install clang 13 or later, unless you use gcc",
        },
    ],
    ..Facts::named("c")
};

pub(super) struct C;

impl Runtime for C {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        matches!(name, "ctest" | "meson").then_some(ProgramKind::TestLauncher)
    }

    fn probe(&self, _: &Setting, _: &mut Assembly) -> io::Result<Option<Box<dyn Probe>>> {
        Ok(Some(Box::new(Selection::default())))
    }

    fn complete(&self, command: &TestCommand, recording: &mut Recording) {
        let is_other = |runtime: &&dyn Runtime| runtime.facts().name != Native.facts().name;
        if recording.was_probed
            && !command.is_of(&Cargo)
            && !recording.runtimes.iter().any(is_other)
        {
            add_compiler_version(recording, "cc", &command.dir);
        }
    }

    fn build_steps(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let with_probe = earlier.circumstances.has_probe_build;
        earlier.memory.get::<Build>().map_or(Vec::new(), |build| build.steps(checkout, with_probe))
    }

    fn has_exact_build(&self, earlier: &Recording) -> bool {
        earlier.memory.get::<Build>().and_then(Build::dir).is_some()
    }

    fn can_build_with_probe(&self, command: &TestCommand) -> bool {
        let has_build_file = |dir: &Path| {
            has_makefile(dir) || FACTS.build_files.iter().any(|name| dir.join(name).is_file())
        };
        let mut dirs = command.dirs_up_to_root();
        let may_build = command.is_of(self)
            || command.may_run_anything()
                && (dirs.any(has_build_file) || Build::of_command(command).is_some());
        may_build && Roots::at(command.root()).files(&["c", "cc", "cpp", "cxx"]).next().is_some()
    }

    fn probe_build_tools(&self) -> io::Result<Option<PathBuf>> {
        compilers::wrappers().map(Some).map_err(io::Error::other)
    }

    fn enclosing_test<'r>(&self, recording: &'r Recording, test: &str) -> Option<&'r str> {
        Selector::recorded(recording, test)?.launched.as_deref()
    }

    fn download_step(&self, _: &[OsString], earlier: &Recording) -> Option<Vec<OsString>> {
        earlier.memory.get::<Build>()?.configuration()
    }

    fn register_tests(&self, registration: &Registration) -> Option<String> {
        registration::register(registration)
    }

    fn role_of(&self, path: &Path, name: &str, view: &View) -> Option<Role> {
        dirs::role_of(path, name, view)
    }

    fn build_layout(&self, dir: &Path, view: &View) -> Option<&'static BuildLayout> {
        dirs::layout_of(dir, view)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let is_native = is_native_program(&command.dir.join(&command.words[0]));
        (command.is_of(self) || command.may_run_anything() && is_native)
            .then_some("compile and link it with the flags that `etio flags c` prints")
    }
}
