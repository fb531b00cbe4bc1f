//! One confined command, from the plan of its confinement to what it was seen to try.

mod child;
mod filter;
mod net_clock;
mod reaper;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use etio_process::{Child, ScratchDir};
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType, shutdown, socketpair};

pub(crate) use self::child::Message;
use self::child::Setup;
pub use self::net_clock::NetClock;
use crate::Observed;
use crate::overlay::Mounts;
use crate::supervisor::{self, Findings, Rules};

const SUPERVISOR_THREAD: &str = "supervisor";

pub(crate) struct Plan {
    pub(crate) confinement: Confinement,
    pub(crate) rules: Rules,
}

pub(crate) enum Confinement {
    Namespaces(Mounts),
    /// The descriptor of a ruleset.
    Landlock(OwnedFd),
}

/// It must be kept while the command runs. When it is dropped, all that the command started is dead.
pub struct Launch {
    supervision: Option<Supervision>,
    findings: Arc<Findings>,
    _dir: Option<ScratchDir>,
}

struct Supervision {
    /// The reaper ends the command when this is shut down, or when etio dies.
    channel: Arc<OwnedFd>,
    childs_end: Arc<OwnedFd>,
    thread: JoinHandle<()>,
    has_own_ids: bool,
}

impl Launch {
    /// For a command that runs with the user's full rights.
    pub fn unconfined() -> Self {
        Self { supervision: None, findings: Arc::default(), _dir: None }
    }

    /// The command is confined when it is spawned, which may be done once.
    #[expect(unsafe_code, reason = "the sandbox is entered between fork and exec")]
    pub(crate) fn prepare(command: &mut Command, plan: Plan) -> io::Result<Self> {
        let (channel, childs_end) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let childs_end = Arc::new(childs_end);
        let has_own_ids = matches!(plan.confinement, Confinement::Namespaces(_));
        let setup = Setup::new(
            plan.confinement,
            &plan.rules,
            command.get_current_dir(),
            Arc::downgrade(&childs_end),
        )?;
        // SAFETY: `enter` only makes system calls on what `setup` holds. It takes no lock and
        // allocates nothing.
        unsafe { command.pre_exec(move || setup.enter()) };

        let channel = Arc::new(channel);
        let findings = Arc::new(Findings::default());
        let thread = thread::Builder::new().name(SUPERVISOR_THREAD.to_owned()).spawn({
            let (channel, findings) = (channel.clone(), findings.clone());
            move || supervisor::run(&channel, plan.rules, &findings)
        })?;
        let supervision = Some(Supervision { channel, childs_end, thread, has_own_ids });
        Ok(Self { supervision, findings, _dir: None })
    }

    pub(crate) fn holding(mut self, dir: ScratchDir) -> Self {
        self._dir = Some(dir);
        self
    }

    /// As [`Child::spawn`]. The child takes process ids as the command itself sees them.
    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        let child = Child::spawn(command)?;
        if !self.supervision.as_ref().is_some_and(|it| it.has_own_ids) {
            return Ok(child);
        }
        Ok(child.with_own_ids(format!("/proc/{}/root/proc", self.findings.reaper.wait()).into()))
    }

    /// For the child that this launch has just spawned.
    pub fn start_clock(&self, child: &Child) -> io::Result<NetClock> {
        let reaper = self.supervision.as_ref().map(|_| self.findings.reaper.wait().unsigned_abs());
        NetClock::start(reaper.unwrap_or(child.id()), reaper.is_some(), self.findings.clone())
    }

    /// So far.
    pub fn observed(&self) -> Observed {
        self.findings.observed().clone()
    }

    /// Ends what still runs.
    pub fn finish(mut self) -> Observed {
        self.stop();
        self.observed()
    }

    fn stop(&mut self) {
        if let Some(Supervision { channel, childs_end, thread, .. }) = self.supervision.take() {
            drop(childs_end);
            // It fails only if the other end is gone already.
            let _ = shutdown(&*channel, Shutdown::Write);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Runs a shell that does nothing. The error names the step that failed.
pub(crate) fn try_out(confine: impl FnOnce(&mut Command) -> io::Result<Launch>) -> io::Result<()> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", ":"]).current_dir("/").process_group(0);
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut launch = confine(&mut shell)?;
    let status = shell.status();
    launch.stop();
    match (status, launch.findings.problem.get().cloned()) {
        (Ok(status), None) if status.success() => Ok(()),
        (Ok(status), None) => Err(io::Error::other(format!("a shell ended with {status}"))),
        (Ok(_), Some(problem)) => Err(io::Error::other(problem)),
        (Err(error), Some(problem)) => Err(io::Error::other(format!("{problem}: {error}"))),
        (Err(error), None) => Err(error),
    }
}
