//! The clock that files get their times from. It ticks every few milliseconds, and lags behind the
//! system's own.

use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use etio_process::ScratchDir;

/// Waits for a time that is later than that of any file written so far. No file written from now on
/// gets an earlier one.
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
