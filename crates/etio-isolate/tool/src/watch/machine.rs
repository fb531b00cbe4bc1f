//! Runs segments: propagates taint, and passes each execution of a watched instruction to the
//! detectors.

use super::detectors::Detectors;
use super::failure_tracker::FailureTracker;
use super::objects::Free;
use super::segment::{Base, End, Operation, OperationKind, Segment, saved_operand};
use super::shadow::{Shadow, is_on_stack};
use super::slots::RAX;
use super::taint::{Event, Taint, TaintTracker};
use super::thread::{Allocation, Thread};
use super::watch_table::Alarm;
use crate::messages::{EQUAL, FREED, Hook};
use crate::steps::steps;

/// At most this many bytes of a freed block get the taint of the call that freed it.
const MARKED_WHEN_FREED: u64 = 4096;

pub(super) struct Machine {
    pub(super) thread: Thread,
    pub(super) detectors: Detectors,
    pub(super) memory: Shadow<Taint>,
    pub(super) failure: FailureTracker,
    /// The last jump whose target was computed, and the taint of that target.
    pub(super) last_jump: Option<(&'static Segment, Taint)>,
    pub(super) activations: u64,
}

impl Machine {
    /// Runs one segment. For a branch, `first` is whether it is taken and `second` whether its
    /// operands are equal. For any other end, they are the stack pointer, and the first argument or
    /// the result.
    #[inline(always)]
    pub(super) fn run<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        segment: &'static Segment,
        first: u64,
        second: u64,
    ) {
        for operation in &segment.operations {
            self.run_operation(tracker, operation);
        }
        let inputs = self.inputs(tracker, &segment.last);
        let watch_id = segment.last.watch_id;
        match segment.end {
            End::Nothing => {}
            End::LibraryBranch => self.thread.current.check = inputs,
            End::Branch => {
                let alarm = self.detectors.branch(
                    watch_id,
                    first | (second * EQUAL),
                    self.thread.current.id,
                );
                self.mark_branch(tracker, inputs, watch_id, alarm);
            }
            End::Switch => {
                self.last_jump = Some((segment, inputs));
                // An indirect jump may also be a tail call through a pointer, so it is treated as a
                // call too.
                self.call(tracker, inputs, watch_id, second);
                self.thread.current.control = self.thread.current.call_taint;
            }
            End::TailCall => self.call(tracker, inputs, watch_id, second),
            End::Call | End::LibraryCall => {
                self.last_jump = Some((segment, inputs));
                self.thread.unwind(first + 1, &mut self.detectors.objects);
                let mut control = self.thread.current.control;
                if segment.end == End::Call {
                    self.call(tracker, inputs, watch_id, second);
                    control = self.thread.current.call_taint;
                }
                self.activations += 1;
                self.thread.enter(self.activations, first, control, &mut self.detectors.objects);
            }
            End::Return => {
                self.last_jump = Some((segment, inputs));
                self.leave(tracker, segment.site.is_none(), first, second);
            }
        }
    }

