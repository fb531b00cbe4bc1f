//! DIDUCE, AccMon, LoopCount and the ways of branches.
//!
//! Each has a quick test, and a slow path that widens the invariant in a passing run, or else
//! flags an anomaly.

use super::objects::{Objects, is_object};
use super::probes::{Alarm, Probe, Probes};
use super::shadow::is_on_stack;
use crate::messages::{Aspect, FREED, RETURN_ADDRESS, TAKEN};

/// After so many anomalous executions all the rest count as such, and the invariant gives way.
const PATIENCE: u64 = 1024;
/// No smaller number is an address.
const LOWEST_ADDRESS: u64 = 1 << 20;
/// Stores this close together are taken for one sweep over memory.
const SWEEP: u64 = 128;

pub(super) struct Detectors {
    pub(super) probes: Probes,
    pub(super) objects: Objects,
}

impl Probe {
    /// Whether a value or an address, or the step to it, breaks the invariant.
    #[inline(always)]
    fn is_surprised(&self, which: usize, number: u64) -> bool {
        let [whole, step] = [0, 1].map(|it| self.invariant.bits[2 * which + it]);
        whole.broken_by(number) | step.broken_by(number.wrapping_sub(self.last[which])) != 0
    }

    #[inline(always)]
    fn knows(&self, class: u64) -> bool {
        self.invariant.classes[class as usize / 64 % 4] >> (class % 64) & 1 != 0
    }
}

impl Detectors {
    /// Counts an execution, and checks what it computed, loaded or stored.
    #[inline(always)]
    pub(super) fn value(&mut self, probe: u32, value: u64) -> Alarm {
        let it = self.probes.get(probe);
        it.count();
        if it.is_surprised(0, value) {
            return self.surprising_value(probe, value);
        }
        it.last[0] = value;
        it.standing_alarm
    }

    #[cold]
    fn surprising_value(&mut self, probe: u32, value: u64) -> Alarm {
        // One pointer is as good as another. The access through it tells more.
        let is_pointer = is_on_stack(value) || is_object(self.objects.class_at(value));
        let it = self.probes.get(probe);
        let is_excused = is_pointer && it.invariant.bits[0].ones >= LOWEST_ADDRESS;
        it.standing_alarm | self.surprising_number(probe, 0, value, is_excused)
    }

    #[cold]
    fn surprising_number(
        &mut self,
        probe: u32,
        which: usize,
        number: u64,
        is_excused: bool,
    ) -> Alarm {
        let last = core::mem::replace(&mut self.probes.get(probe).last[which], number);
        let mut alarms = 0;
        for (place, number) in [(2 * which, number), (2 * which + 1, number.wrapping_sub(last))] {
            let it = self.probes.get(probe);
            let (broken, execution) = (it.invariant.bits[place].broken_by(number), it.executions);
            if broken != 0 && !is_excused && !self.probes.is_learning {
                let (alarm, anomaly) =
                    self.probes.flag(probe, execution, Aspect::ALL[place], number, broken);
                alarms |= alarm;
                if anomaly.count < PATIENCE {
                    continue;
                }
                self.probes.get(probe).standing_alarm |= alarm;
            }
            let bits = &mut self.probes.get(probe).invariant.bits[place];
            (bits.ones, bits.zeros) = (bits.ones | number, bits.zeros | !number);
        }
        alarms
    }

    /// Checks an access through a pointer.
    #[inline(always)]
    pub(super) fn access(&mut self, probe: u32, address: u64) -> Alarm {
        let class = self.objects.class_at(address);
        let it = self.probes.get(probe);
        let step = address.wrapping_sub(it.last[1]);
        let is_sweeping = core::mem::replace(&mut it.tally, step) == step;
        // Whether an access to a local variable comes here depends on where its block began.
        let is_unlearned = it.invariant.bits[2].ones == 0 && !it.is_novel;
        if is_unlearned && is_on_stack(address) && !self.probes.is_learning {
            return 0;
        }
        let mut alarm = 0;
        if !self.probes.get(probe).knows(class) {
            alarm = self.foreign_access(probe, address, is_sweeping);
        }
        let it = self.probes.get(probe);
        if it.is_surprised(1, address) {
            return alarm | self.surprising_number(probe, 1, address, false);
        }
        it.last[1] = address;
        alarm
    }

