//! pytest and unittest, on CPython.

mod copy;
mod injection;
mod names;
mod packages;
mod settings;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use etio_runs::{Failure, TestRun};
use etio_sandbox::{Role, View};

use self::injection::Injection;
use self::names::Names;
use crate::adjustments::Relocation;
use crate::advice::BuildAdvice;
use crate::assembly::Assembly;
use crate::doctor::Sample;
use crate::packages::PackageManager;
use crate::probe::{Probe, Setting};
use crate::runtime::{Facts, ProgramKind, ReportNames, Runtime};
use crate::words::{joined, own_words, program_name};
use crate::{Recording, Stepping, TestCommand};

const FACTS: Facts = Facts {
    runners: &["pytest", "unittest"],
    allows_trials: true,
    can_run_unrecorded: true,
    stepping: Stepping::AtOnce,
    probed_sources: &["py"],
    native_sources: &["pxd", "pxi", "pyx"],
    package_dirs: &[
        ".cache/pip",
        ".cache/pypoetry",
        ".cache/uv",
        ".eggs",
        "dist-packages",
        "share/uv",
        "site-packages",
    ],
    package_marks: &["pyvenv.cfg", "conda-meta"],
    load_errors: &[r"\b(ModuleNotFound|Import|Syntax|Indentation)Error\b|No module named"],
    missing_names: &[
        r"^AttributeError: (module|type object|'\w+' object) .*has no attribute",
        r"^TypeError: .*(unexpected keyword argument|positional arguments?)",
    ],
    // Bytecode that is kept elsewhere would not be seen to be stale.
    unset_variables: &["PYTHONPYCACHEPREFIX"],
    offline_variables: &[("PIP_RETRIES", "0"), ("UV_HTTP_RETRIES", "0")],
    builds: &[
        BuildAdvice { text: "maturin", ..BuildAdvice::new(1, "pyproject.toml", "maturin develop") },
        BuildAdvice {
            text: "ext_modules",
            ..BuildAdvice::new(1, "setup.py", "python setup.py build_ext --inplace")
        },
        BuildAdvice::new(3, "pyproject.toml", "pip install -e ."),
        BuildAdvice::new(3, "setup.py", "pip install -e ."),
    ],
    lock_files: &[
        ("uv.lock", "uv sync --active"),
        ("poetry.lock", "poetry install"),
        ("pdm.lock", "pdm sync"),
        ("Pipfile.lock", "pipenv sync"),
    ],
    samples: &[Sample {
        subject: "Python tests",
        version: ["python3", "--version"],
        files: &[(
            "test_trial.py",
            "import unittest\nclass T(unittest.TestCase):\n def test(self): pass\n",
        )],
        script: "python3 -m unittest",
        arguments: None,
        advice: "install Python 3.8 or later",
    }],
    ..Facts::named("python")
};

pub(super) struct Python;

impl Runtime for Python {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn program_kind(&self, name: &str) -> Option<ProgramKind> {
        let is_own = matches!(name, "pytest" | "py.test") || name.starts_with("python");
        is_own.then_some(ProgramKind::Interpreter)
    }

    fn probe(&self, setting: &Setting, _: &mut Assembly) -> io::Result<Option<Box<dyn Probe>>> {
        // With a runner, the probe is still what selects the tests.
        if setting.rerun.is_some_and(|it| it.is_without_probe && it.earlier.is_unfollowed()) {
            return Ok(None);
        }
        Ok(Some(Box::new(Injection::install(setting)?)))
    }

    fn report_names(&self, command: &TestCommand) -> Option<ReportNames> {
        let names =
            (command.is_of(self) || command.may_run_anything()).then(|| Names::new(command))?;
        Some(Box::new(move |reported| names.find(reported)))
    }

    fn is_compiled(&self, _: &Recording) -> bool {
        false
    }

    fn download_step(&self, words: &[OsString], _: &Recording) -> Option<Vec<OsString>> {
        download_step(words)
    }

