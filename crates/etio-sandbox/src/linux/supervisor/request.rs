//! A system call that waits for the supervisor, and access to the thread that made it.

#![expect(unsafe_code, reason = "the requests of seccomp, which rustix lacks")]

use std::ffi::OsStr;
use std::fs;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::calls::{ARCHITECTURE, LastLink, PathArgument};
use crate::files;

const PAGE_SIZE: u64 = 4096;
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub(super) struct Request(libc::seccomp_notif);

pub(super) enum Reply {
    /// Let the kernel run the call.
    Continue,
    /// The supervisor has emulated the call, which returns success.
    Done,
    Fail(Errno),
}

/// A path as the calling thread sees it, and before any link is followed.
pub(super) struct Target {
    pub(super) path: PathBuf,
    pub(super) follows_last_link: bool,
}

/// From Linux 6.6, the supervisor can run on the processor of the thread that waits for it.
pub(super) fn prefer_direct_wake_up(listener: BorrowedFd) {
    // SAFETY: the request takes its flags by value.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

impl Request {
    /// `None` if the thread has died meanwhile.
    pub(super) fn receive(listener: BorrowedFd) -> Option<Self> {
        // SAFETY: the kernel asks for a zeroed structure, and fills it in.
        unsafe {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            let result =
                libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request);
            (result == 0).then_some(Self(request))
        }
    }

    pub(super) fn reply(self, listener: BorrowedFd, reply: Reply) {
        let (error, flags) = match reply {
            Reply::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Done => (0, 0),
            Reply::Fail(error) => (-error.raw_os_error(), 0),
        };
        let response = libc::seccomp_notif_resp { id: self.0.id, val: 0, error, flags };
        // SAFETY: the kernel only reads the structure. The call fails harmlessly if the thread has
        // died.
        unsafe {
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response)
        };
    }

    /// `None` for a call of another architecture, such as that of a 32-bit program.
    pub(super) fn number(&self) -> Option<libc::c_long> {
        (self.0.data.arch == ARCHITECTURE).then_some(self.0.data.nr.into())
    }

    pub(super) fn argument(&self, index: usize) -> u64 {
        self.0.data.args[index]
    }

    pub(super) fn integer(&self, index: usize) -> i32 {
        self.argument(index) as i32
    }

    /// An entry of the thread's directory in `/proc`.
    pub(super) fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0.pid).into()
    }

    pub(super) fn can_be_inspected(&self) -> bool {
        !fs::read_link(self.proc_path("cwd"))
            .is_err_and(|it| it.kind() == std::io::ErrorKind::PermissionDenied)
    }

    /// What `/proc` calls the file whose descriptor is the first argument, as in `socket:[123]`.
    pub(super) fn descriptor_name(&self) -> Option<PathBuf> {
        fs::read_link(self.proc_path(&format!("fd/{}", self.integer(0)))).ok()
    }

    /// Reads up to `length` bytes of the thread's memory, and fewer if the mapping ends.
    pub(super) fn memory_up_to(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let in_page = (PAGE_SIZE - address % PAGE_SIZE) as usize;
        self.memory(address, length).or_else(|_| self.memory(address, in_page.min(length)))
    }

    pub(super) fn memory(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes, which `bytes` has, and checks the rest.
        let read = unsafe {
            libc::process_vm_readv(self.0.pid as _, &raw const local, 1, &raw const remote, 1, 0)
        };
        if read == length as isize { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    pub(super) fn word(&self, address: u64) -> Result<u64, Errno> {
        let bytes = self.memory(address, size_of::<u64>())?;
        Ok(u64::from_ne_bytes(bytes.try_into().map_err(|_| Errno::FAULT)?))
    }

    /// Reads a C string one page at a time, because the next page may not be mapped.
    fn text(&self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let start = address.wrapping_add(text.len() as u64);
            let piece = self.memory(start, (PAGE_SIZE - start % PAGE_SIZE) as usize)?;
            let end = piece.iter().position(|&byte| byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(text);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The absolute path that the arguments name. Returns `None` for a pipe, a socket or a deleted
    /// file.
    pub(super) fn target(&self, argument: PathArgument) -> Result<Option<Target>, Errno> {
        let address = argument.path.map(|index| self.argument(index)).filter(|&it| it != 0);
        let text = address.map(|address| self.text(address)).transpose()?.unwrap_or_default();
        let descriptor = argument.descriptor.map(|index| self.integer(index));
        // A slash at the end makes the kernel follow a link.
        let follows_last_link = text.ends_with(b"/")
            || match argument.link {
                _ if text.is_empty() => false,
                LastLink::Followed => true,
                LastLink::NotFollowed => false,
                LastLink::ByFlags(index) => self.integer(index) & libc::AT_SYMLINK_NOFOLLOW == 0,
            };
        let path = self.absolute(OsStr::from_bytes(&text).as_ref(), descriptor)?;
        Ok(path.map(|path| Target { path, follows_last_link }))
    }

    pub(super) fn absolute(
        &self,
        path: &Path,
        descriptor: Option<i32>,
    ) -> Result<Option<PathBuf>, Errno> {
        if path.is_absolute() {
            return Ok(Some(path.to_owned()));
        }
        let start = match descriptor.filter(|&it| it != libc::AT_FDCWD) {
            Some(descriptor) => self.proc_path(&format!("fd/{descriptor}")),
            None => self.proc_path("cwd"),
        };
        let start = fs::read_link(start).map_err(|_| Errno::BADF)?;
        let is_deleted =
            path.as_os_str().is_empty() && start.as_os_str().as_bytes().ends_with(b" (deleted)");
        Ok((start.is_absolute() && !is_deleted).then(|| start.join(path)))
    }

    /// The path through which etio can access a file in the thread's view. `path` must contain no
    /// links.
    pub(super) fn outside_path(&self, path: &Path) -> PathBuf {
        let mut outside = self.proc_path("root").into_os_string();
        outside.push(path);
        outside.into()
    }

    /// A fast check of whether a file exists. Returns `None` if the path contains links or `..`.
    pub(super) fn exists_without_links(&self, path: &Path) -> Option<bool> {
        if path.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::open(self.proc_path("root"), flags, Mode::empty()).ok()?;
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        match rustix::fs::openat2(root, path, flags, Mode::empty(), resolve) {
            Ok(_) => Some(true),
            Err(error) => (error == Errno::NOENT).then_some(false),
        }
    }

    /// Follows links as the thread would. `before_link` may replace a link before it is read.
    pub(super) fn resolve(
        &self,
        target: &Target,
        mut before_link: impl FnMut(&Path),
    ) -> Result<PathBuf, Errno> {
        let own = self.proc_path("");
        let read_link = |path: &Path| {
            if path == Path::new("/proc/self") || path == Path::new("/proc/thread-self") {
                return Some(own.clone());
            }
            before_link(path);
            // With a PID namespace, this name of the thread's `/proc` directory is valid only on
            // the host.
            fs::read_link(if path.starts_with(&own) {
                path.to_owned()
            } else {
                self.outside_path(path)
            })
            .ok()
        };
        files::resolve(&target.path, target.follows_last_link, read_link).ok_or(Errno::LOOP)
    }
}
