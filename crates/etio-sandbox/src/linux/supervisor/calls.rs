//! The system calls that the supervisor handles, and the positions of their arguments.

use libc::c_long;

use self::Call::Write;
use self::Effect::{ChangeMetadata, Create, Modify, Remove};
use self::LastLink::{ByFlags, Followed, NotFollowed};
use crate::Network;
use crate::linux::rules::{FileRules, Rules};

#[cfg(target_arch = "x86_64")]
pub(crate) const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub(crate) const ARCHITECTURE: u32 = 0xc000_00b7;

/// System calls from this number on fail as on an older kernel, because some of them can change a
/// file's attributes. Programs then fall back to the calls in the table.
pub(crate) const FIRST_UNKNOWN_CALL: u32 = 463;
const SYS_FCHMODAT2: c_long = 452;

pub(super) const WRITE_FLAGS: u32 =
    (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;
/// The `ioctl` requests that can change a file through a read-only descriptor.
pub(super) const ATTRIBUTE_REQUESTS: [u32; 2] = [libc::FS_IOC_SETFLAGS as u32, FS_IOC_FSSETXATTR];
/// The attribute requests, and the request that injects input into a terminal.
const GUARDED_REQUESTS: [u32; 3] =
    [ATTRIBUTE_REQUESTS[0], ATTRIBUTE_REQUESTS[1], libc::TIOCSTI as u32];
pub(super) const USUAL_FAMILIES: [u32; 3] =
    [libc::AF_UNIX as u32, libc::AF_INET as u32, libc::AF_INET6 as u32];

/// A kind of system call. Each `usize` is the index of an argument, starting at 0.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Open {
        file: PathArgument,
        flags: usize,
    },
    /// `openat2`, whose flags are the first field of a structure.
    OpenHow {
        file: PathArgument,
    },
    Write(PathArgument, Effect),
    Rename {
        from: PathArgument,
        to: PathArgument,
        flags: Option<usize>,
    },
    Link {
        from: PathArgument,
        to: PathArgument,
    },
    Execute(PathArgument),
    ChangeDir(PathArgument),
    /// Reads metadata or a link's target, and so can reveal that a path is a link.
    Stat(PathArgument),
    /// Checks that a file exists or reads its metadata, always following links.
    LookUp(PathArgument),
    /// Writes the bytes at the second argument or, with `is_vector`, those of the first buffer
    /// listed there.
    Send {
        is_vector: bool,
    },
    Ioctl,
    Socket,
    Bind,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
    /// Sends a signal to the process in the first argument.
    Signal {
        signal: usize,
    },
    SignalByDescriptor,
    /// Changes a limit or the scheduling of the process in this argument, where 0 means the caller.
    ChangeProcess {
        process: usize,
    },
    /// Uses memory, queues or semaphores that all processes of the machine share.
    SharedIpc,
    /// Sets up io_uring, whose operations the supervisor would not see.
    IoUring,
    Keyring,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Create,
    Remove,
    Modify,
    /// Changes the mode, the owner, the times or an attribute. Landlock does not restrict these.
    ChangeMetadata,
    CreateOrModify,
}

/// The arguments that name a file: a path relative to a directory descriptor or to the working
/// directory, or a descriptor alone.
#[derive(Clone, Copy)]
pub(crate) struct PathArgument {
    pub(super) descriptor: Option<usize>,
    pub(super) path: Option<usize>,
    pub(super) link: LastLink,
}

