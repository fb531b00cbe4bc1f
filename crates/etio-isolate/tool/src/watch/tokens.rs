//! Tokens travel with each value through registers and memory, and record what it depends on.

use super::probes::Alarm;

/// Zero is no token.
pub(super) type Token = u64;

/// An execution of a watched instruction.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) probe: u32,
    pub(super) execution: u64,
    pub(super) alarm: Alarm,
}

pub(super) trait Tokens {
    const ARE_CARRIED: bool = true;
    /// Whether a branch also depends on the branch before it.
    const CHAIN_BRANCHES: bool = false;

    /// The token of a value made from two others.
    fn join(&mut self, a: Token, b: Token) -> Token;

    /// The token of a watched instruction's result. `control` is the token of the branch that led to
    /// it.
    fn mark(&mut self, inputs: Token, control: Token, event: Event) -> Token;
}

/// For passing runs.
pub(super) struct NoTokens;

impl Tokens for NoTokens {
    const ARE_CARRIED: bool = false;

    fn join(&mut self, _: Token, _: Token) -> Token {
        0
    }

    fn mark(&mut self, _: Token, _: Token, _: Event) -> Token {
        0
    }
}

/// A bit for each anomaly, or group of anomalies, that a value depends on.
pub(super) struct Labels {
    /// The labels that pass from a branch to the code that it controls.
    pub(super) through_branches: Token,
}

impl Tokens for Labels {
    #[inline(always)]
    fn join(&mut self, a: Token, b: Token) -> Token {
        a | b
    }

    #[inline(always)]
    fn mark(&mut self, inputs: Token, control: Token, event: Event) -> Token {
        inputs | event.alarm | control & self.through_branches
    }
}
