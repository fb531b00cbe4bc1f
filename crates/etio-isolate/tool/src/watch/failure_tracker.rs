//! What is known so far about the point of failure.

use alloc::vec::Vec;

use super::taint::Taint;
use crate::messages::{FailureKind, Site};

pub(super) struct FailureTracker {
    pub(super) failure_kind: Option<FailureKind>,
    pub(super) output: Vec<u8>,
    pub(super) offset: Option<u64>,
    /// The step from which a hanging run is assumed to be in its endless loop.
    pub(super) loop_start_step: u64,
    /// The smallest call depth since that step, which is the depth of the loop.
    pub(super) loop_depth: usize,
    /// Whether the point of failure is final, because nothing later can be nearer to it.
    pub(super) is_final: bool,
    pub(super) taint: Taint,
    pub(super) stack: Vec<Site>,
    pub(super) has_panicked: bool,
}

impl FailureTracker {
    pub(super) fn new() -> Self {
        Self {
            failure_kind: None,
            output: Vec::new(),
            offset: None,
            loop_start_step: u64::MAX,
            loop_depth: usize::MAX,
            is_final: false,
            taint: 0,
            stack: Vec::new(),
            has_panicked: false,
        }
    }

    pub(super) fn awaits(&self, failure_kind: FailureKind) -> bool {
        self.failure_kind == Some(failure_kind) && !self.is_final
    }
}
