//! Emulates renames that would work on the host but that overlays refuse.
//!
//! An overlay cannot rename a directory of a lower layer, and no file can be renamed from one mount
//! to another. `mv` then falls back to copying, but `os.rename` and similar functions fail. So the
//! supervisor copies on their behalf.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use super::request::{Reply, Request};
use crate::files;

/// Both paths must have their links resolved, and must be writable for the command.
pub(super) fn rename(request: &Request, from: &Path, to: &Path) -> Reply {
    let device =
        |path: &Path| path.ancestors().skip(1).find_map(|it| it.metadata().ok()).map(|it| it.dev());
    // If the emulation fails, the kernel runs the call and reports the error itself.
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
    let temporary = to.with_file_name(".etio-moving");
    let moved = files::copy(&from, &temporary).and_then(|()| std::fs::rename(&temporary, &to));
    files::remove(if moved.is_ok() { &from } else { &temporary })?;
    moved
}

/// Opens the parent directory in the command's view, and returns a path that is valid while that
/// descriptor is open. The supervisor is not confined, so it must not follow a link that has
/// appeared since the path was resolved.
fn pinned(request: &Request, path: &Path) -> io::Result<(OwnedFd, PathBuf)> {
    let (dir, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = rustix::fs::open(request.proc_path("root"), flags, Mode::empty())?;
    let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
    let dir = openat2(root, dir, flags, Mode::empty(), within)?;
    let path = Path::new(&format!("/proc/self/fd/{}", dir.as_raw_fd())).join(name);
    Ok((dir, path))
}
