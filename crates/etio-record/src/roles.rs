//! Classifies files for other crates, with the knowledge of all runtimes.

use std::path::Path;

use etio_sandbox::{Role, View};

use crate::generated::Generated;
use crate::runtimes::registry;

/// Tells what an unversioned file or directory is for. This is an [`etio_sandbox::Classifier`].
pub fn role_of(path: &Path, view: &View) -> Role {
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
