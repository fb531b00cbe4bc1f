//! What the files that no revision has are for, by the marks that each tool leaves.
//!
//! The sandbox shows a trial the user's files whatever their names. The roles only say what may
//! carry over, so a build that is not known here starts from the user's own in each trial.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etio_sandbox::{Role, View};

use crate::runtime::Facts;
use crate::runtimes::{listed, runtimes};

const LOCK_ENDINGS: [&str; 4] = [".lock", ".lockfile", "-lock.json", "-lock.yaml"];

/// A [`etio_sandbox::Classifier`].
pub fn role_of(path: &Path, view: &View) -> Role {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if let Some(role) = runtimes().find_map(|runtime| runtime.role_of(path, &name, view)) {
        return role;
    }
    match view.locate(path) {
        Some(stored) if stored.is_dir() => role_of_dir(path, view),
        Some(stored) => role_of_file(&name, &stored),
        None => Role::State,
    }
}

fn role_of_dir(dir: &Path, view: &View) -> Role {
    // The probes that etio compiles are packages too.
    let is_own_cache = || {
        let cache = etio_process::cache_dir().and_then(|it| it.canonicalize().ok());
        cache.is_some_and(|cache| cache == dir)
    };
    let is_in_moved_cache = |ending: &str| {
        let caches = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        ending.strip_prefix(".cache/").zip(caches).is_some_and(|(name, it)| it.join(name) == dir)
    };
    let mut endings = listed(|facts| facts.package_dirs);
    if endings.any(|ending| dir.ends_with(ending) || is_in_moved_cache(ending))
        || has_package_mark(dir, view)
        || dir.ends_with("etio") && is_own_cache()
    {
        return Role::Packages { is_relocatable: false };
    }
    let layout = runtimes().find_map(|runtime| runtime.build_layout(dir, view));
    layout.map_or(Role::State, Role::BuildDir)
}

fn has_package_mark(dir: &Path, view: &View) -> bool {
    listed(|facts| facts.package_marks).any(|name| view.exists(&dir.join(name)))
}

/// Installed packages, a cache, or what a build has downloaded.
pub(crate) fn holds_libraries(dir: &Path, view: &View) -> bool {
    listed(|facts| facts.library_dirs).any(|name| dir.ends_with(name))
        || has_package_mark(dir, view)
        || view.exists(&dir.join("CACHEDIR.TAG"))
}

fn role_of_file(name: &str, stored: &Path) -> Role {
    if LOCK_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        Role::LockFile
    } else if has_extension(name.as_ref(), |facts| facts.built_extensions)
        // A source that no revision has was generated, and must stay with what was compiled from it.
        || is_compiled_source(name.as_ref())
        || is_compiled_program(stored)
    {
        Role::BuildOutput { is_relocatable: true }
    } else {
        Role::State
    }
}

fn has_extension(path: &Path, list: fn(&Facts) -> &'static [&'static str]) -> bool {
    path.extension().is_some_and(|own| listed(list).any(|known| own == *known))
}

pub(crate) fn is_compiled_source(path: &Path) -> bool {
    has_extension(path, |facts| facts.compiled_sources)
}

/// Whether a native program or library may be compiled from this file.
pub fn is_native_source(path: &Path) -> bool {
    has_extension(path, |facts| facts.native_sources)
}

/// Whether this file says which tests are built.
pub fn is_build_file(path: &Path) -> bool {
    listed(|facts| facts.build_files).any(|name| path.ends_with(name))
}

/// Whether a person may have written a file that counts as build output. The sources of D end in `d`.
pub(crate) fn may_be_source(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "d") || is_compiled_source(file)
}

fn is_compiled_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        && is_native_program(path)
}

pub(crate) fn is_native_program(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

#[cfg(test)]
mod tests {
    use std::fs;

    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn a_role_follows_from_the_marks_of_a_tool() {
        let project = ScratchDir::new().unwrap();
        for file in [
            "pom.xml",
            "target/classes/A.class",
            "target/test-classes/copied.txt",
            "target/test-classes/written.txt",
            "src/test/resources/copied.txt",
            "build/notes.txt",
            "out/CMakeCache.txt",
            "env/pyvenv.cfg",
            ".cache/CACHEDIR.TAG",
            "src/a.o",
            "uv.lock",
        ] {
            let path = project.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let build_dir = |name| {
            let dir = project.path().join(name);
            let layout = runtimes().find_map(|it| it.build_layout(&dir, &View::default()));
            Role::BuildDir(layout.unwrap())
        };
        let source = Some(project.path().join("src/a.py"));
        for (path, role) in [
            ("target", build_dir("target")),
            ("target/test-classes/copied.txt", Role::BuildOutput { is_relocatable: true }),
            ("target/test-classes/written.txt", Role::State),
            ("build", Role::State),
            ("out", build_dir("out")),
            ("env", Role::Packages { is_relocatable: false }),
            ("web/node_modules", Role::Packages { is_relocatable: true }),
            (".cache", Role::State),
            ("src/a.o", Role::BuildOutput { is_relocatable: true }),
            ("uv.lock", Role::LockFile),
            ("src/__pycache__/a.cpython-312.pyc", Role::Bytecode { source }),
            ("src/__pycache__/a.b.cpython-312.pyc", Role::Bytecode { source: None }),
        ] {
            assert_eq!(role_of(&project.path().join(path), &View::default()), role, "{path}");
        }
    }
}
