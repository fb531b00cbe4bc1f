//! File operations that never follow a symbolic link in the last component of a path.

use std::collections::BTreeSet;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::Access;

/// Directories whose entries are devices or kernel state, and cannot be copied.
pub(crate) const KERNEL_DIRS: [&str; 3] = ["/dev", "/proc", "/sys"];
const MAX_LINKS: usize = 40;

/// A fingerprint that changes when a file's content or mode changes, or when the file is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl FileStamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        Self { inode: metadata.ino(), size: metadata.len(), changed }
    }

    /// Compares only the change times, because an overlay gives a file another inode but keeps its
    /// times.
    pub(crate) fn has_same_time_as(self, other: Self) -> bool {
        self.changed == other.changed
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }
}

pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn is_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

pub(crate) fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

/// Whether this is a whiteout, which is how an overlay marks a file as deleted.
pub(crate) fn is_whiteout(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device() && metadata.rdev() == 0
}

/// The sorted paths in a directory. The list is empty if the directory cannot be read.
pub(crate) fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
    paths.sort();
    paths
}

/// All regular files below a directory, without following links.
pub(crate) fn all_below(dir: &Path) -> Vec<PathBuf> {
    let mut pending = entries(dir);
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => pending.extend(entries(&path)),
            Ok(metadata) if metadata.is_file() => files.push(path),
            _ => {}
        }
    }
    files
}

/// Replaces the prefix `old` of `path` with `new`.
pub(crate) fn rebased(path: &Path, old: &Path, new: &Path) -> PathBuf {
    let inner = path.strip_prefix(old).unwrap_or(path);
    new.components().chain(inner.components()).collect()
}

/// Lets the owner list and change a directory, which a test may have locked.
pub(crate) fn unlock(dir: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.mode() & 0o700 == 0o700 {
        return Ok(());
    }
    fs::set_permissions(dir, Permissions::from_mode(metadata.mode() | 0o700))
}

/// Removes a file or a whole directory. A missing path is not an error.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if !metadata.is_dir() {
        return fs::remove_file(path);
    }
    unlock(path, &metadata)?;
    entries(path).iter().try_for_each(|entry| remove(entry))?;
    fs::remove_dir(path)
}

/// As [`remove`], but does nothing if a directory on the way from `top` has become a link.
pub(crate) fn remove_below(path: &Path, top: &Path) -> io::Result<()> {
    if has_link_below(path.parent().unwrap_or(top), top) { Ok(()) } else { remove(path) }
}

pub(crate) fn has_link_below(path: &Path, top: &Path) -> bool {
    path.ancestors().take_while(|&dir| dir != top).any(Path::is_symlink)
}

/// Copies a file, a link or a whole directory, with modes and times. `to` must not exist.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if metadata.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if metadata.is_file() {
        etio_process::copy_with_time(from, to)
    } else if metadata.is_dir() {
        fs::create_dir(to)?;
        entries(from).iter().try_for_each(|entry| copy(entry, &rebased(entry, from, to)))?;
        fs::set_permissions(to, metadata.permissions())
    } else {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Copies a file with its mode. The copy gets the current time, which `fs::copy` does not give it on
/// macOS.
pub(crate) fn copy_as_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    let mut copy = fs::File::create(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_permissions(source.metadata()?.permissions())
}

/// Resolves `.`, `..` and symbolic links in an absolute path, using `read_link` to read links.
/// Unlike with `canonicalize`, the path need not exist. Returns `None` if the links form a loop.
pub(crate) fn resolve(
    path: &Path,
    follows_last_link: bool,
    mut read_link: impl FnMut(&Path) -> Option<PathBuf>,
) -> Option<PathBuf> {
    let reversed = |path: &Path| Vec::from_iter(path.iter().rev().map(ToOwned::to_owned));
    let mut pending = reversed(path);
    let mut resolved = PathBuf::from("/");
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name == ".." {
            resolved.pop();
        } else if name != "." {
            // The root, as the first component of an absolute link, replaces all before it.
            resolved.push(&name);
            let may_follow = name != "/" && (follows_last_link || !pending.is_empty());
            if let Some(target) = may_follow.then(|| read_link(&resolved)).flatten() {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                resolved.pop();
                pending.extend(reversed(&target));
            }
        }
    }
    Some(resolved)
}

/// Whether `path` is one of `paths`, or a directory that contains one of them.
pub(crate) fn is_ancestor_of_any(path: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    paths.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_resolved_before_the_dots_that_follow_them() {
        let links = [("/a/up", "../b/c"), ("/b/root", "/a"), ("/loop", "loop")];
        let read_link = |path: &Path| {
            links.iter().find(|link| Path::new(link.0) == path).map(|link| link.1.into())
        };
        for (path, follows_last_link, expected) in [
            ("/a/./up/../x", true, Some("/b/x")),
            ("/b/root/up", true, Some("/b/c")),
            ("/b/root/up", false, Some("/a/up")),
            ("/../a", true, Some("/a")),
            ("/loop/x", false, None),
        ] {
            let resolved = resolve(path.as_ref(), follows_last_link, read_link);
            assert_eq!(resolved, expected.map(PathBuf::from), "{path}");
        }
    }
}