    /// Checks a store that a library makes during a call, a word at a time.
    #[inline(always)]
    pub(super) fn library_store(&mut self, call: u32, address: u64, size: u64) -> Alarm {
        let mut alarm = 0;
        for word in (address..address.saturating_add(size)).step_by(8) {
            let class = self.objects.class_at(word);
            let it = self.probes.get(call);
            if !it.knows(class) {
                let is_sweeping = it.tally > 0 || word > address;
                alarm |= self.foreign_access(call, word, is_sweeping);
            }
            self.probes.get(call).last[1] = word;
        }
        let it = self.probes.get(call);
        it.tally += size;
        if it.tally > it.invariant.longest[0] {
            alarm |= self.too_long(call, Aspect::Volume, 0);
        }
        alarm
    }

    /// An unwinder gets to its handler by replacing a return address.
    pub(super) fn excuse_unwinding(&mut self, call: u32) {
        self.probes.get(call).invariant.classes[0] |= 1 << RETURN_ADDRESS;
    }

    /// Libraries read past the end of strings on purpose, so only freed memory counts.
    #[inline(always)]
    pub(super) fn library_load(&mut self, call: u32, address: u64, size: u8) -> Alarm {
        let is_freed = self.objects.class_at(address) == FREED;
        let is_rounded_down = size >= 16 && address.is_multiple_of(32);
        if is_freed && !is_rounded_down && !self.probes.get(call).knows(FREED) {
            return self.foreign_access(call, address, false);
        }
        0
    }

    #[cold]
    pub(super) fn foreign_access(&mut self, probe: u32, address: u64, is_sweeping: bool) -> Alarm {
        let class = self.objects.class_at(address);
        let is_learning = self.probes.is_learning;
        let it = self.probes.get(probe);
        if is_learning {
            it.invariant.classes[class as usize / 64] |= 1 << (class % 64);
            return 0;
        }
        let (before, execution) = (self.objects.class_at(it.last[1]), it.executions);
        let is_next_door = is_sweeping && address.abs_diff(it.last[1]) <= SWEEP;
        let has_run_over = is_next_door && is_object(before) && before != class;
        let aspect = match class {
            1..=FREED => Aspect::Stray,
            _ if has_run_over => Aspect::Stray,
            _ if it.is_novel => return 0,
            _ => Aspect::Object,
        };
        let mut alarm = self.probes.flag(probe, execution, aspect, class, 0).0;
        if let Some(free) = self.objects.who_freed(address) {
            alarm |= self.probes.flag(free.probe, free.execution, Aspect::EarlyFree, FREED, 0).0;
        }
        alarm
    }

    /// Counts an execution of a branch, and checks its way and its streak in this activation.
    #[inline(always)]
    pub(super) fn branch(&mut self, probe: u32, way: u64, activation: u64) -> Alarm {
        let it = self.probes.get(probe);
        it.count();
        it.ways |= 1 << way;
        let direction = way & TAKEN;
        it.tally = if it.last == [direction, activation] { it.tally + 1 } else { 1 };
        it.last = [direction, activation];
        if it.invariant.ways >> way & 1 == 0 {
            return self.new_way(probe, way);
        }
        if it.tally > it.invariant.longest[direction as usize] {
            return self.too_long(probe, Aspect::Streak, direction);
        }
        it.standing_alarm
    }

    #[cold]
    fn new_way(&mut self, probe: u32, way: u64) -> Alarm {
        if self.probes.is_learning {
            self.probes.get(probe).invariant.ways |= 1 << way;
            return self.too_long(probe, Aspect::Streak, way & TAKEN);
        }
        let execution = self.probes.get(probe).executions;
        self.probes.flag(probe, execution, Aspect::Way, way, 1 << way).0
    }

    #[cold]
    fn too_long(&mut self, probe: u32, aspect: Aspect, direction: u64) -> Alarm {
        let is_learning = self.probes.is_learning;
        let it = self.probes.get(probe);
        let (length, execution) = (it.tally, it.executions);
        if is_learning {
            let longest = &mut it.invariant.longest[direction as usize];
            *longest = length.max(*longest);
            return 0;
        }
        // Directions do not add up as bits do: that of the longest streak stands.
        let (alarm, anomaly) = self.probes.flag(probe, execution, aspect, length, 0);
        if length >= anomaly.witness {
            (anomaly.witness, anomaly.bits) = (length, direction);
        }
        alarm
    }
}
