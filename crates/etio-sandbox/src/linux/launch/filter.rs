//! The seccomp filter, which hands some system calls to the supervisor and lets all others through.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter,
};
use rustix::net::SendFlags;

use super::errno::checked;
use crate::linux::rules::Rules;
use crate::linux::supervisor::{ARCHITECTURE, Condition, FIRST_UNKNOWN_CALL, calls};

/// The flags of the message that sends the listener descriptor to the supervisor. The filter must
/// let this message pass, because the supervisor cannot answer before it has the descriptor. The
/// flags have no effect on a Unix socket, and no program needs this combination.
pub(super) const LISTENER_MESSAGE_FLAGS: SendFlags = SendFlags::CONFIRM
    .union(SendFlags::DONTROUTE)
    .union(SendFlags::MORE)
    .union(SendFlags::NOSIGNAL);

const ALLOW: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);

pub(super) struct Filter(Vec<sock_filter>);

impl Filter {
    pub(super) fn new(rules: &Rules) -> Self {
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            NOTIFY,
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGE, FIRST_UNKNOWN_CALL, 0, 1),
            NOTIFY,
        ];
        for (number, call) in calls() {
            let body = match call.condition(rules) {
                Condition::Never => continue,
                Condition::Always => vec![NOTIFY],
                Condition::HasBits(index, bits) => {
                    vec![argument(index, 0), jump(BPF_JSET, bits, 0, 1), NOTIFY, ALLOW]
                }
                Condition::IsNonZero(index) => vec![
                    argument(index, 0),
                    jump(BPF_JEQ, 0, 0, 2),
                    argument(index, 1),
                    jump(BPF_JEQ, 0, 1, 0),
                    NOTIFY,
                    ALLOW,
                ],
                Condition::IsAmong(index, values) => among(index, values, NOTIFY, ALLOW),
                Condition::IsNotAmong(index, values) => among(index, values, ALLOW, NOTIFY),
                Condition::IsNotListenerMessage(index) => {
                    among(index, &[LISTENER_MESSAGE_FLAGS.bits()], ALLOW, NOTIFY)
                }
            };
            program.push(jump(BPF_JEQ, *number as u32, 0, body.len() as u8));
            program.extend(body);
        }
        program.push(ALLOW);
        Self(program)
    }

    /// Installs the filter without allocating, and returns the listener on which the supervisor
    /// receives calls.
    #[expect(unsafe_code, reason = "a system call that rustix lacks")]
    pub(super) fn install(&self) -> io::Result<OwnedFd> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            let flags = flags
                | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            // SAFETY: the kernel only reads the program, and the new descriptor has no other owner.
            unsafe {
                let result = libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                );
                Ok(OwnedFd::from_raw_fd(checked(result)? as i32))
            }
        };
        // From Linux 5.19, a signal no longer interrupts a call that the supervisor is looking at.
        install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_: io::Error| install(0))
    }
}

fn among(
    index: usize,
    values: &[u32],
    then: sock_filter,
    otherwise: sock_filter,
) -> Vec<sock_filter> {
    let tests = values
        .iter()
        .enumerate()
        .map(|(at, &value)| jump(BPF_JEQ, value, (values.len() - at) as u8, 0));
    [argument(index, 0)].into_iter().chain(tests).chain([otherwise, then]).collect()
}

/// Loads 32 bits of an argument. Half 0 is the lower half, because all supported architectures are
/// little-endian.
fn argument(index: usize, half: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + 8 * index + 4 * half)
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

/// A conditional jump that skips `then` instructions if the test holds, and `otherwise`
/// instructions if not.
fn jump(test: u32, value: u32, then: u8, otherwise: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test) as u16, jt: then, jf: otherwise, k: value }
}

const fn statement(code: u32, value: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: value }
}
