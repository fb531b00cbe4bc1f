//! Injects the probe into Python through `PYTHONPATH`, so that nothing needs to be installed.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::info::INFO;
use super::settings::PythonSettings;
use super::state::PythonState;
use crate::aggregator::Aggregator;
use crate::launch::{CommandExit, LaunchContext};
use crate::paths::{on_path, prepend, variable};
use crate::probe::Probe;
use crate::toolchain::{ProbeFile, probe_files, unpack};

static PROBE_DIR: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/runtimes/python/probe/etio_probe");

const START_SCRIPT: &[u8] = include_bytes!("probe/sitecustomize.py");
const HOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/_etio_hook.so"));

const BYTECODE_DIR: &str = "etio_probe/__pycache__";
const SOURCE_TIME: Duration = Duration::from_secs(1_000_000_000);

const SHIM: &str = include_str!("probe/shim");
const SHIMMED: [&str; 4] = ["python", "python3", "pytest", "py.test"];
/// A build with one of these files would remember the path of a shim, which is later gone.
const CONFIGURE_SCRIPTS: [&str; 4] = ["CMakeLists.txt", "configure", "configure.ac", "meson.build"];

/// The one event that only the Python probe reports.
#[derive(Deserialize)]
struct Imported {
    module: String,
    directory: String,
}

pub(super) struct PythonProbe {
    shims: Option<PathBuf>,
    state: PythonState,
}

impl PythonProbe {
    pub(super) fn install(context: &LaunchContext) -> io::Result<Self> {
        let dir = &context.dir;
        fs::create_dir_all(dir.join(BYTECODE_DIR))?;
        write_source(&dir.join("sitecustomize.py"), START_SCRIPT)?;
        for (path, content) in probe_sources() {
            write_source(&dir.join("etio_probe").join(path), content)?;
        }
        let earlier =
            context.rerun.and_then(|rerun| rerun.earlier.runtime_state.get::<PythonState>());
        for (name, bytes) in earlier.iter().flat_map(|it| &it.bytecode) {
            fs::write(dir.join(BYTECODE_DIR).join(name), bytes)?;
        }
        fs::write(dir.join("_etio_hook.so"), HOOK)?;
        fs::write(dir.join("settings"), PythonSettings::new(context).to_bytes())?;
        let shims = needs_shims(context).then(|| write_shims(dir)).transpose()?;
        Ok(Self { shims, state: PythonState::default() })
    }
}

impl Probe for PythonProbe {
    fn inject(&mut self, command: &mut Command, context: &LaunchContext) {
        prepend(command, "PYTHONPATH", &context.dir);
        if let Some(shims) = self.shims.as_ref().filter(|_| variable(command, "PATH").is_some()) {
            prepend(command, "PATH", shims);
        }
    }

    fn handle_event(&mut self, _: &str, json: &[u8], _: &mut Aggregator) -> serde_json::Result<()> {
        let Imported { module, directory } = serde_json::from_slice(json)?;
        self.state.modules.insert(module, directory);
        Ok(())
    }

    fn finish(
        mut self: Box<Self>,
        _: CommandExit,
        context: &LaunchContext,
        aggregator: &mut Aggregator,
    ) {
        if context.rerun.is_none() {
            // Errors are ignored, since bytecode that cannot be read is simply compiled again.
            let entries = fs::read_dir(context.dir.join(BYTECODE_DIR));
            let entries = entries.into_iter().flatten().flatten();
            let files = entries.filter_map(|it| Some((it.file_name(), fs::read(it.path()).ok()?)));
            self.state.bytecode = files.collect();
            aggregator.runtime_state.insert(self.state);
        }
    }
}

/// A script or a makefile may overwrite PYTHONPATH, which shims for the interpreter undo.
fn needs_shims(context: &LaunchContext) -> bool {
    let LaunchContext { command, roots, .. } = context;
    let may_run_python = || match context.rerun {
        Some(rerun) => rerun.earlier.has_runner_of(&INFO),
        None => roots.files(&["py"]).next().is_some(),
    };
    command.may_run_anything()
        && command.cases.is_none()
        && may_run_python()
        && !CONFIGURE_SCRIPTS.iter().any(|name| roots.versioned.join(name).exists())
}

fn write_shims(dir: &Path) -> io::Result<PathBuf> {
    let shims = dir.join("bin");
    fs::create_dir(&shims)?;
    fs::write(dir.join("shim"), SHIM)?;
    fs::set_permissions(dir.join("shim"), fs::Permissions::from_mode(0o700))?;
    for name in SHIMMED.into_iter().filter(|name| on_path(name).is_some()) {
        std::os::unix::fs::symlink("../shim", shims.join(name))?;
    }
    Ok(shims)
}

fn probe_sources() -> Vec<ProbeFile> {
    probe_files(&PROBE_DIR, |name| name.ends_with(".py") && !name.starts_with("test_"))
}

/// Bytecode records the modification time of its source. With a fixed time, the bytecode of the
/// first launch stays valid for later ones.
fn write_source(path: &Path, content: &[u8]) -> io::Result<()> {
    unpack(path, content)?;
    fs::File::options().write(true).open(path)?.set_modified(UNIX_EPOCH + SOURCE_TIME)
}
