//! Handles Ctrl-C. A command that can give a partial result also handles SIGTERM.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use etio_core::Interrupted;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::status::Status;

/// A wrapper such as `timeout` or `uv run` forwards a signal that etio also receives directly, so
/// signals that arrive within this time count as one.
const DUPLICATE_WINDOW: Duration = Duration::from_millis(300);

/// The number of the signal that asked etio to stop, or 0 if none has arrived.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The first Ctrl-C asks the command to stop. The second exits at once. The clean-up guards are
/// separate processes, so they still run.
pub(crate) fn handle_ctrl_c() -> io::Result<()> {
    signal_hook::flag::register_usize(SIGINT, RECEIVED.clone(), SIGINT as usize)?;
    let mut signals = Signals::new([SIGINT])?;
    thread::Builder::new().name("signals".to_owned()).spawn(move || {
        let mut times = signals.forever().map(|_| Instant::now());
        if let Some(first) = times.next()
            && times.any(|time| time > first + DUPLICATE_WINDOW)
        {
            process::exit(Status::Interrupted as i32);
        }
    })?;
    Ok(())
}

pub(crate) fn handle_sigterm() -> io::Result<()> {
    signal_hook::flag::register_usize(SIGTERM, RECEIVED.clone(), SIGTERM as usize).map(drop)
}

/// The exit status that the command must have, if a signal has arrived.
pub(crate) fn status() -> Option<Status> {
    match RECEIVED.load(Ordering::Relaxed) as i32 {
        0 => None,
        SIGTERM => Some(Status::Terminated),
        _ => Some(Status::Interrupted),
    }
}

pub(crate) fn check() -> Result<(), Interrupted> {
    status().map_or(Ok(()), |_| Err(Interrupted))
}
