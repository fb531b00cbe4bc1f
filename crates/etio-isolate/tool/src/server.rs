//! Holds the program at its entry, and forks a copy for each run.
//!
//! Starting Valgrind and translating take far longer than most runs. So each run leaves a list of
//! the blocks that it had to translate, and the server translates them for all later runs.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use crate::linux::{self, FOR_APPENDING, FOR_READING, FOR_WRITING, File, Resource};
use crate::messages::RunRequest;
use crate::valgrind::{file_at, shim_fork, shim_translate};
use crate::wire::Wire;

/// The size of files is limited, because a mutated program may write endlessly.
const MAX_FILE_SIZE: u64 = 1 << 30;

/// The directory that holds the message files.
#[derive(Clone)]
pub(crate) struct Dir(pub(crate) Vec<u8>);

impl Dir {
    pub(crate) fn file(&self, name: &str) -> Vec<u8> {
        [&self.0[..], b"/", name.as_bytes()].concat()
    }

    pub(crate) fn read<T: Wire>(&self, name: &str) -> Option<T> {
        T::from_bytes(&linux::read(&self.file(name)))
    }

    pub(crate) fn write(&self, name: &str, message: &impl Wire) {
        linux::write(&self.file(name), &message.to_bytes());
    }
}

/// Serves requests, and returns only in a forked process, with the request and the server's CPU
/// time so far. Each byte on `requests` starts a run. `replies` gets its process id and then its
/// status.
pub(crate) fn serve(dir: &Dir) -> (RunRequest, u64) {
    let requests = File::open(&dir.file("requests"), FOR_READING).expect("etio holds the pipe");
    let replies = File::open(&dir.file("replies"), FOR_APPENDING).expect("etio holds the pipe");
    linux::adopt_orphans();
    linux::limit(Resource::CoreSize, 0);
    linux::limit(Resource::FileSize, MAX_FILE_SIZE);
    let mut translated = BTreeSet::new();
    while requests.read(&mut [0]) == 1 {
        for address in dir.read::<Vec<u64>>("translated").unwrap_or_default() {
            if file_at(address).is_some() && translated.insert(address) {
                shim_translate(address);
            }
        }
        let milliseconds = linux::milliseconds();
        let child = u32::try_from(shim_fork()).expect("there is room for another process");
        if child == 0 {
            drop((requests, replies));
            return (begin_run(dir), milliseconds);
        }
        replies.write(&child.to_le_bytes());
        let status = linux::wait(child.into());
        end_descendants();
        replies.write(&status.to_le_bytes());
    }
    linux::exit(0)
}

fn begin_run(dir: &Dir) -> RunRequest {
    let request: RunRequest = dir.read("order").expect("etio wrote an order");
    linux::enter(&request.dir);
    for (stream, path) in request.streams.iter().enumerate() {
        let flags = if stream == 0 { FOR_READING } else { FOR_WRITING };
        File::open(path, flags).expect("the directory is writable").become_stream(stream as u64);
    }
    if let Some(native) = &request.native {
        linux::execute(&native.program, &native.argv, &native.environment);
    }
    request
}

/// Kills all descendants, including daemons that have left the process group.
fn end_descendants() {
    let list = format!("/proc/self/task/{}/children", linux::process_id());
    loop {
        let text = linux::read(list.as_bytes());
        let ids = str::from_utf8(&text).unwrap_or_default().split_whitespace();
        let children: Vec<u64> = ids.flat_map(str::parse).collect();
        if children.is_empty() {
            return;
        }
        for child in children {
            linux::kill(child);
            linux::wait(child);
        }
    }
}
