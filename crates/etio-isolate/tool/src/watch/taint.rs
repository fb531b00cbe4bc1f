//! Taint tracking. Each value in a register or in memory has a taint, which records what the value
//! depends on.

use super::watch_table::Alarm;

/// A set of bits for [`Labels`], or the number of a graph node for `History`. Zero means untainted.
pub(super) type Taint = u64;

/// An execution of a watched instruction.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) watch_id: u32,
    pub(super) execution: u64,
    pub(super) alarm: Alarm,
}

/// Defines what a taint means, and how taints combine.
pub(super) trait TaintTracker {
    /// Whether taints are stored in registers and memory at all.
    const PROPAGATES: bool = true;
    /// Whether a branch also depends on the branch before it.
    const CHAIN_BRANCHES: bool = false;

    /// The taint of a value made from two others.
    fn join(&mut self, a: Taint, b: Taint) -> Taint;

    /// The taint of a watched instruction's result. `control` is the taint of the branch that led
    /// to the instruction.
    fn mark(&mut self, inputs: Taint, control: Taint, event: Event) -> Taint;
}

/// Tracks nothing. It is used for passing runs.
pub(super) struct NoTaint;

impl TaintTracker for NoTaint {
    const PROPAGATES: bool = false;

    fn join(&mut self, _: Taint, _: Taint) -> Taint {
        0
    }

    fn mark(&mut self, _: Taint, _: Taint, _: Event) -> Taint {
        0
    }
}

/// A tracker whose taint has one bit, called a label, for each anomaly or group of anomalies that
/// the value depends on.
pub(super) struct Labels {
    /// The labels that pass from a branch to the code that it controls.
    pub(super) through_branches: Taint,
}

impl TaintTracker for Labels {
    #[inline(always)]
    fn join(&mut self, a: Taint, b: Taint) -> Taint {
        a | b
    }

    #[inline(always)]
    fn mark(&mut self, inputs: Taint, control: Taint, event: Event) -> Taint {
        inputs | event.alarm | control & self.through_branches
    }
}
