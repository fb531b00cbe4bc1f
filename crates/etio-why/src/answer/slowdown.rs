//! What `--slower` adds to an answer. The fields are keys of the JSON document.

use etio_git::Id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::commits::CommitSummary;

/// How the times in the working tree compare with those at the good revision.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub verdict: TimingVerdict,
    pub good: CommitSummary,
    /// How many tests pass on both sides, and so were timed. It is 0 if only the whole command was
    /// timed.
    pub timed: usize,
    /// The tests that do not pass on both sides.
    pub left_out: Vec<String>,
    /// The tests whose runs did not settle whether they are slower.
    pub unsure: Vec<String>,
    /// Any other test would have been detected if it had slowed down by this share and by
    /// `noticeable_seconds`.
    pub noticeable_share: f64,
    pub noticeable_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TimingVerdict {
    Slower,
    Same,
    Unsure,
}

/// The times of a cause's first test.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Slowdown {
    /// The time at the good revision.
    pub was: f64,
    /// The time in the working tree.
    pub is: f64,
    /// The unit of all times here: "seconds".
    pub unit: String,
    /// The culprit's part, if there is a culprit.
    pub step: Option<SlowdownStep>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SlowdownStep {
    /// The time at the culprit's parent.
    pub was: f64,
    /// The time at the culprit.
    pub is: f64,
    /// The culprit's share of all time that was added since the good revision, from 0 to 1.
    pub share: f64,
    /// The calls that the culprit made more frequent, the most informative first. `None` if calls
    /// were not counted.
    pub calls: Option<Vec<CallGrowth>>,
    /// The functions in which the culprit made loops longer, the largest increase first. `None` if
    /// lines were not counted.
    #[serde(default)]
    pub lines: Option<Vec<LineGrowth>>,
}

/// How many lines a function runs, in all its calls together.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LineGrowth {
    pub function: String,
    pub file: String,
    /// The line that runs most often, numbered as in the culprit.
    pub line: u32,
    pub was: u64,
    pub is: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallGrowth {
    pub function: String,
    pub file: String,
    /// `None` stands for the test runner.
    pub caller: Option<String>,
    pub was: u64,
    pub is: u64,
}

/// What qualifies the answer for a slowdown.
#[derive(Clone, Debug, PartialEq)]
pub enum SlowdownNote {
    NoSingleCommit,
    WholeMerge,
    /// The test is already slow where the good revision's branch left this branch.
    QuickOnOtherBranch {
        fork: Id,
    },
    /// The commit slowed the test down, but reverting its hunks gains nothing in the working tree.
    NoLongerTheCause {
        commit: Id,
    },
    /// The commit slowed the test down and its revert is inconclusive, but later commits up to `by`
    /// won back about half of that time or more.
    WonBack {
        commit: Id,
        by: Id,
    },
    /// The commit is slower than its parent, and changes only comments or layout.
    ChangesNoCode {
        commit: Id,
    },
    /// This share of the added time, from 0 to 1, belongs to none of the culprits.
    Unexplained {
        share: f64,
    },
}

impl Slowdown {
    pub fn headline(&self) -> String {
        format!("from {}", from_and_to(self.was, self.is))
    }
}

impl SlowdownStep {
    pub fn headline(&self) -> String {
        format!("from {}", from_and_to(self.was, self.is))
    }
}

fn from_and_to(was: f64, is: f64) -> String {
    let growth = match is / was {
        ratio if ratio < 2.0 => format!("{:.0}% more", (ratio - 1.0) * 100.0),
        ratio if ratio < 10.0 => format!("{ratio:.1} times as long"),
        ratio => format!("{ratio:.0} times as long"),
    };
    format!("{} to {}, {growth}", duration(was), duration(is))
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.2} ms", seconds * 1000.0),
        ..0.1 => format!("{:.1} ms", seconds * 1000.0),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        _ => format!("{seconds:.2} s"),
    }
}
