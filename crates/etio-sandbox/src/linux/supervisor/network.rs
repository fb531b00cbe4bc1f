//! Restricts network access. A command may connect to its own sockets, and to others only if it is
//! allowed to download.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::decision::{Decision, Denial};
use super::downloads::{SIGNATURE_LENGTH, begins_download};
use super::processes::Processes;
use super::request::{Reply, Request, Target};
use super::sockets::{Endpoint, HOST_TABLES};
use crate::files::FileStamp;
use crate::{Network, Refusal};

const MAX_ADDRESS_LENGTH: u32 = size_of::<libc::sockaddr_storage>() as u32;
const DNS_PORT: u16 = 53;

pub(super) struct NetworkGuard {
    network: Network,
    /// Whether the command runs without any namespaces, as it does under Landlock.
    lacks_namespaces: bool,
    own_dirs: Vec<PathBuf>,
    processes: Processes,
    /// A cache of the endpoints that belong to the command. Reading the kernel's socket tables
    /// takes milliseconds, and a test may connect to its server thousands of times.
    own_endpoints: HashSet<Endpoint>,
    /// The sockets that are connected to the outside and have not yet sent the start of a download,
    /// with their peers' addresses.
    unverified_sockets: HashMap<PathBuf, SocketAddr>,
}

#[derive(Debug, PartialEq, Eq)]
enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(String),
    Other,
}

impl Address {
    fn read(request: &Request, address: u64, length: u32) -> Result<Self, Errno> {
        if address == 0 || length == 0 {
            return Ok(Self::Other);
        }
        let bytes = request.memory(address, length.min(MAX_ADDRESS_LENGTH) as usize)?;
        Self::parse(&bytes).ok_or(Errno::INVAL)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |host: IpAddr| {
            let port = u16::from_be_bytes(*rest.first_chunk()?);
            Some(Self::Internet(SocketAddr::new(host.to_canonical(), port)))
        };
        match (u16::from_ne_bytes(*family).into(), rest) {
            (libc::AF_INET, _) => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
            (libc::AF_INET6, _) => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
            (libc::AF_UNIX, [0, ..]) => {
                Some(Self::Abstract(String::from_utf8_lossy(rest).replace('\0', "@")))
            }
            (libc::AF_UNIX, [_, ..]) => {
                Some(Self::Path(OsStr::from_bytes(rest.split(|&byte| byte == 0).next()?).into()))
            }
            _ => Some(Self::Other),
        }
    }
}

/// Decides on creating a socket of an unusual address family. Netlink is allowed, because programs
/// use it to list the machine's addresses.
pub(super) fn create(request: &Request) -> Decision {
    match (request.integer(0), request.integer(2)) {
        (libc::AF_NETLINK, libc::NETLINK_ROUTE | libc::NETLINK_SOCK_DIAG) => Ok(Reply::Continue),
        _ => Err(Errno::AFNOSUPPORT.into()),
    }
}

/// The file that a call of `bind` would create.
pub(super) fn bound_path(request: &Request) -> Result<Option<Target>, Errno> {
    let Address::Path(path) =
        Address::read(request, request.argument(1), request.integer(2) as u32)?
    else {
        return Ok(None);
    };
    Ok(request.absolute(&path, None)?.map(|path| Target { path, follows_last_link: false }))
}

impl NetworkGuard {
    pub(super) fn new(
        network: Network,
        lacks_namespaces: bool,
        own_dirs: Vec<PathBuf>,
        processes: Processes,
    ) -> Self {
        Self {
            network,
            lacks_namespaces,
            own_dirs,
            processes,
            own_endpoints: HashSet::new(),
            unverified_sockets: HashMap::new(),
        }
    }

    /// Checks `sendmsg` or `sendmmsg` with `count` messages, each of which may have its own
    /// address.
    pub(super) fn send(&mut self, request: &Request, count: u32) -> Decision {
        for number in 0..u64::from(count.min(libc::UIO_MAXIOV as u32)) {
            let header =
                request.argument(1).wrapping_add(number * size_of::<libc::mmsghdr>() as u64);
            let length =
                request.word(header.wrapping_add(offset_of!(libc::msghdr, msg_namelen) as u64))?;
            self.check_address(request, request.word(header)?, length as u32)?;
            let buffers = header.wrapping_add(offset_of!(libc::msghdr, msg_iov) as u64);
            self.write(request, request.word(buffers)?, true)?;
        }
        Ok(Reply::Continue)
    }

    /// Checks that the first data on an unverified socket starts a download. `data` points to the
    /// bytes or, with `is_vector`, to a list of buffers.
    pub(super) fn write(&mut self, request: &Request, data: u64, is_vector: bool) -> Decision {
        let socket =
            (!self.unverified_sockets.is_empty()).then(|| request.descriptor_name()).flatten();
        let Some((socket, &address)) =
            socket.as_ref().and_then(|it| self.unverified_sockets.get_key_value(it))
        else {
            return Ok(Reply::Continue);
        };
        let start = if is_vector { request.word(data)? } else { data };
        if !begins_download(&request.memory_up_to(start, SIGNATURE_LENGTH)?) {
            return Err(Denial(Errno::CONNRESET, Some(Refusal::Network(describe(address)))));
        }
        self.unverified_sockets.remove(&socket.clone());
        Ok(Reply::Continue)
    }