    #[inline(always)]
    pub(super) fn inputs<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        operation: &Operation,
    ) -> Taint {
        let [a, b] = operation.inputs;
        tracker.join(*self.thread.taint(a), *self.thread.taint(b))
    }

    #[inline(always)]
    pub(super) fn run_operation<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        operation: &Operation,
    ) {
        let inputs = self.inputs(tracker, operation);
        let address = saved_operand(operation.address);
        let size = operation.size;
        match operation.kind {
            OperationKind::Join => self.put::<T>(operation, inputs),
            OperationKind::Load => {
                let taint = self.load(tracker, inputs, address, size);
                self.put::<T>(operation, taint);
            }
            OperationKind::Store => self.store::<T>(address, size, inputs),
            OperationKind::WatchedJoin => {
                let alarm =
                    self.detectors.value(operation.watch_id, saved_operand(operation.value));
                let taint = self.mark(tracker, inputs, operation, alarm);
                self.put::<T>(operation, taint);
            }
            OperationKind::WatchedLoad => {
                let alarm = self.watch_access(operation, address);
                let loaded = self.load(tracker, inputs, address, size);
                let taint = self.mark(tracker, loaded, operation, alarm);
                self.put::<T>(operation, taint);
            }
            OperationKind::WatchedStore => {
                let alarm = self.watch_access(operation, address);
                let taint = self.mark(tracker, inputs, operation, alarm);
                self.store::<T>(address, size, taint);
            }
            OperationKind::LibraryLoad => {
                let mut taint = self.load(tracker, inputs, address, size);
                if self.thread.allocation.is_none() {
                    let alarm =
                        self.detectors.library_load(self.thread.current.call, address, size);
                    taint = self.blame_call(tracker, taint, alarm);
                }
                self.put::<T>(operation, taint);
            }
            OperationKind::LibraryStore => {
                let taint = self.library_store(tracker, inputs, address, size.into());
                self.store::<T>(address, size, taint);
            }
        }
    }

    #[inline(always)]
    fn put<T: TaintTracker>(&mut self, operation: &Operation, taint: Taint) {
        if T::PROPAGATES {
            *self.thread.taint(operation.target) = taint;
        }
    }

    #[inline(always)]
    pub(super) fn load<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        pointer: Taint,
        address: u64,
        size: u8,
    ) -> Taint {
        if !T::PROPAGATES {
            return 0;
        }
        // Adjacent bytes usually have the same taint, which need not be joined again.
        let mut previous = 0;
        let loaded = self.memory.fold(address, size, |all, taint| {
            let is_repeated =
                T::CHAIN_BRANCHES && core::mem::replace(&mut previous, taint) == taint;
            if is_repeated { all } else { tracker.join(all, taint) }
        });
        tracker.join(loaded, pointer)
    }

    #[inline(always)]
    fn store<T: TaintTracker>(&mut self, address: u64, size: u8, taint: Taint) {
        if T::PROPAGATES {
            self.memory.set(address, size, taint);
        }
    }

    #[inline(always)]
    fn watch_access(&mut self, operation: &Operation, address: u64) -> Alarm {
        let alarm = self.detectors.value(operation.watch_id, saved_operand(operation.value));
        match operation.base {
            Base::Fixed => alarm,
            Base::MaybeFrame if is_on_stack(address) => alarm,
            _ => alarm | self.detectors.access(operation.watch_id, address),
        }
    }

    #[inline(always)]
    pub(super) fn event(&mut self, watch_id: u32, alarm: Alarm) -> Event {
        Event { watch_id, execution: self.detectors.watch_table.get(watch_id).executions, alarm }
    }

    #[inline(always)]
    fn mark<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        inputs: Taint,
        operation: &Operation,
        alarm: Alarm,
    ) -> Taint {
        let control = if operation.is_control_dependent { self.thread.current.control } else { 0 };
        tracker.mark(inputs, control, self.event(operation.watch_id, alarm))
    }

    #[inline(always)]
    pub(super) fn library_store<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        inputs: Taint,
        address: u64,
        size: u64,
    ) -> Taint {
        let taint = tracker.join(inputs, self.thread.current.call_taint);
        if self.thread.allocation.is_some() {
            return taint;
        }
        let alarm = self.detectors.library_store(self.thread.current.call, address, size);
        self.blame_call(tracker, taint, alarm)
    }

    #[inline(always)]
    pub(super) fn blame_call<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        taint: Taint,
        alarm: Alarm,
    ) -> Taint {
        if alarm == 0 {
            taint
        } else {
            tracker.mark(taint, 0, self.event(self.thread.current.call, alarm))
        }
    }

    #[inline(always)]
    fn mark_branch<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        inputs: Taint,
        watch_id: u32,
        alarm: Alarm,
    ) {
        let before = if T::CHAIN_BRANCHES { self.thread.current.control } else { 0 };
        let taint = tracker.mark(inputs, before, self.event(watch_id, alarm));
        let current = &mut self.thread.current;
        current.control = taint;
        current.check = taint;
        current.is_own = true;
        if steps() >= self.failure.loop_start_step {
            self.note_late_branch(tracker, watch_id, taint);
        }
    }

    #[inline(always)]
    fn call<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        inputs: Taint,
        watch_id: u32,
        argument: u64,
    ) {
        let watched = self.detectors.watch_table.get(watch_id);
        watched.count();
        watched.counter = 0;
        let alarm = watched.standing_alarm;
        let taint = tracker.mark(inputs, self.thread.current.control, self.event(watch_id, alarm));
        let current = &mut self.thread.current;
        current.call = watch_id;
        current.call_taint = taint;
        current.argument = argument;
        current.is_own = true;
    }

    #[inline(always)]
    fn leave<T: TaintTracker>(&mut self, tracker: &mut T, is_library: bool, top: u64, result: u64) {
        let callee = self.thread.current;
        if let Some(allocation) =
            self.thread.allocation.take_if(|it| self.thread.callers.len() <= it.depth)
        {
            self.allocated(allocation, result);
            // The allocator's result loses its taint. Otherwise each block would depend on all
            // blocks that were allocated before it.
            *self.thread.taint(RAX) = 0;
        }
        self.thread.unwind(top, &mut self.detectors.objects);
        if T::CHAIN_BRANCHES && callee.is_own {
            // A callee's decision to skip something leaves no trace in the data, but may be the
            // cause.
            self.thread.current.control = tracker.join(self.thread.current.control, callee.control);
        }
        if is_library && self.thread.current.is_own {
            *self.thread.taint(RAX) = tracker.join(*self.thread.taint(RAX), callee.call_taint);
            self.detectors.watch_table.get(callee.call).returns_argument &=
                result == callee.argument;
        }
    }

    pub(super) fn enter_allocator<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        hook: Hook,
        arguments: [u64; 3],
    ) {
        let depth = self.thread.callers.len();
        if self.thread.allocation.is_some_and(|outer| outer.depth <= depth) {
            return;
        }
        self.thread.allocation = Some(Allocation { hook, arguments, depth });
        if matches!(hook, Hook::Free | Hook::Realloc)
            && self.detectors.objects.class_at(arguments[0]) == FREED
        {
            let alarm =
                self.detectors.unusual_access(self.thread.current.call, arguments[0], false);
            // If the allocator checks for a double free, it reads the start of the block. Tainting
            // those bytes links its abort to this call.
            let taint = self.load(tracker, 0, arguments[0], 16);
            let taint = self.blame_call(tracker, taint, alarm);
            self.memory.fill(arguments[0], 16, taint);
        }
    }

    fn allocated(
        &mut self,
        Allocation { hook, arguments: [first, second, third], .. }: Allocation,
        result: u64,
    ) {
        let (block, size) = match hook {
            Hook::Malloc => (result, first),
            Hook::Calloc => (result, first.wrapping_mul(second)),
            Hook::Realloc | Hook::Memalign => (result, second),
            // SAFETY: `posix_memalign` has succeeded, so it has stored the block's address there.
            Hook::PosixMemalign if result as u32 == 0 => (unsafe { *(first as *const u64) }, third),
            _ => (0, 0),
        };
        let is_released =
            hook == Hook::Free || (hook == Hook::Realloc && (block != 0 || size == 0));
        if is_released && first != 0 {
            let Event { watch_id, execution, .. } = self.event(self.thread.current.call, 0);
            let freed = self.detectors.objects.free(first, Free { watch_id, execution });
            if block != first {
                self.memory.fill(
                    first,
                    freed.min(MARKED_WHEN_FREED),
                    self.thread.current.call_taint,
                );
            }
        }
        if block != 0 {
            // The origin is the two innermost calls. The second one distinguishes the callers of a
            // shared wrapper such as `xmalloc`.
            let calls = self.own_calls().take(2);
            let origin = calls.fold(0, |origin: u64, site| origin.rotate_left(20) ^ site);
            self.detectors.objects.allocated(origin, block, size);
        }
    }

    /// The sites of the active calls in the user's code, innermost first.
    pub(super) fn own_calls(&self) -> impl Iterator<Item = u64> {
        let callers = self.thread.callers.iter().rev().filter(|it| it.is_own);
        callers.map(|it| self.detectors.watch_table.all[it.call as usize].site)
    }
}
