//! Commands for which etio has no probe, and what it knows of their tools all the same.

use crate::TestCommand;
use crate::runtime::{Facts, ProgramKind, Runtime};

const CONTAINER_PROGRAMS: [&str; 7] =
    ["apptainer", "docker", "docker-compose", "nerdctl", "podman", "podman-compose", "singularity"];

const FACTS: Facts = Facts {
    native_sources: &["f", "f90", "zig"],
    package_dirs: &[".cache/bazel", ".cache/huggingface", ".cache/torch", ".gem", ".nuget"],
    load_errors: &[
        r"(: |command )not found$|: (cannot|[Cc]an't) open |\] Error 127$",
        r"\.(sh|py|js|rb|pl)'?: (\[Errno 2\] )?No such file|[Ss]yntax error",
        r"\berror CS\d+|\bLoadError\b",
    ],
    lock_files: &[("Gemfile.lock", "bundle install")],
    ..Facts::named("plain")
};

pub(super) struct Plain;

impl Runtime for Plain {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        CONTAINER_PROGRAMS.contains(&name).then_some(ProgramKind::Container)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command
            .is_of(self)
            .then_some("no probe can get into a container; for more, run etio inside it")
    }
}
