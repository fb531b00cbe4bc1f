//! Identifies the command's processes when it has no PID namespace.

use std::fs;
use std::path::Path;

use rustix::io::Errno;

use super::decision::{Decision, Denial};
use super::request::{Reply, Request};
use crate::Refusal;
use crate::files::entries;

/// The command's processes. All descend from the reaper, which adopts orphans.
#[derive(Clone, Copy)]
pub(super) struct Processes {
    pub(super) reaper: i32,
}

const REFUSED: Denial = Denial(Errno::PERM, Some(Refusal::Process));

impl Processes {
    /// Checks a signal. As in `kill`, the target is a process, a process group if it is negative,
    /// or the caller's group if it is 0.
    pub(super) fn signal(self, target: i32) -> Decision {
        let is_member =
            |&process: &i32| parent_and_group(process).is_some_and(|it| it.1 == -target);
        match target {
            0 => Ok(Reply::Continue),
            -1 => Err(REFUSED),
            ..0 if self.all().iter().any(is_member) => Ok(Reply::Continue),
            ..0 if parent_and_group(target.saturating_neg()).is_some() => Err(REFUSED),
            ..0 => Err(Errno::SRCH.into()),
            process => self.check_target(process),
        }
    }

    pub(super) fn signal_by_descriptor(self, request: &Request) -> Decision {
        let details =
            fs::read_to_string(request.proc_path(&format!("fdinfo/{}", request.integer(0))));
        let details = details.map_err(|_| Errno::BADF)?;
        let process =
            details.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok());
        self.check_target(process.ok_or(REFUSED)?)
    }

    pub(super) fn check_target(self, process: i32) -> Decision {
        let parent = |process| Some(parent_and_group(process)?.0);
        let mut ancestors = std::iter::successors(parent(process), |&it| parent(it)).peekable();
        if process != 0 && ancestors.peek().is_none() {
            Err(Errno::SRCH.into())
        } else if process == 0 || ancestors.any(|ancestor| ancestor == self.reaper) {
            Ok(Reply::Continue)
        } else {
            Err(REFUSED)
        }
    }

    /// Whether one of the command's processes has the socket with this inode open.
    pub(super) fn have_socket_open(self, inode: u64) -> bool {
        let name = format!("socket:[{inode}]");
        let mut files =
            self.all().into_iter().flat_map(|it| entries(format!("/proc/{it}/fd").as_ref()));
        files.any(|file| fs::read_link(file).is_ok_and(|target| target == Path::new(&name)))
    }

    fn all(self) -> Vec<i32> {
        let mut found = Vec::new();
        let mut pending = vec![self.reaper];
        while let Some(process) = pending.pop() {
            for thread in entries(format!("/proc/{process}/task").as_ref()) {
                let children = fs::read_to_string(thread.join("children")).unwrap_or_default();
                let children =
                    Vec::from_iter(children.split_whitespace().flat_map(str::parse::<i32>));
                pending.extend(&children);
                found.extend(children);
            }
        }
        found
    }
}

fn parent_and_group(process: i32) -> Option<(i32, i32)> {
    let status = fs::read(format!("/proc/{process}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut fields = status.rsplit_once(") ")?.1.split(' ').skip(1);
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}
