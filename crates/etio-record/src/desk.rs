//! Answers probes while the tests wait: with a plan for a native program, or a rewritten class.
//!
//! A probe rings by writing a line to a named pipe in the scratch folder, so no port is opened.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::{jvm, native};

pub(crate) struct Desk {
    bell: File,
    pub(crate) classes: Arc<Mutex<jvm::Catalog>>,
    pub(crate) plans: Arc<Mutex<native::Catalog>>,
}

/// A catalog is whole between any two of its calls.
pub(crate) fn locked<T>(catalog: &Mutex<T>) -> MutexGuard<'_, T> {
    catalog.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desk {
    pub(crate) fn open(
        folder: &Path,
        classes: jvm::Catalog,
        plans: native::Catalog,
    ) -> io::Result<Self> {
        let path = folder.join("desk");
        etio_process::make_pipe(&path)?;
        // Held open for writing too, so that it does not end with each probe.
        let bell = File::options().read(true).write(true).open(path)?;
        let desk =
            Self { bell, classes: Mutex::new(classes).into(), plans: Mutex::new(plans).into() };
        let (folder, classes, plans) =
            (folder.to_owned(), desk.classes.clone(), desk.plans.clone());
        let rings = BufReader::new(desk.bell.try_clone()?).split(b'\n').map_while(Result::ok);
        thread::spawn(move || {
            for ring in rings.take_while(|ring| !ring.is_empty()) {
                match Vec::from_iter(ring.splitn(4, |&byte| byte == b' '))[..] {
                    [b"jvm", process] => {
                        let (pipes, classes) =
                            (folder.join(OsStr::from_bytes(process)), classes.clone());
                        thread::spawn(move || serve_jvm(pipes, &classes));
                    }
                    [version, name, site, module] => {
                        let site = str::from_utf8(site).ok().and_then(|site| site.parse().ok());
                        let (plan, module) = (OsStr::from_bytes(name), OsStr::from_bytes(module));
                        locked(&plans).serve(version, module.as_ref(), site, &folder.join(plan));
                    }
                    _ => {}
                }
            }
        });
        Ok(desk)
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        let _ = self.bell.write_all(b"\n");
    }
}

/// Ends with the JVM. `Desk.java` is the other side.
fn serve_jvm(pipes: PathBuf, classes: &Mutex<jvm::Catalog>) -> io::Result<()> {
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
