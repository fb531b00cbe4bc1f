//! What the sandbox must know of the machine's directories and mounts.

use std::collections::BTreeSet;
use std::ffi::{CString, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
/// The devices that store nothing.
pub(crate) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// An overlay can only copy up a file whose owner and group exist in the namespace.
pub(crate) fn can_copy_up(metadata: &Metadata) -> bool {
    geteuid().is_root()
        || (metadata.uid(), metadata.gid()) == (geteuid().as_raw(), getegid().as_raw())
}

pub(crate) fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

pub(crate) fn has_mounts_inside(dir: &Path, mount_points: &BTreeSet<PathBuf>) -> bool {
    mount_points.iter().any(|point| point != dir && point.starts_with(dir))
}

pub(crate) fn mount_points() -> io::Result<BTreeSet<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4)).map(unescaped).collect())
}

/// Decodes a field of the mount table, which escapes white space and backslashes in octal, as in
/// `\040`.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte: u8, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}
