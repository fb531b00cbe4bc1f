//! A run with anomaly detectors and dynamic taint tracking.
//!
//! When Valgrind translates a block, the `compiler` reduces it to `segment`s. Each time a segment
//! has run, the `machine` replays its effect on the `taint` of registers and memory, and passes the
//! values of watched instructions to the `detectors`. `failure` collects the taint that reaches the
//! point of failure.

mod compiler;
mod detectors;
mod failure;
mod failure_tracker;
mod history;
mod machine;
mod objects;
mod segment;
mod shadow;
mod slots;
mod taint;
mod thread;
mod watch_table;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::{replace, take};

use self::compiler::Compiler;
use self::detectors::Detectors;
use self::failure_tracker::FailureTracker;
use self::history::History;
use self::machine::Machine;
use self::objects::Objects;
pub(crate) use self::segment::Segment;
use self::shadow::Shadow;
use self::taint::{Labels, NoTaint};
use self::thread::Thread;
use self::watch_table::WatchTable;
use crate::layout::{Layout, Place};
use crate::messages::{
    FailureKind, Hook, Invariant, Mode, Observations, Site, TaintKind, TraceRequest,
};
use crate::statement::Block;

pub(crate) struct Watch {
    machine: Machine,
    tracker: Tracker,
    running: u32,
    waiting: BTreeMap<u32, Thread>,
}

enum Tracker {
    Nothing(NoTaint),
    Labels(Labels),
    History(History),
}

/// Calls a method of the machine with the active tracker. Each method is compiled once per kind of
/// tracker, so that the hot path has no dynamic dispatch.
macro_rules! with_tracker {
    ($watch:ident.$method:ident($($argument:expr),*)) => {
        match &mut $watch.tracker {
            Tracker::Nothing(tracker) => $watch.machine.$method(tracker, $($argument),*),
            Tracker::Labels(tracker) => $watch.machine.$method(tracker, $($argument),*),
            Tracker::History(tracker) => $watch.machine.$method(tracker, $($argument),*),
        }
    };
}

impl Watch {
    pub(crate) fn new(mode: Mode, invariants: Vec<(Site, Invariant)>) -> Self {
        let machine = Machine {
            thread: Thread::new(),
            detectors: Detectors {
                watch_table: WatchTable::new(mode, invariants),
                objects: Objects::new(),
            },
            memory: Shadow::new(),
            failure: FailureTracker::new(),
            last_jump: None,
            activations: 0,
        };
        Self { machine, tracker: Tracker::Nothing(NoTaint), running: 1, waiting: BTreeMap::new() }
    }

    pub(crate) fn start_trace(
        &mut self,
        TraceRequest { failure_kind, output, offset, taint_kind, labels }: TraceRequest,
        max_steps: u64,
    ) {
        let failure = &mut self.machine.failure;
        let watch_table = &mut self.machine.detectors.watch_table;
        failure.failure_kind = Some(failure_kind);
        failure.output = output;
        failure.offset = offset;
        if failure_kind == FailureKind::Loop {
            failure.loop_start_step = max_steps - max_steps / 8;
        }
        labels.iter().for_each(|label| watch_table.label(label));
        watch_table.common_alarm = (taint_kind == TaintKind::History).into();
        self.tracker = match taint_kind {
            TaintKind::Labels => Tracker::Labels(Labels { through_branches: 0 }),
            TaintKind::LabelsThroughBranches => {
                Tracker::Labels(Labels { through_branches: u64::MAX })
            }
            TaintKind::History => Tracker::History(History::new()),
        };
    }

    pub(crate) fn plan(&mut self, block: &mut Block, place: &Place, layout: &Layout) {
        let Detectors { watch_table, objects } = &mut self.machine.detectors;
        for &(site, start, end) in &place.new_globals {
            objects.name(site, start, end - start);
        }
        block.hook = place.hook.map_or(0, |hook| hook as u8 + 1);
        Compiler::compile(block, watch_table, layout);
    }

    #[inline(always)]
    pub(crate) fn run(&mut self, segment: &'static Segment, first: u64, second: u64) {
        segment::OPEN.set(None);
        with_tracker!(self.run(segment, first, second));
    }

    pub(crate) fn entered(&mut self, hook: Hook, arguments: [u64; 3]) {
        match hook {
            Hook::Exit => with_tracker!(self.exiting()),
            Hook::Panic => with_tracker!(self.panicked()),
            Hook::Unwind => {
                self.machine.detectors.allow_unwinding(self.machine.thread.current.call)
            }
            _ => with_tracker!(self.enter_allocator(hook, arguments)),
        }
    }

    pub(crate) fn switch_to(&mut self, thread: u32) {
        if thread != self.running {
            let next = self.waiting.remove(&thread).unwrap_or_else(Thread::new);
            self.waiting.insert(
                replace(&mut self.running, thread),
                replace(&mut self.machine.thread, next),
            );
        }
    }

    pub(crate) fn faulted(&mut self, address: u64) {
        with_tracker!(self.faulted(address));
    }

    pub(crate) fn aborted(&mut self) {
        with_tracker!(self.aborted());
    }

    pub(crate) fn is_done_after_syscall(
        &mut self,
        number: u64,
        arguments: [u64; 6],
        result: u64,
    ) -> bool {
        *self.machine.thread.taint(slots::RAX) = 0;
        with_tracker!(self.wrote(number, arguments, result))
    }

    /// Treats a write by the kernel like a store by a library.
    pub(crate) fn kernel_wrote(&mut self, address: u64, size: u64) {
        let taint = with_tracker!(self.library_store(0, address, size));
        self.machine.memory.fill(address, size, taint);
    }

    pub(crate) fn unmapped(&mut self, address: u64, size: u64) {
        self.machine.memory.fill(address, size, 0);
        self.machine.detectors.objects.forget(address, size);
    }

    pub(crate) fn conclude(&mut self, stopped_at: u64) -> Observations {
        self.faulted(stopped_at);
        let failure = &mut self.machine.failure;
        let watch_table = &mut self.machine.detectors.watch_table;
        let mut observations = Observations {
            stack: take(&mut failure.stack),
            has_panicked: failure.has_panicked,
            ..Observations::default()
        };
        match &self.tracker {
            Tracker::Labels(_) => observations.labels = failure.taint,
            Tracker::Nothing(_) => watch_table.report(&mut observations),
            Tracker::History(history) => {
                observations.slice = history.slice(failure.taint, &watch_table.all);
                observations.is_slice_cut = history.is_cut();
                watch_table.report(&mut observations);
            }
        }
        observations
    }
}
