//! A thread of etio that checks a confined command's system calls before the kernel runs them.
//!
//! The supervisor has two jobs. First, it refuses what neither the mounts nor Landlock can:
//! connections to the host's sockets and, without namespaces, network access, signals to other
//! processes, and changes to a file's mode or times. Second, it records every refusal, so that a
//! failure caused by the sandbox is not blamed on the project.

mod calls;
mod decision;
mod downloads;
mod file_access;
mod message;
mod moves;
mod network;
mod processes;
mod request;
mod sockets;

use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

pub(crate) use self::calls::{ARCHITECTURE, Condition, FIRST_UNKNOWN_CALL, calls};
use self::calls::{Call, PathArgument};
use self::decision::{Decision, Denial};
use self::file_access::FileGuard;
pub(crate) use self::message::Message;
use self::network::NetworkGuard;
use self::processes::Processes;
use self::request::{Reply, Request};
pub(crate) use self::sockets::host_sockets;
use super::rules::{FileRules, Rules};
use crate::{Observed, Refusal};

pub(crate) const THREAD_NAME: &str = "supervisor";

/// What the supervisor has learnt so far.
#[derive(Default)]
pub(crate) struct Reports {
    /// The reaper's process id, or 0 if it never started.
    pub(crate) reaper: OnceLock<i32>,
    /// The step at which the sandbox could not be entered.
    pub(crate) failed_step: OnceLock<String>,
    /// The command's CPU time, if it has ended by itself.
    pub(crate) cpu_time: OnceLock<Duration>,
    observed: Mutex<Observed>,
}

impl Reports {
    /// Each change under this lock is a single insertion, so a panic cannot leave half of one.
    pub(crate) fn observed(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unsupported(feature: &str) -> Denial {
    Denial(Errno::NOSYS, Some(Refusal::Feature(feature.to_owned())))
}

struct Supervisor<'a> {
    files: FileGuard,
    network: NetworkGuard,
    processes: Processes,
    watched: Vec<PathBuf>,
    reports: &'a Reports,
}

/// Serves until the reaper has ended, and with it every process of the command.
pub(crate) fn run(channel: &OwnedFd, rules: Rules, reports: &Reports) {
    let mut listener = None;
    while listener.is_none() {
        let Some((message, file)) = receive(channel) else { break };
        match message.split_first() {
            Some((&kind, id)) if kind == Message::Reaper as u8 => {
                reports
                    .reaper
                    .get_or_init(|| i32::from_ne_bytes(id.try_into().unwrap_or_default()));
            }
            Some((&kind, description)) if kind == Message::Failure as u8 => {
                reports
                    .failed_step
                    .get_or_init(|| String::from_utf8_lossy(description).into_owned());
            }
            _ => listener = file,
        }
    }
    let processes = Processes { reaper: *reports.reaper.get_or_init(|| 0) };
    let lacks_namespaces = matches!(rules.files, FileRules::Paths { .. });
    let mut supervisor = Supervisor {
        network: NetworkGuard::new(rules.network, lacks_namespaces, rules.shared, processes),
        files: FileGuard::new(rules.files),
        processes,
        watched: rules.watched,
        reports,
    };
    if let Some(listener) = listener {
        supervisor.serve(&listener, channel);
        while let Some((message, _)) = receive(channel) {
            if let Some(time) = message.strip_prefix(&[Message::CpuTime as u8]) {
                let microseconds = u64::from_ne_bytes(time.try_into().unwrap_or_default());
                reports.cpu_time.get_or_init(|| Duration::from_micros(microseconds));
            }
        }
    }
}

/// Receives a message and the descriptor that it may carry. Returns `None` once the other end is
/// closed.
fn receive(channel: &OwnedFd) -> Option<(Vec<u8>, Option<OwnedFd>)> {
    let mut bytes = vec![0; libc::PATH_MAX as usize];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        recvmsg(channel, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::CMSG_CLOEXEC)
    });
    bytes.truncate(received.ok().filter(|it| it.bytes > 0)?.bytes);
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Some((bytes, file))
}

