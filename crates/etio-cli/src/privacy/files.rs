//! Decides which files of the project are private, and so must not be shown.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etio_git::{NewFiles, WorkTree};
use etio_record::role_of;
use etio_sandbox::{FileRole, View};
use etio_secrets::{
    is_private_path, is_settings_path, is_source_or_config, is_table, is_text_path,
};

/// The read permission bits for the group and for others.
const READ_BY_OTHERS: u32 = 0o044;
/// This many files are sampled to learn which permissions the project's files usually have.
const SAMPLE_SIZE: usize = 64;
/// These four limits bound the search for secrets in a large directory of dependencies or data.
pub(super) const MAX_FILE_BYTES: u64 = 128 << 10;
const MAX_TOTAL_BYTES: u64 = 2 << 20;
const MAX_ENTRIES: usize = 5000;
const MAX_DEPTH: usize = 3;
/// Such files hold earlier test output. Treating their lines as secrets would mask the failure
/// messages of the current run.
const LOG_EXTENSIONS: [&str; 2] = ["log", "out"];

pub(super) struct PrivateFiles {
    root: PathBuf,
    /// The working directory. Paths in a result of `isolate` are relative to it, and paths in other
    /// results are relative to `root`.
    dir: PathBuf,
    ignored: HashSet<PathBuf>,
    /// Outside a repository this set holds the empty path, which stands for all files.
    untracked: HashSet<PathBuf>,
    /// The bits of [`READ_BY_OTHERS`] that most of the project's files have.
    usual_mode: u32,
}

impl PrivateFiles {
    /// Also returns a warning if git could not list the ignored and untracked files.
    pub(super) fn discover(dir: &Path) -> (Self, Option<String>) {
        let Ok(tree) = WorkTree::discover(dir) else {
            return (Self::without_git(dir, dir), None);
        };
        match tree.new_files().and_then(|new| Ok((new, tree.sample_of_files(SAMPLE_SIZE)?))) {
            Ok((new, sample)) => (Self::new(tree.root(), dir, new, &sample), None),
            Err(error) => {
                let warning =
                    format!("cannot list the ignored files, so they may be shown: {error}");
                (Self::without_git(tree.root(), dir), Some(warning))
            }
        }
    }

    fn without_git(root: &Path, dir: &Path) -> Self {
        let new = NewFiles { ignored: Vec::new(), untracked: vec![PathBuf::new()] };
        Self::new(root, dir, new, &entries(root, Path::new("")))
    }

    fn new(root: &Path, dir: &Path, new: NewFiles, sample: &[PathBuf]) -> Self {
        let modes = Vec::from_iter(sample.iter().filter_map(|path| mode(&root.join(path))));
        let is_usual =
            |bit: &u32| 2 * modes.iter().filter(|&it| it & bit != 0).count() >= modes.len();
        Self {
            root: root.to_owned(),
            dir: dir.to_owned(),
            ignored: new.ignored.into_iter().collect(),
            untracked: new.untracked.into_iter().collect(),
            usual_mode: [0o040, 0o004].into_iter().filter(is_usual).sum(),
        }
    }

    /// `file` is a path from a result. A symbolic link to a private file is private too.
    pub(super) fn contains(&self, file: &str) -> bool {
        // The path counts as relative to the working directory only if it exists there. Otherwise
        // every path would be private when etio runs in an ignored build directory.
        let from_dir = Some(self.dir.join(file)).filter(|path| path.exists());
        from_dir.iter().chain([&self.root.join(file)]).any(|path| {
            let real = path.canonicalize().ok();
            self.is_private(path) || real.is_some_and(|real| self.is_private(&real))
        })
    }

    fn is_private(&self, absolute: &Path) -> bool {
        let Ok(path) = absolute.strip_prefix(&self.root) else {
            return absolute.file_name().is_some_and(|name| is_private_path(name.as_ref()))
                || self.is_restricted(absolute);
        };
        let is_in = |listed: &HashSet<PathBuf>| path.ancestors().any(|it| listed.contains(it));
        is_in(&self.ignored) || (is_in(&self.untracked) && self.looks_private(path))
    }

    fn looks_private(&self, path: &Path) -> bool {
        let mut below_root = path.ancestors().filter(|it| !it.as_os_str().is_empty());
        is_private_path(path) || below_root.any(|it| self.is_restricted(&self.root.join(it)))
    }

    /// Whether fewer users may read the file than is usual in this project.
    fn is_restricted(&self, absolute: &Path) -> bool {
        mode(absolute).is_some_and(|mode| self.usual_mode & READ_BY_OTHERS & !mode != 0)
    }

