//! Where a test's run with a change parts from its run without it, and how that leads to the failure.
//!
//! [`between`] has the runs made for any two trees. All else here is a pure function of their steps:
//!
//! ```text
//! steps -> run (a tree of calls) -> alignment -> comparison -> slice, or parting -> description
//! ```

mod alignment;
mod comparison;
mod description;
mod display;
mod experiment;
mod line_map;
mod parting;
mod run;
mod slice;
mod sources;
#[cfg(test)]
mod tests;
mod values;

use std::ops::{Index, IndexMut};

use etio_record::Steps;
use etio_secrets::Secrets;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::comparison::Comparison;
pub(crate) use self::experiment::{Change, between, is_cheap_to_step};
use self::sources::Sources;
use crate::Place;

/// The first difference between a test's runs with and without a change that leads to its failure.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Divergence {
    /// As in the version with the change, like all its lines.
    pub file: String,
    pub line: u32,
    pub function: String,
    /// Where that line stands now.
    pub today: Option<Place>,
    /// The call of that function, with its arguments if they are known.
    pub call: String,
    /// What differs: a variable, a call, or the code that decides a branch.
    pub expression: String,
    /// Its value without the change, or else where the run went.
    pub before: String,
    /// The same with the change.
    pub after: String,
    pub without_change: Conduct,
    pub with_change: Conduct,
    /// The steps from there towards the failure.
    pub path: Vec<PathStep>,
    /// The last of them is the failure. One that the runner finds, as in a doctest, has no step.
    #[serde(default)]
    pub ends_at_failure: bool,
    /// Each step of the path took a value or a branch that differs from the step before. Otherwise
    /// the path only has the callers through which the run went on.
    pub follows_values: bool,
}

/// What one of the two runs did there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conduct {
    pub action: Action,
    /// `None` if it is the line of the divergence.
    pub line: Option<u32>,
    /// The change removed or edited that line, so it has its number from before the change.
    pub is_removed: bool,
    /// The variable, or the call with its arguments.
    pub subject: Option<String>,
    /// The variable that it sets, if the subject is only the part of it that differs.
    #[serde(default)]
    pub whole: Option<String>,
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Returns,
    Raises,
    Sets,
    /// It does not set the variable that the other run sets.
    Keeps,
    Reads,
    Calls,
    /// The function goes no further, be it for a return with no known value or for a crash.
    Stops,
    /// It runs the line, and nothing more is known to differ there.
    Runs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PathStep {
    pub file: String,
    pub line: u32,
    pub function: String,
    /// Where that line stands now.
    #[serde(default)]
    pub today: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Side {
    /// Without the change, where the test passes.
    Before,
    After,
}

impl Side {
    /// The failing side first.
    const BOTH: [Self; 2] = [Self::After, Self::Before];

    fn other(self) -> Self {
        match self {
            Self::Before => Self::After,
            Self::After => Self::Before,
        }
    }
}

/// One for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Both<T> {
    before: T,
    after: T,
}

impl<T> Both<T> {
    fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Self { before: make(Side::Before), after: make(Side::After) }
    }

    /// `own` is for this side.
    fn seen_from(side: Side, own: T, other: T) -> Self {
        match side {
            Side::Before => Self { before: own, after: other },
            Side::After => Self { before: other, after: own },
        }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Before => &self.before,
            Side::After => &self.after,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Before => &mut self.before,
            Side::After => &mut self.after,
        }
    }
}

/// The runs of one side. What differs between the two is noise.
#[derive(Clone, Copy)]
struct Traces<'t> {
    first: &'t Steps,
    again: Option<&'t Steps>,
}

/// `stack` has the project's frames at the failure, the outermost first.
fn find(
    traces: Both<Traces>,
    stack: &[Place],
    sources: &mut Sources,
    secrets: &Secrets,
) -> Option<Divergence> {
    let comparison = Comparison::new(traces, sources);
    let stack = Vec::from_iter(stack.iter().map(|place| sources.statement_at(place)));
    let failure = comparison.failure(&stack);
    let chain = slice::from_failure(&comparison, failure, sources)
        .or_else(|| parting::before_failure(&comparison, failure, sources))?;
    description::of(&chain, failure, &comparison, sources, secrets)
}
