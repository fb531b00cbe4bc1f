//! Follows the system log, and sorts the kernel's reports by the launch that they are about.
//!
//! The kernel prints a launch's tag on the line after each report. Reports arrive late, so before
//! they are read, etio causes one more and waits until that has arrived too.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io, process, thread};

use etio_core::{Interrupted, Watcher};
use etio_process::{Child, quote_output};

use super::programs::system_program;

/// A marker that was logged before `log` had started to listen never arrives, so it is repeated.
const MARKER_INTERVAL: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(10);
/// What `log` prints when the kernel reports faster than it can read.
const OVERFLOW_NOTICE: &str = "=== Messages dropped";

/// Names one launch in the log, which all processes of the machine share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tag(u64);

impl Tag {
    fn prefix() -> String {
        format!("etio-{}-", process::id())
    }

    pub(super) fn number(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", Self::prefix(), self.0)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reports {
    pub(super) lines: Vec<String>,
    /// Whether some reports may be missing.
    pub(super) has_gaps: bool,
}

#[derive(Debug)]
pub(super) struct SystemLog(Arc<Inbox>);

#[derive(Debug, Default)]
struct Inbox {
    received: Mutex<Received>,
    has_changed: Condvar,
    is_closed: AtomicBool,
}

#[derive(Debug, Default)]
struct Received {
    by_tag: HashMap<Tag, Reports>,
    previous_line: String,
    has_ended: bool,
}

impl SystemLog {
    /// Returns once reports are known to arrive.
    pub(super) fn follow() -> io::Result<Self> {
        let mut command = system_program("/usr/bin/log");
        command.args(["stream", "--style", "compact", "--predicate"]);
        command.arg(format!("eventMessage CONTAINS \"{}\"", Tag::prefix()));
        let child = Child::spawn(command)
            .map_err(|error| io::Error::other(format!("cannot run `log`: {error}")))?;
        let inbox = Arc::new(Inbox::default());
        let log = Self(inbox.clone());
        thread::Builder::new().spawn(move || {
            // The wait ends when `log` does, or when the inbox is closed.
            let _ = child.wait(&*inbox);
            inbox.lock().has_ended = true;
            inbox.has_changed.notify_all();
        })?;
        log.catch_up()?;
        Ok(log)
    }

    /// The reports with this tag are kept until it is [forgotten](Self::forget).
    pub(super) fn new_tag(&self) -> Tag {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let tag = Tag(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        self.0.lock().by_tag.insert(tag, Reports::default());
        tag
    }

    pub(super) fn reports(&self, tag: Tag) -> Reports {
        self.0.lock().by_tag.get(&tag).cloned().unwrap_or_default()
    }

    pub(super) fn forget(&self, tag: Tag) {
        self.0.lock().by_tag.remove(&tag);
    }

    /// For a launch that has ended.
    pub(super) fn wait_for_reports(&self, tag: Tag) {
        if self.catch_up().is_err() {
            self.0.lock().by_tag.entry(tag).or_default().has_gaps = true;
        }
    }

    /// Waits until all that the kernel has reported so far has arrived.
    fn catch_up(&self) -> io::Result<()> {
        let marker = self.new_tag();
        let result = self.wait_for_marker(marker);
        self.forget(marker);
        result
    }

    fn wait_for_marker(&self, marker: Tag) -> io::Result<()> {
        let profile = format!(
            "(version 1) (allow default) (allow process-exec (with report) (with message \"{marker}\"))"
        );
        let has_arrived = |received: &Received| !received.by_tag[&marker].lines.is_empty();
        let began = Instant::now();
        while began.elapsed() < MAX_WAIT {
            let mut command = system_program("/usr/bin/sandbox-exec");
            let output =
                command.args(["-p", &profile, "/usr/bin/true"]).stdin(Stdio::null()).output()?;
            if !output.status.success() {
                let printed = quote_output(&String::from_utf8_lossy(&output.stderr));
                return Err(io::Error::other(format!("`sandbox-exec` fails{printed}")));
            }
            let is_pending =
                |received: &mut Received| !has_arrived(received) && !received.has_ended;
            let waited =
                self.0.has_changed.wait_timeout_while(self.0.lock(), MARKER_INTERVAL, is_pending);
            let (received, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if has_arrived(&received) {
                return Ok(());
            } else if received.has_ended {
                let printed = quote_output(&received.previous_line);
                return Err(io::Error::other(format!("cannot read the system log{printed}")));
            }
        }
        Err(io::Error::other("the system log does not show what it refuses"))
    }
}

impl Drop for SystemLog {
    fn drop(&mut self) {
        self.0.is_closed.store(true, Ordering::Relaxed);
    }
}

impl Inbox {
    /// No change under this lock can panic halfway, so the data are valid after a panic elsewhere.
    fn lock(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher for Inbox {
    fn detail(&self, line: &str) {
        let mut received = self.lock();
        let report = std::mem::replace(&mut received.previous_line, line.to_owned());
        let tag = line.trim().strip_prefix(&Tag::prefix()).and_then(|it| it.parse().ok()).map(Tag);
        if let Some(reports) = tag.and_then(|tag| received.by_tag.get_mut(&tag)) {
            reports.lines.push(report);
            self.has_changed.notify_all();
        } else if line.starts_with(OVERFLOW_NOTICE) {
            received.by_tag.values_mut().for_each(|reports| reports.has_gaps = true);
        }
    }

    fn check(&self) -> Result<(), Interrupted> {
        if self.is_closed.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}
