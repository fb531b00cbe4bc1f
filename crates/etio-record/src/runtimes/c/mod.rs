//! The runtime for C and C++: CMake, Meson and Make, with CTest and GoogleTest. It uses the probe
//! in `native`.

mod build;
mod cmake;
mod cmake_defaults;
mod compilers;
mod ctest;
mod ctest_log;
mod dirs;
pub(super) mod googletest;
mod info;
pub(super) mod launchers;
mod logged_test;
mod meson;
mod meson_test;
mod registration;
mod selection;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use self::build::{Build, has_makefile};
use self::info::INFO;
use self::selection::CProbe;
use super::{cargo, native};
use crate::aggregator::Aggregator;
use crate::backport_request::Registration;
use crate::checkout::Checkout;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::registry::{Registry, is_native_program};
use crate::runtime::Runtime;
use crate::runtime_info::RuntimeInfo;
use crate::runtimes::native::Selector;
use crate::versions::add_compiler_version;

pub(super) struct C;

impl Runtime for C {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn probe(&self, _: &LaunchContext, _: &mut Aggregator) -> io::Result<Option<Box<dyn Probe>>> {
        Ok(Some(Box::new(CProbe::default())))
    }

    fn finish_recording(&self, command: &TestCommand, recording: &mut Recording) {
        let is_other = |runtime: &&RuntimeInfo| **runtime != native::INFO;
        if recording.was_probed
            && !command.belongs_to(&cargo::info::INFO)
            && !recording.runtimes.iter().any(is_other)
        {
            add_compiler_version(recording, "cc", &command.dir);
        }
    }

    fn build_commands(&self, earlier: &Recording, checkout: &Checkout) -> Vec<Vec<OsString>> {
        let with_probe = earlier.metadata.has_probe_build;
        earlier
            .runtime_state
            .get::<Build>()
            .map_or(Vec::new(), |build| build.commands(checkout, with_probe))
    }

    fn has_exact_build(&self, earlier: &Recording) -> bool {
        earlier.runtime_state.get::<Build>().and_then(Build::dir).is_some()
    }

    fn can_build_with_probe(&self, command: &TestCommand) -> bool {
        let has_build_file = |dir: &Path| {
            has_makefile(dir) || INFO.build_files.iter().any(|name| dir.join(name).is_file())
        };
        let mut dirs = command.dirs_up_to_root();
        let may_build = command.belongs_to(&INFO)
            || command.may_run_anything()
                && (dirs.any(has_build_file) || Build::of_command(command).is_some());
        may_build && command.roots().files(&["c", "cc", "cpp", "cxx"]).next().is_some()
    }

    fn probe_build_tools(&self) -> io::Result<Option<PathBuf>> {
        compilers::wrappers().map(Some).map_err(io::Error::other)
    }

    fn enclosing_test<'r>(&self, recording: &'r Recording, test: &str) -> Option<&'r str> {
        Selector::recorded(recording, test)?.launched.as_deref()
    }

    fn download_command(&self, _: &[OsString], earlier: &Recording) -> Option<Vec<OsString>> {
        earlier.runtime_state.get::<Build>()?.configuration()
    }

    fn register_tests(&self, registration: &Registration, registry: Registry) -> Option<String> {
        registration::register(registration, registry)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let is_native = is_native_program(&command.dir.join(&command.argv[0]));
        (command.belongs_to(&INFO) || command.may_run_anything() && is_native)
            .then_some("compile and link it with the flags that `etio flags c` prints")
    }
}
