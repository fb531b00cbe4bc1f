//! Makes the clock and the kernel's random bytes the same in each trial.

use crate::linux::{CLOCK_GETTIME, GETRANDOM, GETTIMEOFDAY, TIME};
use crate::valgrind::shim_set_result;

const REAL_TIME: u64 = 0;
const MILLISECONDS: u64 = 1000;

pub(crate) struct Chance {
    /// It goes on by one at each reading, so that a program which waits for it gets there.
    milliseconds: u64,
    random: u64,
}

impl Chance {
    pub(crate) fn new(epoch: u64) -> Self {
        Self { milliseconds: epoch * MILLISECONDS, random: 1 }
    }

    /// Replaces the answer of a system call that succeeded.
    pub(crate) fn pin(&mut self, number: u64, [first, second, ..]: [u64; 6], result: u64) {
        match number {
            GETRANDOM => (first..first + result).for_each(|byte| answer(byte, self.random_byte())),
            GETTIMEOFDAY => answer(first, self.now(1_000)),
            CLOCK_GETTIME if first == REAL_TIME => answer(second, self.now(1_000_000)),
            TIME => {
                let [seconds, _] = self.now(0);
                answer(first, seconds);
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

fn answer<T>(address: u64, value: T) {
    if address != 0 {
        // SAFETY: the kernel has just written a value of this size there.
        unsafe { (address as *mut T).write_unaligned(value) }
    }
}
