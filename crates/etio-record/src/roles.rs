//! Classifies files for other crates, with the knowledge of all runtimes.

use std::path::Path;

use etio_sandbox::{FileRole, View};

use crate::generated::Generated;
use crate::runtimes::registry;

/// Tells what an unversioned file or directory is for. This is an [`etio_sandbox::Classifier`].
pub fn role_of(path: &Path, view: &View) -> FileRole {
    registry().role_of(path, view)
}

/// Whether a native program or library may be compiled from this file.
pub fn is_native_source(path: &Path) -> bool {
    registry().is_native_source(path)
}

/// Whether this file says which tests are built.
pub fn is_build_file(path: &Path) -> bool {
    registry().all(|info| info.build_files).any(|name| path.ends_with(name))
}

impl<'a> Generated<'a> {
    pub fn within(root: &'a Path) -> Self {
        Self::new(root, registry())
    }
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
            let layout =
                registry().infos().find_map(|it| (it.build_layout)(&dir, &View::default()));
            FileRole::BuildDir(layout.unwrap())
        };
        let source = Some(project.path().join("src/a.py"));
        for (path, role) in [
            ("target", build_dir("target")),
            ("target/test-classes/copied.txt", FileRole::BuildOutput { is_relocatable: true }),
            ("target/test-classes/written.txt", FileRole::State),
            ("build", FileRole::State),
            ("out", build_dir("out")),
            ("env", FileRole::Packages { is_relocatable: false }),
            ("web/node_modules", FileRole::Packages { is_relocatable: true }),
            (".cache", FileRole::State),
            ("src/a.o", FileRole::BuildOutput { is_relocatable: true }),
            ("uv.lock", FileRole::LockFile),
            ("src/__pycache__/a.cpython-312.pyc", FileRole::Bytecode { source }),
            ("src/__pycache__/a.b.cpython-312.pyc", FileRole::Bytecode { source: None }),
        ] {
            assert_eq!(role_of(&project.path().join(path), &View::default()), role, "{path}");
        }
    }
}