impl PathArgument {
    pub(super) fn without_following(self) -> Self {
        Self { link: NotFollowed, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum LastLink {
    Followed,
    NotFollowed,
    /// A link is followed unless this argument has `AT_SYMLINK_NOFOLLOW`.
    ByFlags(usize),
}

/// The condition under which the seccomp filter passes a call to the supervisor. All conditions
/// except [`Self::IsNonZero`] test only the lower 32 bits of an argument.
pub(crate) enum Condition {
    Never,
    Always,
    HasBits(usize, u32),
    IsNonZero(usize),
    IsAmong(usize, &'static [u32]),
    IsNotAmong(usize, &'static [u32]),
    /// The argument differs from the flags of the message that sends the listener descriptor to the
    /// supervisor.
    IsNotListenerMessage(usize),
}

impl Call {
    /// The path that the call looks up, if it opens, executes, enters or examines a file.
    pub(super) fn looked_up_path(&self) -> Option<PathArgument> {
        match *self {
            Self::Open { file, .. } | Self::OpenHow { file } => Some(file),
            Self::Execute(file) | Self::ChangeDir(file) | Self::Stat(file) | Self::LookUp(file) => {
                Some(file)
            }
            _ => None,
        }
    }

    pub(crate) fn condition(&self, rules: &Rules) -> Condition {
        let only_if = |holds, condition| if holds { condition } else { Condition::Never };
        let lacks_namespaces = matches!(rules.files, FileRules::Paths { .. });
        let has_copy = matches!(rules.files, FileRules::Paths { mirror: Some(_), .. });
        let guards_network = rules.network != Network::Open;
        let only_downloads = rules.network == Network::Downloads;
        match *self {
            _ if !rules.watched.is_empty() && self.looked_up_path().is_some() => Condition::Always,
            Self::LookUp(_) => Condition::Never,
            Self::Send { .. } => only_if(only_downloads, Condition::Always),
            Self::SendTo if only_downloads => Condition::Always,
            Self::Open { flags, .. } if !rules.notes_reads => {
                Condition::HasBits(flags, WRITE_FLAGS)
            }
            Self::Stat(PathArgument { link: ByFlags(flags), .. }) => {
                only_if(has_copy, Condition::HasBits(flags, libc::AT_SYMLINK_NOFOLLOW as u32))
            }
            Self::ChangeDir(_) | Self::Stat(_) => only_if(has_copy, Condition::Always),
            Self::Ioctl => Condition::IsAmong(1, &GUARDED_REQUESTS),
            Self::Socket => only_if(guards_network, Condition::IsNotAmong(0, &USUAL_FAMILIES)),
            Self::SendTo => only_if(guards_network, Condition::IsNonZero(4)),
            Self::SendMessage => only_if(guards_network, Condition::IsNotListenerMessage(2)),
            Self::Connect | Self::SendMessages => only_if(guards_network, Condition::Always),
            Self::ChangeProcess { process } => {
                only_if(lacks_namespaces, Condition::IsNonZero(process))
            }
            Self::Signal { .. } | Self::SignalByDescriptor | Self::SharedIpc | Self::IoUring => {
                only_if(lacks_namespaces, Condition::Always)
            }
            _ => Condition::Always,
        }
    }
}

const fn plain(path: usize, link: LastLink) -> PathArgument {
    PathArgument { descriptor: None, path: Some(path), link }
}

const fn at(descriptor: usize, link: LastLink) -> PathArgument {
    PathArgument { descriptor: Some(descriptor), path: Some(descriptor + 1), link }
}

const DESCRIPTOR: PathArgument =
    PathArgument { descriptor: Some(0), path: None, link: NotFollowed };

pub(crate) fn calls() -> impl Iterator<Item = &'static (c_long, Call)> {
    CALLS.iter().chain(OLDER_CALLS)
}

const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open { file: at(0, Followed), flags: 2 }),
    (libc::SYS_openat2, Call::OpenHow { file: at(0, Followed) }),
    (libc::SYS_truncate, Write(plain(0, Followed), Modify)),
    (libc::SYS_mkdirat, Write(at(0, NotFollowed), Create)),
    (libc::SYS_mknodat, Write(at(0, NotFollowed), Create)),
    (libc::SYS_symlinkat, Write(at(1, NotFollowed), Create)),
    (libc::SYS_unlinkat, Write(at(0, NotFollowed), Remove)),
    (
        libc::SYS_renameat,
        Call::Rename { from: at(0, NotFollowed), to: at(2, NotFollowed), flags: None },
    ),
    (
        libc::SYS_renameat2,
        Call::Rename { from: at(0, NotFollowed), to: at(2, NotFollowed), flags: Some(4) },
    ),
    (libc::SYS_linkat, Call::Link { from: at(0, NotFollowed), to: at(2, NotFollowed) }),
    (libc::SYS_fchmod, Write(DESCRIPTOR, ChangeMetadata)),
    (libc::SYS_fchmodat, Write(at(0, Followed), ChangeMetadata)),
    (SYS_FCHMODAT2, Write(at(0, ByFlags(3)), ChangeMetadata)),
    (libc::SYS_fchown, Write(DESCRIPTOR, ChangeMetadata)),
    (libc::SYS_fchownat, Write(at(0, ByFlags(4)), ChangeMetadata)),
    (libc::SYS_utimensat, Write(at(0, ByFlags(3)), ChangeMetadata)),
    (libc::SYS_setxattr, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_lsetxattr, Write(plain(0, NotFollowed), ChangeMetadata)),
    (libc::SYS_fsetxattr, Write(DESCRIPTOR, ChangeMetadata)),
    (libc::SYS_removexattr, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_lremovexattr, Write(plain(0, NotFollowed), ChangeMetadata)),
    (libc::SYS_fremovexattr, Write(DESCRIPTOR, ChangeMetadata)),
    (libc::SYS_execve, Call::Execute(plain(0, Followed))),
    (libc::SYS_execveat, Call::Execute(at(0, Followed))),
    (libc::SYS_chdir, Call::ChangeDir(plain(0, Followed))),
    (libc::SYS_readlinkat, Call::Stat(at(0, NotFollowed))),
    (libc::SYS_newfstatat, Call::Stat(at(0, ByFlags(3)))),
    (libc::SYS_statx, Call::Stat(at(0, ByFlags(2)))),
    (libc::SYS_faccessat, Call::LookUp(at(0, Followed))),
    (libc::SYS_faccessat2, Call::LookUp(at(0, Followed))),
    (libc::SYS_write, Call::Send { is_vector: false }),
    (libc::SYS_writev, Call::Send { is_vector: true }),
    (libc::SYS_ioctl, Call::Ioctl),
    (libc::SYS_socket, Call::Socket),
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_sendto, Call::SendTo),
    (libc::SYS_sendmsg, Call::SendMessage),
    (libc::SYS_sendmmsg, Call::SendMessages),
    (libc::SYS_kill, Call::Signal { signal: 1 }),
    (libc::SYS_tkill, Call::Signal { signal: 1 }),
    (libc::SYS_tgkill, Call::Signal { signal: 2 }),
    (libc::SYS_rt_sigqueueinfo, Call::Signal { signal: 1 }),
    (libc::SYS_rt_tgsigqueueinfo, Call::Signal { signal: 2 }),
    (libc::SYS_pidfd_send_signal, Call::SignalByDescriptor),
    (libc::SYS_prlimit64, Call::ChangeProcess { process: 0 }),
    (libc::SYS_sched_setaffinity, Call::ChangeProcess { process: 0 }),
    (libc::SYS_sched_setattr, Call::ChangeProcess { process: 0 }),
    (libc::SYS_sched_setparam, Call::ChangeProcess { process: 0 }),
    (libc::SYS_sched_setscheduler, Call::ChangeProcess { process: 0 }),
    (libc::SYS_setpriority, Call::ChangeProcess { process: 1 }),
    (libc::SYS_ioprio_set, Call::ChangeProcess { process: 1 }),
    (libc::SYS_shmget, Call::SharedIpc),
    (libc::SYS_shmat, Call::SharedIpc),
    (libc::SYS_shmctl, Call::SharedIpc),
    (libc::SYS_semget, Call::SharedIpc),
    (libc::SYS_semop, Call::SharedIpc),
    (libc::SYS_semtimedop, Call::SharedIpc),
    (libc::SYS_semctl, Call::SharedIpc),
    (libc::SYS_msgget, Call::SharedIpc),
    (libc::SYS_msgsnd, Call::SharedIpc),
    (libc::SYS_msgrcv, Call::SharedIpc),
    (libc::SYS_msgctl, Call::SharedIpc),
    (libc::SYS_mq_open, Call::SharedIpc),
    (libc::SYS_mq_unlink, Call::SharedIpc),
    (libc::SYS_io_uring_setup, Call::IoUring),
    (libc::SYS_add_key, Call::Keyring),
    (libc::SYS_keyctl, Call::Keyring),
    (libc::SYS_request_key, Call::Keyring),
];

/// Newer architectures have only the calls above.
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Call)] = &[];
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open { file: plain(0, Followed), flags: 1 }),
    (libc::SYS_stat, Call::LookUp(plain(0, Followed))),
    (libc::SYS_access, Call::LookUp(plain(0, Followed))),
    (libc::SYS_lstat, Call::Stat(plain(0, NotFollowed))),
    (libc::SYS_readlink, Call::Stat(plain(0, NotFollowed))),
    (libc::SYS_creat, Write(plain(0, Followed), Effect::CreateOrModify)),
    (libc::SYS_mkdir, Write(plain(0, NotFollowed), Create)),
    (libc::SYS_mknod, Write(plain(0, NotFollowed), Create)),
    (libc::SYS_symlink, Write(plain(1, NotFollowed), Create)),
    (libc::SYS_unlink, Write(plain(0, NotFollowed), Remove)),
    (libc::SYS_rmdir, Write(plain(0, NotFollowed), Remove)),
    (
        libc::SYS_rename,
        Call::Rename { from: plain(0, NotFollowed), to: plain(1, NotFollowed), flags: None },
    ),
    (libc::SYS_link, Call::Link { from: plain(0, NotFollowed), to: plain(1, NotFollowed) }),
    (libc::SYS_chmod, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_chown, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_lchown, Write(plain(0, NotFollowed), ChangeMetadata)),
    (libc::SYS_utime, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_utimes, Write(plain(0, Followed), ChangeMetadata)),
    (libc::SYS_futimesat, Write(at(0, Followed), ChangeMetadata)),
];
