//! A run under the detectors, with tokens on its values.

mod compiler;
mod detectors;
mod failure;
mod failure_tracker;
mod history;
mod machine;
mod objects;
mod probes;
mod segment;
mod shadow;
mod slots;
mod thread;
mod tokens;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::{replace, take};

use self::compiler::Compiler;
use self::detectors::Detectors;
use self::failure_tracker::FailureTracker;
use self::history::History;
use self::machine::Machine;
use self::objects::Objects;
use self::probes::Probes;
pub(crate) use self::segment::Segment;
use self::shadow::Shadow;
use self::thread::Thread;
use self::tokens::{Labels, NoTokens};
use crate::layout::{Layout, Place};
use crate::messages::{
    FailureKind, Hook, Invariant, Mode, Observations, Site, TokenKind, TraceRequest,
};
use crate::statement::Block;

pub(crate) struct Watch {
    machine: Machine,
    token_state: TokenState,
    running: u32,
    waiting: BTreeMap<u32, Thread>,
}

enum TokenState {
    Nothing(NoTokens),
    Labels(Labels),
    History(History),
}

/// Calls a method of the machine, which is compiled once for each kind of token.
macro_rules! with_tokens {
    ($watch:ident.$method:ident($($argument:expr),*)) => {
        match &mut $watch.token_state {
            TokenState::Nothing(tokens) => $watch.machine.$method(tokens, $($argument),*),
            TokenState::Labels(tokens) => $watch.machine.$method(tokens, $($argument),*),
            TokenState::History(tokens) => $watch.machine.$method(tokens, $($argument),*),
        }
    };
}

impl Watch {
    pub(crate) fn new(mode: Mode, invariants: Vec<(Site, Invariant)>) -> Self {
        let machine = Machine {
            thread: Thread::new(),
            detectors: Detectors { probes: Probes::new(mode, invariants), objects: Objects::new() },
            memory: Shadow::new(),
            failure: FailureTracker::new(),
            last_jump: None,
            activations: 0,
        };
        Self {
            machine,
            token_state: TokenState::Nothing(NoTokens),
            running: 1,
            waiting: BTreeMap::new(),
        }
    }

    pub(crate) fn start_trace(
        &mut self,
        TraceRequest { failure_kind, output, offset, token_kind, labels }: TraceRequest,
        max_steps: u64,
    ) {
        let failure = &mut self.machine.failure;
        let probes = &mut self.machine.detectors.probes;
        failure.failure_kind = Some(failure_kind);
        failure.output = output;
        failure.offset = offset;
        if failure_kind == FailureKind::Loop {
            failure.loop_start_step = max_steps - max_steps / 8;
        }
        labels.iter().for_each(|label| probes.label(label));
        probes.common_alarm = (token_kind == TokenKind::History).into();
        self.token_state = match token_kind {
            TokenKind::Labels => TokenState::Labels(Labels { through_branches: 0 }),
            TokenKind::LabelsThroughBranches => {
                TokenState::Labels(Labels { through_branches: u64::MAX })
            }
            TokenKind::History => TokenState::History(History::new()),
        };
    }

    pub(crate) fn plan(&mut self, block: &mut Block, place: &Place, layout: &Layout) {
        let Detectors { probes, objects } = &mut self.machine.detectors;
        for &(site, start, end) in &place.new_globals {
            objects.name(site, start, end - start);
        }
        block.hook = place.hook.map_or(0, |hook| hook as u8 + 1);
        Compiler::compile(block, probes, layout);
    }

    #[inline(always)]
    pub(crate) fn run(&mut self, segment: &'static Segment, first: u64, second: u64) {
        segment::OPEN.set(None);
        with_tokens!(self.run(segment, first, second));
    }

    pub(crate) fn entered(&mut self, hook: Hook, arguments: [u64; 3]) {
        match hook {
            Hook::Exit => with_tokens!(self.exiting()),
            Hook::Panic => with_tokens!(self.panicked()),
            Hook::Unwind => {
                self.machine.detectors.excuse_unwinding(self.machine.thread.current.call)
            }
            _ => with_tokens!(self.enter_allocator(hook, arguments)),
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
        with_tokens!(self.faulted(address));
    }

    pub(crate) fn aborted(&mut self) {
        with_tokens!(self.aborted());
    }

    pub(crate) fn is_done_after_syscall(
        &mut self,
        number: u64,
        arguments: [u64; 6],
        result: u64,
    ) -> bool {
        *self.machine.thread.token(slots::RAX) = 0;
        with_tokens!(self.wrote(number, arguments, result))
    }

    /// Treats a write by the kernel like a store by a library.
    pub(crate) fn kernel_wrote(&mut self, address: u64, size: u64) {
        let token = with_tokens!(self.library_store(0, address, size));
        self.machine.memory.fill(address, size, token);
    }

    pub(crate) fn unmapped(&mut self, address: u64, size: u64) {
        self.machine.memory.fill(address, size, 0);
        self.machine.detectors.objects.forget(address, size);
    }

    pub(crate) fn conclude(&mut self, stopped_at: u64) -> Observations {
        self.faulted(stopped_at);
        let failure = &mut self.machine.failure;
        let probes = &mut self.machine.detectors.probes;
        let mut observations = Observations {
            stack: take(&mut failure.stack),
            has_panicked: failure.has_panicked,
            ..Observations::default()
        };
        match &self.token_state {
            TokenState::Labels(_) => observations.labels = failure.token,
            TokenState::Nothing(_) => probes.report(&mut observations),
            TokenState::History(history) => {
                observations.slice = history.slice(failure.token, &probes.all);
                observations.is_slice_cut = history.is_cut();
                probes.report(&mut observations);
            }
        }
        observations
    }
}
