//! Rust under Cargo, with its own test harness or nextest. The probe is that of `native`.

mod copy;
mod dirs;
pub(super) mod libtest;
mod packages;
mod registration;
mod selection;
mod workspace;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use etio_runs::Outcome;
use etio_sandbox::{BuildLayout, Role, View};
use etio_syntax::{Kind, Node};

pub(super) use self::selection::Target;
use self::workspace::{Workspace, uses_compiler_cache};
use super::native::{Selector, rustc_wrapper};
use crate::adjustments::Relocation;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::packages::PackageManager;
use crate::paths::variable;
use crate::probe::{Probe, Setting};
use crate::runtime::{Facts, ProgramKind, Runtime};
use crate::surroundings::add_compiler_version;
use crate::words::{joined, option, own_words, program_name};
use crate::{Recording, Registration, Rerun, TestCommand};

const SAMPLE_MANIFEST: &str =
    "[package]\nname = \"trial\"\nversion = \"0.0.0\"\n[lib]\npath = \"lib.rs\"\n[workspace]";

const FACTS: Facts = Facts {
    runners: &["`cargo test`"],
    probed_sources: &["rs"],
    compiled_sources: &["rs"],
    native_sources: &["rs"],
    build_files: &["Cargo.toml"],
    registration_files: &["*.rs", "Cargo.toml"],
    package_dirs: &[".rustup"],
    package_marks: &[".package-cache"],
    load_errors: &[r"\berror(\[E\d+\]|: could not compile)"],
    offline_variables: &[("CARGO_NET_RETRY", "0")],
    samples: &[Sample {
        subject: "Rust tests",
        version: ["rustc", "--version"],
        files: &[("Cargo.toml", SAMPLE_MANIFEST), ("lib.rs", "#[test] fn test() {}")],
        script: "CARGO_TARGET_DIR=target cargo test --offline --lib",
        arguments: None,
        advice: "install stable Rust with rustup, and gcc or clang",
    }],
    ..Facts::named("cargo")
};

/// Where Cargo builds for a copy of the project.
struct TargetOfCopy(PathBuf);

pub(super) struct Cargo;

impl Runtime for Cargo {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        (name == "cargo").then_some(ProgramKind::BuildTool)
    }

    fn probe(
        &self,
        setting: &Setting,
        assembly: &mut Assembly,
    ) -> io::Result<Option<Box<dyn Probe>>> {
        let in_copy =
            setting.rerun.and_then(|it| it.checkout.adjustments.memory.get::<TargetOfCopy>());
        let workspace = match setting.rerun {
            Some(rerun) => rerun.earlier.memory.get::<Workspace>().cloned(),
            None => Workspace::of(setting.command).inspect(|it| assembly.memory.insert(it.clone())),
        };
        let target = in_copy
            .map(|it| it.0.clone())
            .or_else(|| workspace.as_ref().map(Workspace::probed_target));
        let build = target.and_then(|target| {
            let warn = |error: &_| assembly.warn(format!("Rust cannot be recorded: {error}"));
            Some(ProbedBuild { wrapper: rustc_wrapper().inspect_err(warn).ok()?, target })
        });
        Ok(Some(Box::new(CargoRun { workspace, build })))
    }

    fn complete(&self, command: &TestCommand, recording: &mut Recording) {
        if command.is_of(self) {
            add_compiler_version(recording, "rustc", &command.dir);
            let crates = packages::Crates::of(command, recording);
            recording.runs.versions.extend(crates.iter().flat_map(packages::Crates::versions));
        }
    }

    fn download_step(&self, words: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        (program_name(words) == "cargo").then(|| cargo_command(words, &["fetch"]))
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        Some(Box::new(packages::Crates::of(command, recording)?))
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        if let Some(workspace) = relocation.recording.memory.get::<Workspace>() {
            let target = relocation.copy.private_dir().join("cargo");
            copy::seed(&target, &workspace.probed_target())?;
            relocation.adjustments.resets.push((target.clone(), copy::remove_state));
            relocation.adjustments.memory.insert(TargetOfCopy(target));
        }
        Ok(())
    }

    fn role_of(&self, _: &Path, name: &str, _: &View) -> Option<Role> {
        (name == ".rustc_info.json").then_some(Role::BuildOutput { is_relocatable: false })
    }

    fn build_layout(&self, dir: &Path, view: &View) -> Option<&'static BuildLayout> {
        dirs::layout_of(dir, view)
    }

    fn is_for_tests(&self, item: Node) -> bool {
        let says_so = |attribute: Node| {
            let text: String = attribute.text().split_whitespace().collect();
            let path = text.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
            let conditions = text.strip_prefix("#[cfg(all(").unwrap_or_default();
            text == "#[cfg(test)]"
                || text.starts_with("#[") && path.rsplit("::").next() == Some("test")
                || conditions.trim_end_matches([')', ']']).split(',').any(|it| it == "test")
        };
        // The attribute of a macro's call is a child of the scope around it.
        item.kind().is_declaration()
            && item.children().filter(|child| child.kind() == Kind::Annotation).any(says_so)
    }

    fn register_tests(&self, registration: &Registration) -> Option<String> {
        registration::register(registration)
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        let advice = "etio follows `cargo test` and nextest on Linux, once the tests compile";
        command.is_of(self).then_some(advice)
    }
}

