//! The runtime for Rust under Cargo, with libtest or nextest. It uses the probe in `native`.

mod copy;
mod dirs;
pub(super) mod info;
pub(super) mod libtest;
mod packages;
mod registration;
mod selection;
mod subcommand;
mod workspace;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_runs::Outcome;

use self::info::INFO;
use self::subcommand::cargo_command;
use self::workspace::{Workspace, uses_compiler_cache};
use crate::adjustments::Relocation;
use crate::aggregator::Aggregator;
use crate::argv::program_name;
use crate::backport_request::Registration;
use crate::command::TestCommand;
use crate::launch::LaunchContext;
use crate::packages::PackageManager;
use crate::paths::variable;
use crate::probe::Probe;
use crate::recording::Recording;
use crate::registry::Registry;
use crate::rerun::Rerun;
use crate::runtime::Runtime;
use crate::runtime_info::RuntimeInfo;
use crate::runtimes::native::{Selector, Target, rustc_wrapper};
use crate::versions::add_compiler_version;

/// Where Cargo builds for a copy of the project.
struct TargetOfCopy(PathBuf);

pub(super) struct Cargo;

impl Runtime for Cargo {
    fn info(&self) -> &'static RuntimeInfo {
        &INFO
    }

    fn probe(
        &self,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        let in_copy = context
            .rerun
            .and_then(|it| it.checkout.adjustments.runtime_state.get::<TargetOfCopy>());
        let workspace = match context.rerun {
            Some(rerun) => rerun.earlier.runtime_state.get::<Workspace>().cloned(),
            None => Workspace::of(context.command)
                .inspect(|it| aggregator.runtime_state.insert(it.clone())),
        };
        let target = in_copy
            .map(|it| it.0.clone())
            .or_else(|| workspace.as_ref().map(Workspace::probed_target));
        let build = target.and_then(|target| {
            let warn = |error: &_| aggregator.warn(format!("Rust cannot be recorded: {error}"));
            Some(ProbedBuild { wrapper: rustc_wrapper().inspect_err(warn).ok()?, target })
        });
        Ok(Some(Box::new(CargoProbe { workspace, build })))
    }

    fn finish_recording(&self, command: &TestCommand, recording: &mut Recording) {
        if command.belongs_to(&INFO) {
            add_compiler_version(recording, "rustc", &command.dir);
            let crates = packages::Crates::of(command, recording);
            recording.runs.versions.extend(crates.iter().flat_map(packages::Crates::versions));
        }
    }

    fn download_command(&self, argv: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        (program_name(argv) == "cargo").then(|| cargo_command(argv, &["fetch"]))
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        Some(Box::new(packages::Crates::of(command, recording)?))
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        if let Some(workspace) = relocation.recording.runtime_state.get::<Workspace>() {
            let target = relocation.copy.private_dir().join("cargo");
            copy::seed(&target, &workspace.probed_target())?;
            relocation.adjustments.resets.push((target.clone(), copy::remove_state));
            relocation.adjustments.runtime_state.insert(TargetOfCopy(target));
        }
        Ok(())
    }

    fn register_tests(&self, registration: &Registration, _: Registry) -> Option<String> {
        registration::register(registration)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let advice = "etio supports `cargo test` and nextest on Linux, once the tests compile";
        command.belongs_to(&INFO).then_some(advice)
    }
}

/// A build in which the workspace's own crates are instrumented.
struct ProbedBuild {
    /// The wrapper around rustc that adds the probe.
    wrapper: PathBuf,
    target: PathBuf,
}

struct CargoProbe {
    workspace: Option<Workspace>,
    build: Option<ProbedBuild>,
}

impl Probe for CargoProbe {
    fn select(&mut self, argv: &mut Vec<OsString>, context: &LaunchContext) {
        let tests = Selector::of_selected(context, |reported| Selector {
            libtest: Some((reported.name.clone(), Target::Unknown)),
            ..Selector::default()
        });
        let names = tests.iter().map(|test| test.libtest.as_ref().map(|it| (&*it.0, &it.1)));
        let names = names.collect::<Option<Vec<_>>>().unwrap_or_default();
        if !context.command.belongs_to(&INFO) {
            return;
        }
        if !names.is_empty() {
            selection::select(argv, &names, self.workspace.as_ref(), context.command.root());
        } else if let Some(Rerun { earlier, resumes: true, .. }) = context.rerun {
            // Only the crashed tests are skipped, since the names of all finished tests may not fit
            // on a command line.
            let crashed = earlier.runs.tests.iter().filter(|it| it.outcome == Outcome::Crashed);
            let names = crashed
                .filter_map(|it| Some(&*Selector::recorded(earlier, &it.id)?.libtest.as_ref()?.0));
            selection::skip(argv, &Vec::from_iter(names));
        }
    }

    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        let Some(ProbedBuild { wrapper, target }) = &self.build else { return };
        // A run without the probe uses the same directory, since the dependencies are the same and
        // need no rebuild.
        command.env("CARGO_TARGET_DIR", target);
        if uses_compiler_cache(&context.command.dir) {
            command.env("RUSTC_WRAPPER", "");
        }
        if context.is_without_probe() {
            return;
        }
        let user_wrapper = variable(command, "RUSTC_WORKSPACE_WRAPPER")
            .filter(|user_wrapper| !Path::new(user_wrapper).ends_with("rustc-wrapper"));
        command.env("ETIO_RUSTC_WRAPPER", user_wrapper.unwrap_or_default());
        command.env("RUSTC_WORKSPACE_WRAPPER", wrapper);
    }
}
