//! Stand-ins for the user's Python environments.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use memchr::memmem;

use super::{Way, mirror};
use crate::paths::{on_path, without_dots};
use crate::{Checkout, Recording, TestCommand};

const LARGEST_SCRIPT: u64 = 1 << 20;
const PROJECT_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const SCRIPTS: [&str; 4] = ["pip", "pip3", "pytest", "py.test"];

pub(crate) fn python(
    checkout: &mut Checkout,
    command: &TestCommand,
    recording: &Recording,
) -> io::Result<()> {
    let (folder, root) = (&command.folder, command.root());
    let recorded = recording.circumstances.interpreter.as_deref().map(without_dots);
    let is_project = |folder: &Path| PROJECT_FILES.iter().any(|name| folder.join(name).exists());
    if recorded.is_none() && !is_project(folder) && !is_project(root) {
        return Ok(());
    }
    // tox and nox make their own in the checkout.
    let recorded = recorded.filter(|it| !it.iter().any(|part| part == ".tox" || part == ".nox"));
    let used = recorded.as_deref().and_then(environment_of);
    let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let on_path = on_path("python3").and_then(|python| environment_of(&python));
    let usual = [folder, root].into_iter().flat_map(|it| [it.join(".venv"), it.join("venv")]);
    for own in used.iter().chain(&active).chain(&on_path).cloned().chain(usual) {
        if own.join("pyvenv.cfg").exists() && own != root && checkout.stand_in_for(&own) == own {
            let copy = match own.strip_prefix(root) {
                Ok(inner) => checkout.root.join(inner),
                Err(_) => checkout.beside(".python").join(checkout.stand_ins.len().to_string()),
            };
            if !copy.exists() {
                clone(&own, &copy, [(&own, &copy), (root, &checkout.root)])?;
            }
            checkout.stand_ins.push((own, copy));
        }
    }
    let stand_in = match (used, recorded) {
        (Some(used), _) => checkout.stand_in_for(&used),
        (None, Some(python)) => match layer_over(&python, checkout)? {
            Some(layer) => layer,
            None => return Ok(()),
        },
        (None, None) => return Ok(()),
    };
    // Poetry and its like would make a new, empty environment for a project in a new place.
    checkout.variables.push(("VIRTUAL_ENV", stand_in.clone().into()));
    // A script may activate the user's own environment by its path. Installers then heed these.
    if !stand_in.starts_with(&checkout.root) {
        let python = stand_in.join("bin/python");
        checkout
            .variables
            .extend(["PIP_PYTHON", "UV_PYTHON"].map(|name| (name, python.clone().into())));
    }
    checkout.programs.push(stand_in.join("bin"));
    Ok(())
}

fn environment_of(python: &Path) -> Option<PathBuf> {
    python.ancestors().nth(2).filter(|it| it.join("pyvenv.cfg").exists()).map(Path::to_owned)
}

/// Scripts name their environment, and editable installs their project.
fn clone(own: &Path, copy: &Path, moves: [(&Path, &Path); 2]) -> io::Result<()> {
    let is_large = |file: &Path| file.metadata().is_ok_and(|it| it.len() > LARGEST_SCRIPT);
    mirror(own, copy, |_| Way::Copy)?;
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let packages =
        entries(copy.join("lib")).flat_map(|it| entries(it.path().join("site-packages")));
    let pointers = packages.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")
    });
    for file in entries(copy.join("bin")).chain(pointers).map(|entry| entry.path()) {
        if file.is_file() && !file.is_symlink() && !is_large(&file) {
            let text = fs::read(&file)?;
            if !etio_text::is_binary(&text) {
                fs::write(
                    &file,
                    moves.iter().fold(text, |text, &(old, new)| moved(&text, old, new)),
                )?;
            }
        }
    }
    Ok(())
}

fn moved(text: &[u8], old: &Path, new: &Path) -> Vec<u8> {
    let (old, new) = (old.as_os_str().as_bytes(), new.as_os_str().as_bytes());
    let (mut result, mut copied) = (Vec::new(), 0);
    for at in memmem::find_iter(text, old) {
        if text.get(at + old.len()).is_none_or(|next| b"/\"' \r\n".contains(next)) {
            result.extend([&text[copied..at], new].concat());
            copied = at + old.len();
        }
    }
    [&result, &text[copied..]].concat()
}

/// For an interpreter with no virtual environment, such as conda's: one that sees all its packages.
/// pip installs there, and leaves the others alone.
fn layer_over(python: &Path, checkout: &mut Checkout) -> io::Result<Option<PathBuf>> {
    let layer = checkout.beside(".python").join("layer");
    let own_python = layer.join("bin/python");
    let is_made = layer.exists() || {
        let words = ["-I", "-m", "venv", "--system-site-packages", "--without-pip"];
        Command::new(python).args(words).arg(&layer).output().is_ok_and(|it| it.status.success())
    };
    if !is_made {
        return Ok(None);
    }
    checkout.stand_ins.push((python.to_owned(), own_python.clone()));
    for name in SCRIPTS {
        let Some(own) =
            Some(python.with_file_name(name)).filter(|it| it.exists()).or(on_path(name))
        else {
            continue;
        };
        let (script, copy) =
            (fs::read_to_string(&own).unwrap_or_default(), layer.join("bin").join(name));
        if let Some((_, body)) = script.split_once('\n').filter(|it| it.0.contains("python")) {
            fs::write(&copy, format!("#!{}\n{body}", own_python.display()))?;
            fs::set_permissions(&copy, own.metadata()?.permissions())?;
            checkout.stand_ins.push((own, copy));
        }
    }
    Ok(Some(layer))
}
