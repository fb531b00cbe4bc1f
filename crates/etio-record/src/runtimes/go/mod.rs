//! Go, under `go test`. The program in `probe` stands in for `go` on PATH.

mod binary;
mod catalog;
mod collector;
mod conclusion;
mod declarations;
mod events;
mod graft;
mod headers;
mod names;
mod program;
mod rows;
mod traceback;

use std::ffi::OsString;
use std::path::Path;
use std::{env, io};

use etio_sandbox::{Role, View};

use self::collector::Collector;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::graft::{DirGraft, Texts};
use crate::probe::{Probe, Setting};
use crate::runtime::{Facts, ProgramKind, ReportNames, Runtime};
use crate::words::{joined, program_name};
use crate::{Recording, Stepping, TestCommand};

const SAMPLE_TEST: &str = "package trial\nimport \"testing\"\nfunc TestNothing(t *testing.T) {}\n";

const FACTS: Facts = Facts {
    runners: &["`go test`"],
    can_run_unrecorded: true,
    stepping: Stepping::Alone,
    probed_sources: &["go"],
    compiled_sources: &["go"],
    native_sources: &["go"],
    build_files: &["go.mod", "go.work"],
    // The counters of its telemetry are the toolchain's own, and no state of the tests.
    package_dirs: &["go/telemetry", "pkg/mod"],
    load_errors: &[r"\[(build|setup) failed\]", r"\Abuild failed:"],
    samples: &[Sample {
        subject: "Go tests",
        version: ["go", "version"],
        files: &[("go.mod", "module trial\n"), ("trial_test.go", SAMPLE_TEST)],
        script: "GOWORK=off go test -vet=off",
        arguments: None,
        advice: "install Go 1.19 or later",
    }],
    ..Facts::named("go")
};

pub(super) struct Go;

impl Runtime for Go {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        matches!(name, "go" | "gotestsum").then_some(ProgramKind::BuildTool)
    }

    fn probe(
        &self,
        setting: &Setting,
        assembly: &mut Assembly,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        if !setting.may_run(&Go, FACTS.probed_sources) {
            return Ok(None);
        }
        let Some(program) = program::for_launch(setting, assembly) else { return Ok(None) };
        program::write_settings(setting)?;
        Ok(Some(Box::new(Collector::new(program))))
    }

    fn report_names(&self, command: &TestCommand) -> Option<ReportNames> {
        (command.is_of(self) || command.may_run_anything())
            .then(|| names::in_reports(command.root()))
    }

    fn download_step(&self, words: &[OsString], earlier: &Recording) -> Option<Vec<OsString>> {
        if program_name(words) == "go" {
            return Some(joined(&words[..1], &["mod", "download"]));
        }
        let has_run = earlier.runtimes.contains(&(&Go as &dyn Runtime));
        has_run.then(|| joined(&[], &["go", "mod", "download"]))
    }

    fn role_of(&self, path: &Path, name: &str, _: &View) -> Option<Role> {
        // A copy of the project has the directory below its own root.
        let is_named_cache = || {
            let named = env::var("GOCACHE").unwrap_or_default();
            named.strip_prefix('/').is_some_and(|it| !it.is_empty() && path.ends_with(it))
        };
        (name == "go-build" || is_named_cache())
            .then_some(Role::BuildOutput { is_relocatable: true })
    }

    fn compiles_with_its_dir(&self, test_file: &str) -> bool {
        test_file.ends_with("_test.go")
    }

    fn graft_dir(&self, graft: &DirGraft) -> Vec<Texts> {
        graft::ways(graft)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let advice = "etio follows `go test` from Go 1.19, where the command finds `go` on PATH";
        command.is_of(self).then_some(advice)
    }
}
