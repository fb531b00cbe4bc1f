//! Detects the moment of the failure, and collects the taint that arrives there.

use super::machine::Machine;
use super::segment::{OPEN, OperationKind, Segment, saved_operand};
use super::slots::RDI;
use super::taint::{Taint, TaintTracker};
use crate::linux::{self, PWRITE, STANDARD_OUTPUT, WRITE, WRITEV};
use crate::messages::{FailureKind, Site};

const MAX_STACK_DEPTH: usize = 32;

impl Machine {
    fn record_failure(&mut self, taint: Taint, innermost: Option<Site>) {
        self.failure.taint = taint;
        self.failure.stack =
            innermost.into_iter().chain(self.own_calls()).take(MAX_STACK_DEPTH).collect();
    }

    fn record_final_failure(&mut self, taint: Taint, innermost: Option<Site>) {
        self.record_failure(taint, innermost);
        self.failure.is_final = true;
    }

    /// Records a fault at an instruction, or at a jump to where there is no code.
    pub(super) fn faulted<T: TaintTracker>(&mut self, tracker: &mut T, address: u64) {
        if !self.failure.awaits(FailureKind::Fault) {
            return;
        }
        if let Some(segment) = OPEN.get() {
            let offset = address.wrapping_sub(segment.address);
            let taint = self.run_until(tracker, segment, offset);
            // A trap such as `ud2` has no inputs, so the taint of the branch that led to it is used
            // instead.
            let taint = if taint == 0 { self.checks(tracker) } else { taint };
            self.record_final_failure(taint, segment.site.map(|site| site.wrapping_add(offset)));
        } else if crate::valgrind::file_at(address).is_some() {
            let taint = self.checks(tracker);
            self.record_final_failure(taint, None);
        } else if let Some((segment, taint)) = self.last_jump {
            self.record_final_failure(
                taint,
                segment.site.map(|site| site + u64::from(segment.last.offset)),
            );
        }
    }

    /// Replays the segment up to the instruction at `offset`, and returns the joined taint of that
    /// instruction's inputs.
    fn run_until<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        segment: &Segment,
        offset: u64,
    ) -> Taint {
        let mut taint = 0;
        for operation in segment.operations.iter().take_while(|it| u64::from(it.offset) <= offset) {
            if u64::from(operation.offset) < offset {
                self.run_operation(tracker, operation);
                continue;
            }
            let mut inputs = self.inputs(tracker, operation);
            let address = saved_operand(operation.address);
            match operation.kind {
                OperationKind::LibraryStore => {
                    inputs = self.library_store(tracker, inputs, address, operation.size.into())
                }
                OperationKind::WatchedJoin
                | OperationKind::WatchedLoad
                | OperationKind::WatchedStore => {
                    let watched = self.detectors.watch_table.get(operation.watch_id);
                    watched.count();
                    let mut alarm = watched.standing_alarm;
                    if operation.kind != OperationKind::WatchedJoin {
                        alarm |= self.detectors.access(operation.watch_id, address);
                    }
                    inputs = tracker.mark(
                        inputs,
                        self.thread.current.control,
                        self.event(operation.watch_id, alarm),
                    );
                }
                _ => {}
            }
            if operation.kind.is_load() {
                inputs = self.load(tracker, inputs, address, operation.size);
            }
            if !operation.kind.is_store() {
                *self.thread.taint(operation.target) = inputs;
            }
            taint = tracker.join(taint, inputs);
        }
        if segment.site.is_none() {
            tracker.join(taint, self.thread.current.call_taint)
        } else {
            taint
        }
    }

    /// Joins the taint of the last branch in each active function, from the innermost out to the
    /// first function of the user's. One of those branches decided to abort or exit.
    fn checks<T: TaintTracker>(&self, tracker: &mut T) -> Taint {
        let mut taint = self.thread.current.call_taint;
        for activation in self.thread.activations() {
            taint = tracker.join(taint, activation.check);
            if activation.is_own {
                break;
            }
        }
        taint
    }

    pub(super) fn aborted<T: TaintTracker>(&mut self, tracker: &mut T) {
        if self.failure.awaits(FailureKind::Abort) {
            let taint = self.checks(tracker);
            self.record_final_failure(taint, None);
        }
    }

    pub(super) fn panicked<T: TaintTracker>(&mut self, tracker: &mut T) {
        if self.failure.awaits(FailureKind::Abort) || self.failure.awaits(FailureKind::Exit) {
            let taint = self.checks(tracker);
            self.failure.has_panicked = true;
            self.record_final_failure(taint, None);
        }
    }

    /// Records the program's exit as the point of failure. If output is missing at the end, that is
    /// blamed on whatever led to the exit.
    pub(super) fn exiting<T: TaintTracker>(&mut self, tracker: &mut T) {
        if self.failure.awaits(FailureKind::Exit) || self.failure.awaits(FailureKind::Output) {
            let checks = self.checks(tracker);
            let status = tracker.join(checks, *self.thread.taint(RDI));
            let taint = tracker.join(status, self.failure.taint);
            self.record_failure(taint, None);
        }
    }

    #[cold]
    pub(super) fn note_late_branch<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        watch_id: u32,
        taint: Taint,
    ) {
        let depth = self.thread.callers.len();
        if depth < self.failure.loop_depth {
            self.failure.loop_depth = depth;
            let site = self.detectors.watch_table.get(watch_id).site;
            self.record_failure(taint, Some(site));
        } else if depth == self.failure.loop_depth {
            self.failure.taint = tracker.join(self.failure.taint, taint);
        }
    }

    /// Handles a system call that may write output. Returns true once the first wrong byte is
    /// written and cannot be overwritten, so that the run can end.
    pub(super) fn wrote<T: TaintTracker>(
        &mut self,
        tracker: &mut T,
        number: u64,
        arguments: [u64; 6],
        written: u64,
    ) -> bool {
        let [file, data, count, position, ..] = arguments;
        let is_output = self.failure.failure_kind == Some(FailureKind::Output)
            && matches!(number, WRITE | PWRITE | WRITEV);
        if !is_output || !linux::is_same_file(file, &self.failure.output) {
            return false;
        }
        let pieces = match number {
            // SAFETY: the kernel has just read `count` pairs of address and length there.
            WRITEV if count > 0 => unsafe {
                core::slice::from_raw_parts(data as *const [u64; 2], count as usize)
            },
            _ => &[[data, count]],
        };
        let bytes = pieces.iter().flat_map(|&[start, length]| start..start + length);
        let start =
            if number == PWRITE { position } else { linux::position(file).saturating_sub(written) };
        for (place, address) in (start..start + written).zip(bytes) {
            let taint = self.memory.get(address);
            match self.failure.offset {
                Some(wrong) if place == wrong => self.record_final_failure(taint, None),
                // If the output ends too early, its last byte is the closest to the failure.
                Some(wrong) if place + 1 != wrong || self.failure.is_final => {}
                _ => self.failure.taint = tracker.join(self.failure.taint, taint),
            }
        }
        self.failure.is_final && file == STANDARD_OUTPUT
    }
}
