//! Reads the coverage buffer of one thread for one test. The probe's header file declares the
//! layout.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const HEADER_BYTES: usize = 512;
const RECORD_WORDS: usize = 8;

pub(super) struct CoverageBuffer {
    pub(super) last_site: u32,
    /// The fatal signal that the thread received.
    pub(super) signal: Option<u32>,
    /// Whether the thread called `exit`.
    pub(super) has_exited: bool,
    /// A plan's number and an address for each frame, innermost first.
    pub(super) stack: Vec<(u32, u32)>,
    /// The first record is the root of the call tree, and a parent comes before its children.
    pub(super) records: Vec<Record>,
}

pub(super) enum Record {
    Site(u32),
    Call { site: u32, parent: u32, is_callback: bool, count: u64 },
}

impl CoverageBuffer {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut fields = |count: usize| {
            let mut bytes = Vec::new();
            file.by_ref().take(4 * count as u64).read_to_end(&mut bytes)?;
            io::Result::Ok(Vec::from_iter(
                bytes.as_chunks().0.iter().map(|&it| u32::from_ne_bytes(it)),
            ))
        };
        let [length, last_site, depth, signal, has_exited, _, _, _, ref stack @ ..] =
            fields(HEADER_BYTES / 4)?[..]
        else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let record = |&[site, is_call, parent, is_callback, _, _, a, b]: &[u32; RECORD_WORDS]| {
            let (low, high) = if cfg!(target_endian = "little") { (a, b) } else { (b, a) };
            let count = u64::from(high) << 32 | u64::from(low);
            match is_call {
                0 => Record::Site(site),
                _ => Record::Call { site, parent, is_callback: is_callback != 0, count },
            }
        };
        Ok(Self {
            last_site,
            signal: (signal != 0).then_some(signal),
            has_exited: has_exited != 0,
            stack: stack.as_chunks().0.iter().take(depth as usize).map(|&[a, b]| (a, b)).collect(),
            records: fields(length as usize * RECORD_WORDS)?
                .as_chunks()
                .0
                .iter()
                .map(record)
                .collect(),
        })
    }
}
