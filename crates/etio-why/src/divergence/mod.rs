//! Finds where a test's run with a change first differs from its run without it, and how that
//! difference leads to the failure.
//!
//! [`divergence_between`] records the steps of the test on any two trees. Everything else here is a
//! pure function of those steps:
//!
//! ```text
//! steps -> trace (a tree of calls) -> alignment -> comparison
//!       -> slice or control_flow -> description
//! ```

mod alignment;
mod comparison;
mod control_flow;
mod description;
mod experiment;
mod format;
mod slice;
mod sources;
#[cfg(test)]
mod tests;
mod trace;
mod values;

use etio_secrets::Secrets;

use self::comparison::{SideSteps, TraceComparison};
use self::description::describe_chain;
pub(crate) use self::experiment::{ComparedStates, divergence_between, is_cheap_to_step};
use self::sources::Sources;
use crate::answer::{Divergence, Place};
use crate::side::Both;

/// `stack` has the project's stack frames at the failure, the outermost first.
fn find(
    traces: Both<SideSteps>,
    stack: &[Place],
    sources: &mut Sources,
    secrets: &Secrets,
) -> Option<Divergence> {
    let comparison = TraceComparison::new(traces, sources);
    let stack = Vec::from_iter(stack.iter().map(|place| sources.statement_at(place)));
    let failure = comparison.failure(&stack);
    let chain = slice::from_failure(&comparison, failure, sources)
        .or_else(|| control_flow::before_failure(&comparison, failure, sources))?;
    describe_chain(&chain, failure, &comparison, sources, secrets)
}
