//! What etio knows about the tools of languages for which it has no probe.

use crate::command::TestCommand;
use crate::runtime::Runtime;
use crate::runtime_info::{ProgramKind, RuntimeInfo};

const CONTAINER_PROGRAMS: [&str; 7] =
    ["apptainer", "docker", "docker-compose", "nerdctl", "podman", "podman-compose", "singularity"];

static INFO: RuntimeInfo = RuntimeInfo {
    native_sources: &["f", "f90", "zig"],
    package_dirs: &[".cache/bazel", ".cache/huggingface", ".cache/torch", ".gem", ".nuget"],
    load_errors: &[
        r"(: |command )not found$|: (cannot|[Cc]an't) open |\] Error 127$",
        r"\.(sh|py|js|rb|pl)'?: (\[Errno 2\] )?No such file|[Ss]yntax error",
        r"\berror CS\d+|\bLoadError\b",
    ],
    lock_files: &[("Gemfile.lock", "bundle install")],
    program_kind,
    ..RuntimeInfo::named("plain")
};

pub(super) struct Plain;

impl Runtime for Plain {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.belongs_to(&INFO).then_some(
            "etio cannot record coverage inside a container; to get it, run etio in the \
                 container",
        )
    }
}

fn program_kind(name: &str) -> Option<ProgramKind> {
    CONTAINER_PROGRAMS.contains(&name).then_some(ProgramKind::Container)
}
