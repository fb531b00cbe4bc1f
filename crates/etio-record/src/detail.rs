//! How much the probes keep of calls.

use etio_core::counted;
use etio_runs::{CallForm, Runs, Trace};

/// For a form finer than contexts, a probe gives each call a node, and etio reduces the tree as the
/// test ends. Further calls of the test are counted by context.
const MAX_SINGLE_CALLS: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Detail {
    pub form: CallForm,
    /// Past this many calling contexts in one test, calls are counted without their context.
    pub most_contexts: usize,
}

impl Default for Detail {
    fn default() -> Self {
        Self { form: CallForm::Contexts, most_contexts: 200_000 }
    }
}

impl Detail {
    pub(crate) fn single_calls(self) -> usize {
        if self.form == CallForm::Contexts { 0 } else { MAX_SINGLE_CALLS }
    }
}

/// Whether the trace has too many calls for any form but contexts.
fn is_too_busy(trace: &Trace) -> bool {
    trace.calls.iter().map(|call| call.count).fold(0, u64::saturating_add) > MAX_SINGLE_CALLS as u64
}

pub(crate) fn reduce(trace: &mut Trace, form: CallForm) {
    if form != CallForm::Contexts {
        let form = if is_too_busy(trace) { CallForm::Contexts } else { form };
        trace.calls = form.reduce(&trace.calls);
    }
}

/// Of the tests that went past the limit of their form.
pub(crate) fn warning(runs: &Runs, most_contexts: usize) -> Option<String> {
    let tests = |is_past: &dyn Fn(&Trace) -> bool| {
        let count = runs.tests.iter().filter(|test| is_past(&test.trace)).count();
        (count > 0).then(|| counted(count, "test"))
    };
    Some(match runs.calls {
        CallForm::Contexts => format!(
            "{} reached {most_contexts} calling contexts, and further calls were counted without \
             context; --max-contexts raises that limit",
            tests(&|trace| trace.calls.len() >= most_contexts)?
        ),
        form => format!(
            "{} made over {MAX_SINGLE_CALLS} calls, which are kept as contexts and not as {}",
            tests(&is_too_busy)?,
            form.name()
        ),
    })
}
