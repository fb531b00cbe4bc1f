//! The state of each thread: the taint of its registers, and its call stack.

use alloc::vec::Vec;

use super::objects::Objects;
use super::slots::Slot;
use super::taint::Taint;
use crate::messages::Hook;

/// A function call that has not returned yet.
#[derive(Clone, Copy, Default)]
pub(super) struct Activation {
    pub(super) id: u64,
    /// The stack address at which the call's return address is stored.
    pub(super) frame: u64,
    /// The taint of the last branch or call of the user's code on the way here.
    pub(super) control: Taint,
    /// The taint of this function's own last branch.
    pub(super) check: Taint,
    /// The watch id of the user's call on whose behalf library code runs. The next two fields are
    /// that call's taint and first argument.
    pub(super) call: u32,
    pub(super) call_taint: Taint,
    pub(super) argument: u64,
    pub(super) is_own: bool,
}

/// A call of the allocator that has not returned.
#[derive(Clone, Copy)]
pub(super) struct Allocation {
    pub(super) hook: Hook,
    pub(super) arguments: [u64; 3],
    pub(super) depth: usize,
}

pub(super) struct Thread {
    /// There is an entry for every possible `Slot`, which avoids a bounds check.
    pub(super) slots: [Taint; 256],
    pub(super) current: Activation,
    pub(super) callers: Vec<Activation>,
    pub(super) allocation: Option<Allocation>,
}

impl Thread {
    pub(super) fn new() -> Self {
        let current = Activation { frame: u64::MAX, ..Activation::default() };
        Self { slots: [0; 256], current, callers: Vec::new(), allocation: None }
    }

    #[inline(always)]
    pub(super) fn taint(&mut self, slot: Slot) -> &mut Taint {
        &mut self.slots[usize::from(slot)]
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, id: u64, frame: u64, control: Taint, objects: &mut Objects) {
        self.callers.push(self.current);
        self.current = Activation { id, frame, control, check: 0, is_own: false, ..self.current };
        objects.set_return_address(frame, true);
    }

    /// Ends the activations whose frames are below the stack pointer `top`. After `longjmp` or an
    /// exception there can be several.
    #[inline(always)]
    pub(super) fn unwind(&mut self, top: u64, objects: &mut Objects) {
        while self.current.frame < top
            && let Some(caller) = self.callers.pop()
        {
            objects.set_return_address(self.current.frame, false);
            self.current = caller;
        }
    }

    /// The active functions, innermost first.
    pub(super) fn activations(&self) -> impl Iterator<Item = &Activation> {
        [&self.current].into_iter().chain(self.callers.iter().rev())
    }
}