/// Another verb, for the toolchain and the manifest of this command.
fn cargo_command(words: &[OsString], verb: &[&str]) -> Vec<OsString> {
    let has_toolchain = words.get(1).is_some_and(|it| it.as_encoded_bytes().starts_with(b"+"));
    let mut step = joined(&words[..=usize::from(has_toolchain)], verb);
    let manifest = option(own_words(words), "--manifest-path");
    step.extend(manifest.into_iter().flat_map(|path| ["--manifest-path".into(), path]));
    step
}

/// A build of the workspace's own crates with the probe in them.
struct ProbedBuild {
    /// Of rustc.
    wrapper: PathBuf,
    target: PathBuf,
}

struct CargoRun {
    workspace: Option<Workspace>,
    build: Option<ProbedBuild>,
}

impl Probe for CargoRun {
    fn select(&mut self, words: &mut Vec<OsString>, setting: &Setting) {
        let tests = Selector::of_chosen(setting, |reported| Selector {
            libtest: Some((reported.name.clone(), Target::Unknown)),
            ..Selector::default()
        });
        let names = tests.iter().map(|test| test.libtest.as_ref().map(|it| (&*it.0, &it.1)));
        let names = names.collect::<Option<Vec<_>>>().unwrap_or_default();
        if !setting.command.is_of(&Cargo) {
            return;
        }
        if !names.is_empty() {
            selection::select(words, &names, self.workspace.as_ref(), setting.command.root());
        } else if let Some(Rerun { earlier, continues: true, .. }) = setting.rerun {
            // The other tests run again, since their names may not all fit into one command.
            let crashed = earlier.runs.tests.iter().filter(|it| it.outcome == Outcome::Crashed);
            let names = crashed
                .filter_map(|it| Some(&*Selector::recorded(earlier, &it.id)?.libtest.as_ref()?.0));
            selection::skip(words, &Vec::from_iter(names));
        }
    }

    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        let Some(ProbedBuild { wrapper, target }) = &self.build else { return };
        // Without the wrapper the dependencies are the same, so they are not built again.
        command.env("CARGO_TARGET_DIR", target);
        if uses_compiler_cache(&setting.command.dir) {
            command.env("RUSTC_WRAPPER", "");
        }
        if setting.is_without_probe() {
            return;
        }
        let own = variable(command, "RUSTC_WORKSPACE_WRAPPER")
            .filter(|own| !Path::new(own).ends_with("rustc-wrapper"));
        command.env("ETIO_RUSTC_WRAPPER", own.unwrap_or_default());
        command.env("RUSTC_WORKSPACE_WRAPPER", wrapper);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn a_download_keeps_the_toolchain_and_the_manifest() {
        let step =
            cargo_command(&split("cargo +1.80 test --manifest-path=a/Cargo.toml x"), &["fetch"]);
        assert_eq!(step, split("cargo +1.80 fetch --manifest-path a/Cargo.toml"));
    }
}
