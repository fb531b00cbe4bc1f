//! The clock for file timestamps. It ticks every few milliseconds, and lags behind the system
//! clock.

use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use etio_process::ScratchDir;

/// Waits for the next tick, and returns its time. Every file written so far has an earlier
/// timestamp, and no file written from now on does.
pub fn next_file_time() -> io::Result<SystemTime> {
    let dir = ScratchDir::new()?;
    let now = || {
        fs::create_dir(dir.path().join("tick"))?;
        fs::remove_dir(dir.path().join("tick"))?;
        dir.path().metadata()?.modified()
    };
    let earlier = now()?;
    loop {
        thread::sleep(Duration::from_millis(1));
        let time = now()?;
        if time != earlier {
            return Ok(time);
        }
    }
}
