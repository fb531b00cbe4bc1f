//! Some of a command's tests, as each probe and runner is asked for them.

use std::collections::HashSet;

use crate::native::Selector;
use crate::recording::{Rerun, Runtime};

#[derive(Clone, Debug)]
pub(crate) struct Chosen {
    pub(crate) id: String,
    /// From the root. Empty if it is not known.
    pub(crate) file: String,
    pub(crate) selector: Option<Selector>,
}

impl Chosen {
    /// In the order in which they were recorded. With no runner, nothing can be chosen.
    pub(crate) fn again(Rerun { earlier, tests, .. }: Rerun) -> Vec<Self> {
        if matches!(earlier.runtime, Runtime::None | Runtime::Cases) {
            return Vec::new();
        }
        let wanted: HashSet<_> = tests.iter().map(|test| &test.id).collect();
        let in_order = earlier.in_order().into_iter().filter(|test| wanted.contains(&test.id));
        let chosen = in_order.map(|test| Self {
            id: test.id.clone(),
            file: test.file.map(|file| earlier.runs.file(file).path.clone()).unwrap_or_default(),
            selector: earlier.selectors.get(&test.id).cloned(),
        });
        chosen.collect()
    }
}