    pub(super) fn check_address(
        &mut self,
        request: &Request,
        address: u64,
        length: u32,
    ) -> Decision {
        match Address::read(request, address, length)? {
            Address::Internet(address) => match self.check_internet_address(request, address) {
                Err(_) if self.network == Network::Downloads => {
                    let socket = request.descriptor_name().ok_or(Errno::BADF)?;
                    // The C library may connect one socket to several addresses in turn.
                    self.unverified_sockets.remove(&socket);
                    self.unverified_sockets
                        .extend((address.port() != DNS_PORT).then_some((socket, address)));
                    Ok(Reply::Continue)
                }
                decision => decision,
            },
            Address::Abstract(name) => {
                self.check_local_endpoint(request, Endpoint::Abstract(name.clone()), name)
            }
            Address::Path(path) => self.check_socket_file(request, &path),
            Address::Other => Ok(Reply::Continue),
        }
    }

    fn check_internet_address(&mut self, request: &Request, address: SocketAddr) -> Decision {
        if !address.ip().is_loopback() && !address.ip().is_unspecified() {
            return Err(Denial(Errno::NETUNREACH, Some(Refusal::Network(describe(address)))));
        }
        let mut protocol = [0; 32];
        let socket = request.proc_path(&format!("fd/{}", request.integer(0)));
        let _ = rustix::fs::getxattr(socket, "system.sockprotoname", &mut protocol);
        let endpoint = if protocol.starts_with(b"UDP") { Endpoint::Udp } else { Endpoint::Tcp };
        self.check_local_endpoint(request, endpoint(address.port()), describe(address))
    }

    fn check_local_endpoint(
        &mut self,
        request: &Request,
        endpoint: Endpoint,
        name: String,
    ) -> Decision {
        if self.own_endpoints.contains(&endpoint) {
            return Ok(Reply::Continue);
        }
        let on_host = endpoint.receivers(HOST_TABLES.as_ref());
        let has_own_network = !self.lacks_namespaces && self.network == Network::Closed;
        let is_own = if has_own_network {
            on_host.is_empty() || !endpoint.receivers(&request.proc_path("net")).is_empty()
        } else {
            !on_host.is_empty()
                && on_host.iter().all(|&inode| self.processes.have_socket_open(inode))
        };
        match endpoint {
            _ if is_own => {
                self.own_endpoints.insert(endpoint);
                Ok(Reply::Continue)
            }
            Endpoint::Udp(_) if on_host.is_empty() => Ok(Reply::Continue),
            // Refuse even if nothing listens on the port, because a firewall rule could redirect
            // the connection.
            _ => Err(Denial(
                Errno::CONNREFUSED,
                (!on_host.is_empty()).then_some(Refusal::Network(name)),
            )),
        }
    }

    fn check_socket_file(&self, request: &Request, path: &Path) -> Decision {
        let path = request.absolute(path, None)?.ok_or(Errno::NOENT)?;
        let path = request.resolve(&Target { path, follows_last_link: true }, |_| {})?;
        let on_host = path.symlink_metadata().ok().filter(|it| it.file_type().is_socket());
        let seen = request.outside_path(&path).symlink_metadata().ok();
        // In namespaces the command may have made a socket of its own at the same path.
        let is_host_socket = on_host.is_some_and(|host| {
            seen.is_none_or(|it| FileStamp::of(&it).has_same_time_as(FileStamp::of(&host)))
        });
        if is_host_socket && !self.own_dirs.iter().any(|dir| path.starts_with(dir)) {
            return Err(Denial(
                Errno::CONNREFUSED,
                Some(Refusal::Network(path.display().to_string())),
            ));
        }
        Ok(Reply::Continue)
    }
}

fn describe(address: SocketAddr) -> String {
    if address.port() == DNS_PORT { "a name server".to_owned() } else { address.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_the_kernel_reads_them() {
        let of = |family: i32, rest: &[u8]| {
            Address::parse(&[&(family as u16).to_ne_bytes(), rest].concat())
        };
        let local = Some(Address::Internet("127.0.0.1:258".parse().unwrap()));
        assert_eq!(of(libc::AF_INET, &[1, 2, 127, 0, 0, 1]), local);
        let mapped = [&[1, 2][..], &[0; 14], &[255, 255, 127, 0, 0, 1]].concat();
        assert_eq!(of(libc::AF_INET6, &mapped), local);
        assert_eq!(of(libc::AF_INET, &[1, 2, 127]), None);
        assert_eq!(of(libc::AF_UNIX, b"/run/db\0rest"), Some(Address::Path("/run/db".into())));
        assert_eq!(of(libc::AF_UNIX, b"\0bus\0"), Some(Address::Abstract("@bus@".into())));
        assert_eq!(of(libc::AF_UNIX, b""), Some(Address::Other));
    }
}
