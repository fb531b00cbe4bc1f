//! Answers the requests that probes make while the tests wait, such as for the instrumentation plan
//! of a native program or for a rewritten class.
//!
//! A probe asks by writing a line to a named pipe in the scratch directory, so no port is opened.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::thread;

/// A handler sees the requests of all probes, and must ignore those that are not meant for it.
pub(crate) type RequestHandler = Box<dyn FnMut(&[u8]) + Send>;

pub(crate) struct RequestServer {
    pipe: File,
}

impl RequestServer {
    pub(crate) fn open(dir: &Path, mut handlers: Vec<RequestHandler>) -> io::Result<Self> {
        // Native programs that were built for an earlier release open the pipe by this name. They
        // must still reach the server, which then tells the user to rebuild them.
        let path = dir.join("desk");
        etio_process::make_pipe(&path)?;
        // The pipe is also opened for writing, so that reading does not end each time a probe
        // closes it.
        let pipe = File::options().read(true).write(true).open(path)?;
        let requests = BufReader::new(pipe.try_clone()?).split(b'\n').map_while(Result::ok);
        thread::spawn(move || {
            for request in requests.take_while(|request| !request.is_empty()) {
                handlers.iter_mut().for_each(|answer| answer(&request));
            }
        });
        Ok(Self { pipe })
    }
}

impl Drop for RequestServer {
    fn drop(&mut self) {
        // An empty line tells the server thread to stop.
        let _ = self.pipe.write_all(b"\n");
    }
}
