//! Gives a copy of the project a Python environment that a setup command or a wrapper can install
//! into.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use etio_sandbox::WorkingCopy;

use crate::adjustments::Relocation;
use crate::paths::{on_path, without_dots};

const MAX_SCRIPT_SIZE: u64 = 1 << 20;
const PROJECT_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const SCRIPTS: [&str; 4] = ["pip", "pip3", "pytest", "py.test"];
/// Wrappers that may be started as a module, as in `python -m tox`.
const WRAPPERS: [&str; 7] = ["hatch", "nox", "pdm", "pipenv", "poetry", "tox", "uv"];

pub(super) fn adjust(relocation: &mut Relocation) -> io::Result<()> {
    let Relocation { copy, command, recording, may_install, adjustments } = relocation;
    let is_wrapper = command.argv.get(2).is_some_and(|it| WRAPPERS.iter().any(|name| it == name));
    if !(*may_install || is_wrapper || command.may_run_anything()) {
        return Ok(());
    }
    let dir = &command.dir;
    let root = command.root();
    let recorded = recording.metadata.interpreter.as_deref().map(without_dots);
    let is_project = |dir: &Path| PROJECT_FILES.iter().any(|name| dir.join(name).exists());
    if recorded.is_none() && !is_project(dir) && !is_project(root) {
        return Ok(());
    }
    // tox and nox create their own environments in the copy.
    let recorded = recorded.filter(|it| !it.iter().any(|part| part == ".tox" || part == ".nox"));
    let used = recorded.as_deref().and_then(environment_of);
    let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let on_path = on_path("python3").and_then(|python| environment_of(&python));
    let usual = [dir, root].into_iter().flat_map(|it| [it.join(".venv"), it.join("venv")]);
    for environment in used.iter().chain(&active).chain(&on_path).cloned().chain(usual) {
        if environment.join("pyvenv.cfg").exists() && environment != root {
            relocate(&environment, copy)?;
        }
    }
    let substitute = match (used, recorded) {
        (Some(used), _) => Some(copy.path_of(&used)),
        (None, Some(python)) => layer_over(&python, copy)?,
        (None, None) => None,
    };
    let Some(substitute) = substitute else { return Ok(()) };
    // Poetry and similar tools would create a new, empty environment for a project at a new path.
    adjustments.variables.push(("VIRTUAL_ENV", substitute.clone().into()));
    // A script may activate the user's environment by its path. These variables still direct
    // installers to the copy.
    if !substitute.starts_with(copy.path_of(root)) {
        let python = substitute.join("bin/python");
        adjustments
            .variables
            .extend(["PIP_PYTHON", "UV_PYTHON"].map(|name| (name, python.clone().into())));
    }
    adjustments.programs.push(substitute.join("bin"));
    Ok(())
}

fn environment_of(python: &Path) -> Option<PathBuf> {
    python.ancestors().nth(2).filter(|it| it.join("pyvenv.cfg").exists()).map(Path::to_owned)
}

/// Rewrites the paths in an environment. Its scripts name the environment, and editable installs
/// name their project.
fn relocate(environment: &Path, copy: &mut WorkingCopy) -> io::Result<()> {
    copy.substitute(environment, &copy.path_of(environment));
    let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten();
    let real = environment.canonicalize()?;
    let packages =
        entries(real.join("lib")).flat_map(|it| entries(it.path().join("site-packages")));
    let pointers = packages.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")
    });
    for entry in entries(real.join("bin")).chain(pointers) {
        if entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT_SIZE) {
            let text = fs::read(entry.path())?;
            if !etio_text::is_binary(&text) {
                copy.replace_file(
                    &entry.path(),
                    copy.with_substitutes(OsStr::from_bytes(&text)).into_vec(),
                );
            }
        }
    }
    Ok(())
}

/// For an interpreter without a virtual environment, such as conda's, creates one that sees all its
/// packages. pip then installs there, and leaves the user's packages alone.
fn layer_over(python: &Path, copy: &mut WorkingCopy) -> io::Result<Option<PathBuf>> {
    let layer = copy.private_dir().join("python");
    let layer_python = layer.join("bin/python");
    let argv = ["-I", "-B", "-m", "venv", "--system-site-packages", "--without-pip"];
    if !Command::new(python).args(argv).arg(&layer).output().is_ok_and(|it| it.status.success()) {
        return Ok(None);
    }
    copy.substitute(python, &layer_python);
    for name in SCRIPTS {
        let Some(original) =
            Some(python.with_file_name(name)).filter(|it| it.exists()).or(on_path(name))
        else {
            continue;
        };
        let script = fs::read_to_string(&original).unwrap_or_default();
        if let Some((_, body)) = script.split_once('\n').filter(|it| it.0.contains("python")) {
            let substitute = layer.join("bin").join(name);
            fs::write(&substitute, format!("#!{}\n{body}", layer_python.display()))?;
            fs::set_permissions(&substitute, original.metadata()?.permissions())?;
            copy.substitute(&original, &substitute);
        }
    }
    Ok(Some(layer))
}
