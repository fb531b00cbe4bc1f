//! Gets the probe into Python through `PYTHONPATH`, so nothing is installed.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use crate::paths::{on_path, prepend, variable};
use crate::selection::Chosen;
use crate::toolchain::sources;
use crate::{Detail, Recording, Rerun, TestCommand, Trial};

const SOURCES: &[(&str, &str)] = &sources![
    "python/":
    "sitecustomize.py",
    "etio_probe/__init__.py",
    "etio_probe/boot.py",
    "etio_probe/catalog.py",
    "etio_probe/changes.py",
    "etio_probe/children.py",
    "etio_probe/copies.py",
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
    "etio_probe/surroundings.py",
    "etio_probe/tracer.py",
    "etio_probe/trials.py",
    "etio_probe/unittest_adapter.py",
];

const HOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/_etio_hook.so"));

const BYTECODE_FOLDER: &str = "etio_probe/__pycache__";
const SOURCE_TIME: Duration = Duration::from_secs(1_000_000_000);

const SHIM: &str = include_str!("../probes/python/shim");
const SHIMMED: [&str; 4] = ["python", "python3", "pytest", "py.test"];
/// Such a build would keep the path of a shim for later, when it is gone.
const CONFIGURED_BY: [&str; 4] = ["CMakeLists.txt", "configure", "configure.ac", "meson.build"];

/// What `settings.py` reads.
pub(crate) struct Settings<'a> {
    root: &'a Path,
    tracer: &'static str,
    detail: Detail,
    trials: &'a [Trial<'a>],
    /// The id and file of each test to run. With none, all run.
    tests: &'a [Chosen],
    /// The folders, from the root, that may have been installed.
    projects: Vec<String>,
    /// What was recorded before, if this is a rerun.
    earlier: Option<&'a Recording>,
    /// In seconds since 1970.
    scratch_time: f64,
    /// The user's own tree. In a rerun, `root` is that of a checkout.
    origin: &'a Path,
    is_lenient: bool,
    finds_all_tests: bool,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(
        root: &'a Path,
        command: &'a TestCommand,
        rerun: Option<Rerun<'a>>,
        tests: &'a [Chosen],
    ) -> Self {
        let TestCommand { is_native, detail, .. } = *command;
        let inner = command.folder.strip_prefix(command.root()).unwrap_or(Path::new(""));
        let projects = inner.ancestors().map(|it| it.join("").to_string_lossy().into()).collect();
        let began = rerun.and_then(|rerun| rerun.checkout.began.duration_since(UNIX_EPOCH).ok());
        let scratch_time = began.unwrap_or_default().as_secs_f64();
        let earlier = rerun.map(|rerun| rerun.earlier);
        let origin = command.root();
        let is_lenient = rerun.is_some_and(|rerun| rerun.is_lenient);
        let trials = rerun.map_or(&[][..], |rerun| rerun.trials);
        let tracer = match rerun {
            Some(Rerun { wants_only_outcomes: true, .. }) => "none",
            _ if is_native => "native",
            _ => "pure",
        };
        Self {
            root,
            tracer,
            detail,
            trials,
            tests,
            projects,
            earlier,
            scratch_time,
            origin,
            is_lenient,
            finds_all_tests: rerun.is_none_or(|rerun| rerun.finds_all_tests),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let most_contexts = self.detail.most_contexts.to_string();
        let single_calls = self.detail.single_calls().to_string();
        let scratch_time = self.scratch_time.to_string();
        let place = |Trial { line, change, file, .. }: &Trial| {
            format!("{line}:{}:{file}", change.map(|it| it.to_string()).unwrap_or_default())
        };
        let places = Vec::from_iter(self.trials.iter().map(place));
        let mut words: Vec<&[u8]> = Vec::new();
        let mut add = |kind: &'static str, key, value| words.extend([kind.as_bytes(), key, value]);
        add("option", b"root", self.root.as_os_str().as_bytes());
        add("option", b"most-contexts", most_contexts.as_bytes());
        add("option", b"single-calls", single_calls.as_bytes());
        for (trial, place) in self.trials.iter().zip(&places) {
            add("trial", trial.test.as_bytes(), place.as_bytes());
        }
        add("option", b"tracer", self.tracer.as_bytes());
        add("option", b"scratch-time", scratch_time.as_bytes());
        for Chosen { id, file, .. } in self.tests {
            add("test", id.as_bytes(), file.as_bytes());
        }
        for project in &self.projects {
            add("project", project.as_bytes(), b"");
        }
        for (option, seed) in self.earlier.iter().flat_map(|it| &it.circumstances.seeds) {
            add("seed", option.as_bytes(), seed.as_bytes());
        }
        if self.finds_all_tests {
            add("option", b"find-all", b"");
        }
        if self.is_lenient {
            add("option", b"lenient", b"");
        }
        if let Some(Recording { modules, cases, .. }) = self.earlier {
            add("option", b"origin", self.origin.as_os_str().as_bytes());
            for (id, text) in self.tests.iter().filter_map(|test| cases.get_key_value(&test.id)) {
                add("case", id.as_bytes(), text.split('\0').next().unwrap_or_default().as_bytes());
            }
            for (name, folder) in modules {
                add("module", name.as_bytes(), folder.as_bytes());
            }
        }
        words.join(&0)
    }
}

/// The probe as the user's own run compiled it, by the names of the files.
#[derive(Debug, Default)]
pub(crate) struct Bytecode(Vec<(OsString, Vec<u8>)>);

impl Bytecode {
    /// What cannot be read is compiled again.
    pub(crate) fn read(folder: &Path) -> Self {
        let entries = fs::read_dir(folder.join(BYTECODE_FOLDER)).into_iter().flatten().flatten();
        Self(entries.filter_map(|it| Some((it.file_name(), fs::read(it.path()).ok()?))).collect())
    }
}

pub(crate) fn install(folder: &Path, settings: &Settings) -> io::Result<()> {
    fs::create_dir_all(folder.join(BYTECODE_FOLDER))?;
    for (path, text) in SOURCES {
        let mut file = fs::File::create(folder.join(path))?;
        file.write_all(text.as_bytes())?;
        // Bytecode holds the time of its source.
        file.set_modified(UNIX_EPOCH + SOURCE_TIME)?;
    }
    for (name, bytes) in settings.earlier.iter().flat_map(|it| &it.probe_bytecode.0) {
        fs::write(folder.join(BYTECODE_FOLDER).join(name), bytes)?;
    }
    fs::write(folder.join("_etio_hook.so"), HOOK)?;
    fs::write(folder.join("settings"), settings.to_bytes())
}

/// Has every interpreter that `command` starts load the probe from `folder`.
pub(crate) fn equip(command: &mut Command, folder: &Path) {
    prepend(command, "PYTHONPATH", folder);
}

/// For a script or a makefile that sets PYTHONPATH anew.
pub(crate) fn shim(command: &mut Command, folder: &Path, root: &Path) -> io::Result<()> {
    let is_configured = CONFIGURED_BY.iter().any(|name| root.join(name).exists());
    if is_configured || variable(command, "PATH").is_none() {
        return Ok(());
    }
    let shims = folder.join("bin");
    fs::create_dir(&shims)?;
    fs::write(folder.join("shim"), SHIM)?;
    fs::set_permissions(folder.join("shim"), fs::Permissions::from_mode(0o700))?;
    for name in SHIMMED.into_iter().filter(|name| on_path(name).is_some()) {
        std::os::unix::fs::symlink("../shim", shims.join(name))?;
    }
    prepend(command, "PATH", &shims);
    Ok(())
}