    fn package_manager(
        &self,
        command: &TestCommand,
        recording: &Recording,
    ) -> Option<Box<dyn PackageManager>> {
        Some(Box::new(packages::Environment::of(command, recording)?))
    }

    fn relocate(&self, relocation: &mut Relocation) -> io::Result<()> {
        copy::adjust(relocation)
    }

    fn role_of(&self, path: &Path, name: &str, _: &View) -> Option<Role> {
        if matches!(name, ".nox" | ".tox") {
            return Some(Role::BuildOutput { is_relocatable: false });
        }
        let is_bytecode =
            name == "__pycache__" || path.parent().is_some_and(|it| it.ends_with("__pycache__"));
        is_bytecode.then(|| Role::Bytecode { source: source_of_bytecode(path, name) })
    }

    fn is_import_error(&self, failure: &Failure) -> bool {
        matches!(&*failure.kind, "ImportError" | "ModuleNotFoundError")
    }

    fn is_use_of_absent_name(&self, failure: &Failure) -> bool {
        failure.kind == "AbsentAtThisRevision" || failure.message.contains("AbsentName")
    }

    fn recording_advice(&self, command: &TestCommand) -> Option<&'static str> {
        command.is_of(self).then_some(
            "etio follows pytest and unittest on Python 3.8 or later, with PYTHONPATH passed on \
             and without -I, -E or -S",
        )
    }

    fn import_hint(&self, command: &TestCommand, test: &TestRun) -> Option<String> {
        let failure = test.failure.as_ref().filter(|it| it.kind == "ModuleNotFoundError")?;
        let module = failure.message.split('\'').nth(1)?;
        let is_in = |dir: &Path| {
            dir.join(module).join("__init__.py").exists()
                || dir.join(format!("{module}.py")).exists()
        };
        let other_way = if is_in(&command.dir) {
            "run `python -m pytest`".to_owned()
        } else {
            let dir = ["src", "lib"].into_iter().find(|it| is_in(&command.dir.join(it)))?;
            format!("set PYTHONPATH={dir}")
        };
        Some(format!(
            "The tests cannot import `{module}`, the project's own code. Install it with \
             `pip install -e .`, or {other_way}."
        ))
    }

    fn install_advice(&self, command: &TestCommand, path: &Path) -> Option<String> {
        let name = path.file_name()?.to_str()?;
        let pins = ["requirements", "constraints"].iter().any(|word| name.contains(word));
        if pins && name.ends_with(".txt") {
            let absolute = command.root().join(path);
            let path = absolute.strip_prefix(&command.dir).ok()?;
            return Some(format!("pip install -r {}", path.display()));
        }
        let is_heeded = name == "uv.lock" && program_name(&command.words) == "uv";
        FACTS.install_command(path).filter(|_| !is_heeded)
    }
}

fn download_step(words: &[OsString]) -> Option<Vec<OsString>> {
    let tool = match words {
        [_, flag, module, ..] if flag == "-m" => module.to_str()?,
        _ => program_name(words),
    };
    match tool {
        "nox" => Some(joined(own_words(words), &["--install-only"])),
        "tox" => Some(joined(own_words(words), &["--notest"])),
        "uv" if words.get(1).is_some_and(|it| it == "run") => {
            Some(joined(&words[..1], &["sync", "--inexact"]))
        }
        _ => None,
    }
}

/// Python takes bytecode for fresh if its source has the same size and the same second.
fn source_of_bytecode(path: &Path, name: &str) -> Option<PathBuf> {
    let (module, tags) = name.split_once('.')?;
    // With a further dot in front of the interpreter's tag, the module's name is not certain.
    tags.starts_with("cpython-").then_some(path.parent()?.with_file_name(format!("{module}.py")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn only_a_wrapper_has_a_step_that_downloads() {
        for (command, expected) in [
            ("python -m tox -e py312 -- -k cart", Some("python -m tox -e py312 --notest")),
            ("uv run pytest", Some("uv sync --inexact")),
            ("make test", None),
            ("pytest", None),
        ] {
            assert_eq!(download_step(&split(command)), expected.map(split), "{command}");
        }
    }
}
