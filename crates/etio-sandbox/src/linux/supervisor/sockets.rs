//! Reads the kernel's socket tables in `/proc`. Each network namespace has its own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

pub(super) const HOST_TABLES: &str = "/proc/self/net";
const LISTENING: &str = "0A";

/// A local port or name on which a socket can receive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Endpoint {
    Tcp(u16),
    Udp(u16),
    /// The name of a Unix socket that has no file, as the table writes it.
    Abstract(String),
}

impl Endpoint {
    /// The inodes of the sockets that receive on this endpoint, on any IP address.
    pub(super) fn receivers(&self, tables: &Path) -> Vec<u64> {
        let rows =
            |names: &[&str]| Vec::from_iter(names.iter().flat_map(|it| rows(&tables.join(it))));
        let at_port = |row: &str, port: u16, state: Option<&str>| {
            let fields = Vec::from_iter(row.split_whitespace());
            let is_there = fields.get(1)?.ends_with(&format!(":{port:04X}"))
                && state.is_none_or(|state| fields.get(3) == Some(&state));
            fields.get(9).filter(|_| is_there)?.parse().ok()
        };
        match self {
            Self::Tcp(port) => rows(&["tcp", "tcp6"])
                .iter()
                .filter_map(|row| at_port(row, *port, Some(LISTENING)))
                .collect(),
            Self::Udp(port) => {
                rows(&["udp", "udp6"]).iter().filter_map(|row| at_port(row, *port, None)).collect()
            }
            Self::Abstract(name) => {
                let rows = rows(&["unix"]);
                let sockets = rows.iter().filter_map(|row| unix_socket(row));
                // A connection that waits to be accepted has the listener's name, and no inode.
                sockets.filter(|&(inode, own)| own == name && inode != 0).map(|it| it.0).collect()
            }
        }
    }
}

fn rows(table: &Path) -> Vec<String> {
    let lines = fs::File::open(table).into_iter().flat_map(|it| BufReader::new(it).split(b'\n'));
    lines
        .map_while(Result::ok)
        .skip(1)
        .map(|line| String::from_utf8_lossy(&line).into_owned())
        .collect()
}

/// Parses a row of the `unix` table into the inode and the name. The name is the last field, and
/// may contain spaces.
fn unix_socket(row: &str) -> Option<(u64, &str)> {
    let mut rest = row;
    let mut field = "";
    for _ in 0..7 {
        (field, rest) = rest.trim_start().split_once(' ')?;
    }
    Some((field.parse().ok()?, rest))
}

/// The files of the Unix sockets that are in use on the host.
pub(crate) fn host_sockets() -> Vec<PathBuf> {
    let rows = rows(&Path::new(HOST_TABLES).join("unix"));
    let names = rows.iter().filter_map(|row| unix_socket(row)).filter(|it| it.1.starts_with('/'));
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
    let mut paths = Vec::from_iter(names.flat_map(|it| fs::canonicalize(it.1)).filter(is_socket));
    paths.sort();
    paths.dedup();
    paths
}
