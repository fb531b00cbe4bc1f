//! What the files that no revision has are for, by the marks that each tool leaves.
//!
//! The sandbox shows a trial the user's files whatever their names. The roles only say what may
//! carry over, so a build that is not known here starts from the user's own in each trial.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etio_sandbox::{Role, View};

use crate::build_layouts::{GRADLE_FILES, is_copied_resource, layout_of};

/// Folders of packages, by the end of their path.
const PACKAGE_FOLDERS: [&str; 24] = [
    ".bun",
    ".cache/bazel",
    ".cache/coursier",
    ".cache/huggingface",
    ".cache/ms-playwright",
    ".cache/node",
    ".cache/pip",
    ".cache/pypoetry",
    ".cache/torch",
    ".cache/uv",
    ".cache/yarn",
    ".conan2",
    ".eggs",
    ".gem",
    ".gradle",
    ".ivy2",
    ".m2",
    ".npm",
    ".nuget",
    ".rustup",
    "dist-packages",
    "pkg/mod",
    "share/uv",
    "site-packages",
];
/// Compiled files, and the lists of headers without which `make` would take them for fresh.
const BUILT_EXTENSIONS: [&str; 12] =
    ["P", "Plo", "Po", "a", "class", "d", "dep", "gch", "la", "lo", "o", "so"];
/// A source that no revision has was generated, and must stay with what was compiled from it.
pub(crate) const SOURCE_EXTENSIONS: [&str; 12] =
    ["S", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "inc", "java", "kt", "rs"];
const NODE_CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
const LOCK_ENDINGS: [&str; 4] = [".lock", ".lockfile", "-lock.json", "-lock.yaml"];

/// A [`etio_sandbox::Classifier`].
pub fn role_of(path: &Path, view: &View) -> Role {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_beside = |names: &[&str]| names.iter().any(|it| view.exists(&path.with_file_name(it)));
    let is_tied_to_its_place = match &*name {
        ".nox" | ".tox" | ".ninja_deps" | ".ninja_log" | ".rustc_info.json" => true,
        "CMakeCache.txt" | "CMakeFiles" | "CTestTestfile.cmake" => true,
        "Makefile" | "build.ninja" => is_beside(&["CMakeFiles"]),
        ".gradle" => is_beside(&GRADLE_FILES),
        _ => false,
    };
    if is_tied_to_its_place {
        Role::BuildOutput { is_relocatable: false }
    } else if name == "__pycache__" || path.parent().is_some_and(|it| it.ends_with("__pycache__")) {
        Role::Bytecode { source: source_of_bytecode(path, &name) }
    } else if NODE_CACHES.contains(&&*name)
        && path.parent().is_some_and(|it| it.ends_with("node_modules"))
    {
        Role::Cache
    } else if name == "node_modules" {
        Role::Packages { is_relocatable: true }
    } else {
        match view.locate(path) {
            Some(stored) if stored.is_dir() => role_of_folder(path, view),
            Some(_) if is_copied_resource(path, view) => Role::BuildOutput { is_relocatable: true },
            Some(stored) => role_of_file(&name, &stored),
            None => Role::State,
        }
    }
}

fn role_of_folder(folder: &Path, view: &View) -> Role {
    let holds = |names: &[&str]| names.iter().any(|name| view.exists(&folder.join(name)));
    // The homes of Cargo and Gradle may be anywhere. The probes that etio compiles are packages too.
    let is_known = PACKAGE_FOLDERS.iter().any(|ending| folder.ends_with(ending))
        || holds(&[".package-cache", "caches/modules-2"])
        || folder.ends_with("etio")
            && etio_process::cache_folder()
                .is_some_and(|it| it.canonicalize().is_ok_and(|it| it == folder));
    if is_known || holds(&["pyvenv.cfg", "conda-meta"]) {
        Role::Packages { is_relocatable: false }
    } else if let Some(layout) = layout_of(folder, view) {
        Role::BuildFolder(layout)
    } else if folder.ends_with("go-build") {
        Role::BuildOutput { is_relocatable: true }
    } else {
        Role::State
    }
}

fn role_of_file(name: &str, stored: &Path) -> Role {
    let extension = name.rsplit_once('.').unwrap_or_default().1;
    if LOCK_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        Role::LockFile
    } else if BUILT_EXTENSIONS.contains(&extension)
        || SOURCE_EXTENSIONS.contains(&extension)
        || is_compiled_program(stored)
    {
        Role::BuildOutput { is_relocatable: true }
    } else {
        Role::State
    }
}

/// Whether a person may have written a file that counts as build output. The sources of D end in `d`.
pub(crate) fn may_be_source(file: &Path) -> bool {
    file.extension()
        .is_some_and(|it| it == "d" || SOURCE_EXTENSIONS.iter().any(|known| it == *known))
}

fn is_compiled_program(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

/// Python takes bytecode for fresh if its source has the same size and the same second.
fn source_of_bytecode(path: &Path, name: &str) -> Option<PathBuf> {
    let (module, tags) = name.split_once('.')?;
    // With a further dot in front of the interpreter's tag, the module's name is not certain.
    tags.starts_with("cpython-").then_some(path.parent()?.with_file_name(format!("{module}.py")))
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
        let build_folder = |name| {
            Role::BuildFolder(layout_of(&project.path().join(name), &View::default()).unwrap())
        };
        let source = Some(project.path().join("src/a.py"));
        for (path, role) in [
            ("target", build_folder("target")),
            ("target/test-classes/copied.txt", Role::BuildOutput { is_relocatable: true }),
            ("target/test-classes/written.txt", Role::State),
            ("build", Role::State),
            ("out", build_folder("out")),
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
