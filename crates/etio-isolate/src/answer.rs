//! The result of an isolation.

use std::collections::BTreeMap;

use etio_core::{SourceLine, Suspect};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Isolation {
    /// `None` if there was no failing run, and invariants were only learned.
    pub failure: Option<Failure>,
    pub suspects: Vec<SuspectLine>,
    pub counts: Counts,
    /// How many passing runs were learned from, including those in a file of invariants.
    pub passing_runs: u64,
    pub warnings: Vec<String>,
}

impl Isolation {
    /// Whether the first suspect is confirmed. Many mutations between a fault and its failure make
    /// a run pass, so a success alone is not enough. The suspect must also corrupt memory, or be
    /// the only success after all lines were tried. If nothing checks the output, a sole success
    /// must also have been flagged by a detector.
    pub fn is_confirmed(&self) -> bool {
        let is_checked = self.failure.as_ref().is_some_and(|it| it.output_checked);
        self.suspects.first().is_some_and(|first| {
            let is_only_success = self.successes() == 1 && self.counts.untried == 0;
            let stands_alone = is_only_success && (is_checked || !first.detectors.is_empty());
            first.outcome == Some(Outcome::Success) && (first.corrupts || stands_alone)
        })
    }

    /// How many lines have a mutation that makes the run pass. Results of older versions lack the
    /// count, so the listed suspects are counted too.
    pub fn successes(&self) -> usize {
        let listed = self.suspects.iter().filter(|it| it.outcome == Some(Outcome::Success));
        listed.count().max(self.counts.successes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub run: String,
    /// What the run does, as "crashes with SIGSEGV".
    pub text: String,
    /// The user's frames at the point of failure, innermost first.
    pub stack: Vec<QuotedPlace>,
    /// Whether an expected output or a check judged the output of the mutated runs.
    #[serde(default)]
    pub output_checked: bool,
}

/// Without debug information, `file` is the binary, `line` is 0, and `function` has the offset.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Place {
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// A frame of the stack or a step of a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Place")]
pub struct QuotedPlace {
    #[serde(flatten)]
    pub place: Place,
    /// That one line, if its file can be read.
    #[serde(default)]
    pub source: Vec<SourceLine>,
    /// How many steps before this one were left out of a long path.
    #[serde(default)]
    pub skipped: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuspectLine {
    #[serde(flatten)]
    pub suspect: Suspect,
    /// The instruction's address in its binary, such as `0x11a9`.
    pub address: String,
    /// The detectors that flagged it. Empty if it is only in the backward slice of the failure.
    pub detectors: Vec<Detector>,
    /// The best outcome of its mutations. `None` if none was tried.
    pub outcome: Option<Outcome>,
    /// It wrote outside its object, or freed a block that was used afterwards.
    #[serde(default)]
    pub corrupts: bool,
    /// The dependence path from this line to the failure.
    pub path: Vec<QuotedPlace>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Detector {
    // The variants have plain comments on purpose. With doc comments, the JSON schema would not
    // list them as the keys of a map.
    //
    // A value or an address with bits that never varied in passing runs.
    Diduce,
    // An access to memory that the instruction never touched in passing runs.
    AccMon,
    // A loop or a library call that ran longer than in any passing run.
    LoopCount,
    // Code or a direction of a branch that no passing run took.
    Path,
}

/// The outcome of a run with one instruction mutated, from best to worst.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Success,
    NoCrash,
    Unknown,
    SameFailure,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    #[serde(flatten)]
    pub all: StageCounts,
    pub detectors: BTreeMap<Detector, StageCounts>,
    /// The lines in the backward slice of the failure, through data and branches.
    pub slice: usize,
    /// How many mutated runs were made.
    pub experiments: usize,
    /// How many lines have a successful mutation, whether or not they are among the suspects given.
    #[serde(default)]
    pub successes: usize,
    /// How many other suspect lines have planned mutations that were not tried.
    #[serde(default)]
    pub untried: usize,
}

/// How many anomalies were found, how many reach the failure, and how many have a successful
/// mutation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Funnel")]
pub struct StageCounts {
    pub initial: usize,
    pub isolated: usize,
    pub validated: usize,
}

impl Place {
    /// The function's name, without the offset that it has if there is no debug information.
    pub(crate) fn function_name(&self) -> &str {
        self.function.rsplit_once("+0x").map_or(&self.function, |it| it.0)
    }

    /// Identifies the function, even if another file has one of the same name.
    pub(crate) fn function_key(&self) -> (&str, &str) {
        (&self.file, self.function_name())
    }
}

impl Detector {
    pub const ALL: [Self; 4] = [Self::Diduce, Self::AccMon, Self::LoopCount, Self::Path];

    /// Describes what the detector finds, with the name of the published method if there is one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Diduce => "unusual value (DIDUCE)",
            Self::AccMon => "unusual memory access (AccMon)",
            Self::LoopCount => "unusual loop count",
            Self::Path => "unusual path",
        }
    }

    /// Returns the detector's key in JSON.
    pub(crate) fn key(self) -> &'static str {
        ["diduce", "accmon", "loopcount", "path"][self as usize]
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["success", "no crash", "unknown", "same failure"][self as usize]
    }
}
