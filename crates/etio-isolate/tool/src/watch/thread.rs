//! What is kept for each thread: the tokens of its registers, and its calls.

use alloc::vec::Vec;

use super::objects::Objects;
use super::slots::Slot;
use super::tokens::Token;
use crate::messages::Hook;

/// A function that is running.
#[derive(Clone, Copy, Default)]
pub(super) struct Activation {
    pub(super) id: u64,
    /// Where its return address lies.
    pub(super) frame: u64,
    /// The token of the last branch or call of the user's code on the way here.
    pub(super) control: Token,
    /// The token of this function's own last branch.
    pub(super) check: Token,
    /// The user's call that a library is acting for, with its token and its first argument.
    pub(super) call: u32,
    pub(super) call_token: Token,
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
    /// There is an entry for every `Slot`, which spares a bounds check.
    pub(super) slots: [Token; 256],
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
    pub(super) fn token(&mut self, slot: Slot) -> &mut Token {
        &mut self.slots[usize::from(slot)]
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, id: u64, frame: u64, control: Token, objects: &mut Objects) {
        self.callers.push(self.current);
        self.current = Activation { id, frame, control, check: 0, is_own: false, ..self.current };
        objects.set_return_address(frame, true);
    }

    /// Ends the activations below the top of the stack. After `longjmp` or a throw those are several.
    #[inline(always)]
    pub(super) fn unwind(&mut self, top: u64, objects: &mut Objects) {
        while self.current.frame < top
            && let Some(caller) = self.callers.pop()
        {
            objects.set_return_address(self.current.frame, false);
            self.current = caller;
        }
    }

    /// Innermost first.
    pub(super) fn activations(&self) -> impl Iterator<Item = &Activation> {
        [&self.current].into_iter().chain(self.callers.iter().rev())
    }
}
