//! Counts the instructions that a run executes. Generated code counts down towards the limit.

use crate::valgrind::Global;

#[unsafe(export_name = "etio_steps_left")]
pub(crate) static STEPS_LEFT: Global<i64> = Global::new(i64::MAX);
pub(crate) static MAX_STEPS: Global<i64> = Global::new(i64::MAX);

/// The instructions executed since the program's entry.
pub(crate) fn steps() -> u64 {
    step_at(STEPS_LEFT.get())
}

pub(crate) fn step_at(steps_left: i64) -> u64 {
    (MAX_STEPS.get() - steps_left) as u64
}
