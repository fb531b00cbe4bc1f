//! What was found.

use std::collections::BTreeMap;

use etio_core::{SourceLine, Suspect};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Isolation {
    /// None if there was only learning to do.
    pub failure: Option<Failure>,
    pub suspects: Vec<SuspectLine>,
    pub counts: Counts,
    /// With those in a file of invariants.
    pub passing_runs: u64,
    pub warnings: Vec<String>,
}

impl Isolation {
    /// Many changes on the way from a fault to its failure make a run pass. So the first suspect
    /// must be a fault in itself, or the only line that does when all were tried. Where nothing
    /// judges the output, that line must also be an anomaly.
    pub fn is_confirmed(&self) -> bool {
        let is_checked = self.failure.as_ref().is_some_and(|it| it.output_checked);
        self.suspects.first().is_some_and(|first| {
            let is_only_success = self.successes() == 1 && self.counts.untried == 0;
            let stands_alone = is_only_success && (is_checked || !first.detectors.is_empty());
            first.outcome == Some(Outcome::Success) && (first.corrupts || stands_alone)
        })
    }

    /// The lines whose nullifying is a success. Older results lack the count, and only list them.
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
    /// An expected output or a check judged the altered runs.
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
    /// So many steps before it are left out of a long path.
    #[serde(default)]
    pub skipped: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuspectLine {
    #[serde(flatten)]
    pub suspect: Suspect,
    /// Of the instruction, in its binary, as `0x11a9`.
    pub address: String,
    /// Empty if it is only in the slice of the failure.
    pub detectors: Vec<Detector>,
    /// The best that nullifying it did. None if that was not tried.
    pub outcome: Option<Outcome>,
    /// It wrote outside its object, or freed a block that was used afterwards.
    #[serde(default)]
    pub corrupts: bool,
    /// From here to the failure.
    pub path: Vec<QuotedPlace>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Detector {
    Diduce,
    AccMon,
    LoopCount,
    Path,
}

/// Best first.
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
    /// Runs in an altered state.
    pub experiments: usize,
    /// The lines whose nullifying is a success, whether or not they are among the suspects given.
    #[serde(default)]
    pub successes: usize,
    /// The other suspect lines, of which not every planned change was tried.
    #[serde(default)]
    pub untried: usize,
}

/// Anomalies: those found, those that reach the failure, and those whose nullifying is a success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Funnel")]
pub struct StageCounts {
    pub initial: usize,
    pub isolated: usize,
    pub validated: usize,
}

impl Place {
    /// Without the offset that follows it where there is no debug information.
    pub(crate) fn function_name(&self) -> &str {
        self.function.rsplit_once("+0x").map_or(&self.function, |it| it.0)
    }

    /// It tells apart the functions of one name in different files.
    pub(crate) fn function_key(&self) -> (&str, &str) {
        (&self.file, self.function_name())
    }
}

impl Detector {
    pub const ALL: [Self; 4] = [Self::Diduce, Self::AccMon, Self::LoopCount, Self::Path];

    pub fn name(self) -> &'static str {
        ["DIDUCE", "AccMon", "LoopCount", "Path"][self as usize]
    }
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["success", "no crash", "unknown", "same failure"][self as usize]
    }
}
