//! Runs segments: propagates the tokens, and passes each watched event to the detectors.

use super::detectors::Detectors;
use super::failure_tracker::FailureTracker;
use super::objects::Free;
use super::probes::Alarm;
use super::segment::{Base, End, Operation, OperationKind, Segment, kept};
use super::shadow::{Shadow, is_on_stack};
use super::slots::RAX;
use super::thread::{Allocation, Thread};
use super::tokens::{Event, Token, Tokens};
use crate::messages::{EQUAL, FREED, Hook};
use crate::steps::steps;

/// At most this many bytes of a freed block get the token of the call that freed it.
const MARKED_WHEN_FREED: u64 = 4096;

pub(super) struct Machine {
    pub(super) thread: Thread,
    pub(super) detectors: Detectors,
    pub(super) memory: Shadow<Token>,
    pub(super) failure: FailureTracker,
    /// The last jump whose target was computed, and the token of that target.
    pub(super) last_jump: Option<(&'static Segment, Token)>,
    pub(super) activations: u64,
}

impl Machine {
    /// Runs one segment. For a branch, `first` is whether it is taken and `second` whether its
    /// operands are equal. For any other end, they are the stack pointer, and the first argument or
    /// the result.
    #[inline(always)]
    pub(super) fn run<T: Tokens>(
        &mut self,
        tokens: &mut T,
        segment: &'static Segment,
        first: u64,
        second: u64,
    ) {
        for operation in &segment.operations {
            self.operate(tokens, operation);
        }
        let inputs = self.inputs(tokens, &segment.last);
        let probe = segment.last.probe;
        match segment.end {
            End::Nothing => {}
            End::LibraryBranch => self.thread.current.check = inputs,
            End::Branch => {
                let alarm =
                    self.detectors.branch(probe, first | (second * EQUAL), self.thread.current.id);
                self.decide(tokens, inputs, probe, alarm);
            }
            End::Switch => {
                self.last_jump = Some((segment, inputs));
                // It may also be a tail call through a pointer.
                self.call(tokens, inputs, probe, second);
                self.thread.current.control = self.thread.current.call_token;
            }
            End::TailCall => self.call(tokens, inputs, probe, second),
            End::Call | End::LibraryCall => {
                self.last_jump = Some((segment, inputs));
                self.thread.unwind(first + 1, &mut self.detectors.objects);
                let mut control = self.thread.current.control;
                if segment.end == End::Call {
                    self.call(tokens, inputs, probe, second);
                    control = self.thread.current.call_token;
                }
                self.activations += 1;
                self.thread.enter(self.activations, first, control, &mut self.detectors.objects);
            }
            End::Return => {
                self.last_jump = Some((segment, inputs));
                self.leave(tokens, segment.site.is_none(), first, second);
            }
        }
    }

    #[inline(always)]
    pub(super) fn inputs<T: Tokens>(&mut self, tokens: &mut T, operation: &Operation) -> Token {
        let [a, b] = operation.inputs;
        tokens.join(*self.thread.token(a), *self.thread.token(b))
    }

    #[inline(always)]
    pub(super) fn operate<T: Tokens>(&mut self, tokens: &mut T, operation: &Operation) {
        let inputs = self.inputs(tokens, operation);
        let address = kept(operation.address);
        let size = operation.size;
        match operation.kind {
            OperationKind::Join => self.put::<T>(operation, inputs),
            OperationKind::Load => {
                let token = self.load(tokens, inputs, address, size);
                self.put::<T>(operation, token);
            }
            OperationKind::Store => self.store::<T>(address, size, inputs),
            OperationKind::WatchedJoin => {
                let alarm = self.detectors.value(operation.probe, kept(operation.value));
                let token = self.mark(tokens, inputs, operation, alarm);
                self.put::<T>(operation, token);
            }
            OperationKind::WatchedLoad => {
                let alarm = self.watch_access(operation, address);
                let loaded = self.load(tokens, inputs, address, size);
                let token = self.mark(tokens, loaded, operation, alarm);
                self.put::<T>(operation, token);
            }
            OperationKind::WatchedStore => {
                let alarm = self.watch_access(operation, address);
                let token = self.mark(tokens, inputs, operation, alarm);
                self.store::<T>(address, size, token);
            }
            OperationKind::LibraryLoad => {
                let mut token = self.load(tokens, inputs, address, size);
                if self.thread.allocation.is_none() {
                    let alarm =
                        self.detectors.library_load(self.thread.current.call, address, size);
                    token = self.blame_call(tokens, token, alarm);
                }
                self.put::<T>(operation, token);
            }
            OperationKind::LibraryStore => {
                let token = self.library_store(tokens, inputs, address, size.into());
                self.store::<T>(address, size, token);
            }
        }
    }

    #[inline(always)]
    fn put<T: Tokens>(&mut self, operation: &Operation, token: Token) {
        if T::ARE_CARRIED {
            *self.thread.token(operation.target) = token;
        }
    }

    #[inline(always)]
    pub(super) fn load<T: Tokens>(
        &mut self,
        tokens: &mut T,
        pointer: Token,
        address: u64,
        size: u8,
    ) -> Token {
        if !T::ARE_CARRIED {
            return 0;
        }
        // Neighbours mostly have the same token, which need not be joined again.
        let mut previous = 0;
        let loaded = self.memory.fold(address, size, |all, token| {
            let is_repeated =
                T::CHAIN_BRANCHES && core::mem::replace(&mut previous, token) == token;
            if is_repeated { all } else { tokens.join(all, token) }
        });
        tokens.join(loaded, pointer)
    }

