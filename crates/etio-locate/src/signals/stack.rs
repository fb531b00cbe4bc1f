//! Signals from the stack traces of the failures.

use etio_core::{Evidence, counted};
use etio_runs::TestRun;
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;

/// A function's position on the stacks of the failures.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub(crate) line: u32,
    /// The smallest number of frames between the function and the innermost frame.
    depth: usize,
    /// From 0 to 1, where 1 means that every failure was raised in this function.
    pub(crate) nearness: f64,
}

pub(crate) fn frames(failing: &[&TestRun]) -> FxHashMap<u32, Frame> {
    let mut frames: FxHashMap<u32, Frame> = FxHashMap::default();
    for test in failing {
        // Frames are visited from the outside in, so a recursive function keeps its innermost
        // frame.
        let depths = test.stack().iter().zip((0..test.stack().len()).rev());
        let in_test: FxHashMap<_, _> =
            depths.map(|(frame, depth)| (frame.function, (frame.line, depth))).collect();
        for (function, (line, depth)) in in_test {
            let frame = frames.entry(function).or_insert(Frame { line, depth, nearness: 0.0 });
            frame.nearness += 1.0 / ((depth + 1) * failing.len()) as f64;
            if depth < frame.depth {
                frame.line = line;
                frame.depth = depth;
            }
        }
    }
    frames
}

/// For each function, the share of the failures where it is the innermost frame of product code.
pub(super) fn innermost(analysis: &Analysis, failing: &[&TestRun]) -> FxHashMap<u32, f64> {
    let mut shares = FxHashMap::default();
    for test in failing {
        if let Some(frame) = test.stack().iter().rfind(|it| analysis.is_product(it.function)) {
            *shares.entry(frame.function).or_default() += 1.0 / failing.len() as f64;
        }
    }
    shares
}

impl Frame {
    pub(crate) fn evidence(&self) -> Evidence {
        let text = match self.depth {
            0 => format!("the failure arose at line {}", self.line),
            depth => format!("line {} is {} above the failure", self.line, counted(depth, "call")),
        };
        Evidence::new("stack", text)
    }
}
