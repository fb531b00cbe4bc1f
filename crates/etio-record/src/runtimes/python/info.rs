//! What etio knows of Python projects without running a command.

use std::path::{Path, PathBuf};

use etio_sandbox::{FileRole, View};

use crate::runtime_info::{BuildAdvice, ProgramKind, RuntimeInfo, SampleProject};
use crate::runtime_state::RuntimeState;
use crate::steps::Stepping;

pub(super) static INFO: RuntimeInfo = RuntimeInfo {
    runners: &["pytest", "unittest"],
    supports_mutation: true,
    can_run_unrecorded: true,
    stepping: Stepping::AnyRun,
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
    package_marker_files: &["pyvenv.cfg", "conda-meta"],
    load_errors: &[r"\b(ModuleNotFound|Import|Syntax|Indentation)Error\b|No module named"],
    missing_names: &[
        r"^AttributeError: (module|type object|'\w+' object) .*has no attribute",
        r"^TypeError: .*(unexpected keyword argument|positional arguments?)",
    ],
    // etio could not notice that bytecode is stale if it were kept elsewhere.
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
    samples: &[SampleProject {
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
    program_kind,
    role_of,
    is_compiled,
    ..RuntimeInfo::named("python")
};

fn program_kind(name: &str) -> Option<ProgramKind> {
    let is_python = matches!(name, "pytest" | "py.test") || name.starts_with("python");
    is_python.then_some(ProgramKind::Interpreter)
}

fn role_of(path: &Path, name: &str, _: &View) -> Option<FileRole> {
    if matches!(name, ".nox" | ".tox") {
        return Some(FileRole::BuildOutput { is_relocatable: false });
    }
    // The Python that comes with macOS keeps all its bytecode in one directory of the user's cache.
    let is_bytecode = matches!(name, "__pycache__" | "com.apple.python")
        || path.parent().is_some_and(|it| it.ends_with("__pycache__"));
    is_bytecode.then(|| FileRole::Bytecode { source: source_of_bytecode(path, name) })
}

fn is_compiled(_: &RuntimeState) -> bool {
    false
}

/// The source of a bytecode file. It matters because Python reuses bytecode whose source has the
/// same size and was modified in the same second.
fn source_of_bytecode(path: &Path, name: &str) -> Option<PathBuf> {
    let (module, tags) = name.split_once('.')?;
    // If another dot comes before the interpreter's tag, the module's name is uncertain.
    tags.starts_with("cpython-").then_some(path.parent()?.with_file_name(format!("{module}.py")))
}
