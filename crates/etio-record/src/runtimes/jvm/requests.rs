//! Rewrites the classes that a JVM sends as it loads them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use super::catalog::Catalog;
use crate::desk::{Answerer, locked};

/// Each JVM gets a thread, and a pair of named pipes in `dir`.
pub(super) fn answerer(dir: PathBuf, classes: Arc<Mutex<Catalog>>) -> Answerer {
    Box::new(move |request| {
        if let Some(process) = request.strip_prefix(b"jvm ") {
            let (pipes, classes) = (dir.join(OsStr::from_bytes(process)), classes.clone());
            thread::spawn(move || serve(pipes, &classes));
        }
    })
}

/// Ends with the JVM. `Desk.java` is the other side.
fn serve(pipes: PathBuf, classes: &Mutex<Catalog>) -> io::Result<()> {
    let (requests, replies) = (pipes.with_extension("requests"), pipes.with_extension("replies"));
    etio_process::make_pipe(&replies)?;
    etio_process::make_pipe(&requests)?;
    let mut reader = BufReader::new(File::open(&requests)?);
    let mut writer = File::options().write(true).open(&replies)?;
    [requests, replies].iter().try_for_each(fs::remove_file)?;
    let mut part = || {
        let (mut length, mut bytes) = ([0; 4], Vec::new());
        reader.read_exact(&mut length)?;
        reader
            .by_ref()
            .take(u32::from_be_bytes(length).into())
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    loop {
        let (name, place, bytes) = (part()?, part()?, part()?);
        let (name, place) = (String::from_utf8_lossy(&name), OsStr::from_bytes(&place));
        let class = locked(classes).answer(&name, place.as_ref(), &bytes);
        writer.write_all(&[&(class.len() as u32).to_be_bytes(), &class[..]].concat())?;
    }
}
