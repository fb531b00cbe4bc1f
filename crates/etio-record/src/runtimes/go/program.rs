//! Builds the Go probe, and writes its settings for a launch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::aggregator::Aggregator;
use crate::argv::program_name;
use crate::launch::LaunchContext;
use crate::paths::on_path;
use crate::steps::MAX_STEPS;
use crate::toolchain::{ProbeFile, ToolchainError, build_cached, probe_files, run};

const NEEDED: &str = "Go 1.19 or later";
const SHUFFLE_OPTION: &str = "-shuffle";

static PROBE_DIR: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtimes/go/probe");

/// Overrides for the project's settings, which must not affect the build of the probe.
const BUILD_VARIABLES: [(&str, &str); 7] = [
    ("CGO_ENABLED", "0"),
    ("GO111MODULE", "on"),
    ("GOARCH", ""),
    ("GOFLAGS", "-buildvcs=false"),
    ("GOOS", ""),
    ("GOTOOLCHAIN", "local"),
    ("GOWORK", "off"),
];

/// The path of the built probe, which is named `go` and is alone in its directory.
struct ProbeProgram(PathBuf);

/// The prefixes of the packages whose processes died before all of their tests had run.
pub(super) struct UnfinishedPackages(pub(super) BTreeSet<String>);

/// The Go language version of the working tree's tests, by package prefix.
pub(super) struct LanguageVersions(pub(super) BTreeMap<String, String>);

/// The settings that the probe reads from `go.json`.
#[derive(Serialize)]
struct GoSettings<'a> {
    root: &'a Path,
    origin: Option<&'a Path>,
    selected: Vec<&'a str>,
    skipped: Vec<&'a str>,
    unfinished: Option<&'a BTreeSet<String>>,
    languages: Option<&'a BTreeMap<String, String>>,
    counts_lines: bool,
    stepped: Option<&'a str>,
    max_steps: usize,
    timeout_milliseconds: u128,
    shuffle_seed: String,
}

/// The path of `go`, if the user's command gives one instead of relying on PATH.
pub(super) fn named_go<'a>(context: &LaunchContext<'a>) -> Option<&'a Path> {
    let argv = &context.command.argv;
    (program_name(argv) == "go" && argv[0] != "go").then(|| Path::new(&argv[0]))
}

/// Returns the probe program, or `None` if Go is missing or unsupported. A rerun reuses the program
/// of the user's own run.
pub(super) fn for_launch(context: &LaunchContext, aggregator: &mut Aggregator) -> Option<PathBuf> {
    let program = match context.rerun {
        Some(rerun) => rerun.earlier.runtime_state.get::<ProbeProgram>()?.0.clone(),
        None => {
            let dir = &context.command.dir;
            let named = named_go(context).map(|path| dir.join(path));
            let go = named.or_else(|| on_path("go")).filter(|go| go.is_file())?;
            let warn = |error: &_| aggregator.warn(format!("Go cannot be recorded: {error}"));
            build(&go, dir).inspect_err(warn).ok()?
        }
    };
    aggregator.runtime_state.insert(ProbeProgram(program.clone()));
    Some(program)
}

/// Builds the probe with the toolchain that the project selects, so that its parser knows the
/// project's syntax.
fn build(go: &Path, project_dir: &Path) -> Result<PathBuf, ToolchainError> {
    let mut ask = Command::new(go);
    ask.args(["env", "GOROOT", "GOVERSION"]).current_dir(project_dir);
    let program = go.display().to_string();
    let answer = match ask.output() {
        Ok(output) if output.status.success() => output.stdout,
        Ok(output) => {
            let output = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(ToolchainError::Failed { program, output });
        }
        Err(cause) => return Err(ToolchainError::Missing { program, needed: NEEDED, cause }),
    };
    let answer = String::from_utf8_lossy(&answer);
    let go_root = Path::new(answer.lines().next().unwrap_or_default());
    let real_go = go_root.join("bin/go");
    let mut sources = probe_sources();
    sources.push(("toolchain.txt", answer.as_bytes()));
    let dir = build_cached("go", &sources, |dir| {
        let in_dir = |program: &Path| {
            let mut command = Command::new(program);
            command.current_dir(dir).envs(BUILD_VARIABLES).env("GOROOT", go_root);
            command
        };
        run(in_dir(&real_go).args(["build", "-ldflags=-s -w", "-o", "bin/go", "."]), NEEDED)?;
        let mut check = in_dir(&dir.join("bin/go"));
        run(check.args(["etio-check", "build"]).env("ETIO_GO", &real_go), NEEDED)
    })?;
    Ok(dir.join("bin/go"))
}

pub(super) fn write_settings(context: &LaunchContext) -> io::Result<()> {
    let earlier = context.rerun.map(|rerun| rerun.earlier);
    let resumed = context.rerun.filter(|rerun| rerun.resumes);
    let unfinished =
        resumed.and_then(|rerun| rerun.earlier.runtime_state.get::<UnfinishedPackages>());
    let seed = earlier.and_then(|earlier| earlier.metadata.seeds.get(SHUFFLE_OPTION));
    let new_seed = || {
        let time = context.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        time.as_micros().to_string()
    };
    let settings = GoSettings {
        root: &context.roots.root,
        origin: context.roots.working_tree.as_deref(),
        selected: context.selected_ids(),
        skipped: context.skipped.iter().map(|test| &*test.id).collect(),
        unfinished: unfinished.map(|unfinished| &unfinished.0),
        languages: earlier
            .and_then(|it| it.runtime_state.get::<LanguageVersions>())
            .map(|it| &it.0),
        counts_lines: !context.rerun.is_some_and(|rerun| rerun.wants_only_outcomes),
        stepped: context.stepped(),
        max_steps: MAX_STEPS,
        timeout_milliseconds: context.timeout().as_millis(),
        shuffle_seed: seed.cloned().unwrap_or_else(new_seed),
    };
    fs::write(context.dir.join("go.json"), serde_json::to_vec(&settings)?)
}

fn probe_sources() -> Vec<ProbeFile> {
    probe_files(&PROBE_DIR, |name| {
        name == "go.mod" || name.ends_with(".go") && !name.ends_with("_test.go")
    })
}