impl Supervisor<'_> {
    fn serve(&mut self, listener: &OwnedFd, channel: &OwnedFd) {
        request::prefer_direct_wake_up(listener.as_fd());
        let mut watched = [listener, channel].map(|file| PollFd::new(file, PollFlags::IN));
        while rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::IN)
        {
            let Some(request) = Request::receive(listener.as_fd()) else { continue };
            let reply = self.decide(&request).unwrap_or_else(|Denial(error, refusal)| {
                self.reports.observed().refusals.extend(refusal);
                Reply::Fail(error)
            });
            self.reports.observed().refusals.extend(self.files.take_exposed_links());
            request.reply(listener.as_fd(), reply);
        }
    }

    fn decide(&mut self, request: &Request) -> Decision {
        let number = request.number().ok_or_else(|| unsupported("32-bit system calls"))?;
        let call = calls().find(|known| known.0 == number).ok_or(Errno::NOSYS)?.1;
        self.note_lookup(request, call);
        match self.decide_call(request, call) {
            // The process cannot be inspected if it has made itself undumpable, as `ssh-agent`
            // does, or has changed its user.
            Err(Denial(_, None)) if !request.can_be_inspected() => {
                if self.files.is_enforced_by_kernel(call) {
                    return Ok(Reply::Continue);
                }
                Err(Denial(
                    Errno::PERM,
                    Some(Refusal::Feature("a process that cannot be inspected".to_owned())),
                ))
            }
            decision => decision,
        }
    }

    fn note_lookup(&self, request: &Request, call: Call) {
        let file = call.looked_up_path().filter(|_| !self.watched.is_empty());
        let Some(Ok(Some(target))) = file.map(|file| request.target(file)) else { return };
        let is_watched = |dir: &Path| self.watched.iter().any(|watched| watched == dir);
        let entry = target.path.ancestors().find(|it| it.parent().is_some_and(is_watched));
        self.reports.observed().lookups.extend(entry.map(Path::to_owned));
    }

    fn open(&mut self, request: &Request, file: PathArgument, flags: i32) -> Decision {
        let opened = self.files.open(request, file, flags)?;
        self.reports.observed().opened_files.extend(opened);
        Ok(Reply::Continue)
    }

    fn decide_call(&mut self, request: &Request, call: Call) -> Decision {
        let files = &mut self.files;
        match call {
            Call::Open { file, flags } => self.open(request, file, request.integer(flags)),
            Call::OpenHow { file } => {
                self.open(request, file, request.word(request.argument(2))? as i32)
            }
            Call::LookUp(_) => Ok(Reply::Continue),
            Call::Send { is_vector } => self.network.write(request, request.argument(1), is_vector),
            Call::Write(file, effect) => files.write(request, request.target(file)?, effect),
            Call::Rename { from, to, flags } => {
                files.rename(request, from, to, flags.map_or(0, |index| request.integer(index)))
            }
            Call::Link { from, to } => files.link(request, from, to),
            Call::Execute(file) => {
                let program = files.read(request, file)?;
                self.reports.observed().programs.extend(program);
                Ok(Reply::Continue)
            }
            Call::ChangeDir(dir) => files.change_dir(request, dir),
            Call::Stat(file) => Ok(files.stat_without_following(request, file)),
            Call::Ioctl => files.ioctl(request),
            Call::Socket => network::create(request),
            Call::Bind => {
                let socket = network::bound_path(request)?;
                files.write(request, socket, calls::Effect::Create)
            }
            Call::Connect => {
                self.network.check_address(request, request.argument(1), request.integer(2) as u32)
            }
            Call::SendTo => {
                self.network.check_address(
                    request,
                    request.argument(4),
                    request.integer(5) as u32,
                )?;
                self.network.write(request, request.argument(1), false)
            }
            Call::SendMessage => self.network.send(request, 1),
            Call::SendMessages => self.network.send(request, request.integer(2) as u32),
            Call::Signal { signal } if request.integer(signal) == 0 => Ok(Reply::Continue),
            Call::Signal { .. } => self.processes.signal(request.integer(0)),
            Call::SignalByDescriptor => self.processes.signal_by_descriptor(request),
            Call::ChangeProcess { process } => {
                self.processes.check_target(request.integer(process))
            }
            Call::SharedIpc => Err(unsupported("System V IPC or message queues")),
            Call::IoUring | Call::Keyring => Err(Errno::NOSYS.into()),
        }
    }
}
