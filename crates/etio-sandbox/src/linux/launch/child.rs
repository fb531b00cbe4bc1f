//! What happens between fork and exec.
//!
//! The forked child becomes three processes. The *outer process* stays outside the sandbox and
//! exits with the command's status, so that etio can wait for it. The second is the *reaper*, which
//! is also process 1 if there are namespaces. The third drops its privileges and executes the
//! command.
//!
//! All three are forks of a multithreaded process, so nothing here may allocate or take a lock.

#![expect(unsafe_code, reason = "system calls between fork and exec")]

use std::ffi::{CStr, CString};
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::{env, fs};

use rustix::fs::{Mode, OFlags};
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SocketFlags, SocketType, sendmsg,
    socket_with, socketpair,
};
use rustix::process::{Pid, PidfdFlags, chdir, getegid, geteuid, getpid, pidfd_open};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::errno::checked;
use super::filter::{Filter, LISTENER_MESSAGE_FLAGS};
use super::mounts::Mounts;
use super::reaper;
use crate::Network;
use crate::linux::machine::c_string;
use crate::linux::rules::Rules;
use crate::linux::supervisor::Message;

pub(crate) enum Confinement {
    Namespaces(Mounts),
    /// The descriptor of a ruleset.
    Landlock(OwnedFd),
}

/// The capabilities that root keeps in the sandbox: those over files, its own processes and low
/// ports.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

pub(super) struct Setup {
    confinement: Confinement,
    /// Flags for `clone`.
    namespaces: libc::c_int,
    /// Files in the reaper's directory of `/proc`, each with what to write there.
    id_maps: Vec<(&'static str, String)>,
    working_dir: CString,
    filter: Filter,
    /// The child's end of the socket to the supervisor. The launch owns the descriptor, so that it
    /// can close it even if the command is never spawned.
    channel: Weak<OwnedFd>,
    /// A pidfd that becomes readable when etio exits. The channel cannot show that before the
    /// command is executed, because until then the child holds a copy of etio's end.
    etio: OwnedFd,
}

impl Setup {
    pub(super) fn new(
        mut confinement: Confinement,
        rules: &Rules,
        working_dir: Option<&Path>,
        channel: Weak<OwnedFd>,
    ) -> io::Result<Self> {
        let working_dir = working_dir.map_or_else(env::current_dir, std::path::absolute)?;
        let mut namespaces = 0;
        let mut maps = Vec::new();
        if let Confinement::Namespaces(mounts) = &mut confinement {
            mounts.add_working_dir(&working_dir)?;
            namespaces =
                libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
            if rules.network == Network::Closed {
                namespaces |= libc::CLONE_NEWNET;
            }
            maps = id_maps()?;
        }
        let working_dir = c_string(&working_dir)?;
        let filter = Filter::new(rules);
        let etio = pidfd_open(getpid(), PidfdFlags::empty())?;
        Ok(Self { confinement, namespaces, id_maps: maps, working_dir, filter, channel, etio })
    }

    /// Returns only in the process that becomes the command, or with an error.
    pub(super) fn enter(&self) -> io::Result<()> {
        let channel = self.channel()?;
        let outer = getpid();
        let signal_mask = reaper::block_signals();
        let (outer_end, inner_end) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        if let Some(reaper) = self.step("cannot create namespaces", fork(self.namespaces))? {
            self.step("cannot map the user into a namespace", self.write_id_maps(reaper))?;
            self.send(Message::Reaper, &[&reaper.as_raw_pid().to_ne_bytes()], None)?;
            rustix::io::write(&outer_end, &[0])?;
            reaper::exit_with_command_status(reaper, outer_end.as_fd());
        }
        drop(outer_end);
        if rustix::io::read(&inner_end, &mut [0])? == 0 {
            reaper::exit(1);
        }
        self.set_up_namespaces(outer)?;
        let child_signals = self.step("cannot watch over child processes", reaper::prepare())?;
        if let Some(command) = fork(0)? {
            reaper::run(
                command,
                [child_signals.as_fd(), inner_end.as_fd(), channel.as_fd(), self.etio.as_fd()],
            );
        }
        self.drop_privileges()?;
        reaper::restore_signals(&signal_mask);
        Ok(())
    }

    /// Upgrading only increments a reference count. The count never drops to zero here, so nothing
    /// is freed.
    fn channel(&self) -> io::Result<Arc<OwnedFd>> {
        self.channel.upgrade().ok_or(rustix::io::Errno::BADF.into())
    }

    fn write_id_maps(&self, reaper: Pid) -> io::Result<()> {
        for (name, map) in &self.id_maps {
            let mut path = [0; 64];
            write!(&mut path[..], "/proc/{}/{name}", reaper.as_raw_pid())?;
            let path = CStr::from_bytes_until_nul(&path).unwrap_or_default();
            let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, map.as_bytes())?;
        }
        Ok(())
    }

