//! The anomaly detectors: DIDUCE for the bits of values and addresses, AccMon for the objects that
//! an instruction accesses, LoopCount for the lengths of loops, and the ways that branches go.
//!
//! Each has a quick test, and a slow path that widens the invariant in a passing run, or else
//! flags an anomaly.

use super::objects::{Objects, is_object};
use super::probes::{Alarm, Probe, Probes};
use super::shadow::is_on_stack;
use crate::messages::{AnomalyKind, FREED, RETURN_ADDRESS, TAKEN};

/// After this many anomalous executions, all later ones count as anomalous without being checked,
/// and the invariant is widened so that they take the fast path.
const MAX_ANOMALOUS_EXECUTIONS: u64 = 1024;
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
    fn is_broken_by(&self, which: usize, number: u64) -> bool {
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
        if it.is_broken_by(0, value) {
            return self.unusual_value(probe, value);
        }
        it.last[0] = value;
        it.standing_alarm
    }

    #[cold]
    fn unusual_value(&mut self, probe: u32, value: u64) -> Alarm {
        // A different pointer value is not an anomaly. The access through the pointer is checked
        // instead.
        let is_pointer = is_on_stack(value) || is_object(self.objects.class_at(value));
        let it = self.probes.get(probe);
        let is_excused = is_pointer && it.invariant.bits[0].ones >= LOWEST_ADDRESS;
        it.standing_alarm | self.unusual_number(probe, 0, value, is_excused)
    }

    #[cold]
    fn unusual_number(&mut self, probe: u32, which: usize, number: u64, is_excused: bool) -> Alarm {
        let last = core::mem::replace(&mut self.probes.get(probe).last[which], number);
        let mut alarms = 0;
        for (place, number) in [(2 * which, number), (2 * which + 1, number.wrapping_sub(last))] {
            let it = self.probes.get(probe);
            let broken = it.invariant.bits[place].broken_by(number);
            let execution = it.executions;
            if broken != 0 && !is_excused && !self.probes.is_learning {
                let (alarm, anomaly) =
                    self.probes.flag(probe, execution, AnomalyKind::ALL[place], number, broken);
                alarms |= alarm;
                if anomaly.count < MAX_ANOMALOUS_EXECUTIONS {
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
        let is_sweeping = core::mem::replace(&mut it.counter, step) == step;
        // Whether an access to a local variable is checked depends on where its block began, so it
        // may have no invariant although passing runs executed it.
        let is_unlearned = it.invariant.bits[2].ones == 0 && !it.is_novel;
        if is_unlearned && is_on_stack(address) && !self.probes.is_learning {
            return 0;
        }
        let mut alarm = 0;
        if !self.probes.get(probe).knows(class) {
            alarm = self.unusual_access(probe, address, is_sweeping);
        }
        let it = self.probes.get(probe);
        if it.is_broken_by(1, address) {
            return alarm | self.unusual_number(probe, 1, address, false);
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
                let is_sweeping = it.counter > 0 || word > address;
                alarm |= self.unusual_access(call, word, is_sweeping);
            }
            self.probes.get(call).last[1] = word;
        }
        let it = self.probes.get(call);
        it.counter += size;
        if it.counter > it.invariant.longest[0] {
            alarm |= self.too_long(call, AnomalyKind::Volume, 0);
        }
        alarm
    }

    /// Allows a call to overwrite return addresses, which is how an unwinder reaches its handler.
    pub(super) fn excuse_unwinding(&mut self, call: u32) {
        self.probes.get(call).invariant.classes[0] |= 1 << RETURN_ADDRESS;
    }

    /// Libraries read past the end of strings on purpose, so only freed memory counts.
    #[inline(always)]
    pub(super) fn library_load(&mut self, call: u32, address: u64, size: u8) -> Alarm {
        let is_freed = self.objects.class_at(address) == FREED;
        let is_rounded_down = size >= 16 && address.is_multiple_of(32);
        if is_freed && !is_rounded_down && !self.probes.get(call).knows(FREED) {
            return self.unusual_access(call, address, false);
        }
        0
    }

    #[cold]
    pub(super) fn unusual_access(&mut self, probe: u32, address: u64, is_sweeping: bool) -> Alarm {
        let class = self.objects.class_at(address);
        let is_learning = self.probes.is_learning;
        let it = self.probes.get(probe);
        if is_learning {
            it.invariant.classes[class as usize / 64] |= 1 << (class % 64);
            return 0;
        }
        let before = self.objects.class_at(it.last[1]);
        let execution = it.executions;
        let is_adjacent = is_sweeping && address.abs_diff(it.last[1]) <= SWEEP;
        let has_run_over = is_adjacent && is_object(before) && before != class;
        let anomaly_kind = match class {
            1..=FREED => AnomalyKind::InvalidAccess,
            _ if has_run_over => AnomalyKind::InvalidAccess,
            _ if it.is_novel => return 0,
            _ => AnomalyKind::Object,
        };
        let mut alarm = self.probes.flag(probe, execution, anomaly_kind, class, 0).0;
        if let Some(free) = self.objects.who_freed(address) {
            alarm |=
                self.probes.flag(free.probe, free.execution, AnomalyKind::EarlyFree, FREED, 0).0;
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
        it.counter = if it.last == [direction, activation] { it.counter + 1 } else { 1 };
        it.last = [direction, activation];
        if it.invariant.ways >> way & 1 == 0 {
            return self.new_way(probe, way);
        }
        if it.counter > it.invariant.longest[direction as usize] {
            return self.too_long(probe, AnomalyKind::Streak, direction);
        }
        it.standing_alarm
    }

    #[cold]
    fn new_way(&mut self, probe: u32, way: u64) -> Alarm {
        if self.probes.is_learning {
            self.probes.get(probe).invariant.ways |= 1 << way;
            return self.too_long(probe, AnomalyKind::Streak, way & TAKEN);
        }
        let execution = self.probes.get(probe).executions;
        self.probes.flag(probe, execution, AnomalyKind::Way, way, 1 << way).0
    }

    #[cold]
    fn too_long(&mut self, probe: u32, anomaly_kind: AnomalyKind, direction: u64) -> Alarm {
        let is_learning = self.probes.is_learning;
        let it = self.probes.get(probe);
        let length = it.counter;
        let execution = it.executions;
        if is_learning {
            let longest = &mut it.invariant.longest[direction as usize];
            *longest = length.max(*longest);
            return 0;
        }
        // Unlike bits, directions cannot be merged, so the anomaly keeps that of the longest
        // streak.
        let (alarm, anomaly) = self.probes.flag(probe, execution, anomaly_kind, length, 0);
        if length >= anomaly.witness {
            anomaly.witness = length;
            anomaly.bits = direction;
        }
        alarm
    }
}
