//! Asks Cargo about the workspace that a command tests.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::info::INFO;
use super::subcommand::cargo_command;
use crate::command::TestCommand;

/// Wrappers of rustc that only cache its output. They need their server, and do not cache
/// incremental builds.
const COMPILER_CACHES: [&str; 2] = ["cachepot", "sccache"];

/// The part of `cargo metadata` that matters here.
#[derive(Clone, Deserialize)]
pub(super) struct Workspace {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    packages: Vec<Member>,
}

#[derive(Clone, Deserialize)]
struct Member {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<MemberTarget>,
    dependencies: Vec<Dependency>,
}

#[derive(Clone, Deserialize)]
struct Dependency {
    name: String,
    /// `dev` or `build`.
    kind: Option<String>,
    rename: Option<String>,
    target: Option<String>,
}

#[derive(Clone, Deserialize)]
struct MemberTarget {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

impl Workspace {
    /// `None` if the command cannot run Cargo, or has no workspace within the project.
    pub(super) fn of(command: &TestCommand) -> Option<Self> {
        let has_manifest = || {
            let mut dirs = command.dirs_up_to_root();
            dirs.any(|dir| dir.join("Cargo.toml").exists())
        };
        let argv = if command.belongs_to(&INFO) {
            command.argv.clone()
        } else {
            (command.may_run_anything() && has_manifest()).then(|| vec![OsString::from("cargo")])?
        };
        let argv =
            cargo_command(&argv, &["metadata", "--no-deps", "--offline", "--format-version=1"]);
        let output = Command::new(&argv[0]).args(&argv[1..]).current_dir(&command.dir).output();
        serde_json::from_slice(&output.ok()?.stdout).ok()
    }

    pub(super) fn root(&self) -> &Path {
        &self.workspace_root
    }

    pub(super) fn manifests(&self) -> impl Iterator<Item = PathBuf> {
        self.packages.iter().map(|package| package.manifest_path.clone())
    }

    /// For each requirement of this crate in a manifest, the options of `cargo add` that rewrite
    /// it.
    pub(super) fn options_to_add(&self, name: &str) -> Vec<Vec<String>> {
        let mut all = Vec::new();
        for package in &self.packages {
            for dependency in package.dependencies.iter().filter(|it| it.name == name) {
                let mut options = Vec::new();
                if self.packages.len() > 1 {
                    options.extend(["--package".to_owned(), package.name.clone()]);
                }
                options.extend(dependency.kind.iter().map(|kind| format!("--{kind}")));
                options.extend(dependency.rename.iter().map(|name| format!("--rename={name}")));
                options.extend(dependency.target.iter().map(|it| format!("--target={it}")));
                all.push(options);
            }
        }
        all
    }

    /// The target directory for instrumented builds. It is inside the user's, so that `cargo clean`
    /// removes it.
    pub(super) fn probed_target(&self) -> PathBuf {
        self.target_directory.join("etio")
    }

    /// The option of `cargo test` for the crate whose root is this file.
    pub(super) fn option_for(&self, root_file: &Path) -> Option<String> {
        let mut targets = self.packages.iter().flat_map(|package| &package.targets);
        let MemberTarget { name, kind, .. } =
            targets.find(|target| target.src_path == root_file)?;
        Some(match &**kind.first()? {
            kind @ ("bench" | "bin" | "example" | "test") => format!("--{kind}={name}"),
            _ => "--lib".to_owned(),
        })
    }
}

/// Whether Cargo, run in this directory, would pass rustc through a cache.
pub(super) fn uses_compiler_cache(dir: &Path) -> bool {
    let set = ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"].into_iter().find_map(env::var_os);
    let wrapper = set.map(PathBuf::from).or_else(|| configured_wrapper(dir)).unwrap_or_default();
    COMPILER_CACHES.iter().any(|name| wrapper.ends_with(name))
}

pub(super) fn cargo_home() -> Option<PathBuf> {
    env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))
}

/// Reads the configuration files directly, since `cargo config get` is not stable yet.
fn configured_wrapper(dir: &Path) -> Option<PathBuf> {
    let dirs = dir.ancestors().map(|dir| dir.join(".cargo")).chain(cargo_home());
    let mut files = dirs.flat_map(|dir| ["config", "config.toml"].map(|name| dir.join(name)));
    files.find_map(|file| {
        let settings: toml::Table = etio_text::read(&file).ok()?.parse().ok()?;
        Some(settings.get("build")?.get("rustc-wrapper")?.as_str()?.into())
    })
}