    fn set_up_namespaces(&self, outer: Pid) -> io::Result<()> {
        let Confinement::Namespaces(mounts) = &self.confinement else { return Ok(()) };
        // Errors are ignored, because some kernels lack this setting.
        let _: io::Result<()> = count_process_ids_from(outer);
        if let Err((path, error)) = mounts.enter() {
            self.send(Message::Failure, &[b"cannot mount ", path], None)?;
            return Err(error);
        }
        if self.namespaces & libc::CLONE_NEWNET != 0 {
            self.step("cannot set up a loopback", bring_up_loopback())?;
        }
        Ok(chdir(&*self.working_dir)?)
    }

    fn drop_privileges(&self) -> io::Result<()> {
        // A descriptor that etio inherited could let the command write outside the sandbox.
        reaper::close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)?;
        let mut sets = capabilities(None)?;
        sets.permitted &= KEPT_CAPABILITIES;
        sets.effective &= KEPT_CAPABILITIES;
        sets.inheritable = CapabilitySet::empty();
        set_capabilities(None, sets)?;
        set_no_new_privs(true)?;
        if let Confinement::Landlock(ruleset) = &self.confinement {
            // SAFETY: the call takes a descriptor and flags, and touches no memory.
            let result =
                unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) };
            self.step("cannot enforce the rules", checked(result))?;
        }
        let listener = self.step("cannot supervise system calls", self.filter.install())?;
        self.send(Message::Listener, &[], Some(listener.as_fd()))
    }

    /// Tells the supervisor which step failed, since the error that reaches etio is only a number.
    fn step<T>(&self, description: &str, result: io::Result<T>) -> io::Result<T> {
        if result.is_err() {
            self.send(Message::Failure, &[description.as_bytes()], None)?;
        }
        result
    }

    fn send(&self, message: Message, parts: &[&[u8]], file: Option<BorrowedFd>) -> io::Result<()> {
        let part = |number: usize| IoSlice::new(parts.get(number).copied().unwrap_or_default());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if file.is_some() {
            control.push(SendAncillaryMessage::ScmRights(file.as_slice()));
        }
        let kind = [message as u8];
        sendmsg(
            self.channel()?,
            &[IoSlice::new(&kind), part(0), part(1)],
            &mut control,
            LISTENER_MESSAGE_FLAGS,
        )?;
        Ok(())
    }
}

/// The identity mappings of user and group ids. Root can map all ids, and any other user only their
/// own.
fn id_maps() -> io::Result<Vec<(&'static str, String)>> {
    let may_map_all =
        capabilities(None)?.effective.contains(CapabilitySet::SETUID | CapabilitySet::SETGID);
    if !may_map_all {
        let own = |id: u32| format!("{id} {id} 1");
        return Ok(vec![
            ("setgroups", "deny".to_owned()),
            ("uid_map", own(geteuid().as_raw())),
            ("gid_map", own(getegid().as_raw())),
        ]);
    }
    let identity = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [first, _, count] => format!("{first} {first} {count}\n"),
        _ => String::new(),
    };
    let map = |name| {
        Ok((
            name,
            fs::read_to_string(format!("/proc/self/{name}"))?.lines().map(identity).collect(),
        ))
    };
    ["uid_map", "gid_map"].into_iter().map(map).collect()
}

/// Returns the child's id in the parent, and `None` in the child. Unlike the C library's `fork`,
/// this runs no atfork handlers.
fn fork(namespaces: libc::c_int) -> io::Result<Option<Pid>> {
    let flags = libc::c_long::from(namespaces | libc::SIGCHLD);
    // SAFETY: without a new stack and shared memory, this copies the process as `fork` does.
    let id = checked(unsafe {
        libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize)
    })?;
    Ok(Pid::from_raw(id as i32))
}

/// Makes the namespace's process ids start after `last`. Otherwise every run would get the same
/// very small ids, which a program never gets outside the sandbox.
fn count_process_ids_from(last: Pid) -> io::Result<()> {
    let mut digits = io::Cursor::new([0; 16]);
    write!(digits, "{}", last.as_raw_pid())?;
    let flags = OFlags::WRONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(c"/proc/sys/kernel/ns_last_pid", flags, Mode::empty())?;
    rustix::io::write(file, &digits.get_ref()[..digits.position() as usize])?;
    Ok(())
}

fn bring_up_loopback() -> io::Result<()> {
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    // SAFETY: all zeros are a valid request, and it outlives the call that reads it.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    checked(result.into()).map(drop)
}
