//! Gets the probe into Python through `PYTHONPATH`, so nothing is installed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use serde::Deserialize;

use super::Python;
use super::settings::Settings;
use crate::assembly::Assembly;
use crate::paths::{on_path, prepend, variable};
use crate::probe::{Exit, Probe, Setting};
use crate::runtime::Runtime;
use crate::toolchain::sources;

const SOURCES: &[(&str, &str)] = &sources![
    "probe/":
    "sitecustomize.py",
    "etio_probe/__init__.py",
    "etio_probe/accesses.py",
    "etio_probe/boot.py",
    "etio_probe/catalog.py",
    "etio_probe/changes.py",
    "etio_probe/children.py",
    "etio_probe/clock.py",
    "etio_probe/copies.py",
    "etio_probe/doctests.py",
    "etio_probe/events.py",
    "etio_probe/failures.py",
    "etio_probe/imports.py",
    "etio_probe/leniency.py",
    "etio_probe/paths.py",
    "etio_probe/pure_tracer.py",
    "etio_probe/pytest_adapter.py",
    "etio_probe/redirect.py",
    "etio_probe/session.py",
    "etio_probe/settings.py",
    "etio_probe/stepper.py",
    "etio_probe/surroundings.py",
    "etio_probe/tracer.py",
    "etio_probe/trials.py",
    "etio_probe/unittest_adapter.py",
    "etio_probe/values.py",
];

const HOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/_etio_hook.so"));

const BYTECODE_DIR: &str = "etio_probe/__pycache__";
const SOURCE_TIME: Duration = Duration::from_secs(1_000_000_000);

const SHIM: &str = include_str!("probe/shim");
const SHIMMED: [&str; 4] = ["python", "python3", "pytest", "py.test"];
/// Such a build would keep the path of a shim for later, when it is gone.
const CONFIGURED_BY: [&str; 4] = ["CMakeLists.txt", "configure", "configure.ac", "meson.build"];

/// What later launches take from the user's own run.
#[derive(Default)]
pub(super) struct Remembered {
    /// The project's top-level modules, each with the directory that it was imported from.
    pub(super) modules: BTreeMap<String, String>,
    /// The probe as that run compiled it, by the names of the files.
    bytecode: Vec<(OsString, Vec<u8>)>,
}

/// The probe's only event of its own.
#[derive(Deserialize)]
struct Imported {
    module: String,
    directory: String,
}

pub(super) struct Injection {
    shims: Option<PathBuf>,
    remembered: Remembered,
}

impl Injection {
    pub(super) fn install(setting: &Setting) -> io::Result<Self> {
        let dir = &setting.dir;
        fs::create_dir_all(dir.join(BYTECODE_DIR))?;
        for (path, text) in SOURCES {
            let mut file = fs::File::create(dir.join(path))?;
            file.write_all(text.as_bytes())?;
            // Bytecode holds the time of its source.
            file.set_modified(UNIX_EPOCH + SOURCE_TIME)?;
        }
        let earlier = setting.rerun.and_then(|rerun| rerun.earlier.memory.get::<Remembered>());
        for (name, bytes) in earlier.iter().flat_map(|it| &it.bytecode) {
            fs::write(dir.join(BYTECODE_DIR).join(name), bytes)?;
        }
        fs::write(dir.join("_etio_hook.so"), HOOK)?;
        fs::write(dir.join("settings"), Settings::new(setting).to_bytes())?;
        let shims = needs_shims(setting).then(|| write_shims(dir)).transpose()?;
        Ok(Self { shims, remembered: Remembered::default() })
    }
}

impl Probe for Injection {
    fn equip(&mut self, command: &mut Command, setting: &Setting) {
        prepend(command, "PYTHONPATH", &setting.dir);
        if let Some(shims) = self.shims.as_ref().filter(|_| variable(command, "PATH").is_some()) {
            prepend(command, "PATH", shims);
        }
    }

    fn take(&mut self, _: &str, json: &[u8], _: &mut Assembly) -> serde_json::Result<()> {
        let Imported { module, directory } = serde_json::from_slice(json)?;
        self.remembered.modules.insert(module, directory);
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: Exit, setting: &Setting, assembly: &mut Assembly) {
        if setting.rerun.is_none() {
            // What cannot be read is compiled again.
            let entries = fs::read_dir(setting.dir.join(BYTECODE_DIR));
            let entries = entries.into_iter().flatten().flatten();
            let files = entries.filter_map(|it| Some((it.file_name(), fs::read(it.path()).ok()?)));
            self.remembered.bytecode = files.collect();
            assembly.memory.insert(self.remembered);
        }
    }
}

/// A script or a makefile may set PYTHONPATH anew.
fn needs_shims(setting: &Setting) -> bool {
    let Setting { command, roots, .. } = setting;
    let may_run_python = || match setting.rerun {
        Some(rerun) => rerun.earlier.runtimes.contains(&(&Python as &dyn Runtime)),
        None => roots.files(&["py"]).next().is_some(),
    };
    command.may_run_anything()
        && command.driver.is_none()
        && may_run_python()
        && !CONFIGURED_BY.iter().any(|name| roots.versioned.join(name).exists())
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
