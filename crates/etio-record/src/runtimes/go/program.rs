//! Builds the probe's program, and tells it what a launch is for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, io};

use serde::Serialize;

use crate::assembly::Assembly;
use crate::paths::on_path;
use crate::probe::Setting;
use crate::steps::MAX_STEPS;
use crate::toolchain::{ToolchainError, built, run, sources};
use crate::words::program_name;

const NEEDED: &str = "Go 1.19 or later";
const SHUFFLE_OPTION: &str = "-shuffle";

const SOURCES: [(&str, &str); 24] = sources!("probe/":
    "arguments.go", "binary.go", "buildlog.go", "counters.go", "cover.go", "events.go", "go.mod",
    "gotest.go", "hook_counters.go", "hook_exit.go", "hook_process.go", "hook_steps.go",
    "hook_tests.go", "language.go", "main.go", "overlay.go", "packages.go", "patch.go",
    "process.go", "settings.go", "source.go", "sources.go", "steps.go", "toolchain.go",
);

/// What the project's settings must not decide for the probe's own build.
const BUILD_VARIABLES: [(&str, &str); 7] = [
    ("CGO_ENABLED", "0"),
    ("GO111MODULE", "on"),
    ("GOARCH", ""),
    ("GOFLAGS", "-buildvcs=false"),
    ("GOOS", ""),
    ("GOTOOLCHAIN", "local"),
    ("GOWORK", "off"),
];

/// The program, which is named `go` and is alone in its directory.
struct Built(PathBuf);

/// The prefixes of the packages whose processes died before all of their tests had run.
pub(super) struct Unfinished(pub(super) BTreeSet<String>);

/// For each package's prefix, the version of Go that today's tests are written in.
pub(super) struct Languages(pub(super) BTreeMap<String, String>);

/// `settings.go` reads it.
#[derive(Serialize)]
struct Settings<'a> {
    root: &'a Path,
    origin: Option<&'a Path>,
    chosen: Vec<&'a str>,
    skipped: Vec<&'a str>,
    unfinished: Option<&'a BTreeSet<String>>,
    languages: Option<&'a BTreeMap<String, String>>,
    counts_lines: bool,
    stepped: Option<&'a str>,
    max_steps: usize,
    timeout_milliseconds: u128,
    shuffle_seed: String,
}

/// The `go` that the user's command names by its path, if it does.
pub(super) fn named_go<'a>(setting: &Setting<'a>) -> Option<&'a Path> {
    let words = &setting.command.words;
    (program_name(words) == "go" && words[0] != "go").then(|| Path::new(&words[0]))
}

/// A rerun takes the program of the user's own run. `None` if there is no Go, or it does not fit.
pub(super) fn for_launch(setting: &Setting, assembly: &mut Assembly) -> Option<PathBuf> {
    let program = match setting.rerun {
        Some(rerun) => rerun.earlier.memory.get::<Built>()?.0.clone(),
        None => {
            let dir = &setting.command.dir;
            let named = named_go(setting).map(|path| dir.join(path));
            let go = named.or_else(|| on_path("go")).filter(|go| go.is_file())?;
            let warn = |error: &_| assembly.warn(format!("Go cannot be recorded: {error}"));
            build(&go, dir).inspect_err(warn).ok()?
        }
    };
    assembly.memory.insert(Built(program.clone()));
    Some(program)
}

/// With the toolchain that the project's directory chooses, whose parser then knows the project's syntax.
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
    let mut sources = SOURCES.to_vec();
    sources.push(("toolchain.txt", &answer));
    let dir = built("go", &sources, |dir| {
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

pub(super) fn write_settings(setting: &Setting) -> io::Result<()> {
    let earlier = setting.rerun.map(|rerun| rerun.earlier);
    let continued = setting.rerun.filter(|rerun| rerun.continues);
    let unfinished = continued.and_then(|rerun| rerun.earlier.memory.get::<Unfinished>());
    let seed = earlier.and_then(|earlier| earlier.circumstances.seeds.get(SHUFFLE_OPTION));
    let new_seed = || {
        let time = setting.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        time.as_micros().to_string()
    };
    let settings = Settings {
        root: &setting.roots.root,
        origin: setting.roots.origin.as_deref(),
        chosen: setting.chosen_ids(),
        skipped: setting.skipped.iter().map(|test| &*test.id).collect(),
        unfinished: unfinished.map(|unfinished| &unfinished.0),
        languages: earlier.and_then(|it| it.memory.get::<Languages>()).map(|it| &it.0),
        counts_lines: !setting.rerun.is_some_and(|rerun| rerun.wants_only_outcomes),
        stepped: setting.stepped(),
        max_steps: MAX_STEPS,
        timeout_milliseconds: setting.timeout().as_millis(),
        shuffle_seed: seed.cloned().unwrap_or_else(new_seed),
    };
    fs::write(setting.dir.join("go.json"), serde_json::to_vec(&settings)?)
}
