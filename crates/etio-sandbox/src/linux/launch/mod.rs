//! Starts a command in namespaces or under Landlock, with a supervisor beside it.

mod child;
mod errno;
mod filter;
mod mounts;
mod reaper;
mod sleep_sampler;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use etio_process::Child;
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType, shutdown, socketpair};

pub(super) use self::child::Confinement;
use self::child::Setup;
use self::mounts::Mounts;
pub(super) use self::mounts::{Mount, Source};
use super::rules::{FileRules, Rules};
use super::supervisor::{self, Reports};
use crate::launch::Monitor;
use crate::policy::LaunchOptions;
use crate::{Launch, NetClock, Network, Observed};

/// `dir` is the launch's own directory, to which the layers of `mounts` are relative.
pub(super) fn in_namespaces(
    command: &mut Command,
    dir: &Path,
    mut mounts: Vec<Mount>,
    options: LaunchOptions,
) -> io::Result<Launch> {
    for path in options.shared.iter().chain(&options.writable).filter(|path| path.exists()) {
        mounts.push(Mount { path: path.clone(), source: Source::Writable(path.clone()) });
    }
    if options.network == Network::Open {
        // A socket cannot be reached through an overlay.
        let sockets = supervisor::host_sockets().into_iter();
        mounts.extend(sockets.map(|path| Mount { path, source: Source::ReadOnly }));
    }
    let confinement = Confinement::Namespaces(Mounts::plan(dir, mounts)?);
    prepare(command, confinement, Rules::new(FileRules::Mounts, options))
}

/// Arranges for the command to be confined when it is spawned. It may be spawned only once.
#[expect(unsafe_code, reason = "the sandbox is entered between fork and exec")]
pub(super) fn prepare(
    command: &mut Command,
    confinement: Confinement,
    rules: Rules,
) -> io::Result<Launch> {
    let (channel, childs_end) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    let childs_end = Arc::new(childs_end);
    let has_own_ids = matches!(confinement, Confinement::Namespaces(_));
    let setup =
        Setup::new(confinement, &rules, command.get_current_dir(), Arc::downgrade(&childs_end))?;
    // SAFETY: `enter` only makes system calls on what `setup` holds. It takes no lock and
    // allocates nothing.
    unsafe { command.pre_exec(move || setup.enter()) };

    let channel = Arc::new(channel);
    let reports = Arc::new(Reports::default());
    let thread = thread::Builder::new().name(supervisor::THREAD_NAME.to_owned()).spawn({
        let channel = channel.clone();
        let reports = reports.clone();
        move || supervisor::run(&channel, rules, &reports)
    })?;
    let connection = Some(Connection { channel, childs_end, thread });
    Ok(Launch::new(Supervised { connection, reports, has_own_ids }))
}

struct Supervised {
    /// `None` once the command has been stopped.
    connection: Option<Connection>,
    reports: Arc<Reports>,
    /// Whether the command has a namespace of process ids.
    has_own_ids: bool,
}

struct Connection {
    /// The reaper ends the command when this is shut down, or when etio dies.
    channel: Arc<OwnedFd>,
    childs_end: Arc<OwnedFd>,
    thread: JoinHandle<()>,
}

impl Monitor for Supervised {
    fn adopt(&self, child: Child) -> Child {
        if !self.has_own_ids {
            return child;
        }
        child.with_own_ids(format!("/proc/{}/root/proc", self.reports.reaper.wait()).into())
    }

    fn start_clock(&self, _: &Child) -> io::Result<NetClock> {
        sleep_sampler::start_clock(self.reports.reaper.wait().unsigned_abs(), Some(&self.reports))
    }

    fn observed(&self) -> Observed {
        self.reports.observed().clone()
    }

    fn stop(&mut self) {
        if let Some(Connection { channel, childs_end, thread }) = self.connection.take() {
            drop(childs_end);
            // Shutting down fails only if the other end is gone already.
            let _ = shutdown(&*channel, Shutdown::Write);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }

    fn failed_step(&self) -> Option<String> {
        self.reports.failed_step.get().cloned()
    }
}

/// For a command with the user's full rights, whose time is measured as that of a confined one.
pub(crate) fn unconfined_launch() -> Launch {
    Launch::new(Unsupervised)
}

struct Unsupervised;

impl Monitor for Unsupervised {
    fn start_clock(&self, child: &Child) -> io::Result<NetClock> {
        sleep_sampler::start_clock(child.id(), None)
    }

    fn observed(&self) -> Observed {
        Observed::default()
    }

    fn stop(&mut self) {}
}
