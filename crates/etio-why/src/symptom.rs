//! What one run of one test showed, and whether two failures are the same.

use etio_git::Id;
use etio_runs::{Runs, TestCode, TestRun};
use etio_secrets::Secrets;
use serde::{Deserialize, Serialize};

use crate::FailureSummary;
use crate::search::Seen;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Sighting {
    Passed,
    Failed(Symptom),
    /// The revision lacks what the test needs, or the test skips itself there.
    NotRun(String),
    /// The experiment went wrong, so it says nothing of the revision.
    Spoilt(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Symptom {
    pub(crate) summary: FailureSummary,
    /// How far the test's own code got: a function, and a line counted from its start.
    progress: Option<(String, u32)>,
    /// `None` if it varies from run to run. Texts are compared by their hashes, which stay the same
    /// when the summary is masked.
    headline: Option<Id>,
    message: Option<Id>,
}

impl Sighting {
    pub(crate) fn is_pass(&self) -> bool {
        matches!(self, Self::Passed)
    }

    pub(crate) fn symptom(&self) -> Option<&Symptom> {
        match self {
            Self::Failed(symptom) => Some(symptom),
            _ => None,
        }
    }

    /// The test ran, and passed or failed.
    pub(crate) fn has_verdict(&self) -> bool {
        matches!(self, Self::Passed | Self::Failed(_))
    }

    pub(crate) fn is_time_out(&self) -> bool {
        self.symptom().is_some_and(|it| it.summary.outcome == etio_runs::Outcome::TimedOut)
    }

    pub(crate) fn against(&self, reference: &Symptom) -> Seen {
        match self {
            Self::Passed => Seen::Passes,
            Self::Failed(symptom) if reference.is_like(symptom) => Seen::Fails,
            Self::Failed(_) => Seen::FailsOtherwise,
            Self::NotRun(_) | Self::Spoilt(_) => Seen::CannotRun,
        }
    }

    pub(crate) fn mask(&mut self, secrets: &Secrets) {
        let text = match self {
            Self::Passed => return,
            Self::Failed(symptom) => &mut symptom.summary.message,
            Self::NotRun(reason) | Self::Spoilt(reason) => reason,
        };
        *text = secrets.mask(text).into_owned();
    }

    /// To follow "the test".
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Passed => "passes".to_owned(),
            Self::Failed(symptom) => format!("fails ({})", symptom.summary.headline()),
            Self::NotRun(reason) | Self::Spoilt(reason) => format!("cannot run: {reason}"),
        }
    }
}

impl Symptom {
    pub(crate) fn of(test: &TestRun, runs: &Runs, test_code: &TestCode) -> Self {
        let summary = FailureSummary::of(test, runs);
        let mut frames = test.stack().iter().rev();
        let own = frames.find(|frame| test_code.holds(runs, frame.function));
        let progress = own.map(|frame| {
            let function = runs.function(frame.function);
            (function.name.clone(), frame.line.saturating_sub(function.span.first))
        });
        // A time-out's message holds the limit, which is not the same in every run.
        let is_telling = test.outcome == etio_runs::Outcome::Failed;
        let headline = Id::of_content(without_addresses(&summary.headline()).as_bytes());
        let message = Id::of_content(summary.message.as_bytes());
        Self { summary, progress, headline: headline.filter(|_| is_telling), message }
    }

    pub(crate) fn has_message_of(&self, other: &Self) -> bool {
        self.message == other.message
    }

    /// What two runs of the same code have in common.
    pub(crate) fn shared_with(mut self, again: &Self) -> Self {
        self.headline.take_if(|own| Some(&*own) != again.headline.as_ref());
        self.progress.take_if(|own| Some(&*own) != again.progress.as_ref());
        self
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.summary.kind == other.summary.kind
            && (self.progress.is_none() || self.progress == other.progress)
            && (self.headline.is_none() || self.headline == other.headline)
    }
}

/// Drops the digits of each `0x7f3a` and `Cart@1b6d3586`.
pub(crate) fn without_addresses(text: &str) -> String {
    let text = text.replace('@', "0x");
    let mut parts = text.split("0x");
    let first = parts.next().into_iter();
    let rest = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit()));
    first.chain(rest).collect::<Vec<_>>().join("0x")
}
