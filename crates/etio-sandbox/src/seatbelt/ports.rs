//! The ports of this machine's own servers.
//!
//! Seatbelt cannot tell who owns a port. So a command may reach every port on the loopback interface
//! except those that were in use before it started.

use std::collections::BTreeSet;
use std::io;

use super::programs::system_program;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Port {
    /// `tcp` or `udp`.
    pub(super) protocol: &'static str,
    pub(super) number: u16,
}

pub(super) fn in_use() -> io::Result<BTreeSet<Port>> {
    let output = system_program("/usr/sbin/netstat").arg("-an").output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("netstat ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(receiving_port).collect())
}

/// A row has the protocol, two queue lengths, the local and the remote address, and a TCP state.
fn receiving_port(row: &str) -> Option<Port> {
    let (protocol, address) = match Vec::from_iter(row.split_whitespace())[..] {
        [kind, _, _, local, _, "LISTEN"] if kind.starts_with("tcp") => ("tcp", local),
        [kind, _, _, local, "*.*"] if kind.starts_with("udp") => ("udp", local),
        _ => return None,
    };
    Some(Port { protocol, number: address.rsplit_once('.')?.1.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sockets_that_wait_for_strangers_count() {
        for (row, expected) in [
            ("tcp4       0      0  127.0.0.1.5432     *.*            LISTEN", Some(("tcp", 5432))),
            ("tcp46      0      0  *.8080             *.*            LISTEN", Some(("tcp", 8080))),
            ("tcp6       0      0  ::1.6379           *.*            LISTEN", Some(("tcp", 6379))),
            ("tcp4       0      0  10.0.0.2.50123     10.0.0.9.443   ESTABLISHED", None),
            ("udp4       0      0  *.5353             *.*", Some(("udp", 5353))),
            ("udp4       0      0  *.*                *.*", None),
            ("Proto Recv-Q Send-Q  Local Address      Foreign Address (state)", None),
        ] {
            assert_eq!(receiving_port(row).map(|it| (it.protocol, it.number)), expected, "{row}");
        }
    }
}
