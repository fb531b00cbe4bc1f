//! The command's parent process, which adopts the command's orphans and kills them at the end.
//!
//! As in [`super::child`], nothing here may allocate or take a lock.

#![expect(unsafe_code, reason = "system calls in a forked child")]

use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper,
    set_dumpable_behavior, setpgid, wait, waitpid,
};

use super::errno::checked;
use crate::linux::supervisor::Message;

/// Blocks all signals, so that etio's handlers cannot run in a forked child. Returns the previous
/// mask.
pub(super) fn block_signals() -> libc::sigset_t {
    // SAFETY: the sets are plain data that the calls fill in, and the default action needs no handler.
    unsafe {
        let mut all = zeroed();
        let mut before = zeroed();
        libc::sigfillset(&raw mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        before
    }
}

pub(super) fn restore_signals(mask: &libc::sigset_t) {
    // SAFETY: the set is one that the kernel filled in.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, null_mut()) };
}

/// Makes this process the reaper, and gives a descriptor that is readable when a child has ended.
pub(super) fn prepare() -> io::Result<OwnedFd> {
    set_child_subreaper(Some(getpid()))?;
    children(&mut [0; 1])?;
    // SAFETY: the set is plain data, and the new descriptor has no other owner.
    unsafe {
        let mut signals = zeroed();
        libc::sigaddset(&raw mut signals, libc::SIGCHLD);
        let file = checked(libc::signalfd(-1, &raw const signals, libc::SFD_CLOEXEC).into())?;
        Ok(OwnedFd::from_raw_fd(file as i32))
    }
}

/// Waits until the command ends, or until the outer process or etio hangs up or ends.
pub(super) fn run(command: Pid, files: [BorrowedFd; 4]) -> ! {
    let [child_signals, outer, channel, _] = files;
    // The reaper must survive a signal to the command's group, or to every process named etio.
    let _ = setpgid(None, None);
    let _ = rustix::thread::set_name(c"sandbox-reaper");
    close_all_but(files);
    let mut watched = files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN));
    'running: while poll(&mut watched, None).is_err()
        || watched[1..].iter().all(|it| it.revents().is_empty())
    {
        if !watched[0].revents().is_empty() {
            let _ = rustix::io::read(child_signals, &mut [0; size_of::<libc::signalfd_siginfo>()]);
        }
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            if child == command {
                let _ = rustix::io::write(outer, &status.as_raw().to_ne_bytes());
                report_cpu_time(channel);
                break 'running;
            }
        }
    }
    kill_descendants();
    exit(0)
}

/// Sends the command's CPU time. Only the reaper can measure it without including the sandbox's
/// overhead.
fn report_cpu_time(channel: BorrowedFd) {
    // SAFETY: the structure is plain data that the call fills in.
    let used = unsafe {
        let mut used: libc::rusage = zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut used);
        used
    };
    let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let time = microseconds(used.ru_utime) + microseconds(used.ru_stime);
    let mut message = [Message::CpuTime as u8; 1 + size_of::<u64>()];
    message[1..].copy_from_slice(&time.to_ne_bytes());
    let _ = rustix::io::write(channel, &message);
}

/// Kills all descendants. The reaper adopts the children of each killed process, and kills them in
/// the next round.
fn kill_descendants() {
    loop {
        let mut buffer = [0; 4096];
        let list = children(&mut buffer).unwrap_or_default();
        // Each id ends with a space, so an id without one was truncated.
        for id in list.split_inclusive(' ').filter_map(|id| id.strip_suffix(' ')?.parse().ok()) {
            let _ = Pid::from_raw(id).map(|child| kill_process(child, Signal::KILL));
        }
        let options = if list.is_empty() { WaitOptions::NOHANG } else { WaitOptions::empty() };
        if wait(options).is_err() {
            return;
        }
    }
}

fn children(buffer: &mut [u8]) -> io::Result<&str> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(c"/proc/thread-self/children", flags, Mode::empty())?;
    let length = rustix::io::read(file, &mut *buffer)?;
    Ok(str::from_utf8(&buffer[..length]).unwrap_or_default())
}

/// Runs in the outer process. Waits for the reaper, and exits with the status that the reaper
/// reports.
pub(super) fn exit_with_command_status(reaper: Pid, reports: BorrowedFd) -> ! {
    close_all_but([reports]);
    let _ = waitpid(Some(reaper), WaitOptions::empty());
    let mut status = libc::SIGKILL.to_ne_bytes();
    let _ = rustix::io::read(reports, &mut status);
    let status = i32::from_ne_bytes(status);
    if libc::WIFSIGNALED(status) {
        let signal = libc::WTERMSIG(status);
        // A core dump of this process would contain etio's memory.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        // SAFETY: the set is plain data, and the default action needs no handler.
        unsafe {
            let mut only = zeroed();
            libc::sigaddset(&raw mut only, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &raw const only, null_mut());
            libc::kill(getpid().as_raw_pid(), signal);
        }
    }
    exit(libc::WEXITSTATUS(status))
}

/// Closes all other descriptors. They include etio's pipes, whose readers wait until every copy is
/// closed.
fn close_all_but<const N: usize>(kept: [BorrowedFd; N]) {
    let mut kept = kept.map(|file| file.as_raw_fd() as u32);
    kept.sort_unstable();
    let mut first = 0;
    for next in kept.into_iter().chain([u32::MAX]) {
        if first < next && close_range(first, next - 1, 0).is_err() {
            exit(1);
        }
        first = next.saturating_add(1);
    }
}

pub(super) fn close_range(first: u32, last: u32, flags: u32) -> io::Result<()> {
    // SAFETY: callers either only set a flag, or never return to code that owns those descriptors.
    checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) }).map(drop)
}

pub(super) fn exit(code: i32) -> ! {
    // SAFETY: it runs no handlers and flushes nothing, which is what a copy of etio needs.
    unsafe { libc::_exit(code) }
}
