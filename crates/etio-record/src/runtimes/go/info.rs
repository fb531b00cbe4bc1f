//! What etio knows of Go projects without running a command.

use std::env;
use std::path::Path;

use etio_sandbox::{FileRole, View};

use crate::runtime_info::{ProgramKind, RuntimeInfo, SampleProject};
use crate::steps::Stepping;

const SAMPLE_TEST: &str = "package trial\nimport \"testing\"\nfunc TestNothing(t *testing.T) {}\n";

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["`go test`"],
    can_run_unrecorded: true,
    stepping: Stepping::SeparateRun,
    probed_sources: &["go"],
    compiled_sources: &["go"],
    native_sources: &["go"],
    build_files: &["go.mod", "go.work"],
    package_dirs: &["pkg/mod"],
    load_errors: &[r"\[(build|setup) failed\]", r"\Abuild failed:"],
    samples: &[SampleProject {
        subject: "Go tests",
        version: ["go", "version"],
        files: &[("go.mod", "module trial\n"), ("trial_test.go", SAMPLE_TEST)],
        script: "GOWORK=off go test -vet=off",
        arguments: None,
        advice: "install Go 1.19 or later",
    }],
    program_kind,
    role_of,
    ..RuntimeInfo::named("go")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    matches!(name, "go" | "gotestsum").then_some(ProgramKind::BuildTool)
}

fn role_of(path: &Path, name: &str, _: &View) -> Option<FileRole> {
    // A copy of the project has this directory below its own root, so only the path's end is
    // compared.
    let is_named_cache = || {
        let named = env::var("GOCACHE").unwrap_or_default();
        named.strip_prefix('/').is_some_and(|it| !it.is_empty() && path.ends_with(it))
    };
    // Go's telemetry counters are written by each build, and are not state of the tests.
    (name == "go-build" || is_named_cache() || path.ends_with("go/telemetry"))
        .then_some(FileRole::BuildOutput { is_relocatable: true })
}
