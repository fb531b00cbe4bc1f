//! Answers probes while the tests wait, as with a plan for a native program or a rewritten class.
//!
//! A probe asks by writing a line to a named pipe in the scratch directory, so no port is opened.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// It gets each line that any probe writes, and ignores those of others.
pub(crate) type Answerer = Box<dyn FnMut(&[u8]) + Send>;

pub(crate) struct Desk {
    pipe: File,
}

/// A catalog is whole between any two of its calls.
pub(crate) fn locked<T>(catalog: &Mutex<T>) -> MutexGuard<'_, T> {
    catalog.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desk {
    pub(crate) fn open(dir: &Path, mut answerers: Vec<Answerer>) -> io::Result<Self> {
        let path = dir.join("desk");
        etio_process::make_pipe(&path)?;
        // Held open for writing too, so that it does not end with each probe.
        let pipe = File::options().read(true).write(true).open(path)?;
        let requests = BufReader::new(pipe.try_clone()?).split(b'\n').map_while(Result::ok);
        thread::spawn(move || {
            for request in requests.take_while(|request| !request.is_empty()) {
                answerers.iter_mut().for_each(|answer| answer(&request));
            }
        });
        Ok(Self { pipe })
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        let _ = self.pipe.write_all(b"\n");
    }
}
