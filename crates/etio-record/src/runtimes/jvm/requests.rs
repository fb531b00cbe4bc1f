//! Serves the requests of JVMs, which send each class to be rewritten as they load it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use super::catalog::ClassCatalog;
use crate::lock::locked;
use crate::request_server::RequestHandler;

/// Each JVM gets a thread, and a pair of named pipes in `dir`.
pub(super) fn request_handler(dir: PathBuf, classes: Arc<Mutex<ClassCatalog>>) -> RequestHandler {
    Box::new(move |request| {
        if let Some(process) = request.strip_prefix(b"jvm ") {
            let pipes = dir.join(OsStr::from_bytes(process));
            let classes = classes.clone();
            thread::spawn(move || serve(pipes, &classes));
        }
    })
}

/// Answers the requests of one JVM until it exits.
fn serve(pipes: PathBuf, classes: &Mutex<ClassCatalog>) -> io::Result<()> {
    let requests = pipes.with_extension("requests");
    let replies = pipes.with_extension("replies");
    etio_process::make_pipe(&replies)?;
    etio_process::make_pipe(&requests)?;
    let mut reader = BufReader::new(File::open(&requests)?);
    let mut writer = File::options().write(true).open(&replies)?;
    [requests, replies].iter().try_for_each(fs::remove_file)?;
    let mut part = || {
        let mut length = [0; 4];
        let mut bytes = Vec::new();
        reader.read_exact(&mut length)?;
        reader
            .by_ref()
            .take(u32::from_be_bytes(length).into())
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    loop {
        let name = part()?;
        let location = part()?;
        let bytes = part()?;
        let name = String::from_utf8_lossy(&name);
        let location = OsStr::from_bytes(&location);
        let class = locked(classes).respond(&name, location.as_ref(), &bytes);
        writer.write_all(&[&(class.len() as u32).to_be_bytes(), &class[..]].concat())?;
    }
}
