//! The [`RuntimeInfo`] of all runtimes together, and the questions about files that it answers.
//!
//! The sandbox shows a test run the user's unversioned files whatever their names. A file's role
//! only decides what may carry over from one run to the next. So a build directory that no runtime
//! recognises starts from the user's own build in every run.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etio_sandbox::{FileRole, View};
use etio_syntax::Node;

use crate::runtime_info::RuntimeInfo;

const LOCK_FILE_SUFFIXES: [&str; 4] = [".lock", ".lockfile", "-lock.json", "-lock.yaml"];

/// A handle to the [`RuntimeInfo`] of every runtime. Values such as a command carry one, so that
/// they need not import the runtimes, which depend on those values.
///
/// The default is an empty registry.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Registry(pub(crate) &'static [&'static RuntimeInfo]);

impl Registry {
    pub(crate) fn infos(self) -> impl Iterator<Item = &'static RuntimeInfo> + Clone {
        self.0.iter().copied()
    }

    /// Concatenates one list of every runtime.
    pub(crate) fn all<T: 'static>(
        self,
        list: fn(&RuntimeInfo) -> &'static [T],
    ) -> impl Iterator<Item = &'static T> + Clone {
        self.infos().flat_map(list)
    }

    /// Whether an item in a production source file is compiled only for tests.
    pub(crate) fn is_test_item(self, item: Node) -> bool {
        self.infos().any(|info| (info.is_test_item)(item))
    }

    /// Classifies an unversioned file or directory by the marker files that each tool leaves.
    pub(crate) fn role_of(self, path: &Path, view: &View) -> FileRole {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(role) = self.infos().find_map(|info| (info.role_of)(path, &name, view)) {
            return role;
        }
        match view.locate(path) {
            Some(stored) if stored.is_dir() => self.role_of_dir(path, view),
            Some(stored) => self.role_of_file(&name, &stored),
            None => FileRole::State,
        }
    }

    fn role_of_dir(self, dir: &Path, view: &View) -> FileRole {
        // The probes that etio compiles into its cache count as packages too.
        let is_etio_cache = || {
            let cache = etio_process::cache_dir().and_then(|it| it.canonicalize().ok());
            cache.is_some_and(|cache| cache == dir)
        };
        let is_in_moved_cache = |suffix: &str| {
            let caches = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
            suffix
                .strip_prefix(".cache/")
                .zip(caches)
                .is_some_and(|(name, it)| it.join(name) == dir)
        };
        let mut suffixes = self.all(|info| info.package_dirs);
        if suffixes.any(|suffix| dir.ends_with(suffix) || is_in_moved_cache(suffix))
            || self.has_package_mark(dir, view)
            || dir.ends_with("etio") && is_etio_cache()
        {
            return FileRole::Packages { is_relocatable: false };
        }
        let layout = self.infos().find_map(|info| (info.build_layout)(dir, view));
        layout.map_or(FileRole::State, FileRole::BuildDir)
    }

    fn role_of_file(self, name: &str, stored: &Path) -> FileRole {
        // An unversioned source file was generated, and must stay with what was compiled from it.
        let is_build_output = || {
            self.has_extension(name.as_ref(), |info| info.built_extensions)
                || self.is_compiled_source(name.as_ref())
                || is_compiled_program(stored)
        };
        if LOCK_FILE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            FileRole::LockFile
        } else if is_build_output() {
            FileRole::BuildOutput { is_relocatable: true }
        } else {
            FileRole::State
        }
    }

    fn has_package_mark(self, dir: &Path, view: &View) -> bool {
        self.all(|info| info.package_marker_files).any(|name| view.exists(&dir.join(name)))
    }

    /// Whether the directory holds installed packages, a cache, or the downloads of a build.
    pub(crate) fn holds_libraries(self, dir: &Path, view: &View) -> bool {
        self.all(|info| info.library_dirs).any(|name| dir.ends_with(name))
            || self.has_package_mark(dir, view)
            || view.exists(&dir.join("CACHEDIR.TAG"))
    }

    pub(crate) fn is_compiled_source(self, path: &Path) -> bool {
        self.has_extension(path, |info| info.compiled_sources)
    }

    pub(crate) fn is_native_source(self, path: &Path) -> bool {
        self.has_extension(path, |info| info.native_sources)
    }

    fn has_extension(self, path: &Path, list: fn(&RuntimeInfo) -> &'static [&'static str]) -> bool {
        path.extension().is_some_and(|extension| self.all(list).any(|known| extension == *known))
    }
}

fn is_compiled_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        && is_native_program(path)
}

pub(crate) fn is_native_program(path: &Path) -> bool {
    // ELF, 64-bit Mach-O, and Mach-O for several processors, which starts as a class file does.
    const MAGIC_NUMBERS: [[u8; 4]; 3] = [*b"\x7fELF", *b"\xcf\xfa\xed\xfe", *b"\xca\xfe\xba\xbe"];
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && MAGIC_NUMBERS.contains(&magic)
        && path.extension() != Some("class".as_ref())
}