    /// Returns the relative path and the text of each private file that may hold secrets.
    pub(super) fn texts(&self) -> Vec<(PathBuf, String)> {
        let mut paths = self.candidates();
        // The likeliest files are read first, in case the limit on the total size is reached.
        paths.sort_by_cached_key(|path| {
            (!is_private_path(path), is_table(path), !is_settings_path(path))
        });
        let mut texts = Vec::new();
        let mut total = 0;
        for path in paths {
            let absolute = self.root.join(&path);
            let size = absolute.metadata().map_or(u64::MAX, |file| file.len());
            // The start of a large table is still read, because messages mostly quote its first
            // rows.
            let size = if is_table(&path) { size.min(MAX_FILE_BYTES) } else { size };
            if size > MAX_FILE_BYTES || total + size > MAX_TOTAL_BYTES {
                continue;
            }
            // An unreadable file can be skipped, because the tests cannot read it either.
            let mut bytes = Vec::new();
            let read =
                File::open(absolute).and_then(|file| file.take(size).read_to_end(&mut bytes));
            if read.is_ok() && (is_text_path(&path) || !etio_text::is_binary(&bytes)) {
                total += size;
                texts.push((path, searchable_text(&bytes)));
            }
        }
        texts
    }

    /// Searches the ignored and untracked paths, breadth first, for files that may hold secrets.
    fn candidates(&self) -> Vec<PathBuf> {
        let mut listed = Vec::from_iter(self.ignored.iter().chain(&self.untracked).cloned());
        listed.sort();
        let max_seen = listed.len() + MAX_ENTRIES;
        let mut seen = listed.len();
        // Outside a repository the root may be the home directory, so subdirectories are skipped.
        let first_depth = if self.untracked.contains(Path::new("")) { MAX_DEPTH - 1 } else { 0 };
        let mut pending = VecDeque::from_iter(listed.into_iter().map(|path| (path, first_depth)));
        let mut found = Vec::new();
        while let Some((path, depth)) = pending.pop_front() {
            let absolute = self.root.join(&path);
            if absolute.is_file() {
                found.extend(self.may_hold_secrets(&path, depth).then_some(path));
            } else if depth < MAX_DEPTH && seen < max_seen && !is_tool_directory(&absolute) {
                let inner = entries(&self.root, &path);
                seen += inner.len();
                pending.extend(inner.into_iter().take(MAX_ENTRIES).map(|it| (it, depth + 1)));
            }
        }
        found
    }

    /// An ignored directory mostly holds build output, so source files inside one are not read.
    fn may_hold_secrets(&self, path: &Path, depth: usize) -> bool {
        let is_log = LOG_EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref()));
        let is_likely =
            is_settings_path(path) || is_table(path) || (depth == 0 && is_source_or_config(path));
        !is_log
            && (self.looks_private(path) || (is_likely && self.is_private(&self.root.join(path))))
    }
}

fn is_tool_directory(dir: &Path) -> bool {
    dir.ends_with(".git")
        || dir.join("CACHEDIR.TAG").exists()
        || matches!(role_of(dir, &View::default()), FileRole::Packages { .. })
}

/// Lists a directory in sorted order. `dir` and the returned paths are relative to `root`.
fn entries(root: &Path, dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(dir)).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| dir.join(entry.file_name())));
    paths.sort();
    paths
}

fn mode(path: &Path) -> Option<u32> {
    Some(path.metadata().ok()?.permissions().mode())
}

/// The text in which to look for secrets. In Windows PowerShell, `>>` appends UTF-16 to any file,
/// and without its NUL bytes that part reads like the rest.
pub(super) fn searchable_text(bytes: &[u8]) -> String {
    etio_text::decode_with_unix_newlines(bytes).replace('\0', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `app.py` is tracked with the mode `usual`, `out` is ignored, and all else is untracked.
    /// The working directory is `out`.
    fn private_among(usual: u32, others: &[(&str, u32)]) -> Vec<String> {
        let scratch = etio_process::ScratchDir::new().unwrap();
        let root = scratch.path();
        for &(name, mode) in others.iter().chain(&[("app.py", usual)]) {
            fs::write(root.join(name), "").unwrap();
            fs::set_permissions(root.join(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        std::os::unix::fs::symlink(".env", root.join("link.py")).unwrap();
        let untracked = others.iter().map(|it| it.0.into()).collect();
        let new = NewFiles { ignored: vec!["out/".into()], untracked };
        let files = PrivateFiles::new(root, &root.join("out"), new, &["app.py".into()]);
        let names = others.iter().map(|it| it.0).chain(["app.py", "out/a/b.py", "link.py"]);
        names.filter(|name| files.contains(name)).map(str::to_owned).collect()
    }

    #[test]
    fn a_mode_counts_only_if_it_is_stricter_than_the_usual_one() {
        let others = [(".env", 0o644), ("new.py", 0o644), ("mine.py", 0o600)];
        assert_eq!(private_among(0o644, &others), [".env", "mine.py", "out/a/b.py", "link.py"]);
        assert_eq!(private_among(0o600, &others), [".env", "out/a/b.py", "link.py"]);
    }
}
