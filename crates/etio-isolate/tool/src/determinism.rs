//! Makes runs deterministic, by replacing the real-time clock and the kernel's random bytes.

use crate::linux::{CLOCK_GETTIME, GETRANDOM, GETTIMEOFDAY, TIME};
use crate::valgrind::shim_set_result;

const REAL_TIME: u64 = 0;
const MILLISECONDS: u64 = 1000;

pub(crate) struct Determinism {
    /// The fake time. Each reading advances it by one, so that a program that waits for it
    /// finishes.
    milliseconds: u64,
    random: u64,
}

impl Determinism {
    pub(crate) fn new(epoch: u64) -> Self {
        Self { milliseconds: epoch * MILLISECONDS, random: 1 }
    }

    /// Replaces the result of a successful system call that returns the time or random bytes.
    pub(crate) fn replace_result(
        &mut self,
        number: u64,
        [first, second, ..]: [u64; 6],
        result: u64,
    ) {
        match number {
            GETRANDOM => {
                (first..first + result).for_each(|byte| write_result(byte, self.random_byte()))
            }
            GETTIMEOFDAY => write_result(first, self.now(1_000)),
            CLOCK_GETTIME if first == REAL_TIME => write_result(second, self.now(1_000_000)),
            TIME => {
                let [seconds, _] = self.now(0);
                write_result(first, seconds);
                shim_set_result(seconds);
            }
            _ => {}
        }
    }

    fn now(&mut self, units_in_a_millisecond: u64) -> [u64; 2] {
        self.milliseconds += 1;
        [
            self.milliseconds / MILLISECONDS,
            self.milliseconds % MILLISECONDS * units_in_a_millisecond,
        ]
    }

    fn random_byte(&mut self) -> u8 {
        self.random = self.random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.random >> 56) as u8
    }
}

fn write_result<T>(address: u64, value: T) {
    if address != 0 {
        // SAFETY: the kernel has just written a value of this size at this address.
        unsafe { (address as *mut T).write_unaligned(value) }
    }
}
