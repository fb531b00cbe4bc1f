//! Where the failures arose.

use etio_core::{Evidence, counted};
use etio_runs::TestRun;
use rustc_hash::FxHashMap;

use crate::Locator;

/// A function's place on the stacks of the failures.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub(crate) line: u32,
    /// The fewest frames between it and the innermost one.
    depth: usize,
    /// From 0 to 1: all failures were raised right in it.
    pub(crate) nearness: f64,
}

pub(crate) fn frames(failing: &[&TestRun]) -> FxHashMap<u32, Frame> {
    let mut frames: FxHashMap<u32, Frame> = FxHashMap::default();
    for test in failing {
        // Going inwards, the innermost frame of a recursive function is the one that stays.
        let depths = test.stack().iter().zip((0..test.stack().len()).rev());
        let own: FxHashMap<_, _> =
            depths.map(|(frame, depth)| (frame.function, (frame.line, depth))).collect();
        for (function, (line, depth)) in own {
            let frame = frames.entry(function).or_insert(Frame { line, depth, nearness: 0.0 });
            frame.nearness += 1.0 / ((depth + 1) * failing.len()) as f64;
            if depth < frame.depth {
                (frame.line, frame.depth) = (line, depth);
            }
        }
    }
    frames
}

/// By function, the share of the failures for which it is the innermost frame of the product.
pub(super) fn innermost(locator: &Locator, failing: &[&TestRun]) -> FxHashMap<u32, f64> {
    let mut shares = FxHashMap::default();
    for test in failing {
        if let Some(frame) = test.stack().iter().rfind(|it| locator.is_product(it.function)) {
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
