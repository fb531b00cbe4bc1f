//! Ctrl-C, and for a command that can give a partial answer also SIGTERM.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use etio_core::Interrupted;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::status::Status;

/// A wrapper such as `timeout` or `uv run` passes on a signal that etio gets directly too.
const ECHO_TIME: Duration = Duration::from_millis(300);

/// The number of the signal that asks the work to stop, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The first Ctrl-C stops the work. A second does not wait, and the clean-up guards still run.
pub(crate) fn heed_ctrl_c() -> io::Result<()> {
    signal_hook::flag::register_usize(SIGINT, RECEIVED.clone(), SIGINT as usize)?;
    let mut signals = Signals::new([SIGINT])?;
    thread::Builder::new().name("signals".to_owned()).spawn(move || {
        let mut times = signals.forever().map(|_| Instant::now());
        if let Some(first) = times.next()
            && times.any(|time| time > first + ECHO_TIME)
        {
            process::exit(Status::Interrupted as i32);
        }
    })?;
    Ok(())
}

pub(crate) fn heed_termination() -> io::Result<()> {
    signal_hook::flag::register_usize(SIGTERM, RECEIVED.clone(), SIGTERM as usize).map(drop)
}

/// How the command must end, once a signal has come.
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
