//! The runtime for Go, under `go test`. The program in `probe` takes the place of `go` on PATH.

mod backport;
mod binary;
mod catalog;
mod collector;
mod declarations;
mod events;
mod headers;
mod info;
mod names;
mod outcomes;
mod program;
mod rows;
mod traceback;

use std::ffi::OsString;
use std::io;

use self::collector::GoProbe;
use self::info::INFO;
use crate::aggregator::Aggregator;
use crate::argv::{joined, program_name};
use crate::backport_request::{DirBackport, FileTexts};
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::runtime::{JunitNameResolver, Runtime};
use crate::runtime_info::RuntimeInfo;

pub(super) struct Go;

impl Runtime for Go {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn probe(
        &self,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        if !context.may_run(&INFO, INFO.probed_sources) {
            return Ok(None);
        }
        let Some(program) = program::for_launch(context, aggregator) else { return Ok(None) };
        program::write_settings(context)?;
        Ok(Some(Box::new(GoProbe::new(program))))
    }

    fn junit_name_resolver(&self, command: &TestCommand) -> Option<JunitNameResolver> {
        (command.belongs_to(&INFO) || command.may_run_anything())
            .then(|| names::in_reports(command.roots()))
    }

    fn download_command(&self, argv: &[OsString], earlier: &Recording) -> Option<Vec<OsString>> {
        if program_name(argv) == "go" {
            return Some(joined(&argv[..1], &["mod", "download"]));
        }
        let has_run = earlier.has_runner_of(&INFO);
        has_run.then(|| joined(&[], &["go", "mod", "download"]))
    }

    fn compiles_with_its_dir(&self, test_file: &str) -> bool {
        test_file.ends_with("_test.go")
    }

    fn backport_dir(&self, backport: &DirBackport) -> Vec<FileTexts> {
        backport::variants(backport)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let advice =
            "etio supports `go test` with Go 1.19 or later, if the command finds `go` on PATH";
        command.belongs_to(&INFO).then_some(advice)
    }
}
