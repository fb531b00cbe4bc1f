//! How much detail the probes record about calls.

use etio_core::counted;
use etio_runs::{CallForm, Runs, Trace};

/// For a form finer than contexts, a probe gives each call its own node, and etio reduces the tree
/// when the test ends. Calls past this limit are counted by context instead.
const MAX_SINGLE_CALLS: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Detail {
    pub form: CallForm,
    /// Past this many calling contexts in one test, calls are counted without their context.
    pub max_contexts: usize,
}

impl Default for Detail {
    fn default() -> Self {
        Self { form: CallForm::Contexts, max_contexts: 200_000 }
    }
}

impl Detail {
    pub(crate) fn single_calls(self) -> usize {
        if self.form == CallForm::Contexts { 0 } else { MAX_SINGLE_CALLS }
    }
}

/// Whether the trace has too many calls for any form but contexts.
fn has_too_many_calls(trace: &Trace) -> bool {
    trace.calls.iter().map(|call| call.count).fold(0, u64::saturating_add) > MAX_SINGLE_CALLS as u64
}

/// Reduces the call tree of a trace to the requested form.
pub(crate) fn reduce(trace: &mut Trace, form: CallForm) {
    if form != CallForm::Contexts {
        let form = if has_too_many_calls(trace) { CallForm::Contexts } else { form };
        trace.calls = form.reduce(&trace.calls);
    }
}

/// A warning about the tests that exceeded the limit of their call form, if there are any.
pub(crate) fn warning(runs: &Runs, max_contexts: usize) -> Option<String> {
    let tests = |is_past: &dyn Fn(&Trace) -> bool| {
        let count = runs.tests.iter().filter(|test| is_past(&test.trace)).count();
        (count > 0).then(|| counted(count, "test"))
    };
    Some(match runs.calls {
        CallForm::Contexts => format!(
            "{} reached {max_contexts} calling contexts, and further calls were counted without \
             context; --max-contexts raises that limit",
            tests(&|trace| trace.calls.len() >= max_contexts)?
        ),
        form => format!(
            "{} made over {MAX_SINGLE_CALLS} calls, which are kept as contexts and not as {}",
            tests(&has_too_many_calls)?,
            form.name()
        ),
    })
}
