//! Renames that would work on the real files, and that overlays refuse.
//!
//! An overlay cannot rename a directory of a lower layer, and no file can be renamed from one mount to
//! another. `mv` then copies, but `os.rename` and its like fail. So the supervisor copies for them.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use super::request::{Reply, Request};
use crate::files;

/// Both paths are free of links, and lie where the command may write.
pub(super) fn rename(request: &Request, from: &Path, to: &Path) -> Reply {
    let device =
        |path: &Path| path.ancestors().skip(1).find_map(|it| it.metadata().ok()).map(|it| it.dev());
    // An error is left for the kernel to give.
    if device(from) == device(to) && rename_or_copy(request, from, to).is_ok() {
        Reply::Done
    } else {
        Reply::Continue
    }
}

fn rename_or_copy(request: &Request, from: &Path, to: &Path) -> io::Result<()> {
    let (_from_dir, from) = pinned(request, from)?;
    let (_to_dir, to) = pinned(request, to)?;
    match std::fs::rename(&from, &to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        result => return result,
    }
    let draft = to.with_file_name(".etio-moving");
    let moved = files::copy(&from, &draft).and_then(|()| std::fs::rename(&draft, &to));
    files::remove(if moved.is_ok() { &from } else { &draft })?;
    moved
}

/// A path that leads into the command's view while the directory is held open. The supervisor is not
/// confined, so it must not be led out by a link that has appeared since the path was resolved.
fn pinned(request: &Request, path: &Path) -> io::Result<(OwnedFd, PathBuf)> {
    let (dir, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = rustix::fs::open(request.about("root"), flags, Mode::empty())?;
    let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
    let dir = openat2(root, dir, flags, Mode::empty(), within)?;
    let path = Path::new(&format!("/proc/self/fd/{}", dir.as_raw_fd())).join(name);
    Ok((dir, path))
}
