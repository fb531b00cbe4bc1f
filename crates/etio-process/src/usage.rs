//! The time that a command took.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub wall: Duration,
    /// It includes the time of all descendants that were waited for.
    pub cpu: Duration,
}

#[expect(unsafe_code, reason = "neither std nor rustix gives a child's resource usage")]
pub(crate) fn wait(child: Child, began: Instant) -> io::Result<(ExitStatus, Usage)> {
    let (process, mut status) = (child.id().cast_signed(), 0);
    // SAFETY: the structure is plain data.
    let mut used: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the call only fills in these two values, and nothing else can wait for this child.
    while unsafe { libc::wait4(process, &raw mut status, 0, &raw mut used) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    let cpu = duration(used.ru_utime) + duration(used.ru_stime);
    Ok((ExitStatus::from_raw(status), Usage { wall: began.elapsed(), cpu }))
}