    #[inline(always)]
    fn store<T: Tokens>(&mut self, address: u64, size: u8, token: Token) {
        if T::ARE_CARRIED {
            self.memory.set(address, size, token);
        }
    }

    #[inline(always)]
    fn watch_access(&mut self, operation: &Operation, address: u64) -> Alarm {
        let alarm = self.detectors.value(operation.probe, kept(operation.value));
        match operation.base {
            Base::Fixed => alarm,
            Base::MaybeFrame if is_on_stack(address) => alarm,
            _ => alarm | self.detectors.access(operation.probe, address),
        }
    }

    #[inline(always)]
    pub(super) fn event(&mut self, probe: u32, alarm: Alarm) -> Event {
        Event { probe, execution: self.detectors.probes.get(probe).executions, alarm }
    }

    #[inline(always)]
    fn mark<T: Tokens>(
        &mut self,
        tokens: &mut T,
        inputs: Token,
        operation: &Operation,
        alarm: Alarm,
    ) -> Token {
        let control = if operation.is_control_dependent { self.thread.current.control } else { 0 };
        tokens.mark(inputs, control, self.event(operation.probe, alarm))
    }

    #[inline(always)]
    pub(super) fn library_store<T: Tokens>(
        &mut self,
        tokens: &mut T,
        inputs: Token,
        address: u64,
        size: u64,
    ) -> Token {
        let token = tokens.join(inputs, self.thread.current.call_token);
        if self.thread.allocation.is_some() {
            return token;
        }
        let alarm = self.detectors.library_store(self.thread.current.call, address, size);
        self.blame_call(tokens, token, alarm)
    }

    #[inline(always)]
    pub(super) fn blame_call<T: Tokens>(
        &mut self,
        tokens: &mut T,
        token: Token,
        alarm: Alarm,
    ) -> Token {
        if alarm == 0 {
            token
        } else {
            tokens.mark(token, 0, self.event(self.thread.current.call, alarm))
        }
    }

    #[inline(always)]
    fn decide<T: Tokens>(&mut self, tokens: &mut T, inputs: Token, probe: u32, alarm: Alarm) {
        let before = if T::CHAIN_BRANCHES { self.thread.current.control } else { 0 };
        let token = tokens.mark(inputs, before, self.event(probe, alarm));
        let current = &mut self.thread.current;
        current.control = token;
        current.check = token;
        current.is_own = true;
        if steps() >= self.failure.loop_start_step {
            self.note_late_branch(tokens, probe, token);
        }
    }

    #[inline(always)]
    fn call<T: Tokens>(&mut self, tokens: &mut T, inputs: Token, probe: u32, argument: u64) {
        let it = self.detectors.probes.get(probe);
        it.count();
        it.counter = 0;
        let alarm = it.standing_alarm;
        let token = tokens.mark(inputs, self.thread.current.control, self.event(probe, alarm));
        let current = &mut self.thread.current;
        current.call = probe;
        current.call_token = token;
        current.argument = argument;
        current.is_own = true;
    }

    #[inline(always)]
    fn leave<T: Tokens>(&mut self, tokens: &mut T, is_library: bool, top: u64, result: u64) {
        let callee = self.thread.current;
        if let Some(allocation) =
            self.thread.allocation.take_if(|it| self.thread.callers.len() <= it.depth)
        {
            self.allocated(allocation, result);
            // Otherwise each block would depend on all blocks that were allocated before it.
            *self.thread.token(RAX) = 0;
        }
        self.thread.unwind(top, &mut self.detectors.objects);
        if T::CHAIN_BRANCHES && callee.is_own {
            // What a callee decided not to do leaves no data behind, yet may be the cause.
            self.thread.current.control = tokens.join(self.thread.current.control, callee.control);
        }
        if is_library && self.thread.current.is_own {
            *self.thread.token(RAX) = tokens.join(*self.thread.token(RAX), callee.call_token);
            self.detectors.probes.get(callee.call).returns_argument &= result == callee.argument;
        }
    }

    pub(super) fn enter_allocator<T: Tokens>(
        &mut self,
        tokens: &mut T,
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
            // The allocator's own check, if it has one, reads the block.
            let token = self.load(tokens, 0, arguments[0], 16);
            let token = self.blame_call(tokens, token, alarm);
            self.memory.fill(arguments[0], 16, token);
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
            // SAFETY: the call has succeeded, so it has written there.
            Hook::PosixMemalign if result as u32 == 0 => (unsafe { *(first as *const u64) }, third),
            _ => (0, 0),
        };
        let is_released =
            hook == Hook::Free || (hook == Hook::Realloc && (block != 0 || size == 0));
        if is_released && first != 0 {
            let Event { probe, execution, .. } = self.event(self.thread.current.call, 0);
            let freed = self.detectors.objects.free(first, Free { probe, execution });
            if block != first {
                self.memory.fill(
                    first,
                    freed.min(MARKED_WHEN_FREED),
                    self.thread.current.call_token,
                );
            }
        }
        if block != 0 {
            // The second call distinguishes the callers of a shared wrapper such as `xmalloc`.
            let calls = self.own_calls().take(2);
            let origin = calls.fold(0, |origin: u64, site| origin.rotate_left(20) ^ site);
            self.detectors.objects.allocated(origin, block, size);
        }
    }

    /// The user's calls that are under way, innermost first.
    pub(super) fn own_calls(&self) -> impl Iterator<Item = u64> {
        let callers = self.thread.callers.iter().rev().filter(|it| it.is_own);
        callers.map(|it| self.detectors.probes.all[it.call as usize].site)
    }
}
