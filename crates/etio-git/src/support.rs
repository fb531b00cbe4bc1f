//! Files that git does not track and tests may still need: a generated `_version.py`, or a compiled
//! extension. Every revision gets today's copy of them.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// An ignored file or folder beyond either limit is left behind.
const MOST_BYTES: u64 = 256 << 20;
const MOST_FILES: usize = 10_000;

/// What tools rebuild by themselves. Bytecode would even run in place of the revision's source.
const CACHES: [&str; 7] =
    [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox"];

#[derive(Default)]
pub(crate) struct Support {
    /// From the root. A folder sorts before what it holds.
    pub(crate) paths: BTreeSet<PathBuf>,
    pub(crate) too_large: Vec<PathBuf>,
}

fn is_disposable(path: &Path) -> bool {
    CACHES.iter().any(|name| path.ends_with(name))
        || path.join("CACHEDIR.TAG").exists()
        || etio_process::is_environment(path)
        || is_tied_to_its_place(path)
}

/// What a build tool made for the user's own tree. In a copy it would build that tree, or keep
/// classes whose source is gone.
fn is_tied_to_its_place(path: &Path) -> bool {
    let is_beside = |names: &[&str]| names.iter().any(|name| path.with_file_name(name).exists());
    match path.file_name().and_then(|name| name.to_str()) {
        Some("CMakeCache.txt" | "CMakeFiles" | "CTestTestfile.cmake") => true,
        Some("Makefile" | "build.ninja") => is_beside(&["CMakeFiles"]),
        Some("target") => is_beside(&["pom.xml"]),
        Some("build" | ".gradle") => is_beside(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ]),
        _ => false,
    }
}

/// A compiler's output is no change of the user's, even if git does not ignore it.
pub(crate) fn is_built(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let mut magic = [0; 4];
    ["class", "a"].iter().any(|ending| path.extension() == Some(ending.as_ref()))
        || is_tied_to_its_place(&root.join(path))
        || folders.any(|folder| root.join(folder).join("CMakeCache.txt").exists())
        || fs::File::open(root.join(path)).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\x7fELF"
}

impl Support {
    /// Takes in a file, or a folder with all that is not disposable in it.
    pub(crate) fn add(&mut self, root: &Path, top: &Path) {
        let (mut pending, mut found, mut bytes) = (vec![top.to_owned()], Vec::new(), 0);
        while let Some(path) = pending.pop() {
            let absolute = root.join(&path);
            let Ok(metadata) = absolute.symlink_metadata() else { continue };
            let is_special = !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink());
            if is_special || is_disposable(&absolute) {
                continue;
            }
            if metadata.is_dir() {
                let entries = fs::read_dir(&absolute).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| path.join(entry.file_name())));
            }
            bytes += metadata.len();
            found.push(path);
            if bytes > MOST_BYTES || found.len() > MOST_FILES {
                return self.too_large.push(top.to_owned());
            }
        }
        self.paths.extend(found);
    }

    /// Copies what the checkout lacks. A revision's own version of a file stays.
    pub(crate) fn supply(&self, root: &Path, checkout: &Path) -> io::Result<()> {
        for path in &self.paths {
            let (from, to) = (root.join(path), checkout.join(path));
            if to.symlink_metadata().is_ok() || leads_out(&to, checkout) {
                continue;
            }
            match copy(&from, &to) {
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                // It is gone or unreadable, or this revision has a file where its folder would be.
                _ => {}
            }
        }
        Ok(())
    }
}

/// Whether a link of this revision would send the write somewhere else.
fn leads_out(path: &Path, checkout: &Path) -> bool {
    path.ancestors().take_while(|&folder| folder != checkout).any(Path::is_symlink)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if metadata.is_dir() {
        fs::create_dir(to)
    } else if metadata.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    } else {
        etio_process::copy_with_time(from, to)
    }
}

/// A build of an older revision rewrites such a file for itself, and spoils it for newer ones.
pub(crate) fn pins_versions(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".lock", ".lockfile", "-lock.json", "-lock.yaml"].iter().any(|ending| name.ends_with(ending))
}

/// Whether no test has written to a supplied copy.
pub(crate) fn is_intact(original: &Path, copy: &Path) -> bool {
    let stamp = |path: &Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    !copy.is_file() || stamp(original) == stamp(copy)
}

/// Tells whether a path lies in a cache or an environment, looking at each folder once.
pub(crate) struct Disposable<'a> {
    root: &'a Path,
    is_such: fn(&Path) -> bool,
    known: HashMap<PathBuf, bool>,
}

impl<'a> Disposable<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self { root, is_such: is_disposable, known: HashMap::new() }
    }

    /// Only the folders of installed packages, which take long to make again.
    pub(crate) fn environments(root: &'a Path) -> Self {
        let is_such = |it: &Path| {
            [".tox", ".nox"].iter().any(|name| it.ends_with(name))
                || etio_process::is_environment(it)
        };
        Self { is_such, ..Self::new(root) }
    }

    pub(crate) fn holds(&mut self, path: &Path) -> bool {
        path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).any(|folder| {
            *self
                .known
                .entry(folder.to_owned())
                .or_insert_with(|| (self.is_such)(&self.root.join(folder)))
        })
    }
}
