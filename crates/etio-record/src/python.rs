//! Gets the probe into Python through `PYTHONPATH`, so nothing is installed.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::{Recording, TestCommand};

macro_rules! sources {
    ($($path:literal,)*) => {
        [$(($path, include_str!(concat!("../probes/python/", $path)))),*]
    };
}

const SOURCES: &[(&str, &str)] = &sources![
    "sitecustomize.py",
    "etio_probe/__init__.py",
    "etio_probe/boot.py",
    "etio_probe/catalog.py",
    "etio_probe/children.py",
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
    "etio_probe/tracer.py",
    "etio_probe/unittest_adapter.py",
];

const HOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/_etio_hook.so"));

/// What `settings.py` reads.
pub(crate) struct Settings<'a> {
    root: &'a Path,
    is_native: bool,
    pub(crate) most_contexts: usize,
    /// The id and file of each test to run. With none, all run.
    pub(crate) tests: Vec<(&'a str, &'a str)>,
    /// When `root` is a checkout: the user's own tree, and what was recorded there.
    pub(crate) origin: Option<(&'a Path, &'a Recording)>,
    pub(crate) is_lenient: bool,
}

impl<'a> Settings<'a> {
    pub(crate) fn new(root: &'a Path, command: &TestCommand) -> Self {
        let TestCommand { is_native, most_contexts, .. } = *command;
        Self { root, is_native, most_contexts, tests: Vec::new(), origin: None, is_lenient: false }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut words: Vec<&[u8]> = Vec::new();
        let mut add = |kind: &'static str, key, value| words.extend([kind.as_bytes(), key, value]);
        let most_contexts = self.most_contexts.to_string();
        add("option", b"root", self.root.as_os_str().as_bytes());
        add("option", b"most-contexts", most_contexts.as_bytes());
        add("option", b"tracer", if self.is_native { b"native" } else { b"pure" });
        for (id, file) in &self.tests {
            add("test", id.as_bytes(), file.as_bytes());
        }
        if self.is_lenient {
            add("option", b"lenient", b"");
        }
        if let Some((origin, Recording { modules, cases, .. })) = self.origin {
            add("option", b"origin", origin.as_os_str().as_bytes());
            for (id, text) in self.tests.iter().filter_map(|&(id, _)| cases.get_key_value(id)) {
                add("case", id.as_bytes(), text.split('\0').next().unwrap_or_default().as_bytes());
            }
            for (name, folder) in modules {
                add("module", name.as_bytes(), folder.as_bytes());
            }
        }
        words.join(&0)
    }
}

/// Unpacks the probe into `folder`, and has every interpreter that `command` starts load it.
pub(crate) fn install(folder: &Path, settings: &Settings, command: &mut Command) -> io::Result<()> {
    fs::create_dir(folder.join("etio_probe"))?;
    for (path, text) in SOURCES {
        fs::write(folder.join(path), text)?;
    }
    fs::write(folder.join("_etio_hook.so"), HOOK)?;
    fs::write(folder.join("settings"), settings.to_bytes())?;

    let own_path = match command.get_envs().find(|&(name, _)| name == "PYTHONPATH") {
        Some((_, value)) => value.map(OsString::from),
        None => env::var_os("PYTHONPATH"),
    };
    let mut path = OsString::from(folder);
    // An empty entry would stand for the working folder.
    if let Some(own_path) = own_path.filter(|own_path| !own_path.is_empty()) {
        path.extend([":".into(), own_path]);
    }
    command.env("PYTHONPATH", path).env_remove("ETIO_TEST");
    Ok(())
}

/// Python takes cached bytecode for fresh if the source has the same size and the same second, and
/// two revisions checked out in quick succession may well have both. So either none is written, or
/// it goes whenever its source changes.
pub(crate) fn guard_bytecode(command: &mut Command, removes_stale_caches: bool) {
    if !removes_stale_caches || env::var_os("PYTHONPYCACHEPREFIX").is_some() {
        command.env("PYTHONDONTWRITEBYTECODE", "1");
    }
}

/// If a runtime wrote this file as a cache, the file that it was made from.
pub fn source_of_cache(path: &Path) -> Option<PathBuf> {
    let folder = path.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (module, tags) = path.file_name()?.to_str()?.split_once('.')?;
    // With a further dot in front of the interpreter's tag, the module's name is not certain.
    tags.starts_with("cpython-").then(|| folder.with_file_name(format!("{module}.py")))
}
