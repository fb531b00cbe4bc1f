//! The anomaly detectors. DIDUCE checks the bits of values and addresses, AccMon the objects that
//! an instruction accesses, and LoopCount the lengths of loops. A fourth checks the directions of
//! branches.
//!
//! Each detector has a fast check, and a slow path for when that check fails. In a passing run the
//! slow path widens the invariant, and otherwise it flags an anomaly.

use super::objects::{Objects, is_object};
use super::shadow::is_on_stack;
use super::watch_table::{Alarm, WatchTable, WatchedInstruction};
use crate::messages::{AnomalyKind, FREED, RETURN_ADDRESS, TAKEN};

/// After this many anomalous executions of an instruction, all later ones count as anomalous
/// without being checked. The invariant is then widened so that they take the fast path.
const MAX_ANOMALOUS_EXECUTIONS: u64 = 1024;
/// Smaller numbers are never treated as addresses.
const LOWEST_ADDRESS: u64 = 1 << 20;
/// Stores at most this many bytes apart count as one sweep over memory.
const SWEEP: u64 = 128;

pub(super) struct Detectors {
    pub(super) watch_table: WatchTable,
    pub(super) objects: Objects,
}

impl WatchedInstruction {
    /// Whether a number, or its difference from the previous one, breaks the invariant. `which` is
    /// 0 for a value and 1 for an address.
    #[inline(always)]
    fn is_broken_by(&self, which: usize, number: u64) -> bool {
        let [whole, step] = [0, 1].map(|watched| self.invariant.bits[2 * which + watched]);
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
    pub(super) fn value(&mut self, watch_id: u32, value: u64) -> Alarm {
        let watched = self.watch_table.get(watch_id);
        watched.count();
        if watched.is_broken_by(0, value) {
            return self.unusual_value(watch_id, value);
        }
        watched.last[0] = value;
        watched.standing_alarm
    }

    #[cold]
    fn unusual_value(&mut self, watch_id: u32, value: u64) -> Alarm {
        // A different pointer value is not an anomaly. The access through the pointer is checked
        // instead.
        let is_pointer = is_on_stack(value) || is_object(self.objects.class_at(value));
        let watched = self.watch_table.get(watch_id);
        let is_exempt = is_pointer && watched.invariant.bits[0].ones >= LOWEST_ADDRESS;
        watched.standing_alarm | self.unusual_number(watch_id, 0, value, is_exempt)
    }

    #[cold]
    fn unusual_number(
        &mut self,
        watch_id: u32,
        which: usize,
        number: u64,
        is_exempt: bool,
    ) -> Alarm {
        let last = core::mem::replace(&mut self.watch_table.get(watch_id).last[which], number);
        let mut alarms = 0;
        for (place, number) in [(2 * which, number), (2 * which + 1, number.wrapping_sub(last))] {
            let watched = self.watch_table.get(watch_id);
            let broken = watched.invariant.bits[place].broken_by(number);
            let execution = watched.executions;
            if broken != 0 && !is_exempt && !self.watch_table.is_learning {
                let (alarm, anomaly) = self.watch_table.flag(
                    watch_id,
                    execution,
                    AnomalyKind::ALL[place],
                    number,
                    broken,
                );
                alarms |= alarm;
                if anomaly.count < MAX_ANOMALOUS_EXECUTIONS {
                    continue;
                }
                self.watch_table.get(watch_id).standing_alarm |= alarm;
            }
            let bits = &mut self.watch_table.get(watch_id).invariant.bits[place];
            (bits.ones, bits.zeros) = (bits.ones | number, bits.zeros | !number);
        }
        alarms
    }

    /// Checks an access through a pointer.
    #[inline(always)]
    pub(super) fn access(&mut self, watch_id: u32, address: u64) -> Alarm {
        let class = self.objects.class_at(address);
        let watched = self.watch_table.get(watch_id);
        let step = address.wrapping_sub(watched.last[1]);
        let is_sweeping = core::mem::replace(&mut watched.counter, step) == step;
        // Whether an access to a local variable is checked depends on where its block began, so it
        // may have no invariant although passing runs executed it.
        let is_unlearned = watched.invariant.bits[2].ones == 0 && !watched.is_novel;
        if is_unlearned && is_on_stack(address) && !self.watch_table.is_learning {
            return 0;
        }
        let mut alarm = 0;
        if !self.watch_table.get(watch_id).knows(class) {
            alarm = self.unusual_access(watch_id, address, is_sweeping);
        }
        let watched = self.watch_table.get(watch_id);
        if watched.is_broken_by(1, address) {
            return alarm | self.unusual_number(watch_id, 1, address, false);
        }
        watched.last[1] = address;
        alarm
    }

    /// Checks a store that a library makes during a call, a word at a time.
    #[inline(always)]
    pub(super) fn library_store(&mut self, call: u32, address: u64, size: u64) -> Alarm {
        let mut alarm = 0;
        for word in (address..address.saturating_add(size)).step_by(8) {
            let class = self.objects.class_at(word);
            let watched = self.watch_table.get(call);
            if !watched.knows(class) {
                let is_sweeping = watched.counter > 0 || word > address;
                alarm |= self.unusual_access(call, word, is_sweeping);
            }
            self.watch_table.get(call).last[1] = word;
        }
        let watched = self.watch_table.get(call);
        watched.counter += size;
        if watched.counter > watched.invariant.longest[0] {
            alarm |= self.too_long(call, AnomalyKind::Volume, 0);
        }
        alarm
    }

    /// Allows a call to overwrite return addresses, which is how an unwinder reaches its handler.
    pub(super) fn allow_unwinding(&mut self, call: u32) {
        self.watch_table.get(call).invariant.classes[0] |= 1 << RETURN_ADDRESS;
    }

    /// Checks a load that a library makes during a call. Libraries deliberately read past the end
    /// of strings, so only a read of freed memory counts as an anomaly.
    #[inline(always)]
    pub(super) fn library_load(&mut self, call: u32, address: u64, size: u8) -> Alarm {
        let is_freed = self.objects.class_at(address) == FREED;
        let is_rounded_down = size >= 16 && address.is_multiple_of(32);
        if is_freed && !is_rounded_down && !self.watch_table.get(call).knows(FREED) {
            return self.unusual_access(call, address, false);
        }
        0
    }

    #[cold]
    pub(super) fn unusual_access(
        &mut self,
        watch_id: u32,
        address: u64,
        is_sweeping: bool,
    ) -> Alarm {
        let class = self.objects.class_at(address);
        let is_learning = self.watch_table.is_learning;
        let watched = self.watch_table.get(watch_id);
        if is_learning {
            watched.invariant.classes[class as usize / 64] |= 1 << (class % 64);
            return 0;
        }
        let before = self.objects.class_at(watched.last[1]);
        let execution = watched.executions;
        let is_adjacent = is_sweeping && address.abs_diff(watched.last[1]) <= SWEEP;
        let has_overrun = is_adjacent && is_object(before) && before != class;
        let anomaly_kind = match class {
            1..=FREED => AnomalyKind::InvalidAccess,
            _ if has_overrun => AnomalyKind::InvalidAccess,
            _ if watched.is_novel => return 0,
            _ => AnomalyKind::Object,
        };
        let mut alarm = self.watch_table.flag(watch_id, execution, anomaly_kind, class, 0).0;
        if let Some(free) = self.objects.freed_by(address) {
            alarm |= self
                .watch_table
                .flag(free.watch_id, free.execution, AnomalyKind::EarlyFree, FREED, 0)
                .0;
        }
        alarm
    }

    /// Counts an execution of a branch. Checks its direction, and how often in a row it has gone
    /// that way in this function activation.
    #[inline(always)]
    pub(super) fn branch(&mut self, watch_id: u32, way: u64, activation: u64) -> Alarm {
        let watched = self.watch_table.get(watch_id);
        watched.count();
        watched.ways |= 1 << way;
        let direction = way & TAKEN;
        watched.counter =
            if watched.last == [direction, activation] { watched.counter + 1 } else { 1 };
        watched.last = [direction, activation];
        if watched.invariant.ways >> way & 1 == 0 {
            return self.new_way(watch_id, way);
        }
        if watched.counter > watched.invariant.longest[direction as usize] {
            return self.too_long(watch_id, AnomalyKind::Streak, direction);
        }
        watched.standing_alarm
    }

    #[cold]
    fn new_way(&mut self, watch_id: u32, way: u64) -> Alarm {
        if self.watch_table.is_learning {
            self.watch_table.get(watch_id).invariant.ways |= 1 << way;
            return self.too_long(watch_id, AnomalyKind::Streak, way & TAKEN);
        }
        let execution = self.watch_table.get(watch_id).executions;
        self.watch_table.flag(watch_id, execution, AnomalyKind::Way, way, 1 << way).0
    }

    #[cold]
    fn too_long(&mut self, watch_id: u32, anomaly_kind: AnomalyKind, direction: u64) -> Alarm {
        let is_learning = self.watch_table.is_learning;
        let watched = self.watch_table.get(watch_id);
        let length = watched.counter;
        let execution = watched.executions;
        if is_learning {
            let longest = &mut watched.invariant.longest[direction as usize];
            *longest = length.max(*longest);
            return 0;
        }
        // Unlike bits, directions cannot be merged, so the anomaly keeps the direction of the
        // longest streak.
        let (alarm, anomaly) = self.watch_table.flag(watch_id, execution, anomaly_kind, length, 0);
        if length >= anomaly.witness {
            anomaly.witness = length;
            anomaly.bits = direction;
        }
        alarm
    }
}
