//! The tier for macOS: commands run in a copy of the project, under `sandbox-exec`.
//!
//! A [`profile`] tells the kernel what to refuse, and the kernel reports each refusal to the system
//! log. Apple documents neither the language of profiles nor the reports. So the tier is used only
//! after a test on this machine has shown that both work.

mod ports;
mod profile;
mod programs;
mod reports;
mod system_log;

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use etio_core::Unwatched;
use etio_process::{Child, ScratchDir};

use self::programs::system_program;
use self::system_log::{SystemLog, Tag};
use crate::backend::Backend;
use crate::copy::SharedMirror;
use crate::launch::Monitor;
use crate::policy::LaunchOptions;
use crate::{Access, Launch, NetClock, Observed, Policy, Refusal, WorkingCopy};

/// Writes to a file that is allowed and to one that is not, and connects to a port.
const SELF_TEST: &str = r#"echo > "$1/file"; echo > "$2/file"; echo > "/dev/tcp/127.0.0.1/$3""#;

#[derive(Debug)]
pub(crate) struct Seatbelt {
    log: Arc<SystemLog>,
}

impl Seatbelt {
    pub(crate) fn start() -> io::Result<Self> {
        let seatbelt = Self { log: Arc::new(SystemLog::follow()?) };
        seatbelt.self_test()?;
        Ok(seatbelt)
    }

    fn self_test(&self) -> io::Result<()> {
        let allowed = ScratchDir::new()?;
        let forbidden = ScratchDir::new()?;
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        server.set_nonblocking(true)?;
        let mut command = Command::new("/bin/bash");
        command.args(["-c", SELF_TEST, "etio"]).args([allowed.path(), forbidden.path()]);
        command.arg(server.local_addr()?.port().to_string()).current_dir("/");
        let access = Access { shared: &[allowed.path()], ..Access::default() };
        let launch = self.confine(&mut command, None, Policy::default().launch_options(access))?;
        let ended = launch.spawn(command)?.wait(&Unwatched).map_err(io::Error::other)?;
        let refusals = launch.finish().refusals;

        let problem = if !allowed.path().join("file").exists() {
            format!("a shell does not work under it{}", ended.quote_output())
        } else if forbidden.path().join("file").exists() {
            "it did not refuse a write".to_owned()
        } else if server.accept().is_ok() {
            "it did not refuse a connection".to_owned()
        } else if !refusals.contains(&Refusal::Write(forbidden.path().to_owned()))
            || !refusals.iter().any(|refusal| matches!(refusal, Refusal::Network(_)))
        {
            "the system log does not show what it refuses".to_owned()
        } else {
            return Ok(());
        };
        Err(io::Error::other(problem))
    }
}

impl Backend for Seatbelt {
    fn confine(
        &self,
        command: &mut Command,
        copy: Option<&WorkingCopy>,
        options: LaunchOptions,
    ) -> io::Result<Launch> {
        let tag = self.log.new_tag();
        let dir = ScratchDir::new()?;
        let path = dir.path().join("profile.sb");
        fs::write(&path, profile::for_launch(&options, copy, &ports::in_use()?, &tag.to_string()))?;
        let mut wrapper = system_program("/usr/bin/sandbox-exec");
        wrapper.arg("-f").arg(path);
        *command = wrap(command, wrapper);
        let monitor = LogMonitor {
            log: self.log.clone(),
            tag,
            mirror: copy.map(|copy| copy.mirror().clone()),
            is_stopped: false,
        };
        Ok(Launch::new(monitor).holding(dir))
    }
}

/// Makes `wrapper` run the command, with the command's environment and working directory.
fn wrap(command: &Command, mut wrapper: Command) -> Command {
    let mut variables = std::collections::BTreeMap::from_iter(env::vars_os());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => variables.insert(name.to_owned(), value.to_owned()),
            None => variables.remove(name),
        };
    }
    // macOS removes the dynamic linker's variables when it starts one of its own programs.
    let for_linker = variables.iter().filter(|it| it.0.as_encoded_bytes().starts_with(b"DYLD_"));
    let assignments = for_linker.map(|(name, value)| [name, value].map(OsString::as_os_str));
    let assignments = Vec::from_iter(assignments.map(|parts| parts.join("=".as_ref())));
    if !assignments.is_empty() {
        wrapper.arg("/usr/bin/env").args(assignments);
    }
    wrapper.arg(command.get_program()).args(command.get_args()).env_clear().envs(variables);
    if let Some(dir) = command.get_current_dir() {
        wrapper.current_dir(dir);
    }
    wrapper
}

struct LogMonitor {
    log: Arc<SystemLog>,
    tag: Tag,
    mirror: Option<SharedMirror>,
    is_stopped: bool,
}

impl Monitor for LogMonitor {
    fn start_clock(&self, _: &Child) -> io::Result<NetClock> {
        Ok(NetClock::wall())
    }

    fn observed(&self) -> Observed {
        let mirror = self.mirror.as_ref().map(SharedMirror::lock);
        let placement = mirror.as_ref().map(|mirror| &mirror.placement);
        let reports = self.log.reports(self.tag);
        let mut observed = reports::interpret(&reports.lines, placement);
        if reports.has_gaps {
            observed.refusals.insert(Refusal::Unreported(self.tag.number()));
        }
        observed
    }

    /// The command's process group is killed by its [`Child`], so only the reports are left.
    fn stop(&mut self) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            self.log.wait_for_reports(self.tag);
        }
    }
}

impl Drop for LogMonitor {
    fn drop(&mut self) {
        self.log.forget(self.tag);
    }
}
