//! A scratch copy of the working directory, which is restored before each run.
//!
//! The files that the command names are copied, and so are other small files up to a budget. The
//! rest are symlinked, so that the program can read them but not change them.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

const UNNAMED_ENTRIES: usize = 200;
const MAX_UNNAMED_FILE_SIZE: u64 = 1 << 20;
const UNNAMED_BYTES: u64 = 16 << 20;

enum Kind {
    Dir,
    File,
    Link,
}

struct Entry {
    original: PathBuf,
    kind: Kind,
    /// The inode, the mode and the times of the copy when it was made, to tell whether a run
    /// changed it.
    stamp: Option<[i64; 5]>,
}

pub(crate) struct WorkCopy {
    root: PathBuf,
    /// The copy of the working directory. It is nested in `root` by as many levels as the command's
    /// arguments climb with `..`.
    pub(crate) dir: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
}

fn stamp(metadata: &Metadata) -> [i64; 5] {
    let changed = if metadata.is_dir() {
        [0; 3]
    } else {
        [metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()]
    };
    [metadata.ino() as i64, metadata.mode().into(), changed[0], changed[1], changed[2]]
}

/// Whether a file is an ELF executable or shared library. These are not copied, so that their paths
/// are the same in every run.
fn is_binary(path: &Path) -> bool {
    let mut start = [0; 18];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    is_read && start.starts_with(b"\x7fELF") && matches!(start[16], 2 | 3)
}

impl WorkCopy {
    /// Decides what to copy and what to link. Each of `args` may name a file, as a whole or after
    /// `=`.
    pub(crate) fn plan(original: &Path, root: PathBuf, args: &[String]) -> Self {
        let args =
            args.iter().flat_map(|arg| [arg.as_str(), arg.rsplit('=').next().unwrap_or(arg)]);
        let args: Vec<_> =
            args.map(Path::new).filter(|it| it.is_relative() && it.file_name().is_some()).collect();
        let climb = args.iter().map(|arg| arg.iter().filter(|part| *part == "..").count()).max();
        let top = original.ancestors().nth(climb.unwrap_or(0)).unwrap_or(Path::new("/"));
        let resolve = |arg: &&Path| {
            Some(original.join(arg.parent()?).canonicalize().ok()?.join(arg.file_name()?))
        };
        let named: Vec<_> = args.iter().filter_map(resolve).collect();

        let mut entries = BTreeMap::new();
        let mut bytes = 0;
        let mut waiting = VecDeque::from([(top.to_owned(), root.clone())]);
        while let Some((source, copy)) = waiting.pop_front() {
            let Ok(metadata) = source.symlink_metadata() else { continue };
            let is_named = named.iter().any(|it| it.starts_with(&source) || source.starts_with(it));
            let is_hidden =
                source.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
            let has_room =
                entries.len() + waiting.len() < UNNAMED_ENTRIES && source.starts_with(original);
            let is_small = metadata.len() <= MAX_UNNAMED_FILE_SIZE && bytes < UNNAMED_BYTES;
            let kind = if metadata.is_dir()
                && (is_named || original.starts_with(&source) || has_room && !is_hidden)
            {
                let names =
                    fs::read_dir(&source).into_iter().flatten().flatten().map(|it| it.file_name());
                let mut names: Vec<_> =
                    names.filter(|it| !root.starts_with(source.join(it))).collect();
                names.sort();
                waiting.extend(names.iter().map(|name| (source.join(name), copy.join(name))));
                Kind::Dir
            } else if metadata.is_file()
                && (is_named || is_small && entries.len() < UNNAMED_ENTRIES)
                && !is_binary(&source)
            {
                bytes += metadata.len();
                Kind::File
            } else {
                Kind::Link
            };
            entries.insert(copy, Entry { original: source, kind, stamp: None });
        }
        let dir = root.join(original.strip_prefix(top).unwrap_or(Path::new("")));
        Self { root, dir, entries }
    }

    /// Removes the files that a run created or changed, and then recreates those that are missing.
    pub(crate) fn restore(&mut self) -> io::Result<()> {
        let mut changed = Vec::new();
        let is_unchanged = |found: &DirEntry| {
            let Ok(metadata) = found.metadata() else { return false };
            let entry = self.entries.get(found.path());
            let is_unchanged = entry.is_some_and(|entry| entry.stamp == Some(stamp(&metadata)));
            if !is_unchanged {
                changed.push((found.path().to_owned(), metadata.is_dir()));
            }
            is_unchanged
        };
        // The walk does not enter a changed directory, since that is removed as a whole.
        let walk = WalkDir::new(&self.root).follow_root_links(false);
        walk.into_iter().filter_entry(is_unchanged).for_each(drop);
        for (path, is_dir) in changed {
            if is_dir { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
        for (path, entry) in self.entries.iter_mut().filter(|it| it.0.symlink_metadata().is_err()) {
            match entry.kind {
                Kind::Dir => fs::create_dir(path)?,
                Kind::File if copy(&entry.original, path).is_ok() => {}
                // An unreadable file is linked, so that the program gets the same error for it.
                Kind::File | Kind::Link => symlink(&entry.original, path)?,
            }
            entry.stamp = Some(stamp(&path.symlink_metadata()?));
        }
        Ok(())
    }
}

fn copy(original: &Path, path: &Path) -> io::Result<()> {
    fs::copy(original, path)?;
    File::open(path)?.set_modified(original.metadata()?.modified()?)
}
