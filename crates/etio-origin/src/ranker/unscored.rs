//! A candidate with its features, before a model has scored it.

use etio_git::Commit;

use super::features::BLAME_FEATURES;
use super::text_features::{CODE_FEATURES, MESSAGE_FEATURES};
use crate::Reason;

const FIRST_MESSAGE_FEATURE: usize = BLAME_FEATURES.len() + CODE_FEATURES.len();

/// The names of a candidate's features, in their order.
pub const RANKER_FEATURES: &[&str] = &{
    let mut all = [""; FIRST_MESSAGE_FEATURE + MESSAGE_FEATURES.len()];
    let (blame, rest) = all.split_at_mut(BLAME_FEATURES.len());
    let (code, message) = rest.split_at_mut(CODE_FEATURES.len());
    blame.copy_from_slice(BLAME_FEATURES);
    code.copy_from_slice(CODE_FEATURES);
    message.copy_from_slice(MESSAGE_FEATURES);
    all
};

/// How a candidate was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FoundBy {
    /// The candidate was found by blame, in the history of the fix's files, or among the last
    /// commits.
    Blame,
    /// The candidate's message shares words with the fix's code.
    CodeSearch,
    /// The candidate's message shares words with the fix's message.
    MessageSearch,
}

/// A commit that may have caused the bug, before it is scored.
#[derive(Clone)]
pub struct UnscoredCandidate {
    pub commit: Commit,
    /// The feature values, in the order of [`RANKER_FEATURES`].
    pub features: Vec<f32>,
    pub(super) source: FoundBy,
    pub(super) files: Vec<String>,
    pub(super) reasons: Vec<Reason>,
    /// The reason that comes from the fix's message. It is kept apart from `reasons`, because it
    /// applies only if the model reads that message.
    pub(super) message_reason: Option<Reason>,
}

impl UnscoredCandidate {
    /// The candidate as it would be if the fix had no message. `None` if only the message led to
    /// it.
    pub fn without_message(&self) -> Option<Self> {
        let mut candidate = (self.source != FoundBy::MessageSearch).then(|| self.clone())?;
        candidate.features[FIRST_MESSAGE_FEATURE..].fill(0.0);
        Some(Self { message_reason: None, ..candidate })
    }

    /// Whether the fix puts back lines that this commit removed.
    pub(crate) fn is_reverted_by_fix(&self) -> bool {
        self.source == FoundBy::Blame && self.reasons.iter().any(|reason| reason.kind == "restored")
    }
}
